/* SPDX-License-Identifier: MIT */
/**
 * @file Finds the misses that a stream prefetcher would have seen coming.
 *
 * As in hardware, a stream stays within a page and is forgotten if it pauses. It is established by
 * two short steps in the same direction. A zeroed detector knows of none.
 */
#ifndef CB_SIM_STREAMS_H
#define CB_SIM_STREAMS_H

#include "base/hash.h"
#include "base/util.h"

#define CB_STREAM_PAGE_BITS 12
#define CB_STREAM_TABLE_BITS 8
/** The longest step, in lines. */
#define CB_STREAM_REACH 4
/** How many other misses may come between two steps. */
#define CB_STREAM_PATIENCE 128

struct cb_streams {
    uint32_t clock;
    struct cb_stream_entry {
        uint64_t line;
        uint32_t time;
        /** The step that led here, or 0. */
        int32_t step;
    } pages[1 << CB_STREAM_TABLE_BITS];
};

/** Returns the step, in lines, of the stream that this miss continues, or 0. */
CB_FAST_PATH int cb_streams_observe(struct cb_streams *streams, uint64_t line, unsigned line_bits)
{
    uint64_t page = line << line_bits >> CB_STREAM_PAGE_BITS;
    struct cb_stream_entry *entry = &streams->pages[cb_hash_slot(page, CB_STREAM_TABLE_BITS)];
    uint64_t distance = line - entry->line;
    uint32_t now = ++streams->clock;
    /* No branches: this runs for every miss, and they would be mispredicted. */
    int near = (distance + CB_STREAM_REACH <= 2 * CB_STREAM_REACH) &
               (now - entry->time <= CB_STREAM_PATIENCE);
    int step = (int)distance & -near;
    int continues = step * entry->step > 0;
    *entry = (struct cb_stream_entry){line, now, step};
    return step & -continues;
}

#endif
