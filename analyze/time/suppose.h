/* SPDX-License-Identifier: MIT */
/** @file What a fix would gain: the model is changed as the fix would change it, and priced again.
 */
#ifndef CB_ANALYZE_TIME_SUPPOSE_H
#define CB_ANALYZE_TIME_SUPPOSE_H

#include "analyze/time/analysis.h"

struct cb_accessor_change {
    struct cb_accessor *accessor;
    /** By supplier, what is added to the misses that it serves. */
    double served[CB_SUPPLIERS];
    enum cb_fetching fetching;
};

typedef CB_VECTOR(struct cb_accessor_change) cb_accessor_changes;

/** An accessor may have several changes. Gives the cycles that the whole run would gain. */
struct cb_error *cb_suppose_misses(struct cb_time_analysis *analysis,
                                   const cb_accessor_changes *changes, double *ret);

/** Gives the cycles that @p loop would gain on a @p machine with the same caches and levels. */
struct cb_error *cb_suppose_machine(struct cb_time_analysis *analysis,
                                    const struct cb_hot_loop *loop,
                                    const struct cb_machine *machine, double *ret);

/** The same for the whole run, if no round of @p loop waited for those before it. */
struct cb_error *cb_suppose_no_recurrence(struct cb_time_analysis *analysis,
                                          const struct cb_hot_loop *loop, double *ret);

#endif
