/* SPDX-License-Identifier: MIT */
/* The page's data for one level. */
#include <math.h>

#include "profile/views/breakdown.h"
#include "report/html/data.h"
#include "report/ranking/layout.h"
#include "report/ranking/tree.h"

/** Each takes queries of its own, so only so many of a level's objects get their layouts. */
#define MOST_LAYOUTS 500

/** A column of empty lists. */
static json_t *add_lists(const struct cb_page *page, json_t *view, const char *key)
{
    json_t *column = cb_page_array(view, key);
    for (size_t i = 0; i < page->objects.count; i++)
        cb_json_append(column, json_array());
    return column;
}

static void add_lines(struct cb_page *page, const struct cb_report *report, json_t *view)
{
    json_t *lines = add_lists(page, view, "lines"), *samples = add_lists(page, view, "samples");
    cb_vector_for_each (row, &report->ranking->rows) {
        size_t index = cb_page_index(page, row->id);
        /* A search's counters know nothing of code. */
        if (index == SIZE_MAX || cb_is_searched(page->profile))
            continue;
        if (!report->ranking->metric->exact)
            cb_json_append(json_array_get(samples, index), cb_json_number(row->amount.samples));
        json_t *list = json_array_get(lines, index);
        cb_vector_for_each (part, &row->parts) {
            cb_page_append_shared(page, list, part->site);
            cb_page_append_shared(page, list, cb_describe_line(report, part));
            cb_page_append_shared(page, list, part->text);
            cb_json_append(list, cb_json_number(part->value));
        }
    }
}

static void add_spreads(struct cb_page *page, const struct cb_ranking *ranking, json_t *view)
{
    json_t *spreads = add_lists(page, view, "spreads");
    cb_vector_for_each (row, &ranking->rows) {
        json_t *list = json_array_get(spreads, cb_page_index(page, row->id));
        if (!list || !row->spread.present)
            continue;
        cb_json_append(list, cb_json_number(row->spread.least));
        cb_json_append(list, json_integer(llround(row->spread.mean)));
        cb_json_append(list, cb_json_number(row->spread.most));
    }
}

static void add_phases(struct cb_page *page, const struct cb_ranking *ranking, json_t *view)
{
    uint64_t line_size = cb_profile_line_size(page->profile, ranking->metric), phase;
    cb_json_set(view, "line_size", cb_json_number(line_size));
    json_t *phases = cb_page_array(view, "phases");
    for (size_t i = 0; i < page->objects.count; i++) {
        const struct cb_row *row = page->objects.items[i];
        bool known = row->type_size && cb_find_phase(row, line_size, &phase);
        cb_json_append(phases, known ? cb_json_number(phase) : json_integer(-1));
    }
}

/** Sums the slices over all objects, whether or not they are on the page. */
static void add_slice_totals(const cb_breakdown *slices, json_t *view)
{
    uint64_t totals[CB_MAX_SLICES] = {0};
    cb_vector_for_each (portion, slices)
        totals[portion->key] += portion->value;
    for (size_t i = 0; i < CB_MAX_SLICES; i++)
        cb_json_append(cb_page_array(view, "slice_totals"), cb_json_number(totals[i]));
}

static struct cb_error *add_split(struct cb_page *page, size_t metric, enum cb_split split,
                                  json_t *view)
{
    static const char *const keys[CB_SPLITS] = {[CB_SPLIT_BY_SLICE] = "slices",
                                                [CB_SPLIT_BY_POSITION] = "positions",
                                                [CB_SPLIT_BY_LOOP] = "loops"};
    if (!keys[split])
        return NULL;
    CB_AUTO_FREE cb_breakdown portions = {0};
    CB_TRY(cb_break_down(page->profile, metric, split, &portions));
    if (!portions.count)
        return NULL;
    json_t *column = add_lists(page, view, keys[split]);
    cb_vector_for_each (portion, &portions) {
        json_t *list = json_array_get(column, cb_page_index(page, portion->object));
        if (!list)
            continue;
        cb_json_append(list, json_integer(portion->key));
        cb_json_append(list, cb_json_number(portion->value));
    }
    if (split == CB_SPLIT_BY_SLICE)
        add_slice_totals(&portions, view);
    return NULL;
}

/** As `report --by field --all` has them. */
static struct cb_error *describe_layouts(const struct cb_page *page, struct cb_page_view *view)
{
    struct cb_report whole = {page->profile, view->report.ranking, .detailed = SIZE_MAX};
    const json_t *types = json_object_get(page->root, "types");
    size_t metric = whole.ranking->metric - page->profile->metrics.items, count = 0;
    cb_vector_for_each (row, &whole.ranking->rows) {
        const json_t *type = json_object_get(types, cb_format("%jd", (intmax_t)row->type));
        if (!row->amount.value || !row->type_size || cb_page_index(page, row->id) == SIZE_MAX ||
            json_array_size(json_object_get(type, "fields")) < 2)
            continue;
        if (count++ == MOST_LAYOUTS)
            break;
        struct cb_typed_object entry = {.row = row, .value = row->amount.value};
        struct cb_error *error =
            cb_counted_layout_init(page->profile, row->object, metric, &entry.layout);
        if (!error && (entry.layout.value || entry.layout.accesses))
            cb_describe_layout(&whole, &entry, &view->description);
        cb_counted_layout_deinit(&entry.layout);
        CB_TRY(error);
    }
    return NULL;
}

static struct cb_error *describe_tree(const struct cb_page *page, struct cb_page_view *view)
{
    struct cb_tree tree = {0};
    struct cb_report report = {page->profile, view->report.ranking, .top = CB_PAGE_NODES,
                               .detailed = CB_PAGE_NODES, .tree = &tree};
    struct cb_error *error =
        cb_tree_init(page->profile, report.ranking->metric - page->profile->metrics.items, &tree);
    if (!error)
        cb_describe_tree(&report, &view->description);
    cb_vector_deinit(&tree.nodes);
    return error;
}

struct cb_error *cb_page_add_view(struct cb_page *page, struct cb_page_view *view)
{
    const struct cb_ranking *ranking = view->report.ranking;
    const struct cb_metric *metric = ranking->metric;
    size_t id = metric - page->profile->metrics.items;
    json_t *entry = cb_json_append(cb_page_array(page->root, "views"), json_object());
    cb_json_set(entry, "metric", cb_json_number(id));
    cb_json_set(entry, "name", cb_page_text(cb_metric_name(metric) ?: cb_unit_names[metric->unit]));
    cb_json_set(entry, "title", cb_page_text(cb_value_title(metric)));
    CB_TRY(describe_layouts(page, view));
    if (!cb_is_searched(page->profile))
        CB_TRY(describe_tree(page, view));
    cb_page_add_description(page, &view->description, entry);
    add_lines(page, &view->report, entry);
    if (ranking->has_spreads)
        add_spreads(page, ranking, entry);
    add_phases(page, ranking, entry);
    for (enum cb_split split = 0; split < CB_SPLITS; split++)
        CB_TRY(add_split(page, id, split, entry));
    return cb_page_add_patterns(page, metric, entry);
}
