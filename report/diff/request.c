/* SPDX-License-Identifier: MIT */
#include "report/diff/request.h"

#include "base/text.h"
#include "profile/files/gather.h"

#define PREVIOUS_OF_RANK_0 "cacheblame.0.db.old"

const char *const cb_diff_format_names[CB_DIFF_FORMATS] = {"text", "json", "csv", "html"};

struct side {
    const char *const *names;
    size_t count;
};

static struct cb_error *find_sides(const struct cb_diff_report_request *request,
                                   struct side ret[CB_SIDES])
{
    static const char *const last_runs[CB_SIDES] = {CB_PREVIOUS_PROFILE, CB_DEFAULT_PROFILE};
    for (int side = 0; side < CB_SIDES; side++)
        ret[side] = (struct side){request->names[side].items, request->names[side].count};
    struct side given = ret[CB_BEFORE];
    if (ret[CB_AFTER].count)
        return given.count ? NULL : cb_error_create("--vs needs the old runs before it");
    if (!given.count) {
        if (access(CB_PREVIOUS_PROFILE, F_OK) != 0 && access(PREVIOUS_OF_RANK_0, F_OK) != 0)
            return cb_error_create("there is no " CB_PREVIOUS_PROFILE
                                   " from an earlier run; measure twice, or name two profiles");
        given = (struct side){last_runs, CB_SIDES};
    }
    if (given.count != CB_SIDES)
        return cb_error_create("diff needs two profiles, BEFORE and AFTER, and got %zu%s",
                               given.count,
                               given.count > CB_SIDES ? "; put --vs between two sets of runs" : "");
    for (int side = 0; side < CB_SIDES; side++)
        ret[side] = (struct side){&given.names[side], 1};
    return NULL;
}

/** The object is chosen after matching, since it may be new, gone or renamed. */
static struct cb_error *open_side(const struct cb_diff_report_request *request, struct side side,
                                  struct cb_profile **ret)
{
    struct cb_selection selection = request->common.selection;
    selection.object = NULL;
    CB_TRY(cb_open_runs(request->frontend, side.names, side.count, ret));
    return cb_profile_select(*ret, &selection);
}

static const char *describe_selection(const struct cb_diff_request *request)
{
    const char *before = request->profiles[CB_BEFORE]->selection,
               *rest = request->profiles[CB_AFTER]->selection;
    if (rest && strcmp(before, rest) != 0)
        rest = cb_format("%s before, and %s after", before, rest);
    if (!request->object)
        return rest;
    return cb_format("data structure %s%s%s", request->object, rest ? ", " : "", rest ?: "");
}

static struct cb_error *choose_format(const struct cb_diff_report_request *request,
                                      struct cb_prepared_diff *prepared)
{
    const char *output = request->output;
    if (output && cb_is_profile(output))
        return cb_error_create("-o would overwrite the profile %s; to compare it, leave out -o",
                               output);
    prepared->kind = cb_report_file_kind(&cb_text_format, output);
    prepared->format = request->format;
    if (request->format != CB_DIFF_FORMATS)
        return NULL;
    const char *name = cb_report_format_name(cb_guess_report_format(output));
    for (prepared->format = 0; prepared->format < CB_DIFF_FORMATS; prepared->format++) {
        if (strcmp(name, cb_diff_format_names[prepared->format]) == 0)
            return NULL;
    }
    return cb_error_create(
        "the name %s asks for the format %s, but a diff is text, json, csv or html", output, name);
}

struct cb_error *cb_prepared_diff_init(const struct cb_diff_report_request *request,
                                       struct cb_prepared_diff *ret)
{
    const struct cb_view_request *common = &request->common;
    ret->request = request;
    CB_TRY(choose_format(request, ret));
    struct side sides[CB_SIDES];
    CB_TRY(find_sides(request, sides));
    for (int side = 0; side < CB_SIDES; side++)
        CB_TRY(open_side(request, sides[side], &ret->profiles[side]));
    struct cb_diff_request compared = {{ret->profiles[CB_BEFORE], ret->profiles[CB_AFTER]},
                                       common->level,
                                       common->selection.object};
    CB_TRY(cb_diff_init(&compared, &ret->diff));

    struct cb_judgement judgement = cb_judge_diff(&ret->diff);
    ret->excess = cb_describe_excess(&ret->diff, &judgement, request->limit);
    bool is_described = ret->format == CB_DIFF_TEXT || ret->format == CB_DIFF_HTML;
    ret->report = (struct cb_diff_report){
        .diff = &ret->diff,
        .judgement = judgement,
        .top = common->top ?: (is_described && !common->all ? CB_DEFAULT_TOP : SIZE_MAX),
        .all = common->all || common->top,
        .folds_rows = ret->format == CB_DIFF_HTML && !common->top,
        .selection = describe_selection(&compared),
        .failed = ret->excess,
        .warnings = cb_list_diff_warnings(&ret->diff),
    };
    return NULL;
}

void cb_prepared_diff_deinit(struct cb_prepared_diff *prepared)
{
    cb_vector_deinit(&prepared->report.warnings);
    cb_diff_deinit(&prepared->diff);
    for (int side = 0; side < CB_SIDES; side++)
        cb_profile_destroy(prepared->profiles[side]);
}

struct cb_error *cb_write_diff(const struct cb_prepared_diff *prepared, FILE *out)
{
    const struct cb_diff_report_request *request = prepared->request;
    const struct cb_diff_report *report = &prepared->report;
    if (prepared->format == CB_DIFF_HTML)
        return cb_write_html_diff(report, out);
    if (prepared->format == CB_DIFF_JSON) {
        cb_write_json_diff(report, out);
    } else if (prepared->format == CB_DIFF_CSV) {
        cb_write_csv_diff(report, out);
        cb_vector_for_each (warning, &report->warnings)
            request->frontend->say("%s", *warning);
        if (report->judgement.result == CB_RESULT_WITHHELD)
            request->frontend->say("%s", cb_diff_verdict(report));
    } else {
        struct cb_terminal terminal = cb_terminal_for(out, request->common.colour);
        struct cb_report_description description = {.unicode = terminal.unicode};
        cb_describe_diff(report, &description);
        cb_print_description(&description, &terminal);
    }
    return NULL;
}
