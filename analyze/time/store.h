/* SPDX-License-Identifier: MIT */
/** @file Puts the time model's results into a profile. */
#ifndef CB_ANALYZE_TIME_STORE_H
#define CB_ANALYZE_TIME_STORE_H

#include "machine/description.h"
#include "profile/writer.h"

/**
 * For a profile that has its misses, and the metric `cycles` without values. Gives that its counts
 * and positions, and writes the table `time` and the machine.
 */
struct cb_error *cb_write_time(const struct cb_machine *machine, struct cb_writer *writer);

/** Copies a simulation, with its misses as they are and its time estimated for another machine. */
struct cb_error *cb_retime_profile(const struct cb_profile *original,
                                   const struct cb_machine *machine, struct cb_profile **ret);

#endif
