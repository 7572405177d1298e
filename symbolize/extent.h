/* SPDX-License-Identifier: MIT */
/** @file A range of addresses, a module's or a process's. */
#ifndef CB_SYMBOLIZE_EXTENT_H
#define CB_SYMBOLIZE_EXTENT_H

#include "base/util.h"

struct cb_extent {
    uint64_t start, end;
};

static inline struct cb_extent cb_extent_within(struct cb_extent extent, struct cb_extent bounds)
{
    return (struct cb_extent){CB_MAX(extent.start, bounds.start), CB_MIN(extent.end, bounds.end)};
}

static inline bool cb_extents_contain(const struct cb_extent *extents, size_t count,
                                      uint64_t address)
{
    for (size_t i = 0; i < count; i++) {
        if (address >= extents[i].start && address < extents[i].end)
            return true;
    }
    return false;
}

#endif
