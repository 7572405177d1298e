/* SPDX-License-Identifier: MIT */
/**
 * @file The things that samples are counted against.
 *
 * Objects are finer than the rows of the report. An allocation site has a call path for each way of
 * reaching it, and a path has one object for its small blocks and one for each large block that is
 * alive at the same time. collect/results/rows.c decides which of them belong together.
 */
#ifndef CB_COLLECT_OBJECTS_OBJECTS_H
#define CB_COLLECT_OBJECTS_OBJECTS_H

#include "base/arena.h"
#include "base/vector.h"
#include "collect/collector.h"
#include "collect/objects/footprint.h"
#include "symbolize/layout.h"

#define CB_LEAST_LARGE_BLOCK (64 << 10)
#define CB_MAX_LARGE_PARTS 8
/** Naming reads DWARF, so a path is named only once it has a sample or this many live bytes. */
#define CB_BYTES_WORTH_A_NAME 4096

/** The label of a mapped file starts so. */
#define CB_FILE_LABEL "file "

struct cb_usage {
    uint64_t live, peak, blocks;
};

struct cb_site {
    struct cb_site_name name;
    struct cb_module *module;
    struct cb_usage usage;
    struct cb_call_path *paths;
    /** The object that stands for all its small blocks in a search, or 0. */
    uint32_t first_swarm;
    /** How many large blocks are alive, since when, and for how long one or several have been. */
    unsigned large_alive;
    uint64_t large_since, time_with_large, time_with_several;
};

enum cb_announced {
    CB_NOT_ANNOUNCED,
    CB_NAMED_RANGE,
    CB_POOL_BLOCK,
};

struct cb_call_path {
    /** CB_NO_KIND until it has allocated. */
    enum cb_object_kind kind;
    struct cb_usage usage;
    /** Null until it has been named. */
    struct cb_site *site;
    size_t site_frame;
    struct cb_call_path *next_of_site;
    /** One object for all small blocks, then one for each large block. Null until used. */
    struct cb_object *parts[1 + CB_MAX_LARGE_PARTS];
    /** Null unless its blocks may be a module's dynamic TLS. */
    struct cb_module *tls_module;
    /** What the program said through cacheblame.h. The type may be null. */
    enum cb_announced announced;
    bool has_given_name;
    const char *stated_type;
    size_t frame_count;
    struct cb_frame frames[];
};

enum cb_origin {
    CB_ORIGIN_ALLOCATION,
    CB_ORIGIN_VARIABLE,
    CB_ORIGIN_LOCAL,
    CB_ORIGIN_THREAD_STACK,
    /** A large mapping of a process that was attached to, or that perf recorded. */
    CB_ORIGIN_ANONYMOUS,
    /** Nearby addresses of a trace that has no names. */
    CB_ORIGIN_RANGE,
    CB_ORIGIN_LABEL,
};

struct cb_object {
    uint32_t id;
    enum cb_origin origin;
    enum cb_object_kind kind;
    struct cb_usage usage;
    bool sampled;
    struct cb_footprint footprint;
    /** Null if its type is unknown. Read it through cb_object_layout. */
    const struct cb_layout *layout;
    bool layout_sought;
    /** Whether the layout has to fit each new block, and whether one has proved it wrong. */
    bool checks_sizes, has_misfits;
    /** Whether the latest save gave its types rows of their own. */
    bool is_split;
    /** The size of its latest block, and the range of those of all. */
    uint64_t block_size, least_block, greatest_block;
    /** Where its latest block or its variable starts, and the sum of its blocks' sizes. */
    uint64_t address, allocated;
    /** A simulation asks the kernel for the second once it has sampled enough page walks. */
    uint32_t sampled_walks;
    bool has_huge_pages;

    /* Allocations. */
    struct cb_call_path *path;
    bool large, size_varies;
    /** A variable, or the start routine of the threads whose stacks these are. */
    struct cb_frame frame;
    const struct cb_variable *variable;
    const char *label;
    /** Null, or what the report says of the object if it has counts. */
    const char *note;
    /** The declaration of a stack or thread-local variable, whose name is the label. */
    struct cb_place place;
    /** A circular list of the ranges that have met. All but one of them are `absorbed`. */
    struct cb_object *next_in_range;
    bool absorbed;
};

/** Objects that always exist, by id. */
enum cb_standing_object {
    CB_OBJECT_UNKNOWN,
    /** The profiler's own memory, which is in no row. */
    CB_OBJECT_PROFILER,
    CB_OBJECT_MAIN_STACK,
    CB_OBJECT_TLS,
    CB_OBJECT_ALLOCATOR,
    CB_OBJECT_UNTRACKED_HEAP,
    CB_OBJECT_UNTRACKED_ANONYMOUS,
    CB_STANDING_OBJECTS,
};

/** Whether a count for the object may yet move to a block that the allocator is preparing. */
static inline bool cb_object_is_provisional(uint32_t id)
{
    return id == CB_OBJECT_UNKNOWN || id == CB_OBJECT_ALLOCATOR;
}

static inline bool cb_object_is_whole_stack(const struct cb_object *object)
{
    return object->id == CB_OBJECT_MAIN_STACK || object->origin == CB_ORIGIN_THREAD_STACK;
}

/** What lies at an address. */
struct cb_attribution {
    struct cb_object *object;
    /** The addresses that have the same object until the process's map changes. */
    struct cb_extent extent;
    /** The whole of the block or variable, or empty if the object has no such bounds. */
    struct cb_extent block;
    /** The address is in no block, but may be in one that the thread is allocating. */
    bool provisional;
};

/** A type that the user gave, and what has come of it. */
struct cb_override {
    struct cb_given_type given;
    bool matched, found;
    /** The size of a block that holds no whole number of elements, or 0. */
    uint64_t odd_size;
    uint32_t element_size;
};

struct cb_objects {
    struct cb_namer *namer;
    struct cb_arena arena;
    /** Indexed by id. */
    CB_VECTOR(struct cb_object *) all;
    CB_VECTOR(struct cb_site *) sites;
    CB_VECTOR(struct cb_override) overrides;
    struct cb_map objects_by_key, paths_by_hash, sites_by_key;
    /** The names and types that came through cacheblame.h, and the paths that have them. */
    struct cb_map announced_texts, announced_paths;
    bool dropped_texts;
    /** Null, or an announced type that the debug information lacks. */
    const char *missing_type;
    size_t anonymous_count, range_count;
    /** The time of the event being applied. */
    uint64_t now;
};

struct cb_error *cb_objects_init(struct cb_objects *objects, struct cb_namer *namer);
void cb_objects_deinit(struct cb_objects *objects);

/** Null if memory ran out. */
struct cb_object *cb_objects_add(struct cb_objects *objects, struct cb_object initial);

/* Each of these finds the thing or makes it. Null if memory ran out. */
struct cb_call_path *cb_objects_path(struct cb_objects *objects, const struct cb_frame *frames,
                                     size_t count);
struct cb_object *cb_objects_variable(struct cb_objects *objects, struct cb_module *module,
                                      const struct cb_variable *variable);
/** A stack or thread-local variable, which the two keys identify. */
struct cb_object *cb_objects_local(struct cb_objects *objects, uint64_t first, uint64_t second,
                                   enum cb_object_kind kind, struct cb_module *module,
                                   struct cb_variable_name name, const struct cb_layout *layout);
struct cb_object *cb_objects_thread_stack(struct cb_objects *objects, struct cb_frame routine);
struct cb_object *cb_objects_mapped_file(struct cb_objects *objects, const char *path);
struct cb_object *cb_objects_anonymous(struct cb_objects *objects, const struct cb_block *mapping);
struct cb_object *cb_path_part(struct cb_objects *objects, struct cb_call_path *path,
                               enum cb_object_kind kind, uint64_t size);

/** Names the path and joins it to its site. */
struct cb_error *cb_path_resolve(struct cb_objects *objects, struct cb_call_path *path);

/** Looks for the type of the object's elements, and for an allocation names its path. */
struct cb_error *cb_object_seek_layout(struct cb_objects *objects, struct cb_object *object);

/** Gives null if the type is unknown. */
static inline struct cb_error *
cb_object_layout(struct cb_objects *objects, struct cb_object *object, const struct cb_layout **ret)
{
    if (cb_unlikely(!object->layout_sought))
        CB_TRY(cb_object_seek_layout(objects, object));
    *ret = object->layout;
    return NULL;
}

/** Adds the time up to @p now to the site's totals, and then changes its count of large blocks. */
void cb_site_count_large(struct cb_site *site, uint64_t now, int change);

static inline void cb_usage_grow(struct cb_usage *usage, uint64_t bytes, unsigned blocks)
{
    usage->live += bytes;
    usage->peak = CB_MAX(usage->peak, usage->live);
    usage->blocks += blocks;
}

/** @p blocks is 1 for a new block and 0 for one that was resized. */
CB_FAST_PATH struct cb_error *cb_object_grow(struct cb_objects *objects, struct cb_object *object,
                                             uint64_t bytes, unsigned blocks)
{
    struct cb_call_path *path = object->path;
    if (cb_unlikely(!path->site && path->usage.live + bytes >= CB_BYTES_WORTH_A_NAME))
        CB_TRY(cb_path_resolve(objects, path));
    if (cb_unlikely(object->large)) {
        object->size_varies |= object->usage.peak && object->usage.peak != bytes;
        cb_site_count_large(path->site, objects->now, !object->usage.live && bytes);
    }
    if (bytes != object->block_size) {
        object->has_misfits |= object->checks_sizes && !cb_layout_fits(object->layout, bytes);
        object->least_block = CB_MIN(object->least_block ?: UINT64_MAX, bytes ?: UINT64_MAX);
        object->greatest_block = CB_MAX(object->greatest_block, bytes);
        object->block_size = bytes;
    }
    object->allocated += bytes;
    cb_usage_grow(&object->usage, bytes, blocks);
    cb_usage_grow(&path->usage, bytes, blocks);
    if (path->site)
        cb_usage_grow(&path->site->usage, bytes, blocks);
    return NULL;
}

static inline void cb_object_shrink(struct cb_objects *objects, uint32_t id, uint64_t bytes)
{
    struct cb_object *object = objects->all.items[id];
    struct cb_call_path *path = object->path;
    object->usage.live -= bytes;
    path->usage.live -= bytes;
    if (path->site)
        path->site->usage.live -= bytes;
    if (cb_unlikely(object->large) && bytes && !object->usage.live)
        cb_site_count_large(path->site, objects->now, -1);
}

/** Sets the layout of an object. An allocation's path must have been named. */
struct cb_error *cb_object_find_type(struct cb_objects *objects, struct cb_object *object);

/** By content, since each DWARF unit has its own copy of a type. */
uint64_t cb_hash_layout(const struct cb_layout *layout);
/**
 * The type that the sampled @p members share, or null. Records are preferred, so that the nodes of
 * a hash table keep their type beside its buckets.
 */
const struct cb_layout *cb_shared_layout(struct cb_object *const *members, size_t count);
/** Writes a type, unless it is among the @p written, a map that starts empty. Null has the id 0. */
struct cb_error *cb_write_type(struct cb_map *written, const struct cb_layout *layout,
                               struct cb_writer *writer, uint32_t *id_ret);

/** Says which of the user's overrides had no effect, and why. */
void cb_write_override_notes(const struct cb_objects *objects, struct cb_writer *writer);

#endif
