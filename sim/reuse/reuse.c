/* SPDX-License-Identifier: MIT */
/* The path of every access through the reuse analysis. */
#include "collect/attribute.h"
#include "sim/reuse/state.h"

struct cb_reuse *cb_reuse_create(const struct cb_reuse_options *options)
{
    struct cb_reuse *reuse = calloc(1, sizeof(*reuse));
    if (!reuse)
        return NULL;
    reuse->options = *options;
    reuse->fragmentation.line_bits = options->block_bits[0];
    return reuse;
}

void cb_reuse_destroy(struct cb_reuse *reuse)
{
    if (!reuse)
        return;
    cb_histograms_deinit(&reuse->far);
    cb_histograms_deinit(&reuse->footprints);
    cb_fragmentation_deinit(&reuse->fragmentation);
    cb_vector_deinit(&reuse->scopes);
    cb_vector_deinit(&reuse->cells);
    cb_map_deinit(&reuse->scopes_by_key);
    cb_map_deinit(&reuse->cells_by_key);
    cb_arena_deinit(&reuse->arena);
    free(reuse);
}

static size_t near_size(const struct cb_reuse *reuse)
{
    return reuse->options.size_count * sizeof(uint64_t[CB_NEAR_DISTANCES]);
}

void cb_reuse_reset(struct cb_reuse *reuse)
{
    cb_histograms_deinit(&reuse->far);
    cb_histograms_deinit(&reuse->footprints);
    cb_fragmentation_deinit(&reuse->fragmentation);
    cb_vector_for_each (cell, &reuse->cells)
        memset((*cell)->near, 0, near_size(reuse));
    cb_vector_for_each (scope, &reuse->scopes)
        (*scope)->entries = 0;
}

struct cb_reuse_process *cb_reuse_process_create(struct cb_reuse *reuse)
{
    struct cb_reuse_process *process =
        calloc(1, sizeof(*process) + reuse->options.size_count * sizeof(*process->stacks));
    if (!process)
        return NULL;
    process->reuse = reuse;
    for (unsigned i = 0; i < reuse->options.size_count; i++)
        process->stacks[i].block_bits = reuse->options.block_bits[i];
    return process;
}

static struct cb_error *destroy_thread(struct cb_reuse_process *process,
                                       struct cb_reuse_thread *thread)
{
    struct cb_error *error = cb_leave_scopes(process, thread, 0);
    cb_vector_deinit(&thread->active);
    cb_vector_deinit(&thread->pending);
    free(thread);
    return error;
}

struct cb_error *cb_reuse_end_thread(struct cb_reuse_process *process, uint32_t tid)
{
    struct cb_reuse_thread *thread = cb_map_remove(&process->threads, tid, 0);
    return thread ? destroy_thread(process, thread) : NULL;
}

void cb_reuse_process_destroy(struct cb_reuse_process *process)
{
    if (!process)
        return;
    cb_map_for_each (entry, &process->threads)
        cb_error_destroy(destroy_thread(process, entry->value));
    cb_map_deinit(&process->threads);
    for (unsigned i = 0; i < process->reuse->options.size_count; i++)
        cb_distances_deinit(&process->stacks[i]);
    free(process);
}

/** Null if memory ran out. */
static struct cb_reuse_cell *cell_for(struct cb_reuse *reuse, uint32_t object, uint32_t location,
                                      const struct cb_code_scope *scope)
{
    struct cb_reuse_cell *cell = cb_map_get(&reuse->cells_by_key, object, location);
    if (cell)
        return cell;
    cell = cb_arena_alloc(&reuse->arena, sizeof(*cell) + near_size(reuse));
    if (!cell || !cb_vector_push(&reuse->cells, cell))
        return NULL;
    *cell = (struct cb_reuse_cell){reuse->cells.count, object, location, scope};
    return cb_map_put(&reuse->cells_by_key, object, location, cell) ? cell : NULL;
}

static struct cb_error *find_cell_slowly(struct cb_reuse *reuse, const struct cb_run *run,
                                         struct cb_point *point, const struct cb_access *access)
{
    struct cb_index_entry entry;
    CB_TRY(cb_identify(run, point, access, &entry));
    point->reuse_cell = NULL;
    if (entry.number - 1 != CB_OBJECT_PROFILER)
        CB_TRY_ALLOC(point->reuse_cell =
                         cell_for(reuse, entry.number - 1, point->location - 1, point->scope));
    return NULL;
}

CB_FAST_PATH struct cb_error *count_arc(struct cb_reuse *reuse, struct cb_reuse_cell *cell,
                                        unsigned stack, struct cb_reuse_arc arc, int64_t amount)
{
    if (cb_likely(arc.distance < CB_NEAR_DISTANCES)) {
        cell->near[stack][arc.distance] += amount;
        return NULL;
    }
    return cb_histograms_add(&reuse->far,
                             (struct cb_bin_key){cell->id, stack, 0, arc.source, arc.carrier},
                             arc.distance, amount);
}

struct cb_error *cb_reuse_move(struct cb_reuse *reuse, const struct cb_pending_sample *sample,
                               uint32_t object)
{
    const struct cb_reuse_thread *thread = sample->counter;
    const struct cb_pending_reuse *pending = &thread->pending.items[sample->metric];
    struct cb_reuse_cell *from = pending->cell,
                         *to = cell_for(reuse, object, from->location, from->scope);
    CB_TRY_ALLOC(to);
    for (unsigned i = 0; i < reuse->options.size_count; i++) {
        CB_TRY(count_arc(reuse, from, i, pending->arcs[i], -(int64_t)sample->weight));
        CB_TRY(count_arc(reuse, to, i, pending->arcs[i], (int64_t)sample->weight));
    }
    return NULL;
}

/** Keeps the access in case it is the allocator's work on a block that it is about to return. */
static struct cb_error *keep_pending(const struct cb_run *run, struct cb_reuse_thread *thread,
                                     const struct cb_pending_reuse *pending, uint64_t address)
{
    size_t waiting = run->thread->pending.count;
    struct cb_pending_sample *last = waiting ? &run->thread->pending.items[waiting - 1] : NULL;
    thread->pending.count = last ? thread->pending.count : 0;
    /* Valgrind runs a string instruction a byte at a time. */
    if (last && last->counter == thread && address - last->address < 64 &&
        memcmp(&thread->pending.items[last->metric], pending, sizeof(*pending)) == 0) {
        last->weight++;
        return NULL;
    }
    struct cb_pending_sample sample = {.address = address,
                                       .weight = 1,
                                       .fallback = pending->cell->object,
                                       .metric = thread->pending.count,
                                       .for_reuse = true,
                                       .counter = thread};
    CB_TRY_ALLOC(cb_vector_push(&thread->pending, *pending));
    return cb_add_pending(run->simulation->collector, run->thread, &sample);
}

/** An access that straddles blocks has the longest of their distances, as it would miss once. */
CB_FAST_PATH struct cb_error *measure(struct cb_distances *distances, unsigned stack,
                                      const struct cb_reuse_thread *thread,
                                      const struct cb_access *access, uint32_t scope,
                                      struct cb_reuse_arc *ret)
{
    uint64_t block = access->address >> distances->block_bits,
             last = cb_access_last(access) >> distances->block_bits;
    struct cb_use previous = {0};
    *ret = (struct cb_reuse_arc){0};
    do {
        struct cb_use *use = cb_use_of(distances, block), before;
        CB_TRY_ALLOC(use);
        before = *use;
        use->user = scope;
        uint32_t distance = cb_reuse(distances, use);
        previous = distance >= ret->distance ? before : previous;
        ret->distance = CB_MAX(distance, ret->distance);
    } while (cb_unlikely(block++ < last));
    if (cb_unlikely(ret->distance >= CB_NEAR_DISTANCES) && previous.stamp) {
        ret->source = previous.user;
        ret->carrier = cb_carrier_of(thread, stack, previous.stamp);
    }
    return NULL;
}

struct stamp_keeper {
    struct cb_reuse_process *process;
    unsigned stack;
};

static void renumber_activations(void *context, const struct cb_renumbering *renumbering)
{
    const struct stamp_keeper *keeper = context;
    cb_map_for_each (entry, &keeper->process->threads) {
        cb_vector_for_each (active, &((struct cb_reuse_thread *)entry->value)->active)
            active->stamps[keeper->stack] =
                cb_renumbered(renumbering, active->stamps[keeper->stack]);
    }
}

static struct cb_error *prepare(struct cb_reuse_process *process, uint32_t tid, size_t count,
                                struct cb_reuse_thread **ret)
{
    for (unsigned i = 0; i < process->reuse->options.size_count; i++) {
        size_t uses = count * (2 + (CB_MAX_ACCESS_SIZE >> process->stacks[i].block_bits));
        CB_TRY(cb_distances_reserve(&process->stacks[i], uses, renumber_activations,
                                    &(struct stamp_keeper){process, i}));
    }
    if ((*ret = cb_map_get(&process->threads, tid, 0)))
        return NULL;
    CB_AUTO_FREE struct cb_reuse_thread *thread = calloc(1, sizeof(*thread));
    CB_TRY_ALLOC(thread && cb_map_put(&process->threads, tid, 0, thread));
    *ret = CB_TAKE(thread);
    return NULL;
}

CB_FAST_PATH struct cb_error *enter_block(struct cb_reuse_process *process,
                                          struct cb_reuse_thread *thread,
                                          const struct cb_point *point, uint64_t stack_pointer)
{
    if (point->scope != thread->scope || thread->calls ||
        stack_pointer > thread->active.items[thread->active.count - 1].stack_pointer)
        CB_TRY(cb_move_to_routine(process, thread, point->scope, stack_pointer));
    thread->calls = point->block.calls;
    return NULL;
}

struct cb_error *cb_reuse_take(struct cb_reuse_process *process, const struct cb_run *run,
                               const struct cb_access *accesses, size_t count,
                               const struct cb_access *selected, size_t selected_count)
{
    struct cb_reuse *reuse = process->reuse;
    struct cb_reuse_thread *thread;
    CB_TRY(prepare(process, run->thread->tid, count, &thread));
    const struct cb_run local = *run;
    const struct cb_reuse_options options = reuse->options;
    for (const struct cb_access *access = accesses; access < accesses + count; access++) {
        uint32_t id = cb_access_point(access->info);
        id = cb_likely(id < local.point_count) ? id : CB_UNCOUNTED_POINT;
        struct cb_point *point = &local.points[id];
        if (cb_unlikely(!point->scope))
            CB_TRY(cb_find_code_scope(run, reuse, point));
        if (!(access->info & (CB_ACCESS_READS | CB_ACCESS_WRITES))) {
            if (options.follows_scopes)
                CB_TRY(enter_block(process, thread, point, access->address));
            continue;
        }
        if (selected && !selected_count--)
            break;
        /* A basic block may run on into a loop. */
        if (cb_unlikely(point->scope != thread->scope) && options.follows_scopes)
            CB_TRY(cb_move_to_scope(process, thread, point->scope));

        struct cb_pending_reuse result = {0};
        if ((selected ? cb_access_point(selected++->info) : id) != CB_UNCOUNTED_POINT) {
            uint32_t number = cb_address_index_find(local.index, access->address).number;
            if (cb_unlikely(!point->reuse_cell || point->reuse_cell->object + 1 != number))
                CB_TRY(find_cell_slowly(reuse, run, point, access));
            result.cell = point->reuse_cell;
        }
        for (unsigned i = 0; i < options.size_count; i++) {
            CB_TRY(
                measure(&process->stacks[i], i, thread, access, point->scope->id, &result.arcs[i]));
            if (result.cell)
                CB_TRY(count_arc(reuse, result.cell, i, result.arcs[i], 1));
        }
        if (cb_unlikely(cb_samples_bytes(&reuse->fragmentation, access)) && result.cell)
            CB_TRY(cb_mark_used_bytes(process, thread, result.cell, access));
        if (result.cell && cb_unlikely(cb_object_is_provisional(result.cell->object)))
            CB_TRY(keep_pending(run, thread, &result, access->address));
    }
    return NULL;
}
