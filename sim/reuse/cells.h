/* SPDX-License-Identifier: MIT */
/** @file Finds the cell that an access counts for, and counts it. For both modes. */
#ifndef CB_SIM_REUSE_CELLS_H
#define CB_SIM_REUSE_CELLS_H

#include "sim/reuse/state.h"

/** The size of a cell's `near`. */
size_t cb_near_size(const struct cb_reuse *reuse);

CB_FAST_PATH struct cb_point *cb_point_of(struct cb_run run, const struct cb_access *access)
{
    uint32_t id = cb_access_point(access->info);
    return &run.points[cb_likely(id < run.point_count) ? id : CB_UNCOUNTED_POINT];
}

/** Gives the point its scope and its cell, which is null for the profiler's own memory. */
struct cb_error *cb_find_reuse_cell_slowly(struct cb_reuse *reuse, const struct cb_run *run,
                                           struct cb_point *point, const struct cb_access *access);

/** Gives null for an access that does not count. */
CB_FAST_PATH struct cb_error *cb_reuse_cell_at(const struct cb_reuse_piece *piece, size_t index,
                                               struct cb_reuse_cell **ret)
{
    const struct cb_run *run = piece->run;
    const struct cb_access *access = &piece->accesses[index];
    struct cb_point *point = cb_point_of(*run, access);
    uint32_t number = cb_address_index_find(run->index, access->address).number;
    if (cb_unlikely(!point->reuse_cell || point->reuse_cell->object + 1 != number) &&
        point != run->points)
        CB_TRY(cb_find_reuse_cell_slowly(piece->process->reuse, run, point, access));
    *ret = point->reuse_cell;
    return NULL;
}

/** Finds the cells and scopes of all the piece's accesses, and lists the provisional ones. */
struct cb_error *cb_find_reuse_cells(struct cb_reuse_piece *piece);

/** Lists the accesses that fragmentation must see. */
void cb_choose_marked(struct cb_reuse_piece *piece);
struct cb_error *cb_mark_bytes(struct cb_reuse_piece *piece, size_t index);

/** Gives fragmentation the accesses that it must see, up to the one at @p end. */
CB_FAST_PATH struct cb_error *cb_mark_bytes_before(struct cb_reuse_piece *piece, size_t end)
{
    struct cb_index_list *list = &piece->marked;
    for (size_t i; list->done < list->count && (i = list->items[list->done]) < end; list->done++)
        CB_TRY(cb_mark_bytes(piece, i));
    return NULL;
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
