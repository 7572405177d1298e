/* SPDX-License-Identifier: MIT */
#include "sim/reuse/cells.h"

#include "collect/attribute.h"
#include "sim/reuse/sampled.h"

size_t cb_near_size(const struct cb_reuse *reuse)
{
    return sizeof(uint64_t[CB_NEAR_DISTANCES]) * reuse->options.size_count
           << reuse->options.sampled;
}

/** Null if memory ran out. */
static struct cb_reuse_cell *cell_for(struct cb_reuse *reuse, uint32_t object, uint32_t location,
                                      const struct cb_code_scope *scope)
{
    struct cb_reuse_cell *cell = cb_map_get(&reuse->cells_by_key, object, location);
    if (cell)
        return cell;
    cell = cb_arena_alloc(&reuse->arena, sizeof(*cell) + cb_near_size(reuse));
    if (!cell || !cb_vector_push(&reuse->cells, cell))
        return NULL;
    *cell = (struct cb_reuse_cell){reuse->cells.count, object, location, scope, 0};
    return cb_map_put(&reuse->cells_by_key, object, location, cell) ? cell : NULL;
}

struct cb_error *cb_find_reuse_cell(struct cb_reuse *reuse, const struct cb_run *run,
                                         struct cb_point *point, const struct cb_access *access)
{
    if (!point->scope)
        CB_TRY(cb_find_code_scope(run, reuse, point));
    struct cb_index_entry entry;
    CB_TRY(cb_identify(run, point, access, &entry));
    point->reuse_cell = NULL;
    if (entry.number - 1 != CB_OBJECT_PROFILER)
        CB_TRY_ALLOC(point->reuse_cell =
                         cell_for(reuse, entry.number - 1, point->location - 1, point->scope));
    return NULL;
}

struct cb_error *cb_reuse_move(struct cb_reuse *reuse, const struct cb_pending_sample *sample,
                               uint32_t object)
{
    const struct cb_reuse_thread *thread = sample->counter;
    const struct cb_pending_reuse *pending = &thread->pending.items[sample->metric];
    struct cb_reuse_cell *from = pending->cell,
                         *to = cell_for(reuse, object, from->location, from->scope);
    CB_TRY_ALLOC(to);
    int64_t weight = (int64_t)sample->weight;
    if (reuse->options.sampled)
        return cb_count_sampled(reuse, from, pending, -weight) ?: cb_count_sampled(reuse, to, pending, weight);
    for (unsigned i = 0; i < reuse->options.size_count; i++) {
        CB_TRY(cb_count_arc(&reuse->far, from, i, pending->arcs[i], -weight));
        CB_TRY(cb_count_arc(&reuse->far, to, i, pending->arcs[i], weight));
    }
    return NULL;
}

struct cb_error *cb_keep_pending_reuse(const struct cb_run *run, struct cb_reuse_thread *thread,
                                     const struct cb_pending_reuse *pending, uint64_t address, uint64_t weight)
{
    size_t waiting = run->thread->pending.count;
    struct cb_pending_sample *last = waiting ? &run->thread->pending.items[waiting - 1] : NULL;
    thread->pending.count = last ? thread->pending.count : 0;
    /* Valgrind runs a string instruction a byte at a time. */
    if (last && last->counter == thread && address - last->address < 64 &&
        memcmp(&thread->pending.items[last->metric], pending, sizeof(*pending)) == 0) {
        last->weight += weight;
        return NULL;
    }
    struct cb_pending_sample sample = {.address = address,
                                       .weight = weight,
                                       .fallback = pending->cell->object,
                                       .metric = thread->pending.count,
                                       .for_reuse = true,
                                       .counter = thread};
    CB_TRY_ALLOC(cb_vector_push(&thread->pending, *pending));
    return cb_add_pending(run->simulation->collector, run->thread, &sample);
}
