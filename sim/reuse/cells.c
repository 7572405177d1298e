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
    *cell = (struct cb_reuse_cell){reuse->cells.count, object, location, scope->id, .scope = scope};
    return cb_map_put(&reuse->cells_by_key, object, location, cell) ? cell : NULL;
}

struct cb_error *cb_find_reuse_cell_slowly(struct cb_reuse *reuse, const struct cb_run *run,
                                           struct cb_point *point, const struct cb_access *access)
{
    if (!point->scope)
        CB_TRY(cb_find_code_scope(run, reuse, point));
    struct cb_index_entry entry;
    CB_TRY(cb_identify(run, point, access, &entry));
    struct cb_reuse_cell *last = CB_TAKE(point->reuse_cell);
    if (entry.number - 1 == CB_OBJECT_PROFILER)
        return NULL;
    if (last && last->successor && last->successor->object == entry.number - 1)
        point->reuse_cell = last->successor;
    else
        CB_TRY_ALLOC(point->reuse_cell =
                         cell_for(reuse, entry.number - 1, point->location - 1, point->scope));
    if (last)
        last->successor = point->reuse_cell;
    return NULL;
}

struct cb_error *cb_find_reuse_cells(struct cb_reuse_piece *piece)
{
    const struct cb_run run = *piece->run;
    const struct cb_access *accesses = piece->accesses;
    piece->provisional.count = 0;
    piece->has_uncounted = false;
    for (size_t i = 0, count = piece->count; i < count; i++) {
        struct cb_point *point = cb_point_of(run, &accesses[i]);
        struct cb_reuse_cell *cell = point->reuse_cell;
        uint32_t number = cb_address_index_find(run.index, accesses[i].address).number;
        if (cb_unlikely(!cell || cell->object + 1 != number)) {
            if (point != run.points)
                CB_TRY(cb_find_reuse_cell_slowly(piece->process->reuse, piece->run, point,
                                                 &accesses[i]));
            if (!(cell = point->reuse_cell)) {
                piece->cells[i] = NULL;
                piece->scopes[i] = 0;
                piece->has_uncounted = true;
                continue;
            }
        }
        piece->cells[i] = cell;
        piece->scopes[i] = cell->scope_id;
        if (cb_unlikely(cb_object_is_provisional(cell->object)))
            piece->provisional.items[piece->provisional.count++] = i;
    }
    return NULL;
}

void cb_choose_marked(struct cb_reuse_piece *piece)
{
    const struct cb_fragmentation fragmentation = piece->process->reuse->fragmentation;
    const struct cb_access *accesses = piece->accesses;
    size_t listed = 0;
    for (size_t start = 0; start < piece->count; start += 64) {
        for (size_t offset = 0; offset < 64 * sizeof(*accesses); offset += 64)
            __builtin_prefetch((const char *)&accesses[start] + 3072 + offset);
        /* Few accesses reach the next line, but asking that costs more. */
        uint64_t likely = 0;
#pragma GCC unroll 4
        for (size_t i = CB_MIN(start + 64, piece->count); i-- > start;)
            likely = likely * 2 +
                     cb_line_or_next_is_sampled(&fragmentation,
                                                accesses[i].address >> fragmentation.line_bits);
        for (; likely; likely &= likely - 1) {
            size_t i = piece->marked.items[listed] = start + __builtin_ctzll(likely);
            listed += cb_samples_bytes(&fragmentation, &accesses[i]);
        }
    }
    piece->marked.count = listed;
    piece->marked.done = 0;
}

struct cb_error *cb_mark_bytes(struct cb_reuse_piece *piece, size_t index)
{
    const struct cb_access *access = &piece->accesses[index];
    struct cb_reuse_cell *cell;
    CB_TRY(cb_reuse_cell_at(piece, index, &cell));
    if (!cell)
        return NULL;
    /* Without scopes a mask only gains bytes, and hot variables would bring it nothing new. */
    if (!piece->thread->scope) {
        uint64_t key = cb_hash_add(((uint64_t)cell->id << 32 | access->info) * CB_GOLDEN +
                                       (uintptr_t)piece->process,
                                   access->address);
        uint64_t *known = &piece->process->reuse->marked[key % CB_RECENT_MARKS];
        if (*known == key)
            return NULL;
        *known = key;
    }
    return cb_mark_used_bytes(piece->process, piece->thread, cell, access);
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
        return cb_count_sampled(reuse, from, pending, -weight)
                   ?: cb_count_sampled(reuse, to, pending, weight);
    for (unsigned i = 0; i < reuse->options.size_count; i++) {
        CB_TRY(cb_count_arc(&reuse->far, from, i, pending->arcs[i], -weight));
        CB_TRY(cb_count_arc(&reuse->far, to, i, pending->arcs[i], weight));
    }
    return NULL;
}

struct cb_error *cb_keep_pending_reuse(const struct cb_run *run, struct cb_reuse_thread *thread,
                                       const struct cb_pending_reuse *pending, uint64_t address,
                                       uint64_t weight)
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
