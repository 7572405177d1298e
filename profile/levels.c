/* SPDX-License-Identifier: MIT */
#include "profile/levels.h"

bool cb_metric_is_level(const struct cb_metric *metric)
{
    return metric->level && strcmp(metric->unit, CB_UNIT_MISSES) == 0;
}

struct cb_level_counts cb_level_counts(const struct cb_profile *profile, size_t level,
                                       const uint64_t *values)
{
    struct cb_level_counts counts = {.name = profile->metrics.items[level].level,
                                     .misses = values[level]};
    const struct {
        const char *unit;
        uint64_t *value;
        bool *present;
    } fields[] = {
        {CB_UNIT_TRUE_SHARING, &counts.true_sharing, &counts.has_sharing},
        {CB_UNIT_FALSE_SHARING, &counts.false_sharing, &counts.has_sharing},
        {CB_UNIT_TEMPORAL_HITS, &counts.temporal_hits, &counts.has_detail},
        {CB_UNIT_COMPULSORY, &counts.compulsory, &counts.has_detail},
        {CB_UNIT_CAPACITY, &counts.capacity, &counts.has_detail},
        {CB_UNIT_CONFLICT, &counts.conflict, &counts.has_detail},
        {CB_UNIT_SPATIAL_HITS, &counts.spatial_hits, &counts.has_lines},
        {CB_UNIT_BYTES_FETCHED, &counts.bytes_fetched, &counts.has_lines},
        {CB_UNIT_BYTES_USED, &counts.bytes_used, &counts.has_lines},
        {CB_UNIT_WRITE_BACKS, &counts.write_backs, &counts.has_lines},
    };
    for (size_t id = 0; id < profile->metrics.count; id++) {
        const struct cb_metric *metric = &profile->metrics.items[id];
        if (!metric->level || strcmp(metric->level, counts.name) != 0)
            continue;
        for (size_t i = 0; i < CB_ARRAY_SIZE(fields); i++) {
            if (strcmp(metric->unit, fields[i].unit) == 0) {
                *fields[i].value = values[id];
                *fields[i].present = true;
            }
        }
    }
    return counts;
}
