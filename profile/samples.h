/* SPDX-License-Identifier: MIT */
/** @file What the hardware said about the sampled accesses, gathered from a profile's metrics. */
#ifndef CB_PROFILE_SAMPLES_H
#define CB_PROFILE_SAMPLES_H

#include "profile/reader.h"

enum cb_sample_count {
    CB_SAMPLED_LOADS,
    /* Of the loads. */
    CB_LOADS_FROM_L1,
    CB_LOADS_FROM_FILL_BUFFER,
    CB_LOADS_FROM_L2,
    CB_LOADS_FROM_L3,
    CB_LOADS_FROM_PEER,
    CB_LOADS_FROM_MEMORY,
    CB_LOADS_REMOTE,
    CB_LOADS_CONTENDED,
    CB_LOADS_WITH_PAGE_WALK,
    CB_LOADS_TIMED,
    /** In cycles, summed over the timed loads. */
    CB_LOAD_LATENCY,
    CB_SAMPLED_STORES,
    CB_STORES_MISSED,
    CB_SAMPLE_COUNTS
};

/** The unit of each count's metric. */
extern const char *const cb_sample_count_units[CB_SAMPLE_COUNTS];

/** These count samples, not accesses, so only their ratios say something about the program. */
struct cb_sample_counts {
    bool present;
    uint64_t of[CB_SAMPLE_COUNTS];
};

/** @p values has one for each metric. */
struct cb_sample_counts cb_sample_counts(const struct cb_profile *profile, const uint64_t *values);

#endif
