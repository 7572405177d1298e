/* SPDX-License-Identifier: MIT */
/* The page's curves, and each level's reuse patterns. */
#include "report/html/data.h"
#include "report/reuse/curves.h"
#include "report/reuse/patterns.h"

#define MOST_LISTED 20
#define MOST_LOOPS 200

/** Most curves are flat for long stretches, so only the changes are kept. */
static json_t *describe_curve(const struct cb_curves *curves, const struct cb_curve *curve)
{
    json_t *numbers = json_array();
    if (!curve)
        return numbers;
    cb_json_append(numbers, cb_json_number(curve->accesses));
    cb_json_append(numbers, cb_json_number(cb_curve_fit(curves, curve)));
    for (size_t i = 0; i < curves->sizes.count; i++) {
        if (i && cb_whole(curve->misses[i]) == cb_whole(curve->misses[i - 1]))
            continue;
        cb_json_append(numbers, cb_json_number(i));
        cb_json_append(numbers, cb_json_number(cb_whole(curve->misses[i])));
    }
    return numbers;
}

static void add_curves(const struct cb_page *page, json_t *entry)
{
    const struct cb_curves *curves = &page->reuse.curves;
    cb_json_set(entry, "block", cb_json_number(curves->block));
    cb_json_set(entry, "of_pages", json_boolean(cb_is_page(&page->reuse, curves->block)));
    cb_json_set(entry, "levels", cb_json_curve_levels(&page->reuse));
    cb_json_set(entry, "total", describe_curve(curves, curves->total));
    json_t *sizes = cb_page_array(entry, "sizes"), *objects = cb_page_array(entry, "objects");
    cb_vector_for_each (size, &curves->sizes)
        cb_json_append(sizes, cb_json_number(*size));
    for (size_t i = 0; i < page->objects.count; i++) {
        const struct cb_row *row = page->objects.items[i];
        cb_json_append(objects, describe_curve(curves, cb_curve_of(curves, row->object)));
    }
}

struct cb_error *cb_page_add_curves(struct cb_page *page)
{
    if (!cb_has_reuse(page->profile))
        return NULL;
    CB_TRY(cb_reuse_view_init(page->profile, &page->reuse));
    cb_json_set(page->root, "model", cb_page_text(cb_describe_model(&page->reuse)));
    for (uint64_t rest = page->reuse.blocks; rest; rest &= rest - 1) {
        cb_curves_deinit(&page->reuse.curves);
        CB_TRY(cb_curves_init(&page->reuse.tables, cb_profile_runs(page->profile), rest & -rest,
                              &page->reuse.curves));
        add_curves(page, cb_json_append(cb_page_array(page->root, "curves"), json_object()));
    }
    return NULL;
}

static void append_count(json_t *array, double count)
{
    cb_json_append(array, cb_json_number(cb_whole(count)));
}

static void add_patterns(struct cb_page *page, const struct cb_pattern_view *view,
                         const struct cb_object_patterns *object, json_t *list)
{
    for (size_t i = 0; i < object->count && i < MOST_LISTED; i++) {
        const struct cb_reuse_pattern *pattern = &object->patterns[i];
        if (!cb_whole(pattern->misses.all))
            break;
        append_count(list, pattern->misses.all);
        cb_page_append_shared(page, list, cb_source_label(view, pattern));
        cb_page_append_shared(page, list, cb_scope_label(view, pattern->destination));
        cb_page_append_shared(page, list, view->scopes.items[pattern->carrier].name);
        cb_json_append(list, cb_json_number(cb_pattern_distance(view, pattern)));
    }
}

static void add_groups(struct cb_page *page, const struct cb_pattern_view *view, int64_t object,
                       json_t *list)
{
    size_t count;
    const struct cb_listed_group *groups = cb_groups_of(view, object, &count);
    for (size_t i = 0; i < count && i < MOST_LISTED && cb_whole(groups[i].misses); i++) {
        const struct cb_reuse_group *group = groups[i].group;
        append_count(list, groups[i].misses);
        cb_page_append_shared(page, list, cb_scope_label(view, group->scope));
        cb_json_append(list, cb_json_number(group->accesses));
        cb_page_append_shared(page, list, cb_describe_stride(group));
        cb_page_append_shared(page, list, cb_describe_fragmentation(group));
    }
}

static void add_loops(struct cb_page *page, const struct cb_pattern_view *view, json_t *list)
{
    for (size_t i = 0; i < view->loops.count && i < MOST_LOOPS; i++) {
        const struct cb_listed_scope *loop = view->loops.items[i];
        append_count(list, loop->misses->carried);
        cb_page_append_shared(page, list, loop->name);
        cb_page_append_shared(page, list, loop->within);
        cb_json_append(list, cb_json_number(loop->scope->entries));
        append_count(list, loop->misses->footprint);
        cb_json_append(list, cb_json_number(loop->most_footprint));
    }
}

struct cb_error *cb_page_add_patterns(struct cb_page *page, const struct cb_metric *metric,
                                      json_t *parent)
{
    if (!cb_level_for_patterns(&page->reuse, metric))
        return NULL;
    CB_CLEANUP(cb_pattern_view_deinit) struct cb_pattern_view view = {0};
    CB_TRY(cb_pattern_view_init(&page->reuse, metric, &view));
    json_t *entry = json_object();
    cb_json_set(parent, "reuse", entry);
    cb_json_set(entry, "block", cb_json_number(1ULL << view.level->line_bits));
    cb_json_set(entry, "level", cb_page_text(view.level->name));
    cb_json_set(entry, "total", cb_json_number(cb_whole(view.found.misses.all)));
    add_loops(page, &view, cb_page_array(entry, "loops"));
    for (size_t i = 0; i < page->objects.count; i++) {
        int64_t id = page->objects.items[i]->object;
        const struct cb_object_patterns *object = cb_patterns_of(&view.found, id);
        json_t *misses = cb_json_append(cb_page_array(entry, "misses"), json_array());
        append_count(misses, object->misses.all);
        append_count(misses, object->misses.first_uses);
        append_count(misses, object->misses.fragmentation);
        append_count(misses, object->misses.irregular);
        add_patterns(page, &view, object,
                     cb_json_append(cb_page_array(entry, "patterns"), json_array()));
        add_groups(page, &view, id, cb_json_append(cb_page_array(entry, "groups"), json_array()));
    }
    return NULL;
}
