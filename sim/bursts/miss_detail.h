/* SPDX-License-Identifier: MIT */
/**
 * @file Runs a burst through a slower model of the first level, which tells more of each miss.
 *
 * Unlike sim/hierarchy/, it says of each single miss how much of the line was used. So only the few
 * misses that are counted need to be given to an object.
 */
#ifndef CB_SIM_BURSTS_MISS_DETAIL_H
#define CB_SIM_BURSTS_MISS_DETAIL_H

#include "sim/bursts/first_level.h"

struct cb_known_line {
    uint64_t number;
    /** The bytes that have been used since it came. */
    uint64_t used;
    uint32_t serial, last_use;
    /** Null unless the line is in the cache. */
    struct cb_burst_miss *miss;
};

/** A zeroed one is ready. */
struct cb_miss_detailer {
    /** Holds each line of the burst, by a hash. The others have an earlier serial. */
    CB_VECTOR(struct cb_known_line) lines;
    uint32_t serial;
    /** For each way of each set: one more than the index of its line, or 0. */
    CB_VECTOR(uint32_t) ways;
    /** For each use of a line: whether it is still that line's latest. */
    CB_VECTOR(bool) is_latest;
};

void cb_miss_detailer_deinit(struct cb_miss_detailer *detailer);

/**
 * For the misses that @p level has found in @p burst: sets the bytes that were used before the
 * line left, if it did; and whether a fully associative cache would have had the line.
 */
struct cb_error *cb_add_miss_detail(struct cb_miss_detailer *detailer, struct cb_first_level *level,
                                    const struct cb_burst *burst);

#endif
