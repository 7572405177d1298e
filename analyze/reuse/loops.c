/* SPDX-License-Identifier: MIT */
#include "analyze/reuse/loops.h"

#include "profile/query.h"
#include "profile/views/loop_rows.h"

struct lookup {
    /** Rows of the ranking: by location, by object and instruction, and by group. */
    struct cb_map by_location, by_point, by_group;
    struct cb_map object_names;
};

static void lookup_deinit(struct lookup *lookup)
{
    cb_map_deinit(&lookup->by_location);
    cb_map_deinit(&lookup->by_point);
    cb_map_deinit(&lookup->by_group);
    cb_map_deinit(&lookup->object_names);
}

/** Distances are not kept by caller. The caller with the most counts comes last, and wins. */
static struct cb_error *take_point(struct cb_result *result, void *context)
{
    struct lookup *lookup = context;
    int64_t object = cb_result_number(result), instruction = cb_result_number(result);
    struct cb_row *row = cb_map_get(&lookup->by_location, cb_result_number(result), 0);
    CB_TRY_ALLOC(!row || cb_map_put(&lookup->by_point, object, instruction, row));
    return NULL;
}

static struct cb_error *take_name(struct cb_result *result, void *names)
{
    int64_t object = cb_result_number(result);
    CB_TRY_ALLOC(cb_map_put(names, object, 0, (void *)cb_result_text(result, "unknown")));
    return NULL;
}

static struct cb_error *lookup_init(struct cb_profile *profile, const struct cb_ranking *loops,
                                    const struct cb_reuse_tables *tables, struct lookup *ret)
{
    CB_TRY(cb_map_loop_rows(profile, loops, &ret->by_location));
    CB_TRY(cb_query(profile,
                    "SELECT c.object, " CB_SQL_INSTRUCTION ", l.id FROM count c"
                    " JOIN location l ON l.id = c.location GROUP BY 1, 3 ORDER BY sum(c.value), 3",
                    NULL, 0, take_point, ret));
    cb_vector_for_each (point, &tables->points) {
        const struct cb_reuse_group *group = &tables->groups.items[point->group];
        struct cb_row *row = cb_map_get(&ret->by_point, group->object, point->location);
        /* A group without a scope has what is left of an object in any loop. */
        CB_TRY_ALLOC(!row || !group->scope || cb_map_put(&ret->by_group, point->group, 0, row));
    }
    return cb_query(profile, "SELECT id, name FROM object", NULL, 0, take_name, &ret->object_names);
}

static struct cb_error *add_object(cb_missing_objects *objects, struct cb_object_misses more)
{
    cb_vector_for_each (known, objects) {
        if (known->object == more.object) {
            known->misses += more.misses;
            return NULL;
        }
    }
    CB_TRY_ALLOC(cb_vector_push(objects, more));
    return NULL;
}

static struct cb_error *add_pattern(struct cb_loop_patterns *loop,
                                    const struct cb_reuse_pattern *pattern, const char *name)
{
    struct cb_object_misses object = {pattern->object, name, pattern->misses.all};
    cb_add_pattern_misses(&loop->misses, &pattern->misses);
    CB_TRY(add_object(&loop->objects, object));
    cb_vector_for_each (known, &loop->patterns) {
        struct cb_reuse_pattern *sum = &known->sum;
        if (sum->source == pattern->source && sum->destination == pattern->destination &&
            sum->carrier == pattern->carrier && sum->first_use == pattern->first_use) {
            cb_join_patterns(sum, pattern);
            return add_object(&known->objects, object);
        }
    }
    CB_TRY_ALLOC(cb_vector_push(&loop->patterns, (struct cb_summed_pattern){.sum = *pattern}));
    return add_object(&loop->patterns.items[loop->patterns.count - 1].objects, object);
}

static int compare_objects(const void *left, const void *right)
{
    const struct cb_object_misses *a = left, *b = right;
    return CB_COMPARE(b->misses, a->misses) ?: CB_COMPARE(a->object, b->object);
}

static int compare_patterns(const void *left, const void *right)
{
    const struct cb_summed_pattern *a = left, *b = right;
    return CB_COMPARE(b->sum.misses.all, a->sum.misses.all)
               ?: CB_COMPARE(a->sum.source, b->sum.source);
}

struct cb_error *cb_sum_patterns_by_loop(struct cb_profile *profile, const struct cb_ranking *loops,
                                         const struct cb_reuse_tables *tables,
                                         const struct cb_reuse_patterns *found,
                                         cb_patterns_by_loop *ret)
{
    CB_CLEANUP(lookup_deinit) struct lookup lookup = {0};
    CB_TRY(lookup_init(profile, loops, tables, &lookup));
    while (ret->count < loops->rows.count)
        CB_TRY_ALLOC(cb_vector_push(ret, (struct cb_loop_patterns){0}));
    cb_vector_for_each (pattern, &found->patterns) {
        const struct cb_row *row = cb_map_get(&lookup.by_group, pattern->group, 0);
        const char *name = cb_map_get(&lookup.object_names, pattern->object, 0);
        if (row && name)
            CB_TRY(add_pattern(&ret->items[row - loops->rows.items], pattern, name));
    }
    cb_vector_for_each (loop, ret) {
        cb_vector_sort(&loop->objects, compare_objects);
        cb_vector_sort(&loop->patterns, compare_patterns);
        cb_vector_for_each (pattern, &loop->patterns)
            cb_vector_sort(&pattern->objects, compare_objects);
    }
    return NULL;
}

void cb_patterns_by_loop_deinit(cb_patterns_by_loop *loops)
{
    cb_vector_for_each (loop, loops) {
        cb_vector_for_each (pattern, &loop->patterns)
            cb_vector_deinit(&pattern->objects);
        cb_vector_deinit(&loop->patterns);
        cb_vector_deinit(&loop->objects);
    }
    cb_vector_deinit(loops);
}
