/* SPDX-License-Identifier: MIT */
/** @file Finds the cell that an access counts for, and counts it. For both modes. */
#ifndef CB_SIM_REUSE_CELLS_H
#define CB_SIM_REUSE_CELLS_H

#include "sim/reuse/state.h"

/** The size of a cell's `near`. */
size_t cb_near_size(const struct cb_reuse *reuse);

/** Sets the point's scope, and its cell, to null for the profiler's own memory. */
struct cb_error *cb_find_reuse_cell(struct cb_reuse *reuse, const struct cb_run *run,
                                    struct cb_point *point, const struct cb_access *access);

CB_FAST_PATH struct cb_point *cb_point_of(struct cb_run run, const struct cb_access *access)
{
    uint32_t id = cb_access_point(access->info);
    return &run.points[cb_likely(id < run.point_count) ? id : CB_UNCOUNTED_POINT];
}

CB_FAST_PATH bool cb_has_reuse_cell(struct cb_run run, const struct cb_point *point,
                                    const struct cb_access *access)
{
    return point->reuse_cell &&
           point->reuse_cell->object + 1 ==
               cb_address_index_find(run.index, access->address).number;
}

/** Keeps a count in case it is the allocator's work on a block that it is about to return. */
struct cb_error *cb_keep_pending_reuse(const struct cb_run *run, struct cb_reuse_thread *thread,
                                       const struct cb_pending_reuse *pending, uint64_t address,
                                       uint64_t weight);

CB_FAST_PATH struct cb_error *cb_count_arc(struct cb_histograms *far, struct cb_reuse_cell *cell,
                                           unsigned row, struct cb_reuse_arc arc, int64_t amount)
{
    if (cb_likely(arc.distance < CB_NEAR_DISTANCES)) {
        cell->near[row][arc.distance] += amount;
        return NULL;
    }
    return cb_histograms_add(far, (struct cb_bin_key){cell->id, row, 0, arc.source, arc.carrier},
                             arc.distance, amount);
}

#endif
