/* SPDX-License-Identifier: MIT */
/* The page's data for one level. */
#include <math.h>

#include "profile/views/breakdown.h"
#include "profile/views/layouts.h"
#include "report/advice/advice.h"
#include "report/html/data.h"

/** A column of empty lists. */
static json_t *add_lists(const struct cb_page *page, json_t *view, const char *key)
{
    json_t *column = cb_page_array(view, key);
    for (size_t i = 0; i < page->count; i++)
        cb_json_append(column, json_array());
    return column;
}

static void add_rows(struct cb_page *page, const struct cb_report *report, json_t *view)
{
    const struct cb_ranking *ranking = report->ranking;
    json_t *order = cb_page_array(view, "order"), *lines = add_lists(page, view, "lines");
    json_t *sampling = ranking->metric->exact ? NULL : add_lists(page, view, "sampling");
    cb_vector_for_each (row, &ranking->rows) {
        size_t index = cb_page_index(page, row->id);
        if (index == SIZE_MAX)
            continue;
        cb_json_append(order, cb_json_number(index));
        if (sampling && row->amount.samples) {
            json_t *list = json_array_get(sampling, index);
            cb_json_append(list, cb_json_number(row->amount.samples));
            cb_json_append(list, cb_json_real(row->share.low));
            cb_json_append(list, cb_json_real(row->share.high));
        }
        /* A search's counters know nothing of code. */
        if (cb_is_searched(page->profile))
            continue;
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
        cb_page_append_shared(page, list, cb_describe_busiest(&row->spread));
    }
}

static void add_phases(struct cb_page *page, const struct cb_ranking *ranking, json_t *view)
{
    uint64_t line_size = cb_profile_line_size(page->profile, ranking->metric), phase;
    cb_json_set(view, "line_size", cb_json_number(line_size));
    json_t *phases = cb_page_array(view, "phases");
    for (size_t i = 0; i < page->count; i++) {
        const struct cb_row *row = &page->objects->rows.items[i];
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
                                                [CB_SPLIT_BY_FIELD] = "fields",
                                                [CB_SPLIT_BY_LOOP] = "loops"};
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

/** Keeps what the page shows of a piece of advice as the JSON report has it. */
static json_t *describe_piece(const json_t *piece)
{
    const char *const keys[] = {"kind", "level", "evidence", "suggestion", "saving_text", "check"};
    json_t *shown = json_object();
    for (size_t i = 0; i < CB_ARRAY_SIZE(keys); i++)
        cb_json_set(shown, keys[i],
                    cb_page_text(json_string_value(json_object_get(piece, keys[i]))));
    return shown;
}

static void add_advice(struct cb_page *page, const struct cb_report *report, json_t *view)
{
    json_t *patterns = add_lists(page, view, "patterns"), *advice = add_lists(page, view, "advice");
    cb_vector_for_each (row, &report->ranking->rows) {
        size_t index = cb_page_index(page, row->id);
        if (index == SIZE_MAX)
            continue;
        json_t *entry = json_object();
        cb_add_json_advice(report, row, entry);
        const char *pattern = json_string_value(json_object_get(entry, "pattern"));
        if (pattern)
            cb_page_append_shared(page, json_array_get(patterns, index), pattern);
        const json_t *pieces = json_object_get(entry, "advice");
        for (size_t i = 0; i < json_array_size(pieces); i++)
            cb_json_append(json_array_get(advice, index),
                           describe_piece(json_array_get(pieces, i)));
        json_decref(entry);
    }
}

struct cb_error *cb_page_add_view(struct cb_page *page, struct cb_ranking *ranking)
{
    CB_CLEANUP(cb_report_deinit)
    struct cb_report report = {.profile = page->profile, .ranking = ranking};
    CB_TRY(cb_advise(page->profile, page->time, ranking, &report.advice));
    const struct cb_metric *metric = ranking->metric;
    size_t id = metric - page->profile->metrics.items;
    json_t *view = cb_json_append(cb_page_array(page->root, "views"), json_object());
    cb_json_set(view, "metric", cb_json_number(id));
    cb_json_set(view, "name", cb_page_text(cb_metric_name(metric) ?: cb_unit_names[metric->unit]));
    cb_json_set(view, "title", cb_page_text(cb_value_title(metric)));
    cb_json_set(view, "meaning", cb_page_text(cb_describe_unit(&report)));
    cb_json_set(view, "run", cb_page_text(cb_describe_run(&report)));
    cb_json_set(view, "scarcity", cb_page_text(cb_describe_scarcity(&report)));
    add_rows(page, &report, view);
    if (ranking->has_spreads)
        add_spreads(page, ranking, view);
    add_phases(page, ranking, view);
    add_advice(page, &report, view);
    for (enum cb_split split = 0; split < CB_SPLITS; split++)
        CB_TRY(add_split(page, id, split, view));
    return cb_page_add_patterns(page, metric, view);
}
