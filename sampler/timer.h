/* SPDX-License-Identifier: MIT */
/**
 * @file Works out which data a timer sample was waiting for.
 *
 * An interrupt is taken once the oldest instruction has retired, so a load that holds up retirement
 * collects samples on the instruction after it. The load's address follows from the registers.
 */
#ifndef CB_SAMPLER_TIMER_H
#define CB_SAMPLER_TIMER_H

#include "collect/collector.h"

/** The registers to sample, as for sample_regs_user. 0 where the timer source does not exist. */
extern const uint64_t cb_timer_registers;

struct cb_error *cb_timer_finder_create(struct cb_address_finder **ret);
void cb_timer_finder_destroy(struct cb_address_finder *finder);

#endif
