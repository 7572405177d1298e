/* SPDX-License-Identifier: MIT */
#include "report/request.h"

#include "profile/files/gather.h"
#include "report/ranking/layout.h"
#include "report/ranking/streams.h"

#define DEFAULT_DETAILED 10
#define DEFAULT_PARTS 3

/** Repeated runs are a merge too, but of profiles that were never stored. */
static bool is_merge_of_files(const char *path)
{
    CB_CLEANUP(cb_profile_cleanup) struct cb_profile *profile = NULL;
    cb_error_destroy(cb_profile_open(path, &profile));
    return profile && profile->run.merged && !profile->run.repeats;
}

/** In other commands -o names the profile, so it is easily given one by mistake. */
static struct cb_error *check_output(const char *output, const struct cb_report_format *format)
{
    if (output && cb_is_profile(output) &&
        (format->kind != CB_FILE_PROFILE || !is_merge_of_files(output)))
        return cb_error_create("-o would overwrite the profile %s; to read it, leave out -o",
                               output);
    return NULL;
}

static struct cb_error *check_streams(const struct cb_report_request *request,
                                      struct cb_profile *profile)
{
    const struct cb_selection *selection = &request->common.selection;
    if (!cb_view_is_of_points(request->view))
        return cb_error_create("streams are not kept by %s; use --by object, function, line, loop "
                               "or access",
                               cb_view_names[request->view]);
    if (selection->time || selection->thread)
        return cb_error_create("streams are not kept by %1$s, so --streams cannot go with --%1$s",
                               selection->time ? "time" : "thread");
    bool any;
    CB_TRY(cb_has_streams(profile, &any));
    if (!any)
        return cb_error_create("%s has no streams; they come from `cacheblame sim --streams`, or "
                               "from `trace record` and then `sim --trace`",
                               profile->name);
    return NULL;
}

static struct cb_error *check_reuse(const struct cb_report_request *request,
                                    const struct cb_report_format *format,
                                    const struct cb_profile *profile)
{
    if (request->reuse.histograms && !format->shows_histograms)
        return cb_error_create("--histograms needs --format json");
    if (!format->shows_reuse)
        return cb_error_create(
            "--format %s cannot show curves or reuse patterns; use text, json, csv or html",
            cb_report_format_name(format));
    if (request->reuse.curves && request->reuse.patterns && !format->shows_curves_with_patterns)
        return cb_error_create("CSV has one table, so give either --curves or --reuse");
    if (request->streams && !format->shows_streams_with_reuse)
        return cb_error_create(
            "--streams is a table of its own; give it without --curves and --reuse");
    return cb_check_reuse(profile, &request->reuse, request->view, &request->common.selection);
}

static bool asks_for_reuse(const struct cb_report_request *request)
{
    return request->reuse.curves || request->reuse.patterns;
}

static struct cb_error *check_tree(const struct cb_report_request *request,
                                   const struct cb_report_format *format)
{
    const char *option = request->costs ? "--costs" : "--tree";
    if (!format->shows_tree)
        return cb_error_create("--format %s cannot show %s; use text, json or html",
                               cb_report_format_name(format), request->costs ? option : "the tree");
    if (request->streams || asks_for_reuse(request) || (request->tree && request->costs) ||
        (request->view != CB_BY_OBJECT && !(request->costs && request->view == CB_BY_LOOP)))
        return cb_error_create(
            "%s is a view of its own; give it without --by, --streams, --curves%s", option,
            request->costs ? ", --reuse and --tree" : " and --reuse");
    return NULL;
}

static struct cb_error *check_costs(const struct cb_view_request *common,
                                    const struct cb_profile *profile)
{
    const struct cb_selection *selection = &common->selection;
    if (!profile->run.flow || !profile->run.hertz)
        return cb_error_create("%s lacks the code that ran, which --costs needs; it comes from "
                               "`cacheblame sim -- COMMAND` with two cache levels or more",
                               profile->name);
    if (selection->object || selection->thread || selection->time || common->level)
        return cb_error_create("--costs is of code and of all levels, so of the filters it takes "
                               "only --function");
    return NULL;
}

static struct cb_error *open_profile(const struct cb_report_request *request,
                                     const struct cb_report_format *format, struct cb_profile **ret)
{
    static const char *const usual[] = {CB_DEFAULT_PROFILE};
    if (request->tree || request->costs)
        CB_TRY(check_tree(request, format));
    CB_TRY(cb_open_profiles(
        request->frontend, request->name_count ? request->names : usual, request->name_count ?: 1,
        (struct cb_merge_options){request->skip_damaged, format->needs_positions}, ret));
    if (request->costs)
        CB_TRY(check_costs(&request->common, *ret));
    if (request->streams)
        CB_TRY(check_streams(request, *ret));
    if (asks_for_reuse(request))
        CB_TRY(check_reuse(request, format, *ret));
    CB_TRY(cb_profile_select(*ret, &request->common.selection));
    if (format->kind == CB_FILE_PROFILE && (*ret)->selection)
        return cb_error_create("a profile is written whole; filter it when you read it");
    return NULL;
}

struct cb_error *cb_prepared_report_init(const struct cb_report_request *request,
                                         struct cb_prepared_report *ret)
{
    const struct cb_view_request *common = &request->common;
    ret->format = request->format ?: cb_guess_report_format(request->output);
    CB_TRY(check_output(request->output, ret->format));
    ret->kind = cb_report_file_kind(ret->format, request->output);
    bool brief = !common->all && ret->format->is_brief;
    struct cb_report *report = &ret->report;
    *report = (struct cb_report){.ranking = &ret->ranking,
                                 .top = common->top ?: (brief ? CB_DEFAULT_TOP : SIZE_MAX),
                                 .detailed = common->top ?: (brief ? DEFAULT_DETAILED : SIZE_MAX),
                                 .parts = brief ? DEFAULT_PARTS : SIZE_MAX,
                                 .selects_objects = common->selection.object,
                                 .shows_streams = request->streams,
                                 .colour = common->colour,
                                 .frontend = request->frontend};
    CB_TRY(open_profile(request, ret->format, &report->profile));

    size_t ranked_by = cb_profile_default_metric(report->profile), metric = ranked_by;
    if (common->level)
        CB_TRY(cb_profile_find_level(report->profile, common->level, &metric));
    CB_TRY(cb_ranking_init(report->profile, request->costs ? CB_BY_LOOP : request->view, metric,
                           &ret->ranking));
    if (ret->ranking.view == CB_BY_OBJECT && metric == ranked_by)
        CB_TRY(cb_compare_methods(report->profile, &ret->ranking, &report->methods));
    CB_TRY(cb_load_layouts(report));
    CB_TRY(cb_add_advice(report));
    if (request->costs) {
        report->tree = &ret->tree;
        report->shows_costs = true;
        return cb_time_tree_init(report->profile, &ret->tree);
    }
    if (request->tree) {
        report->tree = &ret->tree;
        return cb_tree_init(report->profile, metric, &ret->tree);
    }
    if (!asks_for_reuse(request))
        return NULL;
    ret->reuse.request = request->reuse;
    report->reuse = &ret->reuse;
    return cb_reuse_report_init(report, &ret->reuse);
}

void cb_prepared_report_deinit(struct cb_prepared_report *prepared)
{
    cb_reuse_report_deinit(&prepared->reuse);
    cb_vector_deinit(&prepared->tree.nodes);
    cb_report_deinit(&prepared->report);
    cb_ranking_deinit(&prepared->ranking);
    cb_profile_destroy(prepared->report.profile);
}
