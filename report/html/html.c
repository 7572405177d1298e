/* SPDX-License-Identifier: MIT */
/* The report as one web page. */
#include "profile/time_range.h"
#include "report/format.h"
#include "report/html/data.h"
#include "report/time/costs.h"

/* Made by embed.cmake. */
extern const char cb_report_page_before[], cb_report_page_after[];

static void add_run(struct cb_page *page)
{
    const struct cb_profile *profile = page->profile;
    const struct cb_run_description *run = &profile->run;
    cb_json_set(page->root, "command", cb_page_text(run->command));
    cb_json_set(page->root, "source", cb_page_text(run->source));
    cb_json_set(page->root, "cache", cb_page_text(run->cache));
    cb_json_set(page->root, "slice_unit", cb_page_text(cb_slice_unit_names[run->slice_unit]));
    cb_json_set(page->root, "started", cb_json_number(run->started));
    cb_json_set(page->root, "slice_width", cb_json_number(run->slice_width));
    cb_json_set(page->root, "omitted_iterations", cb_json_number(run->omitted_iterations.value));
    cb_json_set(page->root, "trace_lossy", cb_json_number(run->trace_lossy));
    cb_json_set(page->root, "span", cb_json_number(cb_profile_span(profile)));
    cb_json_set(page->root, "filter", cb_page_text(profile->selection));
}

struct view_list {
    /** Allocated once for all metrics: a view's report points into the view, so none may move. */
    struct cb_page_view *items;
    size_t count;
};

static void view_list_deinit(struct view_list *views)
{
    cb_vector_for_each (view, views) {
        cb_report_description_deinit(&view->description);
        cb_report_deinit(&view->report);
        cb_ranking_deinit(&view->ranking);
    }
    free(views->items);
}

/** As the terminal would describe it, but with the other rows folded, and with all advice. */
static struct cb_error *describe_view(const struct cb_page *page, const struct cb_report *asked,
                                      size_t metric, struct cb_page_view *view)
{
    bool is_first = page->ranking->metric == &page->profile->metrics.items[metric];
    bool has_all = asked->top == SIZE_MAX;
    if (!is_first)
        CB_TRY(cb_ranking_init_from(page->profile, page->ranking, metric, &view->ranking));
    view->report = (struct cb_report){page->profile,
                                      is_first ? page->ranking : &view->ranking,
                                      .top = has_all ? CB_DEFAULT_TOP : asked->top,
                                      .detailed = asked->top,
                                      .folds_rows = has_all,
                                      .time = asked->time};
    view->description.unicode = true;
    CB_TRY(cb_add_advice(&view->report));
    cb_describe_report(&view->report, &view->description);
    return NULL;
}

static struct cb_error *describe_views(struct cb_page *page, const struct cb_report *asked,
                                       struct view_list *views)
{
    const struct cb_profile *profile = page->profile;
    CB_TRY_ALLOC(views->items = calloc(profile->metrics.count, sizeof(*views->items)));
    for (size_t id = 0; id < profile->metrics.count; id++) {
        const struct cb_metric *metric = &profile->metrics.items[id];
        if (metric == page->ranking->metric)
            cb_json_set(page->root, "first_view", cb_json_number(views->count));
        else if (id != cb_profile_default_metric(profile) &&
                 !(cb_metric_name(metric) && page->ranking->totals[id]))
            continue;
        CB_TRY(describe_view(page, asked, id, &views->items[views->count++]));
    }
    return NULL;
}

static struct cb_error *list_objects(struct cb_page *page,
                                     const struct cb_report_description *description)
{
    cb_vector_for_each (statement, &description->statements) {
        if (statement->topic != CB_TOPIC_RANKING || !statement->table)
            continue;
        cb_vector_for_each (line, &statement->table->rows) {
            if (!line->subject || cb_page_index(page, line->subject->id) != SIZE_MAX)
                continue;
            CB_TRY_ALLOC(
                cb_vector_push(&page->objects, line->subject) &&
                cb_map_put(&page->places, line->subject->id, 0, (void *)page->objects.count));
        }
    }
    return NULL;
}

static struct cb_error *add_comparison(struct cb_page *page, const struct cb_report *compared)
{
    CB_CLEANUP(cb_report_deinit)
    struct cb_report report = {page->profile, compared->ranking, .top = compared->top};
    CB_TRY(cb_compare_methods(page->profile, report.ranking, &report.methods));
    CB_CLEANUP(cb_report_description_deinit)
    struct cb_report_description description = {.unicode = true};
    if (report.methods.count)
        cb_describe_comparison(&report, &description);
    cb_json_set(page->root, "compared", cb_page_text(cb_value_title(report.ranking->metric)));
    cb_page_add_description(page, &description, page->root);
    return NULL;
}

/** Most filters do not apply to the costs, so a filtered page has them only with --costs. */
static struct cb_error *add_costs(struct cb_page *page, const struct cb_report *asked)
{
    struct cb_profile *profile = page->profile;
    if (!profile->run.flow || !profile->run.hertz || (profile->selection && !asked->shows_costs))
        return NULL;
    CB_CLEANUP(cb_ranking_deinit) struct cb_ranking loops = {0};
    CB_TRY(cb_ranking_init(profile, CB_BY_LOOP, cb_profile_default_metric(profile), &loops));
    struct cb_tree tree = {0};
    CB_CLEANUP(cb_report_deinit)
    struct cb_report report = {profile,
                               &loops,
                               .top = CB_PAGE_NODES,
                               .detailed = CB_PAGE_NODES,
                               .time = asked->time,
                               .tree = &tree,
                               .shows_costs = true};
    struct cb_error *error = cb_add_advice(&report) ?: cb_time_tree_init(profile, &tree);
    if (!error) {
        CB_CLEANUP(cb_report_description_deinit)
        struct cb_report_description description = {.unicode = true};
        cb_describe_costs(&report, &description);
        cb_page_add_description(page, &description, page->root);
    }
    cb_vector_deinit(&tree.nodes);
    return error;
}

/** The page ranks objects by every level, and opens with the one that the report is by. */
static struct cb_error *write_html(const struct cb_report *report, FILE *out)
{
    struct cb_profile *profile = report->profile;
    CB_CLEANUP(cb_ranking_deinit) struct cb_ranking by_object = {0};
    CB_CLEANUP(view_list_deinit) struct view_list views = {0};
    CB_CLEANUP(cb_page_deinit)
    struct cb_page page = {profile, json_object(), report->ranking, .text_indexes = json_object()};
    if (report->ranking->view != CB_BY_OBJECT) {
        if (!report->shows_costs)
            report->frontend->say(
                "warning: the page ranks data structures, so --by %s has no effect",
                cb_view_names[report->ranking->view]);
        CB_TRY(cb_ranking_init(profile, CB_BY_OBJECT,
                               report->ranking->metric - profile->metrics.items, &by_object));
        page.ranking = &by_object;
    }
    add_run(&page);
    CB_TRY(describe_views(&page, report, &views));
    cb_vector_for_each (view, &views)
        CB_TRY(list_objects(&page, &view->description));
    CB_TRY(cb_page_add_objects(&page));
    CB_TRY(cb_page_add_streams(&page));
    CB_TRY(cb_page_add_curves(&page));
    cb_vector_for_each (view, &views) {
        CB_TRY(cb_page_add_view(&page, view));
        if (view->report.ranking->metric ==
            &profile->metrics.items[cb_profile_default_metric(profile)])
            CB_TRY(add_comparison(&page, &view->report));
    }
    CB_TRY(add_costs(&page, report));
    CB_TRY(cb_page_add_searches(&page));
    return cb_page_write(&page, cb_report_page_before, cb_report_page_after, out);
}

const struct cb_report_format cb_html_format = {"*.htm?(l)",
                                                write_html,
                                                {"<!DOCTYPE html>*"},
                                                .needs_positions = true,
                                                .shows_tree = true,
                                                .shows_reuse = true,
                                                .shows_curves_with_patterns = true,
                                                .shows_streams_with_reuse = true};
