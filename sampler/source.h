/* SPDX-License-Identifier: MIT */
/** @file The sources of samples, and the events that each asks the kernel for. */
#ifndef CB_SAMPLER_SOURCE_H
#define CB_SAMPLER_SOURCE_H

#include <linux/perf_event.h>

#include "base/error.h"
#include "profile/entities.h"
#include "sampler/period.h"

enum cb_source {
    CB_SOURCE_AUTO,
    CB_SOURCE_TIMER,
    CB_SOURCE_FAULTS,
    CB_SOURCES,
};

extern const char *const cb_source_names[CB_SOURCES];

struct cb_sampling_request {
    enum cb_source source;
    /** 0 leaves the choice to the source. */
    uint64_t period;
    enum cb_period_mode period_mode;
    uint64_t seed;
};

/** One event, as it is opened on each processor. */
struct cb_sampling_stage {
    struct perf_event_attr attributes;
    /** With a random period, the kernel samples more often and this picks among its samples. */
    struct cb_period period;
};

/**
 * The kernel cannot change the period of an inherited event, but it can switch one off and another
 * on. So a plan may start with a dense stage, which gives short programs enough samples.
 */
struct cb_sampling_plan {
    enum cb_source source;
    struct cb_metric metric;
    struct cb_sampling_stage stages[2];
    size_t stage_count;
    /** How long the first of two stages lasts. */
    uint64_t first_stage_ns;
    /** Samples have registers instead of an address, and may be hits. */
    bool infers_addresses;
    /** The wanted size of each processor's ring. */
    size_t ring_size;
};

struct cb_error *cb_plan_sampling(const struct cb_sampling_request *request,
                                  struct cb_sampling_plan *ret);

#endif
