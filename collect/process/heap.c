/* SPDX-License-Identifier: MIT */
#include "collect/process/heap.h"

#include "collect/process/announced.h"
#include "collect/process/overlays.h"
#include "collect/process/runtime_heaps.h"
#include "collect/process/stack_variables.h"
#include "collect/process/thread_locals.h"
#include "collect/state.h"

/** In a heap of more blocks, changes would wait for memory. So we prefetch some events ahead. */
#define CACHED_BLOCKS 8192
#define PREFETCH_LEAD 16

static struct cb_error *define_path(struct cb_collector *collector, struct cb_thread *thread,
                                    const struct cb_path_event *event)
{
    size_t count = (event->header.size - sizeof(event->header)) / sizeof(uint64_t);
    count = CB_MIN(count, CB_MAX_FRAMES);
    struct cb_frame frames[CB_MAX_FRAMES] = {0};
    for (size_t i = 0; i < count; i++)
        frames[i] = cb_return_frame_at(thread->process, event->return_addresses[i]);
    CB_TRY_ALLOC(thread->paths || (thread->paths = calloc(CB_PATH_SLOTS, sizeof(*thread->paths))));
    struct cb_call_path *path = cb_objects_path(&collector->objects, frames, CB_MAX(count, 1));
    CB_TRY_ALLOC(path);
    path->tls_module = cb_tls_module_of(path);
    CB_TRY(cb_divert_python_path(&collector->objects, &path));
    thread->paths[event->header.value % CB_PATH_SLOTS] = path;
    return NULL;
}

static struct cb_error *carve_regions(struct cb_process *process, uint64_t start, uint64_t size)
{
    CB_TRY_ALLOC(cb_block_tree_carve(&process->map->layers[CB_LAYER_REGIONS],
                                     (struct cb_extent){start, start + size},
                                     cb_process_release_visitor, process));
    return NULL;
}

static struct cb_error *unmap(struct cb_process *process, uint64_t start, uint64_t size)
{
    CB_TRY(cb_end_announced(process, start, size));
    return carve_regions(process, start, size);
}

/** shmdt does not say how large the segment was. */
static uint64_t unmapped_size(const struct cb_process *process, const struct cb_range_event *event)
{
    const struct cb_block *region =
        cb_block_tree_next(&process->map->layers[CB_LAYER_REGIONS], event->address);
    return event->size ?: region && region->start == event->address ? region->size : 0;
}

static struct cb_error *put_region(struct cb_process *process, struct cb_block block)
{
    CB_TRY(carve_regions(process, block.start, block.size));
    cb_process_note_change(process, block.start, block.size);
    CB_TRY_ALLOC(cb_block_tree_insert(&process->map->layers[CB_LAYER_REGIONS], &block, NULL, NULL));
    return NULL;
}

/** @p blocks is as for cb_object_grow. */
CB_FAST_PATH struct cb_error *put_block(struct cb_collector *collector, struct cb_thread *thread,
                                        enum cb_layer layer, struct cb_object *object,
                                        uint64_t start, uint64_t size, unsigned blocks)
{
    struct cb_process *process = thread->process;
    const struct cb_block block = {start, size, object->id, process->serial};
    if (layer == CB_LAYER_HEAP)
        CB_TRY_ALLOC(cb_object_map_add_block(process->map, block));
    else
        CB_TRY(put_region(process, block));
    if (process->index && object->path->tls_module)
        cb_process_note_change(process, start, size);
    else if (process->index && layer == CB_LAYER_HEAP)
        cb_address_index_update(process->index, start, size, object->id, false);
    object->address = start;
    CB_TRY(cb_object_grow(&collector->objects, object, size, blocks));
    if (cb_likely(!thread->pending.count))
        return NULL;
    struct cb_block touched[] = {block, thread->moving};
    return cb_settle_pending(thread, touched, thread->moving.start ? 2 : 1);
}

CB_FAST_PATH struct cb_error *allocate(struct cb_collector *collector, struct cb_thread *thread,
                                       enum cb_layer layer, const struct cb_range_event *event)
{
    struct cb_call_path *path =
        thread->paths ? thread->paths[event->header.value % CB_PATH_SLOTS] : NULL;
    if (cb_unlikely(!path || event->address + event->size < event->address))
        return NULL;
    struct cb_object *object = path->parts[0];
    if (cb_unlikely(!object || event->size >= CB_LEAST_LARGE_BLOCK) && !path->has_given_name)
        CB_TRY_ALLOC(object = cb_path_part(&collector->objects, path,
                                           layer == CB_LAYER_HEAP ? CB_KIND_HEAP : CB_KIND_MMAP,
                                           event->size));
    return put_block(collector, thread, layer, object, event->address, event->size, 1);
}

static struct cb_error *apply_map(struct cb_collector *collector, struct cb_thread *thread,
                                  const struct cb_range_event *event)
{
    struct cb_call_path **path =
        thread->paths ? &thread->paths[event->header.value % CB_PATH_SLOTS] : NULL;
    struct cb_extent extent = {event->address, event->address + event->size};
    CB_TRY(cb_end_announced(thread->process, event->address, event->size));
    if (!path || !*path || extent.end < extent.start)
        return NULL;
    CB_TRY(cb_divert_mapping_path(&collector->objects, path));
    /* The kind tells sites apart, so it is needed before the path is named. */
    (*path)->kind = (*path)->kind ?: CB_KIND_MMAP;
    bool is_named;
    CB_TRY(cb_keeps_name_under_mapping(thread->process, *path, extent, &is_named));
    return is_named ? NULL : allocate(collector, thread, CB_LAYER_REGIONS, event);
}

/** Returns the block, whose start is 0 if it was not known. */
CB_FAST_PATH struct cb_block take_block(struct cb_process *process, uint64_t start)
{
    struct cb_block block = {0};
    if (!cb_block_tree_remove(&process->map->layers[CB_LAYER_HEAP], start, &block))
        return block;
    cb_process_disown(process, &block);
    if (process->index)
        cb_address_index_update(process->index, block.start, block.size, CB_OBJECT_ALLOCATOR, true);
    return block;
}

static struct cb_error *begin_remap(struct cb_collector *collector, struct cb_thread *thread,
                                    const struct cb_range_event *event)
{
    struct cb_process *process = thread->process;
    struct cb_extent extent = {0, UINT64_MAX};
    const struct cb_block *region =
        cb_block_tree_find(&process->map->layers[CB_LAYER_REGIONS], event->address, &extent);
    thread->moving = (struct cb_block){0};
    thread->moving_layer = CB_LAYER_REGIONS;
    if (region && collector->objects.all.items[region->id]->path)
        thread->moving = (struct cb_block){event->address, event->size, region->id, 0};
    return carve_regions(process, event->address, event->size);
}

/** A block keeps its identity when it is resized. @p event is null if resizing failed. */
static struct cb_error *end_resize(struct cb_collector *collector, struct cb_thread *thread,
                                   const struct cb_range_event *event)
{
    struct cb_block old = thread->moving;
    struct cb_object *object = collector->objects.all.items[old.id];
    enum cb_layer layer = thread->moving_layer;
    bool carries = thread->process->map->has_announced && event && event->address && old.start;
    if (carries)
        CB_TRY(cb_move_announced(thread->process, old, event->address, event->size));
    else if (thread->process->map->has_announced && event && !event->address)
        CB_TRY(cb_end_announced(thread->process, old.start, old.size));
    struct cb_error *error = NULL;
    if (!event && old.start && old.size)
        error = put_block(collector, thread, layer, object, old.start, old.size, 0);
    else if (event && event->address && old.start)
        error = put_block(collector, thread, layer, object, event->address, event->size, 0);
    else if (event && event->address)
        error = allocate(collector, thread, layer, event);
    if (carries)
        cb_process_note_change(thread->process, event->address, event->size);
    thread->moving.start = 0;
    return error;
}

static struct cb_error *end_remap(struct cb_collector *collector, struct cb_thread *thread,
                                  const struct cb_range_event *event)
{
    struct cb_extent extent = {event->address, event->address + event->size};
    if (!cb_keeps_name_under_move(thread->process, thread->moving, extent))
        return end_resize(collector, thread, event);
    /* As if the moved pages were freed. */
    return end_resize(collector, thread, &(struct cb_range_event){0});
}

struct cb_error *cb_add_region(struct cb_collector *collector, struct cb_thread *thread,
                               const struct cb_region_event *event)
{
    if (event->header.value == CB_REGION_MODULE_TLS)
        return cb_add_tls_module(thread, event);
    struct cb_extent extent = {event->address, event->address + event->size};
    struct cb_object *object = collector->objects.all.items[CB_OBJECT_TLS];
    if (event->header.value == CB_REGION_STACK) {
        struct cb_frame routine = cb_frame_at(thread->process, event->code, NULL);
        CB_TRY_ALLOC(object = cb_objects_thread_stack(&collector->objects, routine));
        thread->stack = extent;
    } else {
        object->usage.peak = CB_MAX(object->usage.peak, event->size);
        thread->tls = extent;
        thread->thread_pointer = event->code;
    }
    struct cb_block block = {event->address, event->size, object->id, 0};
    CB_TRY(put_region(thread->process, block));

    /* The thread used this memory before it could report it, so settle its pending samples. */
    return cb_settle_pending(thread, &block, 1);
}

struct cb_error *cb_remove_thread_regions(struct cb_thread *thread)
{
    cb_release_stack(thread, UINT64_MAX);
    /* The last thread takes the whole map with it, which must not be copied first. */
    if (!thread->stack.end || cb_thread_is_alone(thread))
        return NULL;
    CB_TRY_ALLOC(cb_process_own_map(thread->process));
    CB_TRY(unmap(thread->process, thread->tls.start, thread->tls.end - thread->tls.start));
    return unmap(thread->process, thread->stack.start, thread->stack.end - thread->stack.start);
}

static void apply_setup(struct cb_collector *collector, struct cb_thread *thread,
                        enum cb_setup_stage stage)
{
    if (stage == CB_SETUP_ATTACHED) {
        collector->tasks.attached = collector->tasks.by_mapping = true;
        return;
    }
    if (stage == CB_SETUP_BYPASSED) {
        memcpy(collector->tasks.bypassed_in, thread->process->name, CB_TASK_NAME_SIZE);
        return;
    }
    collector->lacks_unwinder |= stage == CB_SETUP_DONE_WITHOUT_UNWINDER;
    thread->in_setup = stage == CB_SETUP_STARTED;
    cb_process_set_tracking(
        thread->process, stage == CB_SETUP_DONE_WITHOUT_HEAP ? CB_TRACKS_MAPPINGS : CB_TRACKS_HEAP);
}

CB_FAST_PATH struct cb_error *apply(struct cb_collector *collector, struct cb_thread *thread,
                                    const struct cb_event *event)
{
    const struct cb_range_event *range = (const struct cb_range_event *)event;
    uint64_t address = event->size > sizeof(*event) ? range->address : 0;
    if (cb_likely(event->type == CB_EVENT_ALLOC))
        return allocate(collector, thread, CB_LAYER_HEAP, range);
    if (cb_likely(event->type == CB_EVENT_FREE)) {
        /* Pending samples stay: a free may be sent late, with the allocation that they await. */
        struct cb_block freed = take_block(thread->process, address);
        return cb_unlikely(thread->process->map->has_announced)
                   ? cb_end_announced(thread->process, freed.start, freed.size)
                   : NULL;
    }
    switch (event->type) {
    case CB_EVENT_PATH:
        return define_path(collector, thread, (const struct cb_path_event *)event);
    case CB_EVENT_REALLOC_BEGIN:
        thread->moving = take_block(thread->process, address);
        thread->moving_layer = CB_LAYER_HEAP;
        return NULL;
    case CB_EVENT_REMAP_BEGIN:
        return begin_remap(collector, thread, range);
    case CB_EVENT_REALLOC_END:
        return end_resize(collector, thread, range);
    case CB_EVENT_REMAP_END:
        return end_remap(collector, thread, range);
    case CB_EVENT_RESIZE_FAILED:
        return end_resize(collector, thread, NULL);
    case CB_EVENT_MAP:
        return apply_map(collector, thread, range);
    case CB_EVENT_UNMAP:
        return unmap(thread->process, address, unmapped_size(thread->process, range));
    case CB_EVENT_ANNOUNCE:
        return cb_apply_announcement(collector, thread, (const struct cb_announce_event *)event);
    case CB_EVENT_MARK:
        cb_apply_mark(collector, thread->process, event->value);
        return NULL;
    case CB_EVENT_REGION:
        return cb_add_region(collector, thread, (const struct cb_region_event *)event);
    case CB_EVENT_NEW_THREAD:
        thread->started_thread_at = ((const struct cb_caller_event *)event)->registers;
        return NULL;
    case CB_EVENT_STACK_MOVE:
        return cb_apply_stack_move(collector, thread, (const struct cb_stack_move_event *)event);
    default:
        apply_setup(collector, thread, event->value);
        return NULL;
    }
}

struct lookout {
    struct cb_event_span span;
    unsigned count;
    uint64_t addresses[PREFETCH_LEAD / 2];
};

/** Prefetches for one more event. */
CB_FAST_PATH void look_ahead(const struct cb_block_tree *heap, struct lookout *ahead)
{
    if (!cb_event_is_whole(&ahead->span))
        return;
    const struct cb_range_event *event = (const struct cb_range_event *)ahead->span.next;
    ahead->span.next += event->header.size;
    if (event->header.size == sizeof(event->header))
        return;
    uint64_t *address = &ahead->addresses[ahead->count++ % CB_ARRAY_SIZE(ahead->addresses)];
    cb_block_tree_prefetch(heap, *address, event->address);
    *address = event->address;
}

struct cb_error *cb_apply_heap_events(struct cb_collector *collector, struct cb_thread *thread,
                                      struct cb_event_span *span, uint64_t until)
{
    CB_TRY_ALLOC(cb_process_own_map(thread->process));
    const struct cb_block_tree *heap = &thread->process->map->layers[CB_LAYER_HEAP];
    struct lookout ahead = {*span, .count = 0};
    for (unsigned applied = 0; cb_event_is_whole(span); applied++) {
        const struct cb_event *event = (const struct cb_event *)span->next;
        if (event->time > until || !cb_is_heap_event(event))
            break;
        /* The lead builds up slowly, since another thread's event may be next. */
        for (int i = applied < PREFETCH_LEAD ? 2 : 1; i && heap->count > CACHED_BLOCKS; i--)
            look_ahead(heap, &ahead);
        span->next += event->size;
        collector->objects.now = event->time;
        CB_TRY(apply(collector, thread, event));
    }
    return NULL;
}
