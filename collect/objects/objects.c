/* SPDX-License-Identifier: MIT */
#include "collect/objects/objects.h"

/** Mutual recursion can make new call paths without end. Beyond this many, they are cut short. */
#define MAX_FULL_PATHS 50000
#define SHORT_PATH_FRAMES 5
/** Programs that map ever new files get one row for the rest. */
#define MAX_OBJECTS_FOR_FILES 200000
#define MAX_ANONYMOUS_OBJECTS 4096

struct cb_object *cb_objects_add(struct cb_objects *objects, struct cb_object initial)
{
    struct cb_object *object = cb_arena_new(&objects->arena, struct cb_object);
    if (!object)
        return NULL;
    *object = initial;
    object->id = objects->all.count;
    return cb_vector_push(&objects->all, object) ? object : NULL;
}

struct cb_error *cb_objects_init(struct cb_objects *objects, struct cb_namer *namer)
{
    static const struct {
        const char *label;
        enum cb_object_kind kind;
    } standing[CB_STANDING_OBJECTS] = {
        [CB_OBJECT_UNKNOWN] = {"unknown", CB_KIND_UNKNOWN},
        [CB_OBJECT_PROFILER] = {"profiler", CB_KIND_UNKNOWN},
        [CB_OBJECT_MAIN_STACK] = {"stack", CB_KIND_STACK},
        [CB_OBJECT_TLS] = {"thread-local storage", CB_KIND_TLS},
        [CB_OBJECT_ALLOCATOR] = {CB_ALLOCATOR_ROW, CB_KIND_HEAP},
        [CB_OBJECT_UNTRACKED_HEAP] = {"untracked heap", CB_KIND_HEAP},
        [CB_OBJECT_UNTRACKED_ANONYMOUS] = {"untracked anonymous memory", CB_KIND_MMAP},
    };
    objects->namer = namer;
    for (size_t i = 0; i < CB_STANDING_OBJECTS; i++)
        CB_TRY_ALLOC(cb_objects_add(objects, (struct cb_object){.origin = CB_ORIGIN_LABEL,
                                                                .kind = standing[i].kind,
                                                                .label = standing[i].label}));
    return NULL;
}

void cb_objects_deinit(struct cb_objects *objects)
{
    cb_vector_for_each (object, &objects->all)
        cb_footprint_deinit(&(*object)->footprint);
    cb_vector_deinit(&objects->all);
    cb_vector_deinit(&objects->sites);
    cb_vector_deinit(&objects->overrides);
    cb_map_deinit(&objects->objects_by_key);
    cb_map_deinit(&objects->paths_by_hash);
    cb_map_deinit(&objects->sites_by_key);
    cb_map_deinit(&objects->announced_texts);
    cb_map_deinit(&objects->announced_paths);
    cb_arena_deinit(&objects->arena);
}

struct cb_call_path *cb_objects_path(struct cb_objects *objects, const struct cb_frame *frames,
                                     size_t count)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < count; i++)
        hash = cb_hash_add(cb_hash_add(hash, (uintptr_t)frames[i].module), frames[i].address);
    struct cb_call_path *path = cb_map_get(&objects->paths_by_hash, hash, frames[0].address);
    if (path)
        return path;
    if (objects->paths_by_hash.count >= MAX_FULL_PATHS && count > SHORT_PATH_FRAMES)
        return cb_objects_path(objects, frames, SHORT_PATH_FRAMES);
    path = cb_arena_alloc(&objects->arena, sizeof(*path) + count * sizeof(*frames));
    if (!path || !cb_map_put(&objects->paths_by_hash, hash, frames[0].address, path))
        return NULL;
    path->frame_count = count;
    memcpy(path->frames, frames, count * sizeof(*frames));
    return path;
}

static struct cb_object *add_keyed(struct cb_objects *objects, uint64_t first, uint64_t second,
                                   struct cb_object initial)
{
    struct cb_object *object = cb_objects_add(objects, initial);
    return object && cb_map_put(&objects->objects_by_key, first, second, object) ? object : NULL;
}

struct cb_object *cb_objects_variable(struct cb_objects *objects, struct cb_module *module,
                                      const struct cb_variable *variable)
{
    /* The gaps between the symbols of a section have one name, so they are one object. */
    uintptr_t key =
        variable->symbol ? (uintptr_t)variable : (uintptr_t)variable->section ?: (uintptr_t)module;
    struct cb_object *object = cb_map_get(&objects->objects_by_key, key, 0);
    if (object)
        return object;
    uint64_t size =
        variable->symbol ? variable->size : cb_module_unnamed_bytes(module, variable->section);
    return add_keyed(objects, key, 0,
                     (struct cb_object){.origin = CB_ORIGIN_VARIABLE,
                                        .kind = CB_KIND_GLOBAL,
                                        .usage.peak = size,
                                        .frame.module = module,
                                        .variable = variable});
}

struct cb_object *cb_objects_local(struct cb_objects *objects, uint64_t first, uint64_t second,
                                   enum cb_object_kind kind, struct cb_module *module,
                                   struct cb_variable_name name, const struct cb_layout *layout)
{
    return cb_map_get(&objects->objects_by_key, first, second)
               ?: add_keyed(objects, first, second,
                            (struct cb_object){.origin = CB_ORIGIN_LOCAL,
                                               .kind = kind,
                                               .layout = layout,
                                               .layout_sought = true,
                                               .frame.module = module,
                                               .label = name.name,
                                               .place = name.place});
}

struct cb_object *cb_objects_thread_stack(struct cb_objects *objects, struct cb_frame routine)
{
    return cb_map_get(&objects->objects_by_key, (uintptr_t)routine.module, routine.address)
               ?: add_keyed(objects, (uintptr_t)routine.module, routine.address,
                            (struct cb_object){.origin = CB_ORIGIN_THREAD_STACK,
                                               .kind = CB_KIND_STACK,
                                               .frame = routine});
}

struct cb_object *cb_objects_mapped_file(struct cb_objects *objects, const char *path)
{
    uint64_t hash = cb_hash_string(path);
    struct cb_object *object = cb_map_get(&objects->objects_by_key, hash, UINT64_MAX);
    if (object)
        return object;
    const char *const rest = "other mapped files";
    if (objects->all.count >= MAX_OBJECTS_FOR_FILES && strcmp(path, rest) != 0)
        return cb_objects_mapped_file(objects, rest);
    const char *name = cb_base_name(path), *const deleted = " (deleted)";
    int length = (int)(strlen(name) - (cb_ends_with(name, deleted) ? strlen(deleted) : 0));
    const char *sort = cb_starts_with(path, "/SYSV") ? "shared memory "
                       : *path == '/'                ? CB_FILE_LABEL
                                                     : "";
    const char *label = cb_arena_printf(&objects->arena, "%s%.*s", sort, length, name);
    return label ? add_keyed(objects, hash, UINT64_MAX,
                             (struct cb_object){
                                 .origin = CB_ORIGIN_LABEL, .kind = CB_KIND_MMAP, .label = label})
                 : NULL;
}

struct cb_object *cb_objects_anonymous(struct cb_objects *objects, const struct cb_block *mapping)
{
    struct cb_object *object = cb_map_get(&objects->objects_by_key, mapping->start, ~mapping->size);
    if (object || objects->anonymous_count == MAX_ANONYMOUS_OBJECTS)
        return object ?: objects->all.items[CB_OBJECT_UNTRACKED_ANONYMOUS];
    objects->anonymous_count++;
    const char *label =
        cb_arena_printf(&objects->arena, "anonymous %.0f MB at 0x%jx",
                        (double)mapping->size / (1 << 20), (uintmax_t)mapping->start);
    return label ? add_keyed(objects, mapping->start, ~mapping->size,
                             (struct cb_object){.origin = CB_ORIGIN_ANONYMOUS,
                                                .kind = CB_KIND_MMAP,
                                                .usage.peak = mapping->size,
                                                .address = mapping->start,
                                                .label = label})
                 : NULL;
}

struct cb_object *cb_path_part(struct cb_objects *objects, struct cb_call_path *path,
                               enum cb_object_kind kind, uint64_t size)
{
    size_t part = 0;
    for (size_t i = 1; size >= CB_LEAST_LARGE_BLOCK && !part && i <= CB_MAX_LARGE_PARTS; i++) {
        if (!path->parts[i] || !path->parts[i]->usage.live)
            part = i;
    }
    path->kind = kind;
    if (!path->parts[part])
        path->parts[part] = cb_objects_add(
            objects,
            (struct cb_object){
                .origin = CB_ORIGIN_ALLOCATION, .kind = kind, .path = path, .large = part});
    return path->parts[part];
}

struct cb_error *cb_path_resolve(struct cb_objects *objects, struct cb_call_path *path)
{
    struct cb_site_name name;
    CB_TRY(cb_name_site(objects->namer, path->frames, path->frame_count, &name));
    struct cb_frame frame = path->frames[name.frame_index];
    /*
     * Several arrays may share a line, so a site is a return address. But inlined and unrolled
     * copies of a statement that names its variable are one site to its author.
     */
    uint64_t key =
        cb_hash_add(cb_hash_add((uintptr_t)frame.module, cb_hash_string(name.name)), path->kind);
    uint64_t where = name.names_variable && name.place.line
                         ? cb_hash_add(name.place.line, cb_hash_string(name.place.file))
                         : frame.address;
    if (strcmp(name.name, CB_OWN_HEAP) == 0)
        where = 0;
    struct cb_site *site = cb_map_get(&objects->sites_by_key, key, where);
    if (!site) {
        site = cb_arena_new(&objects->arena, struct cb_site);
        CB_TRY_ALLOC(site && cb_map_put(&objects->sites_by_key, key, where, site) &&
                     cb_vector_push(&objects->sites, site));
        site->name = name;
        site->module = frame.module;
    }
    path->site = site;
    path->site_frame = name.frame_index;
    path->next_of_site = site->paths;
    site->paths = path;
    cb_usage_grow(&site->usage, path->usage.live, 0);
    site->usage.blocks += path->usage.blocks;
    site->usage.peak = CB_MAX(site->usage.peak, path->usage.peak);
    return NULL;
}

struct cb_error *cb_object_seek_layout(struct cb_objects *objects, struct cb_object *object)
{
    object->layout_sought = true;
    if (object->path && !object->path->site)
        CB_TRY(cb_path_resolve(objects, object->path));
    return cb_object_find_type(objects, object);
}

void cb_site_count_large(struct cb_site *site, uint64_t now, int change)
{
    uint64_t elapsed = now > site->large_since ? now - site->large_since : 0;
    site->time_with_large += site->large_alive >= 1 ? elapsed : 0;
    site->time_with_several += site->large_alive >= 2 ? elapsed : 0;
    site->large_since += elapsed;
    site->large_alive += change;
}
