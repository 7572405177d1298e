/* SPDX-License-Identifier: MIT */
/**
 * @file Finds the accesses of a burst that miss the first level.
 *
 * The cache stays as the last burst left it. An empty one would miss lines that are always there.
 */
#ifndef CB_SIM_BURSTS_FIRST_LEVEL_H
#define CB_SIM_BURSTS_FIRST_LEVEL_H

#include "base/caches/host_caches.h"
#include "base/error.h"
#include "base/vector.h"
#include "sim/hierarchy/lru_sets.h"
#include "tracer/bursts.h"

struct cb_burst_miss {
    /** The index of the access. */
    uint32_t access;
    /** Only cb_add_miss_detail sets these two. */
    uint8_t used;
    bool is_conflict;
    /** It follows a neighbouring line, or its instruction's stride. A prefetcher would expect it.
     */
    bool is_in_stream;
};

/** Zero it, and set `shape`. */
struct cb_first_level {
    struct cb_host_cache shape;
    /** Of the latest burst, in order. */
    CB_VECTOR(struct cb_burst_miss) misses;

    struct cb_lru_sets sets;
    /** Each access's line, and which of those to look up. */
    CB_VECTOR(uint64_t) numbers;
    CB_VECTOR(uint32_t) lookups;
};

void cb_first_level_deinit(struct cb_first_level *level);
struct cb_error *cb_first_level_run(struct cb_first_level *level, const struct cb_burst *burst);

static inline bool cb_uses_cache(const struct cb_burst *burst, struct cb_access access)
{
    uint32_t point = cb_access_point(access.info);
    return point < burst->point_count && burst->points[point].hint != CB_HINT_NON_TEMPORAL;
}

/** The bytes of its first line that an access covers, as bits. */
static inline uint64_t cb_bytes_covered(uint64_t address, uint32_t info)
{
    unsigned size = cb_access_size(info);
    return (size >= CB_BURST_LINE ? UINT64_MAX : (1ULL << size) - 1) << address % CB_BURST_LINE;
}

#endif
