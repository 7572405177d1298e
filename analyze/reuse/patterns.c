/* SPDX-License-Identifier: MIT */
#include "analyze/reuse/patterns.h"

#include "analyze/reuse/density.h"

void cb_add_pattern_misses(struct cb_pattern_misses *sum, const struct cb_pattern_misses *more)
{
    sum->all += more->all;
    sum->first_uses += more->first_uses;
    sum->fragmentation += more->fragmentation;
    sum->irregular += more->irregular;
}

static int compare_keys(const struct cb_reuse_pattern *a, const struct cb_reuse_pattern *b)
{
    const uint32_t left[] = {a->object, a->destination, a->source, a->carrier, a->first_use},
                   right[] = {b->object, b->destination, b->source, b->carrier, b->first_use};
    for (size_t i = 0; i < CB_ARRAY_SIZE(left); i++) {
        if (left[i] != right[i])
            return CB_COMPARE(left[i], right[i]);
    }
    return 0;
}

static int compare_parts(const void *left, const void *right)
{
    const struct cb_reuse_pattern *a = left, *b = right;
    return compare_keys(a, b) ?: CB_COMPARE(b->misses.all, a->misses.all);
}

static int compare_patterns(const void *left, const void *right)
{
    const struct cb_reuse_pattern *a = left, *b = right;
    int order = CB_COMPARE(a->object, b->object) ?: CB_COMPARE(b->misses.all, a->misses.all);
    return order ?: compare_keys(a, b);
}

static int compare_objects(const void *left, const void *right)
{
    const struct cb_object_patterns *a = left, *b = right;
    return CB_COMPARE(b->misses.all, a->misses.all) ?: CB_COMPARE(a->object, b->object);
}

void cb_join_patterns(struct cb_reuse_pattern *pattern, const struct cb_reuse_pattern *more)
{
    cb_add_pattern_misses(&pattern->misses, &more->misses);
    pattern->distance +=
        (more->distance - pattern->distance) * more->misses.all / pattern->misses.all;
}

/** Makes a pattern of each histogram's bins that have the same scopes. */
static struct cb_error *list_parts(const struct cb_reuse_tables *tables,
                                   struct cb_cache_shape cache, struct cb_reuse_patterns *ret)
{
    bool at_least_block = true;
    cb_vector_for_each (bin, &tables->bins)
        at_least_block &= bin->block >= cache.block;
    cb_vector_for_each (bin, &tables->bins) {
        double misses = ret->bin_misses[bin - tables->bins.items];
        if (!(misses > 0))
            continue;
        const struct cb_reuse_group *group = &tables->groups.items[bin->group];
        bool first_use = bin->distances.least == CB_COLD;
        struct cb_reuse_pattern part = {
            .object = group->object,
            .source = bin->source,
            .destination = group->scope,
            .carrier = bin->carrier,
            .first_use = first_use,
            .misses = {.all = misses,
                       .first_uses = first_use ? misses : 0,
                       .fragmentation =
                           at_least_block ? misses * CB_MAX(group->fragmentation, 0) : 0,
                       .irregular = group->irregular && !first_use ? misses : 0},
            .distance = first_use ? 0 : bin->distances.mean,
            .group = bin->group};
        size_t last = ret->patterns.count - 1;
        if (ret->patterns.count && ret->patterns.items[last].group == part.group &&
            !compare_keys(&ret->patterns.items[last], &part))
            cb_join_patterns(&ret->patterns.items[last], &part);
        else
            CB_TRY_ALLOC(cb_vector_push(&ret->patterns, part));
    }
    return NULL;
}

static void join_groups(struct cb_reuse_patterns *ret)
{
    cb_vector_sort(&ret->patterns, compare_parts);
    size_t kept = 0;
    cb_vector_for_each (part, &ret->patterns) {
        if (kept && !compare_keys(&ret->patterns.items[kept - 1], part))
            cb_join_patterns(&ret->patterns.items[kept - 1], part);
        else
            ret->patterns.items[kept++] = *part;
    }
    ret->patterns.count = kept;
    cb_vector_sort(&ret->patterns, compare_patterns);
}

static struct cb_error *list_objects(struct cb_reuse_patterns *ret)
{
    cb_vector_for_each (pattern, &ret->patterns) {
        if (pattern == ret->patterns.items || pattern[-1].object != pattern->object)
            CB_TRY_ALLOC(cb_vector_push(
                &ret->objects, (struct cb_object_patterns){pattern->object, .patterns = pattern}));
        struct cb_object_patterns *object = &ret->objects.items[ret->objects.count - 1];
        object->count++;
        cb_add_pattern_misses(&object->misses, &pattern->misses);
        cb_add_pattern_misses(&ret->misses, &pattern->misses);
    }
    cb_vector_sort(&ret->objects, compare_objects);
    return NULL;
}

static struct cb_error *list_scopes(const struct cb_reuse_tables *tables,
                                    struct cb_reuse_patterns *ret)
{
    CB_AUTO_FREE struct cb_bin *footprints = calloc(tables->scopes.count + 1, sizeof(*footprints));
    CB_TRY_ALLOC(footprints);
    cb_vector_for_each (bin, &tables->footprints) {
        struct cb_bin bytes = bin->blocks;
        bytes.mean *= bin->block;
        cb_bin_join(&footprints[bin->scope], bytes);
    }
    for (uint32_t id = 0; id < tables->scopes.count; id++)
        CB_TRY_ALLOC(cb_vector_push(&ret->scopes,
                                    (struct cb_scope_misses){.footprint = footprints[id].mean}));
    cb_vector_for_each (pattern, &ret->patterns) {
        if (pattern->carrier)
            ret->scopes.items[pattern->carrier].carried += pattern->misses.all;
        if (pattern->destination)
            ret->scopes.items[pattern->destination].own += pattern->misses.all;
    }
    return NULL;
}

struct cb_error *cb_find_reuse_patterns(const struct cb_reuse_tables *tables,
                                        struct cb_cache_shape cache, struct cb_reuse_patterns *ret)
{
    CB_AUTO_FREE double *densities = NULL;
    CB_TRY(cb_find_densities(tables, &densities));
    CB_TRY(cb_find_bin_misses(tables, cache, densities, &ret->bin_misses));
    CB_TRY(list_parts(tables, cache, ret));
    join_groups(ret);
    CB_TRY(list_objects(ret));
    return list_scopes(tables, ret);
}

void cb_reuse_patterns_deinit(struct cb_reuse_patterns *patterns)
{
    free(CB_TAKE(patterns->bin_misses));
    cb_vector_deinit(&patterns->objects);
    cb_vector_deinit(&patterns->scopes);
    cb_vector_deinit(&patterns->patterns);
}

const struct cb_object_patterns *cb_patterns_of(const struct cb_reuse_patterns *patterns,
                                                uint32_t object)
{
    static const struct cb_object_patterns none;
    cb_vector_for_each (found, &patterns->objects) {
        if (found->object == object)
            return found;
    }
    return &none;
}
