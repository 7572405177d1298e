/* SPDX-License-Identifier: MIT */
#include "collect/process/spans.h"

#include "base/region_counters.h"
#include "collect/process/thread_locals.h"
#include "collect/state.h"
#include "symbolize/naming/known_code.h"

/** A heap whose top rises by more than this has moved to another place. */
#define MOST_GROWTH (64 << 20)

/** The small blocks of a site are one object, however they were reached. */
static uint32_t stand_in(const struct cb_object *object)
{
    struct cb_site *site = object->path && !object->large ? object->path->site : NULL;
    if (site && !site->first_swarm)
        site->first_swarm = object->id;
    return site ? site->first_swarm : object->id;
}

/** Whether @p hit is in a file of the profiler's or the tracer's. */
static bool is_ours(const struct cb_collector *collector, const struct cb_process *process,
                    struct cb_map_hit hit)
{
    const struct cb_block *segment = hit.layer == CB_LAYER_MODULES ? hit.block : NULL;
    if (hit.layer == CB_LAYER_MAPPINGS && hit.block->id >= CB_STANDING_OBJECTS &&
        collector->objects.all.items[hit.block->id]->origin == CB_ORIGIN_LABEL)
        segment = cb_block_tree_next(&process->map->layers[CB_LAYER_MODULES], hit.block->start);
    return segment && segment->start < hit.block->start + hit.block->size &&
           (cb_segment_is_profiler(segment) ||
            cb_is_tracer_file(cb_module_path(collector->modules.all.items[segment->id])));
}

/** Stretches the highest span of a growing heap, whose misses are in blocks still to come. */
static void leave_room_to_grow(cb_span_list *spans, size_t highest, uint64_t *heap_top)
{
    struct cb_block *span = &spans->items[highest];
    uint64_t end = span->start + span->size;
    if (end <= *heap_top)
        return;
    uint64_t room = *heap_top ? CB_LARGEST_GAP + 2 * CB_MIN(end - *heap_top, MOST_GROWTH) : 0;
    span->size += highest + 1 < spans->count ? CB_MIN(room, span[1].start - end) : room;
    *heap_top = end;
}

struct cb_error *cb_list_spans(struct cb_collector *collector, struct cb_process *process,
                               cb_span_list *spans, uint64_t *heap_top)
{
    spans->count = 0;
    size_t highest_small = SIZE_MAX;
    struct cb_map_hit hit;
    for (uint64_t address = 0; address < UINT64_MAX; address = hit.extent.end) {
        hit = cb_object_map_find(process->map, address);
        if (!hit.block || is_ours(collector, process, hit))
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
        struct cb_block span = {address, hit.extent.end - address, stand_in(object), 0};
        struct cb_block *last = spans->count ? &spans->items[spans->count - 1] : NULL;
        if (last && last->id == span.id && address - (last->start + last->size) <= CB_LARGEST_GAP)
            last->size = hit.extent.end - last->start;
        else
            CB_TRY_ALLOC(cb_vector_push(spans, span));
        if (object->path && !object->large)
            highest_small = spans->count - 1;
    }
    if (highest_small != SIZE_MAX)
        leave_room_to_grow(spans, highest_small, heap_top);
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
