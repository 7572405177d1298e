/* SPDX-License-Identifier: MIT */
#include "analyze/scale/input.h"

#include "profile/query.h"

/**
 * The share of a program's own accesses that must have their object and function in another run.
 */
#define LEAST_COMMON_SHARE 0.5

static uint64_t hash_file(const char *path)
{
    return cb_hash_string(path ? cb_base_name(path) : NULL);
}

/** Each size may have been built in a folder, and under a name, of its own. */
static uint64_t hash_place(struct cb_source_place place)
{
    uint64_t hash = cb_hash_add(cb_hash_string(place.function), hash_file(place.file));
    return cb_hash_add(cb_hash_add(hash, place.line),
                       cb_is_library(place.module) ? hash_file(place.module) : 0);
}

static struct cb_error *take_object(struct cb_result *result, void *context)
{
    struct cb_keyed_object object = {0};
    object.id = cb_result_number(result);
    object.name = cb_result_text(result, "");
    const char *kind = cb_result_text(result, "");
    unsigned known_kind = cb_find_name(cb_kind_names, kind, CB_KIND_UNKNOWN);
    object.is_allocated = known_kind == CB_KIND_HEAP || known_kind == CB_KIND_MMAP;
    object.place = cb_result_place(result);
    for (int i = 0; i <= CB_OBJECT_ALLOCATED; i++)
        object.measures[i] = cb_result_real(result);
    object.address = cb_result_number(result);
    object.key = cb_hash_add(cb_hash_add(hash_place(object.place), cb_hash_string(kind)),
                             cb_hash_string(object.name));
    CB_TRY_ALLOC(cb_vector_push(&((struct cb_scale_input *)context)->objects, object));
    return NULL;
}

static struct cb_error *read_objects(struct cb_scale_input *input)
{
    CB_TRY(cb_query(input->profile,
                    "SELECT id, name, kind, module, function, file, line, bytes, blocks, allocated,"
                    " address FROM object ORDER BY id",
                    NULL, 0, take_object, input));
    cb_vector_for_each (object, &input->objects) {
        /* Objects with equal keys are told apart by the order of their appearance. */
        while (cb_map_get(&input->objects_by_key, object->key, 0))
            object->key = cb_hash_add(object->key, 1);
        CB_TRY_ALLOC(cb_map_put(&input->objects_by_id, object->id, 0, object) &&
                     cb_map_put(&input->objects_by_key, object->key, 0, object));
    }
    return NULL;
}

static void add_up_objects(struct cb_scale_input *input)
{
    cb_vector_for_each (bin, &input->tables.bins) {
        struct cb_keyed_object *object =
            cb_map_get(&input->objects_by_id, input->tables.groups.items[bin->group].object, 0);
        if (bin->block == input->line)
            object->measures[CB_OBJECT_ACCESSES] += (double)bin->distances.count;
        if (bin->distances.least == CB_COLD)
            object->measures[CB_OBJECT_FIRST_USES + __builtin_ctz(bin->block)] +=
                (double)bin->distances.count;
    }
}

static struct cb_error *take_scope_key(struct cb_result *result, void *context)
{
    struct cb_scale_input *input = context;
    const struct cb_reuse_scope *scope = &input->tables.scopes.items[input->scope_keys.count];
    uint64_t depth = cb_result_number(result), address = cb_result_number(result);
    uint64_t key = cb_hash_add(hash_place(scope->place), depth);
    CB_TRY_ALLOC(
        cb_vector_push(&input->scope_keys, cb_hash_add(key, scope->place.function ? 0 : address)));
    return NULL;
}

struct cb_error *cb_scale_input_init(struct cb_scale_input *input)
{
    CB_TRY(cb_read_reuse(input->profile, &input->tables));
    if (!input->tables.bins.count)
        return cb_error_create("%s has no accesses", input->profile->name);
    CB_TRY(read_objects(input));
    CB_TRY_ALLOC(cb_vector_push(&input->scope_keys, 0));
    /* A loop without a function's name is known only by its address. */
    CB_TRY(cb_query(input->profile,
                    "SELECT depth, address FROM scope LEFT JOIN loop ON loop.id = scope.loop"
                    " ORDER BY scope.id",
                    NULL, 0, take_scope_key, input));
    const struct cb_reuse_bin *bins = input->tables.bins.items;
    input->line = bins->block;
    for (size_t group = 0, bin = 0; group <= input->tables.groups.count; group++) {
        for (; bin < input->tables.bins.count && bins[bin].group < group; bin++)
            input->line = CB_MIN(input->line, bins[bin].block);
        CB_TRY_ALLOC(cb_vector_push(&input->first_bins, bin));
    }
    add_up_objects(input);
    return NULL;
}

void cb_scale_input_deinit(struct cb_scale_input *input)
{
    cb_profile_destroy(input->profile);
    cb_reuse_tables_deinit(&input->tables);
    cb_vector_deinit(&input->objects);
    cb_map_deinit(&input->objects_by_id);
    cb_map_deinit(&input->objects_by_key);
    cb_vector_deinit(&input->scope_keys);
    cb_vector_deinit(&input->first_bins);
}

/** As a mask, since they are powers of two. */
static uint32_t block_sizes(const struct cb_scale_input *input)
{
    uint32_t sizes = 0;
    cb_vector_for_each (bin, &input->tables.bins)
        sizes |= bin->block;
    return sizes;
}

/** Ignores the loop: where the size is a small constant, the compiler may unroll it whole. */
static uint64_t function_key(const struct cb_scale_input *input, uint32_t scope)
{
    struct cb_source_place place = input->tables.scopes.items[scope].place;
    return place.function ? cb_hash_string(place.function) : input->scope_keys.items[scope];
}

struct cb_error *cb_check_same_kind(const struct cb_scale_input *smaller,
                                    const struct cb_scale_input *larger)
{
    const struct cb_profile *first = smaller->profile, *second = larger->profile;
    if (block_sizes(smaller) != block_sizes(larger))
        return cb_error_create("%s and %s have different block sizes: %s and %s bytes", first->name,
                               second->name, first->run.reuse_blocks, second->run.reuse_blocks);
    CB_CLEANUP(cb_map_deinit) struct cb_map functions = {0};
    for (uint32_t id = 1; id < smaller->tables.scopes.count; id++)
        CB_TRY_ALLOC(cb_map_put(&functions, function_key(smaller, id), 0, &functions));
    /* Libraries count only where there is nothing else, since all programs start up alike. */
    uint64_t all[2] = {0}, common[2] = {0};
    for (uint32_t id = 0; id < larger->tables.groups.count; id++) {
        const struct cb_reuse_group *group = &larger->tables.groups.items[id];
        if (!group->scope)
            continue;
        bool in_library = cb_is_library(larger->tables.scopes.items[group->scope].place.module);
        all[in_library] += group->accesses;
        if (cb_map_get(&functions, function_key(larger, group->scope), 0) &&
            cb_map_get(&smaller->objects_by_key, cb_object_of_group(larger, id)->key, 0))
            common[in_library] += group->accesses;
    }
    bool judged = !all[0];
    if (!all[judged] || cb_ratio(common[judged], all[judged]) >= LEAST_COMMON_SHARE)
        return NULL;
    return cb_error_create("%s and %s are of different programs: only %.0f%% of the second's "
                           "accesses have their object and their code in the first",
                           first->name, second->name, 100 * cb_ratio(common[judged], all[judged]));
}
