/* SPDX-License-Identifier: MIT */
#include "profile/samples.h"

const char *const cb_sample_count_units[CB_SAMPLE_COUNTS] = {
    [CB_SAMPLED_LOADS] = CB_UNIT_LOADS,
    [CB_LOADS_FROM_L1] = CB_UNIT_FROM_L1,
    [CB_LOADS_FROM_FILL_BUFFER] = CB_UNIT_FROM_FILL_BUFFER,
    [CB_LOADS_FROM_L2] = CB_UNIT_FROM_L2,
    [CB_LOADS_FROM_L3] = CB_UNIT_FROM_L3,
    [CB_LOADS_FROM_PEER] = CB_UNIT_FROM_PEER,
    [CB_LOADS_FROM_MEMORY] = CB_UNIT_FROM_MEMORY,
    [CB_LOADS_REMOTE] = CB_UNIT_REMOTE,
    [CB_LOADS_CONTENDED] = CB_UNIT_HITM,
    [CB_LOADS_WITH_PAGE_WALK] = CB_UNIT_PAGE_WALKS,
    [CB_LOADS_TIMED] = CB_UNIT_TIMED,
    [CB_LOAD_LATENCY] = CB_UNIT_LATENCY,
    [CB_SAMPLED_STORES] = CB_UNIT_STORES,
    [CB_STORES_MISSED] = CB_UNIT_STORE_MISSES,
};

struct cb_sample_counts cb_sample_counts(const struct cb_profile *profile, const uint64_t *values)
{
    struct cb_sample_counts counts = {0};
    for (size_t id = 0; id < profile->metrics.count; id++) {
        for (int i = 0; i < CB_SAMPLE_COUNTS; i++) {
            if (strcmp(profile->metrics.items[id].unit, cb_sample_count_units[i]) == 0) {
                counts.of[i] = values[id];
                counts.present = true;
            }
        }
    }
    return counts;
}
