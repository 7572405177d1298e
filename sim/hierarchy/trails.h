/* SPDX-License-Identifier: MIT */
/**
 * @file Finds the misses that a stream prefetcher would have seen coming.
 *
 * As in hardware, a trail stays within a page and is forgotten if it pauses. It is established by
 * two short steps in the same direction. A zeroed detector knows of none.
 */
#ifndef CB_SIM_HIERARCHY_TRAILS_H
#define CB_SIM_HIERARCHY_TRAILS_H

#include "base/hash.h"
#include "base/util.h"

#define CB_MISS_TRAIL_PAGE_BITS 12
#define CB_MISS_TRAIL_TABLE_BITS 8
/** The longest step, in lines. */
#define CB_MISS_TRAIL_REACH 4
/** How many other misses may come between two steps. */
#define CB_MISS_TRAIL_PATIENCE 128

#define CB_MISS_TRAILS (1 << CB_MISS_TRAIL_TABLE_BITS)

struct cb_trails {
    uint32_t clock;
    /* By a hash of a page: its latest miss, and the step in lines that led there, or 0. */
    uint64_t lines[CB_MISS_TRAILS];
    uint32_t times[CB_MISS_TRAILS];
    int32_t steps[CB_MISS_TRAILS];
};

CB_FAST_PATH size_t cb_trail_of(uint64_t line, unsigned line_bits)
{
    return cb_hash_slot(line >> (CB_MISS_TRAIL_PAGE_BITS - line_bits), CB_MISS_TRAIL_TABLE_BITS);
}

/** Returns whether this miss continues a trail. */
CB_FAST_PATH bool cb_trails_observe(struct cb_trails *trails, uint64_t line, unsigned line_bits)
{
    size_t trail = cb_trail_of(line, line_bits);
    uint64_t distance = line - trails->lines[trail];
    uint32_t now = ++trails->clock;
    /* No branches: this runs for every miss, and they would be mispredicted. */
    uint32_t step = distance &
                    -(uint32_t)(distance + CB_MISS_TRAIL_REACH <= 2 * CB_MISS_TRAIL_REACH) &
                    -(uint32_t)(now - trails->times[trail] <= CB_MISS_TRAIL_PATIENCE);
    bool continues = (int32_t)step * trails->steps[trail] > 0;
    trails->lines[trail] = line;
    trails->times[trail] = now;
    trails->steps[trail] = (int32_t)step;
    return continues;
}

#endif
