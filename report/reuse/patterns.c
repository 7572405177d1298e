/* SPDX-License-Identifier: MIT */
#include "report/reuse/patterns.h"

#include "base/text.h"
#include "profile/query.h"

static bool misses_mostly_reuses(const struct cb_reuse_tables *tables, struct cb_cache_shape cache)
{
    double reuses = 0, first_uses = 0;
    cb_vector_for_each (bin, &tables->bins) {
        if (bin->block == cache.block)
            *(bin->distances.least == CB_COLD ? &first_uses : &reuses) +=
                cb_dense_bin_misses(bin->distances, cache, 1);
    }
    return reuses > first_uses;
}

const struct cb_shape *cb_level_for_patterns(const struct cb_reuse_view *reuse,
                                             const struct cb_metric *metric)
{
    const struct cb_shape *level = cb_shape_of_metric(&reuse->geometry, metric);
    for (unsigned i = reuse->geometry.level_count; !level && i--;) {
        const struct cb_shape *next = &reuse->geometry.units[i];
        if (!i || misses_mostly_reuses(&reuse->tables, cb_cache_shape_of(next)))
            level = next;
    }
    return level && reuse->blocks & cb_cache_shape_of(level).block ? level : NULL;
}

static int compare_groups(const void *left, const void *right)
{
    const struct cb_listed_group *a = left, *b = right;
    return CB_COMPARE(a->group->object, b->group->object) ?: CB_COMPARE(b->misses, a->misses) ?: CB_COMPARE(a->group, b->group);
}

static struct cb_error *list_groups(struct cb_pattern_view *view)
{
    const struct cb_reuse_tables *tables = &view->reuse->tables;
    cb_vector_for_each (group, &tables->groups)
        CB_TRY_ALLOC(cb_vector_push(&view->groups, (struct cb_listed_group){.group = group}));
    if (!view->groups.items)
        return NULL;
    cb_vector_for_each (point, &tables->points)
        view->groups.items[point->group].points++;
    cb_vector_for_each (bin, &tables->bins) {
        struct cb_listed_group *listed = &view->groups.items[bin->group];
        listed->bins = listed->bins ?: bin;
        listed->bin_count++;
        listed->misses += view->found.bin_misses[bin - tables->bins.items];
    }
    cb_vector_sort(&view->groups, compare_groups);
    return NULL;
}

static struct cb_error *take_address(struct cb_result *result, void *address)
{
    *(uint64_t *)address = cb_result_number(result);
    return NULL;
}

static struct cb_error *name_scope(struct cb_profile *profile, struct cb_listed_scope *listed)
{
    const struct cb_source_place *place = &listed->scope->place;
    const char *routine = place->function ?: cb_base_name(place->module ?: "unknown code");
    if (!listed->scope->loop) {
        listed->name = routine;
    } else if (place->line && place->file) {
        listed->name = cb_format("%s:%u", cb_base_name(place->file), place->line);
        listed->within = place->function;
    } else {
        uint64_t address = 0;
        CB_TRY(cb_query(profile, "SELECT address FROM loop WHERE id = ?1",
                        &(int64_t){listed->scope->loop}, 1, take_address, &address));
        listed->name = cb_format("%s, loop at %#jx", routine, (uintmax_t)address);
    }
    return NULL;
}

static int compare_loops(const void *left, const void *right)
{
    const struct cb_listed_scope *a = *(void *const *)left, *b = *(void *const *)right;
    return CB_COMPARE(b->misses->carried, a->misses->carried) ?: CB_COMPARE(b->misses->own, a->misses->own) ?: CB_COMPARE(a, b);
}

static struct cb_error *list_scopes(struct cb_pattern_view *view)
{
    const struct cb_reuse_tables *tables = &view->reuse->tables;
    for (size_t id = 0; id < tables->scopes.count; id++) {
        struct cb_listed_scope listed = {&tables->scopes.items[id],
                                         .misses = &view->found.scopes.items[id]};
        if (id)
            CB_TRY(name_scope(view->reuse->profile, &listed));
        CB_TRY_ALLOC(cb_vector_push(&view->scopes, listed));
    }
    if (!view->scopes.items)
        return NULL;
    cb_vector_for_each (bin, &tables->footprints) {
        uint64_t *most = &view->scopes.items[bin->scope].most_footprint;
        *most = CB_MAX(*most, bin->blocks.most * bin->block);
    }
    cb_vector_for_each (listed, &view->scopes) {
        if (listed->name && (listed->most_footprint || cb_whole(listed->misses->carried)))
            CB_TRY_ALLOC(cb_vector_push(&view->loops, listed));
    }
    cb_vector_sort(&view->loops, compare_loops);
    return NULL;
}

struct cb_error *cb_pattern_view_init(const struct cb_reuse_view *reuse,
                                      const struct cb_metric *metric, struct cb_pattern_view *ret)
{
    ret->level = cb_level_for_patterns(reuse, metric);
    if (!ret->level)
        return cb_error_create("%s has no reuse distances for the lines of %s; choose another "
                               "--level",
                               reuse->profile->name, metric->level ?: "the nearest level");
    ret->reuse = reuse;
    CB_TRY(cb_find_reuse_patterns(&reuse->tables, cb_cache_shape_of(ret->level), &ret->found));
    CB_TRY(list_groups(ret));
    return list_scopes(ret);
}

void cb_pattern_view_deinit(struct cb_pattern_view *view)
{
    cb_reuse_patterns_deinit(&view->found);
    cb_vector_deinit(&view->groups);
    cb_vector_deinit(&view->scopes);
    cb_vector_deinit(&view->loops);
    cb_patterns_by_loop_deinit(&view->by_loop);
}

/** The index of the first group whose object is not below @p object. */
static size_t find_groups(const struct cb_pattern_view *view, int64_t object)
{
    size_t low = 0, high = view->groups.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (view->groups.items[middle].group->object < object)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct cb_listed_group *cb_groups_of(const struct cb_pattern_view *view, int64_t object,
                                           size_t *count_ret)
{
    size_t first = find_groups(view, object);
    *count_ret = find_groups(view, object + 1) - first;
    return *count_ret ? &view->groups.items[first] : NULL;
}

const struct cb_loop_piece *cb_remedy_of_loop(const struct cb_report *report,
                                              const struct cb_row *row)
{
    cb_vector_for_each (piece, &report->loop_advice.pieces) {
        if (piece->sum.loop_row == row && piece->sum.reuse.remedy)
            return piece;
    }
    return NULL;
}

const char *cb_list_missing_objects(const cb_missing_objects *objects, size_t most)
{
    const char *text = "";
    for (size_t i = 0; i < objects->count && i < most; i++)
        text = cb_format("%s%s%s", text, i ? ", " : "", objects->items[i].name);
    return objects->count > most ? cb_format("%s and %zu more", text, objects->count - most) : text;
}

const char *cb_describe_stride(const struct cb_reuse_group *group)
{
    if (!group->scope)
        return NULL;
    if (group->irregular || !group->stride)
        return group->irregular ? "irregular" : "up to a line";
    uint64_t length = group->stride < 0 ? -(uint64_t)group->stride : (uint64_t)group->stride;
    return cb_format("%s%s B", group->stride < 0 ? "-" : "", cb_format_count(length));
}

const char *cb_describe_fragmentation(const struct cb_reuse_group *group)
{
    return group->fragmentation < 0 ? NULL : cb_format("%.2f", group->fragmentation);
}

const char *cb_scope_label(const struct cb_pattern_view *view, uint32_t scope)
{
    return view->scopes.items[scope].name ?: "(various)";
}

const char *cb_source_label(const struct cb_pattern_view *view,
                            const struct cb_reuse_pattern *pattern)
{
    return pattern->first_use ? "(first use)" : cb_scope_label(view, pattern->source);
}
