/* SPDX-License-Identifier: MIT */
/* The path of every access in exact mode. */
#include "collect/attribute.h"
#include "sim/reuse/cells.h"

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
        cb_vector_for_each (paused, &((struct cb_reuse_thread *)entry->value)->paused)
            paused->activation.stamps[keeper->stack] =
                cb_renumbered(renumbering, paused->activation.stamps[keeper->stack]);
    }
}

static struct cb_error *reserve_stamps(struct cb_reuse_process *process, size_t count)
{
    for (unsigned i = 0; i < process->reuse->options.size_count; i++) {
        size_t uses = count * (2 + (CB_MAX_ACCESS_SIZE >> process->stacks[i].block_bits));
        CB_TRY(cb_distances_reserve(&process->stacks[i], uses, renumber_activations,
                                    &(struct stamp_keeper){process, i}));
    }
    return NULL;
}

CB_FAST_PATH struct cb_error *enter_block(struct cb_reuse_process *process,
                                          struct cb_reuse_thread *thread,
                                          const struct cb_point *point, uint64_t stack_pointer)
{
    if (point->scope != thread->scope || thread->calls ||
        stack_pointer > thread->active.items[thread->active.count - 1].stack_pointer)
        CB_TRY(cb_move_to_routine(process, thread, point, stack_pointer));
    thread->calls = point->block.calls;
    return NULL;
}

struct cb_error *cb_take_exact(struct cb_reuse_process *process, struct cb_reuse_thread *thread, const struct cb_run *run,
                               const struct cb_access *accesses, size_t count,
                               const struct cb_access *selected, size_t selected_count)
{
    struct cb_reuse *reuse = process->reuse;
    CB_TRY(reserve_stamps(process, count));
    const struct cb_run local = *run;
    const struct cb_reuse_options options = reuse->options;
    for (const struct cb_access *access = accesses; access < accesses + count; access++) {
        __builtin_prefetch((const char *)access + 2048);
        struct cb_point *point = cb_point_of(local, access);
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
            CB_TRY(cb_move_to_scope(process, thread, point));

        struct cb_pending_reuse result = {0};
        if ((!selected || cb_access_point(selected++->info) != CB_UNCOUNTED_POINT) && point != local.points) {
            if (cb_unlikely(!cb_has_reuse_cell(local, point, access)))
                CB_TRY(cb_find_reuse_cell(reuse, run, point, access));
            result.cell = point->reuse_cell;
        }
        for (unsigned i = 0; i < options.size_count; i++) {
            CB_TRY(
                measure(&process->stacks[i], i, thread, access, point->scope->id, &result.arcs[i]));
            if (result.cell)
                CB_TRY(cb_count_arc(&reuse->far, result.cell, i, result.arcs[i], 1));
        }
        if (cb_unlikely(cb_samples_bytes(&reuse->fragmentation, access)) && result.cell)
            CB_TRY(cb_mark_used_bytes(process, thread, result.cell, access));
        if (result.cell && cb_unlikely(cb_object_is_provisional(result.cell->object)))
            CB_TRY(cb_keep_pending_reuse(run, thread, &result, access->address, 1));
    }
    return NULL;
}
