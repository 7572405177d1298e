/* SPDX-License-Identifier: MIT */
/** @file Finds the scope and the cell that an access counts for. For the simulator's thread. */
#ifndef CB_SIM_REUSE_CELLS_H
#define CB_SIM_REUSE_CELLS_H

#include "sim/reuse/state.h"

CB_FAST_PATH struct cb_point *cb_point_of(struct cb_run run, const struct cb_access *access)
{
    uint32_t id = cb_access_point(access->info);
    return &run.points[cb_likely(id < run.point_count) ? id : CB_UNCOUNTED_POINT];
}

/** For a point whose `scope` is still null. */
struct cb_error *cb_find_code_scope(const struct cb_run *run, struct cb_reuse *reuse,
                                    struct cb_point *point);

/** The size of a cell's `near`. */
size_t cb_near_size(const struct cb_reuse *reuse);

/** The same instruction's cell for another object. Null if memory ran out, as with the next. */
struct cb_reuse_cell *cb_sibling_cell(struct cb_reuse *reuse, struct cb_reuse_cell *cell,
                                      uint32_t object);
struct cb_reuse_cell *cb_uncounted_cell(struct cb_reuse *reuse, struct cb_code_scope *scope);

/** Whether the point's cell is that of @p access. */
CB_FAST_PATH bool cb_has_reuse_cell(struct cb_run run, const struct cb_point *point,
                                    const struct cb_access *access)
{
    return point->reuse_key == ~cb_address_index_find(run.index, access->address).number;
}

/** Gives the point its scope and its cell, which is null if the access does not count. */
struct cb_error *cb_find_reuse_cell(struct cb_reuse *reuse, const struct cb_run *run,
                                    struct cb_point *point, const struct cb_access *access);

/** Gives null for an access that does not count. */
CB_FAST_PATH struct cb_error *cb_reuse_cell_of(const struct cb_reuse_run *part,
                                               const struct cb_access *access,
                                               struct cb_reuse_cell **ret)
{
    struct cb_point *point = cb_point_of(*part->run, access);
    if (cb_unlikely(!cb_has_reuse_cell(*part->run, point, access)))
        CB_TRY(cb_find_reuse_cell(part->reuse, part->run, point, access));
    *ret = point->reuse_cell;
    return NULL;
}

#endif
