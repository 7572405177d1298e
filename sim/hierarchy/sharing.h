/* SPDX-License-Identifier: MIT */
/** @file Remembers the lines that a cache lost to other threads' writes, to explain misses. */
#ifndef CB_SIM_HIERARCHY_SHARING_H
#define CB_SIM_HIERARCHY_SHARING_H

#include "base/map.h"
#include "sim/hierarchy/outcome.h"

/** A zeroed one is empty. */
struct cb_lost_lines {
    /** Its values come from malloc. */
    struct cb_map lines;
    /** The cache's fills so far. After one for each line, a lost line would have left anyway. */
    uint64_t fills;
    /** What that was at the latest loss. */
    uint64_t latest;
};

/** A bit for each of the line's bytes from @p first to @p last, or each 64th of a long line. */
static inline uint64_t cb_line_mask(uint64_t line, unsigned line_bits, uint64_t first,
                                    uint64_t last)
{
    uint64_t start = line << line_bits, end = start + ((1ULL << line_bits) - 1);
    unsigned coarseness = line_bits > 6 ? line_bits - 6 : 0;
    unsigned low = (CB_MAX(first, start) - start) >> coarseness;
    unsigned high = (CB_MIN(last, end) - start) >> coarseness;
    return (UINT64_MAX >> (63 - high)) & (UINT64_MAX << low);
}

/** Notes another thread's write, which has just removed the line if @p removed. */
CB_MUST_CHECK bool cb_lost_lines_note(struct cb_lost_lines *lost, const struct cb_shape *shape,
                                      uint64_t line, uint64_t written, bool removed);

/**
 * The kind of a miss for the bytes @p wanted: one of sharing, or else CB_MISS. With @p filled the
 * line is back, and forgotten here.
 */
enum cb_access_result cb_lost_lines_explain(struct cb_lost_lines *lost,
                                            const struct cb_shape *shape, uint64_t line,
                                            uint64_t wanted, bool filled);

#endif
