/* SPDX-License-Identifier: MIT */
/* The report as one web page. */
#include "profile/time_range.h"
#include "report/format.h"
#include "report/html/data.h"

/* Made by embed.cmake. */
extern const char cb_html_before_data[], cb_html_after_data[];

json_t *cb_page_array(json_t *parent, const char *key)
{
    json_t *array = json_object_get(parent, key);
    if (!array)
        cb_json_set(parent, key, array = json_array());
    return array;
}

void cb_page_append_shared(struct cb_page *page, json_t *array, const char *text)
{
    const char *shown = cb_printable(text ?: "");
    json_t *index = json_object_get(page->text_indexes, shown);
    if (!index) {
        json_t *texts = cb_page_array(page->root, "texts");
        cb_json_set(page->text_indexes, shown, index = cb_json_number(json_array_size(texts)));
        cb_json_append(texts, cb_json_text(shown));
    }
    cb_json_append(array, json_incref(index));
}

size_t cb_page_index(const struct cb_page *page, int64_t object)
{
    const struct cb_row *row = cb_map_get(&page->rows, object, 0);
    return row ? (size_t)(row - page->objects->rows.items) : SIZE_MAX;
}

static void add_run(struct cb_page *page)
{
    const struct cb_profile *profile = page->profile;
    const struct cb_run_description *run = &profile->run;
    cb_json_set(page->root, "command", cb_page_text(run->command));
    cb_json_set(page->root, "source", cb_page_text(run->source));
    cb_json_set(page->root, "cache", cb_page_text(run->cache));
    cb_json_set(page->root, "fallback", cb_page_text(run->fallback));
    cb_json_set(page->root, "search", cb_page_text(run->search));
    cb_json_set(page->root, "slice_unit", cb_page_text(cb_slice_unit_names[run->slice_unit]));
    cb_json_set(page->root, "trace_filter", cb_page_text(run->trace_filter));
    cb_json_set(page->root, "started", cb_json_number(run->started));
    cb_json_set(page->root, "slice_width", cb_json_number(run->slice_width));
    cb_json_set(page->root, "omitted_iterations", cb_json_number(run->omitted_iterations.value));
    cb_json_set(page->root, "trace_lossy", cb_json_number(run->trace_lossy));
    cb_json_set(page->root, "span", cb_json_number(cb_profile_span(profile)));
    cb_json_set(page->root, "version", cb_page_text(CB_VERSION));
    cb_json_set(page->root, "filter", cb_page_text(profile->selection));
    cb_json_set(page->root, "unlisted", cb_json_number(page->objects->rows.count - page->count));
    json_t *notes = cb_page_array(page->root, "notes");
    CB_AUTO_FREE cb_sentences caveats = cb_list_caveats(profile);
    cb_vector_for_each (caveat, &caveats)
        cb_json_append(notes, cb_page_text(*caveat));
}

static struct cb_error *add_views(struct cb_page *page, struct cb_ranking *first)
{
    struct cb_profile *profile = page->profile;
    for (size_t id = 0; id < profile->metrics.count; id++) {
        const struct cb_metric *metric = &profile->metrics.items[id];
        bool is_default = id == cb_profile_default_metric(profile);
        CB_CLEANUP(cb_ranking_deinit) struct cb_ranking other = {0};
        if (metric == first->metric)
            cb_json_set(page->root, "first_view",
                        cb_json_number(json_array_size(cb_page_array(page->root, "views"))));
        else if (is_default || (cb_metric_name(metric) && first->totals[id]))
            CB_TRY(cb_ranking_init_from(profile, first, id, &other));
        else
            continue;
        CB_TRY(cb_page_add_view(page, other.metric ? &other : first));
        if (is_default)
            CB_TRY(cb_page_add_comparison(page, other.metric ? &other : first));
    }
    return NULL;
}

/** Without a "<", nothing in the data can end its element or start a comment. */
static int write_escaped(const char *text, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '<')
            fputs("\\u003c", out);
        else
            putc_unlocked(text[i], out);
    }
    return 0;
}

static void page_deinit(struct cb_page *page)
{
    json_decref(page->root);
    json_decref(page->text_indexes);
    cb_map_deinit(&page->rows);
    cb_reuse_view_deinit(&page->reuse);
}

/** The page ranks objects by every level, and opens with the one that the report is by. */
static struct cb_error *write_html(const struct cb_report *report, FILE *out)
{
    struct cb_ranking ranking = *report->ranking;
    CB_CLEANUP(cb_ranking_deinit) struct cb_ranking by_object = {0};
    if (ranking.view != CB_BY_OBJECT) {
        report->frontend->say("warning: the page ranks data structures, so --by %s has no effect",
                              cb_view_names[ranking.view]);
        CB_TRY(cb_ranking_init(report->profile, CB_BY_OBJECT,
                               ranking.metric - report->profile->metrics.items, &by_object));
        ranking = by_object;
    }
    CB_CLEANUP(page_deinit)
    struct cb_page page = {.profile = report->profile,
                           .time = report->time,
                           .root = json_object(),
                           .objects = &ranking,
                           .count = CB_MIN(ranking.rows.count, report->top),
                           .text_indexes = json_object()};
    for (size_t i = 0; i < page.count; i++)
        CB_TRY_ALLOC(cb_map_put(&page.rows, ranking.rows.items[i].id, 0, &ranking.rows.items[i]));
    add_run(&page);
    CB_TRY(cb_page_add_objects(&page));
    CB_TRY(cb_page_add_streams(&page));
    CB_TRY(cb_page_add_curves(&page));
    CB_TRY(add_views(&page, &ranking));
    CB_TRY(cb_page_add_searches(&page));

    CB_TRY(cb_text_error());
    fputs(cb_html_before_data, out);
    CB_TRY_ALLOC(json_dump_callback(page.root, write_escaped, out,
                                    JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6)) ==
                 0);
    fputs(cb_html_after_data, out);
    return NULL;
}

const struct cb_report_format cb_html_format = {"*.htm?(l)",
                                                write_html,
                                                {"<!DOCTYPE html>*"},
                                                .needs_positions = true,
                                                .shows_reuse = true,
                                                .shows_curves_with_patterns = true,
                                                .shows_streams_with_reuse = true};
