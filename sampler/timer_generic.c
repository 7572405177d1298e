/* SPDX-License-Identifier: MIT */
/* For processors whose instructions the timer source cannot decode. */
#include "sampler/timer.h"

const uint64_t cb_timer_registers = 0;

struct cb_error *cb_timer_finder_create(struct cb_address_finder **ret)
{
    *ret = NULL;
    return cb_error_create("the timer source needs an x86-64 processor");
}

void cb_timer_finder_destroy(struct cb_address_finder *finder)
{
    (void)finder;
}
