/* SPDX-License-Identifier: MIT */
#include "collect/process/mappings.h"

#include "base/process.h"
#include "collect/preload/protocol.h"
#include "collect/process/announced.h"
#include "collect/process/runtime_heaps.h"
#include "symbolize/naming/known_code.h"

/** Where allocations are not seen, an anonymous mapping of this size is an object. */
#define LARGE_MAPPING (1 << 20)

static void unload(const struct cb_modules *modules, struct cb_process *process,
                   const struct cb_block *block)
{
    uint64_t bias = block->start - cb_segment_of(modules, block)->address;
    size_t count;
    const struct cb_segment *segments = cb_module_segments(modules->all.items[block->id], &count);
    struct cb_block removed;
    for (size_t i = 0; i < count; i++) {
        if (cb_block_tree_remove(&process->map->layers[CB_LAYER_MODULES],
                                 bias + segments[i].address, &removed)) {
            cb_process_note_change(process, removed.start, removed.size);
            cb_error_destroy(cb_end_announced(process, removed.start, removed.size));
        }
    }
}

/**
 * Nothing announces that a library is unloaded, but another mapping in its place shows it. Only the
 * file's part counts: the kernel reports a .bss merged with its anonymous neighbours. A mapping
 * over a permanent module is a copy of it, as on huge pages, unless load() finds a library in it.
 */
static void unload_overwritten(const struct cb_modules *modules, struct cb_process *process,
                               struct cb_extent extent, const char *unless_path)
{
    const struct cb_block_tree *layer = &process->map->layers[CB_LAYER_MODULES];
    const struct cb_block *block;
    for (uint64_t at = extent.start;
         (block = cb_block_tree_next(layer, at)) && block->start < extent.end;) {
        at = block->start + CB_MAX(block->size, 1);
        uint64_t file_size = cb_segment_of(modules, block)->file_size;
        if (!unless_path || (file_size && block->start + file_size > extent.start &&
                             !cb_segment_is_permanent(process, block) &&
                             strcmp(cb_module_path(modules->all.items[block->id]), unless_path)))
            unload(modules, process, block);
    }
}

static bool find_bias(const struct cb_segment *segments, size_t count,
                      const struct cb_mapping *mapping, uint64_t *ret)
{
    for (const struct cb_segment *segment = segments; segment < segments + count; segment++) {
        if (segment->executable &&
            mapping->file_offset >= cb_align_down(segment->file_offset, getpagesize()) &&
            mapping->file_offset < segment->file_offset + segment->file_size) {
            *ret =
                mapping->address - mapping->file_offset + segment->file_offset - segment->address;
            return true;
        }
    }
    return false;
}

static struct cb_error *load(struct cb_modules *modules, struct cb_thread *thread,
                             const struct cb_mapping *mapping)
{
    struct cb_process *process = thread->process;
    uintptr_t number;
    CB_TRY(cb_modules_find(modules, cb_process_live_id(process), mapping, &number));
    if (!number)
        return NULL;
    size_t count;
    const struct cb_segment *segments = cb_module_segments(modules->all.items[number - 1], &count);
    uint64_t bias;
    if (!find_bias(segments, count, mapping, &bias))
        return NULL;
    struct cb_block_tree *layer = &process->map->layers[CB_LAYER_MODULES];
    const struct cb_block *known = cb_block_tree_next(layer, bias + segments[0].address);
    if (known && known->id == number - 1 && known->start == bias + segments[0].address)
        return NULL;

    process->has_allocator_library |= cb_is_allocator_library(mapping->path);
    bool profiler =
        thread->in_setup || cb_starts_with(cb_base_name(mapping->path), "libcacheblame.so");
    /* A search of the replay walks the variables, even if the program touched none. */
    if (modules->transcript && !profiler)
        cb_module_variable_at(modules->all.items[number - 1], 0);
    uint32_t flags = (profiler ? CB_PROFILER_SEGMENT : 0) |
                     (process->tracking == CB_TRACKS_NOTHING ? CB_STARTUP_SEGMENT : 0);
    for (size_t i = 0; i < count; i++) {
        struct cb_block block = {bias + segments[i].address, segments[i].memory_size, number - 1,
                                 i | flags};
        struct cb_extent extent = {block.start, block.start + block.size};
        unload_overwritten(modules, process, extent, NULL);
        cb_process_note_change(process, block.start, block.size);
        CB_TRY_ALLOC(cb_block_tree_carve(&process->map->layers[CB_LAYER_REGIONS], extent,
                                         cb_process_release_visitor, process));
        CB_TRY_ALLOC(!block.size || cb_block_tree_insert(layer, &block, NULL, NULL));
    }
    return NULL;
}

bool cb_is_anonymous(const struct cb_process *process, const struct cb_block *mapping)
{
    return mapping &&
           (mapping->id == CB_OBJECT_UNTRACKED_ANONYMOUS ||
            process->tasks->objects->all.items[mapping->id]->origin == CB_ORIGIN_ANONYMOUS);
}

const struct cb_block *cb_mapping_at(const struct cb_process *process, uint64_t address)
{
    return cb_block_tree_find(&process->map->layers[CB_LAYER_MAPPINGS], address,
                              &(struct cb_extent){0, UINT64_MAX});
}

/** Only mappings of one protection merge, so any other that lay here is gone, or has changed. */
static bool may_be_merged(const struct cb_process *process, const struct cb_block *known,
                          const struct cb_block *block)
{
    return cb_is_anonymous(process, known) && known->owner == block->owner &&
           known->size < block->size;
}

/** The kernel reports a new mapping together with the neighbours that it was merged with. */
static void trim_known_ends(const struct cb_process *process, struct cb_block *block)
{
    const struct cb_block *known;
    while (may_be_merged(process, known = cb_mapping_at(process, block->start), block) &&
           known->start == block->start) {
        block->start += known->size;
        block->size -= known->size;
    }
    while (may_be_merged(process, known = cb_mapping_at(process, block->start + block->size - 1),
                         block) &&
           known->start + known->size == block->start + block->size)
        block->size -= known->size;
}

/** Narrows the anonymous mapping @p block to its new part, and gives it an object if large. */
static struct cb_error *single_out_anonymous(struct cb_process *process, struct cb_block *block)
{
    trim_known_ends(process, block);
    if (block->size < LARGE_MAPPING)
        return NULL;
    const struct cb_object *object = cb_objects_anonymous(process->tasks->objects, block);
    CB_TRY_ALLOC(object);
    block->id = object->id;
    return NULL;
}

static struct cb_object *object_for(const struct cb_process *process,
                                    const struct cb_mapping *mapping)
{
    struct cb_objects *objects = process->tasks->objects;
    const char *path = mapping->path;
    /* The session, or the copies of code that bursts run. */
    if (cb_starts_with(path, "/SYSV00000000") &&
        (mapping->size == cb_channel_offset(CB_CHANNELS) || mapping->flags & CB_MAPPING_EXECUTABLE))
        return objects->all.items[CB_OBJECT_PROFILER];
    if (strcmp(path, "[stack]") == 0)
        return objects->all.items[CB_OBJECT_MAIN_STACK];
    if (strcmp(path, "[heap]") == 0)
        return objects->all.items[CB_OBJECT_UNTRACKED_HEAP];
    if (cb_is_go_arena(process, mapping))
        return cb_go_heap(objects, mapping);
    if (!*path || cb_starts_with(path, "/dev/zero") || cb_starts_with(path, "/anon_hugepage"))
        return objects->all.items[CB_OBJECT_UNTRACKED_ANONYMOUS];
    struct cb_object *object = cb_objects_mapped_file(objects, path);
    if (object && cb_starts_with(path, "/SYSV"))
        object->usage.peak = CB_MAX(object->usage.peak, mapping->size);
    return object;
}

struct cb_error *cb_apply_mapping(struct cb_modules *modules, struct cb_thread *thread,
                                  const struct cb_mapping *mapping)
{
    struct cb_process *process = thread->process;
    CB_TRY_ALLOC(cb_process_own_map(process));
    struct cb_extent extent = {mapping->address, mapping->address + mapping->size};
    unload_overwritten(modules, process, extent, mapping->path);
    cb_process_note_change(process, mapping->address, mapping->size);
    /*
     * A constructor's dlopen looks permanent too, so another library may take such a module's
     * place. A copy of a module's code can have its ELF header, but is in a file without a name.
     */
    bool is_copy =
        cb_overlaps_permanent_segment(process, extent) && cb_ends_with(mapping->path, " (deleted)");
    if (mapping->flags & CB_MAPPING_EXECUTABLE && mapping->path[0] == '/' && !is_copy)
        CB_TRY(load(modules, thread, mapping));

    struct cb_object *object = object_for(process, mapping);
    CB_TRY_ALLOC(object);
    if (mapping->flags & CB_MAPPING_EXECUTABLE && mapping->path[0] != '[' &&
        object->id != CB_OBJECT_PROFILER && !cb_frame_at(process, mapping->address, NULL).module &&
        !modules->opener && !cb_transcript_is_read(modules->transcript))
        CB_TRY(
            cb_perf_maps_expect(&process->tasks->perf_maps, (pid_t)process->pid, modules->started));
    struct cb_block_tree *layer = &process->map->layers[CB_LAYER_MAPPINGS];
    /* In this layer a block has its flags in place of an owner. */
    struct cb_block block = {mapping->address, mapping->size, object->id, mapping->flags};
    if (process->tasks->by_mapping && block.id == CB_OBJECT_UNTRACKED_ANONYMOUS)
        CB_TRY(single_out_anonymous(process, &block));
    CB_TRY_ALLOC(cb_block_tree_carve(layer, cb_block_extent(&block), NULL, NULL) &&
                 cb_block_tree_insert(layer, &block, NULL, NULL));
    return NULL;
}

struct reading {
    struct cb_modules *modules;
    struct cb_thread *thread;
};

static struct cb_error *apply_listed(void *context, const struct cb_listed_mapping *listed)
{
    const struct reading *reading = context;
    uint32_t flags = (listed->is_executable ? CB_MAPPING_EXECUTABLE : 0) |
                     (listed->is_readable ? 0 : CB_MAPPING_UNREADABLE) |
                     (listed->is_writable ? 0 : CB_MAPPING_UNWRITABLE);
    struct cb_mapping mapping = {listed->start,       listed->end - listed->start,
                                 listed->file_offset, flags,
                                 listed->path,        listed->inode};
    return cb_apply_mapping(reading->modules, reading->thread, &mapping);
}

struct cb_error *cb_read_mappings(struct cb_modules *modules, struct cb_thread *thread)
{
    return cb_visit_mappings((pid_t)cb_process_live_id(thread->process), apply_listed,
                             &(struct reading){modules, thread});
}

size_t cb_describe_mapping(const struct cb_listed_mapping *mapping, pid_t pid, pid_t tid,
                           union cb_mapping_record *ret)
{
    size_t length = strlen(mapping->path);
    if (length >= PATH_MAX || mapping->end <= mapping->start)
        return 0;
    size_t size = cb_align_up(sizeof(struct cb_mapping_event) + length + 1, sizeof(uint64_t));
    struct cb_mapping_event *event = memset(ret, 0, size);
    *event = (struct cb_mapping_event){
        {CB_EVENT_MAPPING, size, mapping->is_executable ? CB_MAPPING_EXECUTABLE : 0, 0},
        pid,
        tid,
        mapping->start,
        mapping->end - mapping->start,
        mapping->file_offset,
        mapping->is_executable ? mapping->inode : 0};
    memcpy(event->path, mapping->path, length);
    return size;
}
