/* SPDX-License-Identifier: MIT */
#include "report/reuse/reuse.h"

#include "report/reuse/curves.h"

struct cb_error *cb_check_reuse(const struct cb_profile *profile,
                                const struct cb_reuse_request *request, enum cb_view view,
                                const struct cb_selection *selection)
{
    if (!cb_has_reuse(profile) && *profile->run.withheld)
        return cb_error_create(
            "the reuse distances of %s are withheld, as the notes of `cacheblame "
            "report` say",
            profile->name);
    if (!cb_has_reuse(profile))
        return cb_error_create("%s has no reuse distances; they come from `cacheblame sim --reuse "
                               "-- COMMAND`",
                               profile->name);
    if (view != CB_BY_OBJECT && (request->curves || request->histograms))
        return cb_error_create("%s show data structures, so they cannot go with --by %s",
                               request->curves ? "--curves" : "--histograms", cb_view_names[view]);
    if (view != CB_BY_OBJECT && view != CB_BY_LOOP)
        return cb_error_create(
            "--reuse shows data structures or loops, so it cannot go with --by %s",
            cb_view_names[view]);
    if (selection->time || selection->thread || selection->function)
        return cb_error_create("reuse distances are not kept by %1$s, so --curves and --reuse "
                               "cannot go with --%1$s",
                               selection->time     ? "time"
                               : selection->thread ? "thread"
                                                   : "function");
    return NULL;
}

struct cb_error *cb_reuse_report_init(const struct cb_report *report, struct cb_reuse_report *ret)
{
    const struct cb_metric *metric = report->ranking->metric;
    CB_TRY(cb_reuse_view_init(report->profile, &ret->view));
    if (!ret->view.blocks)
        return cb_error_create("%s has no accesses with reuse distances%s", report->profile->name,
                               report->profile->selection ? " that the filters keep" : "");
    if (ret->request.curves)
        CB_TRY(cb_reuse_view_add_curves(&ret->view, ret->request.block, metric));
    if (ret->request.patterns)
        CB_TRY(cb_pattern_view_init(&ret->view, metric, &ret->patterns));
    if (report->ranking->view == CB_BY_LOOP)
        CB_TRY(cb_sum_patterns_by_loop(report->profile, report->ranking, &ret->view.tables,
                                       &ret->patterns.found, &ret->patterns.by_loop));
    return NULL;
}

void cb_reuse_report_deinit(struct cb_reuse_report *reuse)
{
    cb_pattern_view_deinit(&reuse->patterns);
    cb_reuse_view_deinit(&reuse->view);
}

void cb_write_text_reuse(const struct cb_report *report, const struct cb_terminal *terminal)
{
    const struct cb_reuse_report *reuse = report->reuse;
    cb_print_heading(report, terminal);
    if (reuse->request.curves)
        cb_print_curves(report, &reuse->view, terminal);
    if (reuse->request.curves && reuse->request.patterns)
        fputc('\n', terminal->out);
    if (reuse->request.patterns)
        cb_print_patterns(report, &reuse->patterns, terminal);
}

void cb_write_csv_reuse(const struct cb_report *report, FILE *out)
{
    const struct cb_reuse_report *reuse = report->reuse;
    if (reuse->request.curves)
        cb_write_csv_curves(report, &reuse->view, out);
    else
        cb_write_csv_patterns(report, &reuse->patterns, out);
    report->frontend->say("%s", cb_describe_model(&reuse->view));
}

static json_t *describe_whole(const struct cb_reuse_report *reuse)
{
    const struct cb_reuse_view *view = &reuse->view;
    json_t *entry = json_object();
    cb_json_set(entry, "distances", cb_json_text(cb_reuse_mode_names[view->profile->run.reuse]));
    cb_json_set(entry, "meaning", cb_json_text(cb_describe_model(view)));
    if (reuse->request.curves) {
        cb_json_set(entry, "block", cb_json_number(view->curves.block));
        cb_json_set(entry, "caches", cb_json_curve_levels(view));
    }
    if (reuse->request.patterns)
        cb_add_json_pattern_totals(&reuse->patterns, entry);
    return entry;
}

void cb_add_json_reuse(const struct cb_report *report, const struct cb_row *row, json_t *entry)
{
    const struct cb_reuse_report *reuse = report->reuse;
    const struct cb_curves *curves = &reuse->view.curves;
    if (reuse->request.curves)
        cb_add_json_curve(&reuse->view, row ? cb_curve_of(curves, row->object) : curves->total,
                          entry);
    if (!row)
        cb_json_set(entry, "reuse", describe_whole(reuse));
    else if (report->ranking->view == CB_BY_LOOP)
        cb_json_set(entry, "reuse", cb_json_loop_patterns(report, &reuse->patterns, row));
    else if (reuse->request.patterns)
        cb_json_set(entry, "reuse",
                    cb_json_patterns(&reuse->patterns, row->object, reuse->request.histograms));
}
