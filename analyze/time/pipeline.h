/* SPDX-License-Identifier: MIT */
/**
 * @file Schedules an excerpt on an out-of-order core.
 *
 * Instructions enter a window in order, start when their operands and units are ready, and leave in
 * order. So rounds of a loop overlap, and misses with each other, as far as the window allows.
 */
#ifndef CB_ANALYZE_TIME_PIPELINE_H
#define CB_ANALYZE_TIME_PIPELINE_H

#include "analyze/time/misses.h"

struct cb_pipeline;

/** Null if memory ran out. */
struct cb_pipeline *cb_pipeline_create(const struct cb_time_model *model);
/** Accepts null. */
void cb_pipeline_destroy(struct cb_pipeline *pipeline);

/** What happens in a run of an excerpt. */
struct cb_scenario {
    bool mispredicts;
    /** Null, or one for each access. */
    struct cb_drawn_miss *misses;
};

/** Gives the cycle at which each step has left the window. It holds until the next call. */
const double *cb_schedule_excerpt(struct cb_pipeline *pipeline,
                                  const struct cb_timed_excerpt *timed,
                                  struct cb_scenario scenario);

#endif
