/* SPDX-License-Identifier: MIT */
/** @file The least cycles that a round of a loop can take while all its loads hit. */
#ifndef CB_ANALYZE_TIME_BOUNDS_H
#define CB_ANALYZE_TIME_BOUNDS_H

#include "analyze/time/round.h"

struct cb_round_bounds {
    /** The work of the busiest unit. */
    double resource;
    const char *unit;
    /** The greatest latency of a cycle of dependences, over its distance; and that cycle. */
    double recurrence;
    CB_VECTOR(const struct cb_dependence *) cycle;
    /** The interval of a modulo schedule, in which rounds overlap without any limit of a window. */
    double schedule;
};

/** @p ret must be zeroed. Free its `cycle` even after an error. */
struct cb_error *cb_find_bounds(const struct cb_machine *machine, const struct cb_round *round,
                                struct cb_round_bounds *ret);

#endif
