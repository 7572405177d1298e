/* SPDX-License-Identifier: MIT */
#include "profile/levels.h"

#include "profile/samples.h"

bool cb_metric_is_level(const struct cb_metric *metric)
{
    return metric->level && strcmp(metric->unit, CB_UNIT_MISSES) == 0;
}

bool cb_metric_counts_samples(const struct cb_metric *metric)
{
    for (int i = 0; i < CB_SAMPLE_COUNTS; i++) {
        if (strcmp(metric->unit, cb_sample_count_units[i]) == 0)
            return i != CB_LOAD_LATENCY;
    }
    return strcmp(metric->unit, CB_UNIT_MISS_SAMPLES) == 0;
}

bool cb_metric_is_detail(const struct cb_metric *metric)
{
    static const char *const units[] = {
        CB_UNIT_TEMPORAL_HITS, CB_UNIT_SPATIAL_HITS,  CB_UNIT_COMPULSORY, CB_UNIT_CAPACITY,
        CB_UNIT_CONFLICT,      CB_UNIT_BYTES_FETCHED, CB_UNIT_BYTES_USED, CB_UNIT_WRITE_BACKS};
    for (size_t i = 0; i < CB_ARRAY_SIZE(units); i++) {
        if (strcmp(metric->unit, units[i]) == 0)
            return true;
    }
    return false;
}

const char *cb_metric_name(const struct cb_metric *metric)
{
    static const char *const rankable[] = {CB_UNIT_CYCLES, CB_UNIT_LATENCY, CB_UNIT_LOADS,
                                           CB_UNIT_STORES, CB_UNIT_REMOTE,  CB_UNIT_HITM,
                                           CB_UNIT_FAULTS};
    if (cb_metric_is_level(metric) || strcmp(metric->unit, CB_UNIT_MISS_SAMPLES) == 0)
        return metric->level;
    for (size_t i = 0; i < CB_ARRAY_SIZE(rankable); i++) {
        if (strcmp(metric->unit, rankable[i]) == 0)
            return metric->unit;
    }
    return metric->event;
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
