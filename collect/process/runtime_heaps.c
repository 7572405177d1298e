/* SPDX-License-Identifier: MIT */
#include "collect/process/runtime_heaps.h"

#include <ctype.h>

/** Where Go asks for its first arena. The others follow it. */
#if defined(__aarch64__)
#define GO_HEAP_START (UINT64_C(0x40) << 32)
#else
#define GO_HEAP_START (UINT64_C(0xc0) << 32)
#endif
/** How far out from mmap the JVM's function that reserves the heap can be. */
#define JVM_FRAMES 8

struct runtime_heap {
    const char *name, *note;
};

static const struct runtime_heap
    go_heap = {"Go heap",
               "Go manages its own heap, so slices, maps, structs and goroutine stacks "
               "get no names: they are all in \"Go heap\", by type. Package variables have rows."},
    go_runtime = {.name = "Go runtime data"},
    java_heap = {"Java heap", "The JVM manages its own heap, so Java's objects and arrays get no "
                              "names: they are all in \"Java heap\"."},
    python_heap = {"Python heap",
                   "Python manages its own heap, so its variables get no names: they "
                   "are all in \"Python heap\". What an extension module allocates "
                   "itself has rows."};

bool cb_is_go_arena(const struct cb_process *process, const struct cb_mapping *mapping)
{
    if (mapping->address < GO_HEAP_START ||
        (*mapping->path && !cb_starts_with(mapping->path, "[anon: Go:")))
        return false;
    if (mapping->address == GO_HEAP_START)
        return true;
    const struct cb_block *below =
        cb_block_tree_find(&process->map->layers[CB_LAYER_MAPPINGS], mapping->address - 1,
                           &(struct cb_extent){0, UINT64_MAX});
    return below && process->tasks->objects->all.items[below->id]->note == go_heap.note;
}

struct cb_object *cb_go_heap(struct cb_objects *objects, const struct cb_mapping *arena)
{
    struct cb_object *heap = cb_objects_mapped_file(objects, go_heap.name);
    if (!heap)
        return NULL;
    heap->kind = CB_KIND_HEAP;
    heap->note = go_heap.note;
    heap->address = GO_HEAP_START;
    if (!(arena->flags & CB_MAPPING_UNREADABLE))
        heap->usage.peak = CB_MAX(heap->usage.peak, arena->address + arena->size - GO_HEAP_START);
    return heap;
}

/** The one path of all the heap's blocks. Its frame is in no module, and its name is given. */
static struct cb_error *find_path(struct cb_objects *objects, const struct runtime_heap *heap,
                                  struct cb_call_path **ret)
{
    struct cb_call_path *path =
        cb_objects_path(objects, &(struct cb_frame){NULL, (uintptr_t)heap}, 1);
    CB_TRY_ALLOC(*ret = path);
    if (path->site)
        return NULL;
    struct cb_site *site = cb_arena_new(&objects->arena, struct cb_site);
    struct cb_object *object = cb_path_part(objects, path, CB_KIND_HEAP, 0);
    CB_TRY_ALLOC(site && object && cb_vector_push(&objects->sites, site));
    *site = (struct cb_site){.name = {.name = heap->name, .names_variable = true}, .paths = path};
    path->site = site;
    path->has_given_name = true;
    object->note = heap->note;
    return NULL;
}

static const char *module_name(struct cb_frame frame)
{
    return frame.module ? cb_base_name(cb_module_path(frame.module)) : "";
}

struct cb_error *cb_divert_python_path(struct cb_objects *objects, struct cb_call_path **path)
{
    const char *name = module_name((*path)->frames[0]);
    name += cb_starts_with(name, "lib") ? strlen("lib") : 0;
    bool is_python =
        cb_starts_with(name, "python") && isdigit((unsigned char)name[strlen("python")]);
    return is_python ? find_path(objects, &python_heap, path) : NULL;
}

struct cb_error *cb_divert_mapping_path(struct cb_objects *objects, struct cb_call_path **path)
{
    const struct cb_frame *frames = (*path)->frames;
    bool is_jvm = strcmp(module_name(frames[0]), "libjvm.so") == 0;
    size_t count = CB_MIN((*path)->frame_count, is_jvm ? JVM_FRAMES : 1);
    for (size_t i = 0; i < count && frames[i].module; i++) {
        struct cb_place place;
        CB_TRY(cb_name_code(objects->namer,
                            (struct cb_frame){frames[i].module, frames[i].address - 1}, &place));
        if (is_jvm && cb_starts_with(place.function, "ReservedHeapSpace::"))
            return find_path(objects, &java_heap, path);
        if (strcmp(place.function, "x_cgo_mmap") == 0)
            return find_path(objects, &go_runtime, path);
    }
    return NULL;
}
