/* SPDX-License-Identifier: MIT */
#include "collect/runs.h"

#include "collect/thread_locals.h"

/** Blocks further apart than this are not adjacent, even with nothing between them. */
#define LARGEST_GAP (1 << 20)

/** The small blocks of a site are one object, however they were reached. */
static uint32_t stand_in(const struct cb_object *object)
{
    struct cb_site *site = object->path && !object->large ? object->path->site : NULL;
    if (site && !site->first_swarm)
        site->first_swarm = object->id;
    return site ? site->first_swarm : object->id;
}

struct cb_error *cb_list_runs(struct cb_collector *collector, struct cb_process *process,
                              cb_run_list *runs)
{
    runs->count = 0;
    CB_TRY_ALLOC(cb_object_map_settle(process->map));
    struct cb_map_hit hit;
    for (uint64_t address = 0; address < UINT64_MAX; address = hit.extent.end) {
        hit = cb_object_map_find(process->map, address);
        if (!hit.block || (hit.layer == CB_LAYER_MODULES && cb_segment_is_profiler(hit.block)))
            continue;
        struct cb_object *object;
        if (hit.layer == CB_LAYER_MODULES) {
            struct cb_frame frame = cb_segment_frame(&collector->modules, hit.block, address);
            const struct cb_variable *variable = cb_module_variable_at(frame.module, frame.address);
            if (!variable)
                continue;
            hit.extent.end = CB_MIN(hit.extent.end,
                                    address + (variable->address + variable->size - frame.address));
            CB_TRY_ALLOC(object = cb_objects_variable(&collector->objects, frame.module, variable));
        } else {
            object = collector->objects.all.items[hit.block->id];
        }
        if (cb_object_is_whole_stack(object)) {
            const struct cb_block *local =
                cb_block_tree_find(&process->stack_variables, address, &hit.extent);
            object = local ? collector->objects.all.items[local->id] : object;
        }
        if (object->id == CB_OBJECT_TLS) {
            struct cb_attribution found = {.object = object, .extent = hit.extent};
            CB_TRY(cb_find_static_tls(collector, process, hit.block, address, &found));
            object = found.object;
            hit.extent = found.extent;
        }
        /* Between the blocks of a tracked heap there is nothing to find. */
        bool arena =
            object->id == CB_OBJECT_UNTRACKED_HEAP || object->id == CB_OBJECT_UNTRACKED_ANONYMOUS;
        if (object->id == CB_OBJECT_PROFILER || (arena && process->tracking == CB_TRACKS_HEAP))
            continue;
        struct cb_block run = {address, hit.extent.end - address, stand_in(object), 0};
        struct cb_block *last = runs->count ? &runs->items[runs->count - 1] : NULL;
        if (last && last->id == run.id && address - (last->start + last->size) <= LARGEST_GAP)
            last->size = hit.extent.end - last->start;
        else
            CB_TRY_ALLOC(cb_vector_push(runs, run));
    }
    return NULL;
}

const char *cb_object_label(const struct cb_object *object)
{
    if (object->path)
        return object->path->site ? object->path->site->name.name : "small blocks";
    const struct cb_variable *variable = object->variable;
    if (variable && (variable->member || variable->symbol))
        return variable->member ?: variable->symbol;
    if (variable)
        return variable->section ?: "a segment";
    return object->label ?: "a thread's stack";
}
