/* SPDX-License-Identifier: MIT */
#include "report/output/json.h"
#include "analyze/scale/size.h"
#include "base/text.h"
#include "profile/flow.h"
#include "profile/views/row_time.h"
#include "report/advice/advice.h"
#include "report/format.h"
#include "report/ranking/json_parts.h"
#include "report/ranking/layout.h"
#include "report/ranking/streams.h"
#include "report/ranking/tree.h"
#include "report/reuse/reuse.h"
#include "report/time/costs.h"

static json_t *describe_parts(const struct cb_ranking *ranking, const struct cb_row *row)
{
    bool lines = cb_view_is_of_data(ranking->view);
    json_t *parts = json_array();
    cb_vector_for_each (part, &row->parts) {
        json_t *entry = cb_json_append(parts, json_object());
        cb_json_set(entry, lines ? "function" : "name", cb_json_text(part->name));
        cb_json_set(entry, "site", cb_json_text(part->site));
        if (lines)
            cb_json_set(entry, "text", cb_json_text(part->text));
        if (part->callee)
            cb_json_set(entry, "callee", cb_json_text(part->callee));
        cb_json_set(entry, "value", cb_json_number(part->value));
        cb_json_set(entry, "share", cb_json_fraction(part->value, row->amount.value));
    }
    return parts;
}

static json_t *describe_callees(const struct cb_row *row)
{
    json_t *callees = json_array();
    cb_vector_for_each (callee, &row->callees) {
        json_t *entry = cb_json_append(callees, json_object());
        cb_json_set(entry, "name", cb_json_text(callee->name));
        cb_json_set(entry, "value", cb_json_number(callee->value));
        cb_json_set(entry, "share", cb_json_fraction(callee->value, row->amount.value));
    }
    return callees;
}

static void add_spread(const struct cb_spread *spread, json_t *entry)
{
    if (!spread->ranks)
        return;
    cb_json_set(entry, "min", cb_json_number(spread->least));
    cb_json_set(entry, "mean", cb_json_real(spread->mean));
    cb_json_set(entry, "max", cb_json_number(spread->most));
    cb_json_set(entry, "max_rank", spread->rank < 0 ? json_null() : json_integer(spread->rank));
    cb_json_set(entry, "max_file", cb_json_text(spread->file));
    cb_json_set(entry, "max_host", cb_json_text(spread->host));
    cb_json_set(entry, "present_in", cb_json_number(spread->present));
}

static json_t *describe_row(const struct cb_report *report, const struct cb_row *row,
                            const struct cb_row_time *time)
{
    const struct cb_ranking *ranking = report->ranking;
    json_t *entry = json_object();
    cb_json_set(entry, "name", cb_json_text(row->name));
    cb_json_set(entry, "kind", cb_json_text(cb_kind_name(row->kind)));
    cb_json_set(entry, "site", cb_json_text(row->site));
    cb_json_set(entry, "bytes", row->kind ? cb_json_number(row->bytes) : json_null());
    cb_json_set(entry, "value", cb_json_number(row->amount.value));
    cb_json_set(entry, "seconds", time ? cb_json_real(time->waiting + time->code) : json_null());
    cb_json_set(entry, "waiting_seconds", time ? cb_json_real(time->waiting) : json_null());
    cb_json_set(entry, "share", cb_json_real(row->share.value));
    bool bounded = cb_error_is_known(report->profile);
    cb_json_set(entry, "share_low", bounded ? cb_json_real(row->share.low) : json_null());
    cb_json_set(entry, "share_high", bounded ? cb_json_real(row->share.high) : json_null());
    cb_json_set(entry, "samples", cb_json_number(row->amount.samples));
    add_spread(&row->spread, entry);
    if (ranking->view == CB_BY_THREAD || ranking->view == CB_BY_PROCESS) {
        cb_json_set(entry, "pid", cb_json_number_or_null(row->pid));
    } else {
        cb_json_set(entry, "module", cb_json_text(row->place.module));
        cb_json_set(entry, "function", cb_json_text(row->place.function));
        cb_json_set(entry, "file", cb_json_text(row->place.file));
        cb_json_set(entry, "line", cb_json_number_or_null(row->place.line));
    }
    if (ranking->view == CB_BY_THREAD)
        cb_json_set(entry, "tid", cb_json_number_or_null(row->tid));
    if (cb_view_is_of_data(ranking->view)) {
        cb_json_set(entry, "type", cb_json_text(row->type_name));
        cb_json_set(entry, "type_size", cb_json_number_or_null(row->type_size));
    }
    if (ranking->view == CB_BY_FIELD) {
        cb_json_set(entry, "field", cb_json_text(cb_field_name(row)));
        cb_json_set(entry, "field_type", cb_json_text(row->field.type));
        cb_json_set(entry, "field_size", cb_json_number_or_null(row->field.size));
        cb_json_set(entry, "offset",
                    row->field.size ? cb_json_number(row->field.offset) : json_null());
    }
    if (ranking->view == CB_BY_LOOP) {
        cb_json_set(entry, "depth", cb_json_number(row->depth));
        cb_json_set(entry, "last_line", cb_json_number_or_null(row->last_line));
    }
    if (ranking->view == CB_BY_LINE || ranking->view == CB_BY_LOOP || ranking->view == CB_BY_ACCESS)
        cb_json_set(entry, "text", cb_json_text(row->text));
    if (ranking->view == CB_BY_ACCESS) {
        cb_json_set(entry, "access", cb_json_text(row->access));
        cb_json_set(entry, "address", cb_json_number(row->address));
    }
    if (row->callees.count)
        cb_json_set(entry, "callees", describe_callees(row));
    cb_json_set(entry, "levels", cb_json_levels(report, row));
    cb_add_json_samples(report->profile, row->values, entry);
    if (ranking->has_streams)
        cb_json_set(entry, "streams", cb_json_streams(row->streams));
    if (report->reuse)
        cb_add_json_reuse(report, row, entry);
    if (report->methods.count)
        cb_add_json_findings(report, row, entry);
    if (ranking->view == CB_BY_OBJECT) {
        cb_json_set(entry, "blocks", cb_json_number(row->blocks));
        cb_json_set(entry, "likely_hits", json_boolean(row->hit_footprint));
        cb_json_set(entry, "footprint", cb_json_number_or_null(row->hit_footprint));
        cb_json_set(entry, "group", row->group ? cb_json_number(row->group - 1) : json_null());
        cb_add_json_advice(report, row, entry);
    }
    if (ranking->view == CB_BY_LOOP)
        cb_add_json_loop_advice(report, row, entry);
    cb_json_set(entry, cb_view_is_of_data(ranking->view) ? "lines" : "objects",
                describe_parts(ranking, row));
    return entry;
}

static json_t *describe_groups(const struct cb_ranking *ranking)
{
    json_t *groups = json_array();
    cb_vector_for_each (group, &ranking->groups) {
        json_t *entry = cb_json_append(groups, json_object());
        cb_json_set(entry, "function", cb_json_text(group->function));
        cb_json_set(entry, "bytes", cb_json_number(group->bytes));
        cb_json_set(entry, "members", cb_json_number(group->members));
        cb_json_set(entry, "value", cb_json_number(group->value));
        cb_json_set(entry, "share", cb_json_fraction(group->value, ranking->total.value));
    }
    return groups;
}

static json_t *text_or_null(const char *text)
{
    return cb_json_text(*text ? text : NULL);
}

void cb_json_add_trace(const struct cb_profile *profile, json_t *object)
{
    json_t *trace = cb_is_replayed(profile) ? json_object() : json_null();
    if (cb_is_replayed(profile)) {
        cb_json_set(trace, "file", text_or_null(profile->run.trace));
        cb_json_set(trace, "codec", text_or_null(profile->run.trace_codec));
        cb_json_set(trace, "filter", text_or_null(profile->run.trace_filter));
        cb_json_set(trace, "part", text_or_null(profile->run.trace_part));
    }
    cb_json_set(object, "lossy", json_boolean(cb_is_lossy(profile)));
    cb_json_set(object, "trace", trace);
}

/** The meta key has a line for each: its kind, a tab and its name. */
static json_t *list_withheld(const struct cb_profile *profile, const char *kind)
{
    json_t *names = json_array();
    char *rest = (char *)cb_format("%s", profile->run.withheld);
    for (char *line; (line = strsep(&rest, "\n"));) {
        if (strcmp(strsep(&line, "\t"), kind) == 0 && line)
            cb_json_append(names, cb_json_text(line));
    }
    return names;
}

/** @p size is one plain number, or as in "n=300,steps=1000". */
static void add_size(const char *size, json_t *entry)
{
    json_t *parameters = json_object();
    double value = 0;
    char *rest = (char *)cb_format("%s", size);
    for (char *item; (item = strsep(&rest, ","));) {
        const char *name = strchr(item, '=') ? strsep(&item, "=") : CB_PLAIN_PARAMETER;
        value = strtod(item, NULL);
        cb_json_set(parameters, name, cb_json_real(value));
    }
    cb_json_set(entry, "size", strchr(size, ',') ? json_null() : cb_json_real(value));
    cb_json_set(entry, "parameters", parameters);
}

static json_t *describe_prediction(const struct cb_profile *profile)
{
    if (!cb_is_predicted(profile))
        return json_null();
    const char *size = profile->run.size;
    json_t *entry = json_object();
    cb_json_set(entry, "model", cb_json_text(profile->run.model));
    cb_json_set(entry, "size", json_null());
    if (!*size)
        return entry;
    add_size(size, entry);
    cb_json_set(entry, "withheld_levels", list_withheld(profile, "level"));
    cb_json_set(entry, "withheld_objects", list_withheld(profile, "object"));
    return entry;
}

static struct cb_error *write_json(const struct cb_report *report, FILE *out)
{
    const struct cb_profile *profile = report->profile;
    const struct cb_ranking *ranking = report->ranking;
    double seconds;
    CB_TRY(cb_profile_seconds(report->profile, &seconds));
    CB_AUTO_FREE struct cb_row_time *times = NULL;
    CB_TRY(cb_find_row_times(report->profile, ranking, &times));
    json_t *root = json_object();
    cb_json_set(root, "source", cb_json_text(profile->run.source));
    cb_json_set(root, "tracer", text_or_null(profile->run.tracer));
    cb_json_set(root, "unit", cb_json_text(cb_unit_names[ranking->metric->unit]));
    cb_json_set(root, "meaning", cb_json_text(cb_describe_unit(report)));
    cb_json_set(root, "level", cb_json_text(ranking->metric->level));
    cb_json_set(root, "event", cb_json_text(ranking->metric->event));
    cb_json_set(root, "exact", json_boolean(ranking->metric->exact));
    cb_json_add_trace(profile, root);
    cb_json_set(root, "prediction", describe_prediction(profile));
    cb_json_set(root, "by", cb_json_text(cb_view_names[ranking->view]));
    cb_json_set(root, "filter", cb_json_text(profile->selection));
    cb_json_set(root, "command", cb_json_text(profile->run.command));
    cb_json_set(root, "complete", json_boolean(!cb_run_is_cut_short(&profile->run)));
    cb_json_set(root, "total", cb_json_number(ranking->total.value));
    cb_json_set(root, "seconds", seconds > 0 ? json_real(seconds) : json_null());
    cb_json_set(root, "machine", text_or_null(profile->run.machine_name));
    cb_json_set(root, "hertz", cb_json_number_or_null(profile->run.hertz));
    add_spread(&ranking->spread, root);
    cb_json_set(root, "profiles", cb_json_number(cb_profile_runs(profile)));
    cb_json_set(root, "rank",
                profile->run.rank.is_known ? json_integer(profile->run.rank.value) : json_null());
    cb_json_set(root, "ranks", cb_json_number_or_null(profile->run.ranks));
    cb_json_set(root, "lost", cb_json_number(profile->run.lost));
    cb_json_set(root, "throttled", cb_json_number(profile->run.throttled));
    cb_json_set(root, "samples", cb_json_number(profile->run.samples));
    cb_json_set(root, "no_address", cb_json_number(profile->run.no_address));
    cb_json_set(root, "in_profiler", cb_json_number(profile->run.in_profiler));
    cb_json_set(root, "likely_hits", cb_json_number(ranking->likely_hits.samples));
    if (cb_has_bursts(profile)) {
        cb_json_set(root, "bursts", cb_json_number(profile->run.bursts));
        cb_json_set(root, "callers_estimated", json_boolean(cb_estimates_callers(report)));
        cb_json_set(root, "covered",
                    cb_json_fraction(profile->run.covered_ns,
                                     profile->run.covered_ns + profile->run.uncovered_ns));
    }
    cb_json_set(root, "period", cb_json_number_or_null(profile->run.period));
    cb_json_set(root, "period_mode", text_or_null(profile->run.period_mode));
    cb_json_set(root, "cache", text_or_null(profile->run.cache));
    cb_json_set(root, "within", text_or_null(profile->run.within));
    cb_json_set(root, "moved", text_or_null(profile->run.moved));
    cb_json_set(root, "fallback", text_or_null(profile->run.fallback));
    cb_json_set(root, "imported", text_or_null(profile->run.imported));
    bool simulated = cb_is_simulated(profile);
    cb_json_set(root, "accesses", simulated ? cb_json_number(profile->run.accesses) : json_null());
    cb_json_set(root, "instructions", cb_json_number_or_null(profile->run.instructions));
    cb_json_set(root, "levels", cb_json_levels(report, NULL));
    cb_add_json_samples(profile, ranking->totals, root);
    if (report->methods.count)
        cb_json_set(root, "methods", cb_json_methods(report));
    if (report->reuse)
        cb_add_json_reuse(report, NULL, root);
    if (cb_is_searched(profile)) {
        cb_json_set(root, "finished", json_boolean(!profile->run.unfinished));
        cb_json_set(root, "not_found", cb_json_number(cb_not_found(profile, 0)));
    }

    json_t *notes = json_array(), *rows = json_array();
    CB_AUTO_FREE cb_sentences caveats = cb_list_caveats(profile);
    cb_vector_for_each (caveat, &caveats)
        cb_json_append(notes, cb_json_text(*caveat));
    cb_json_set(root, "notes", notes);
    for (size_t i = 0; i < ranking->rows.count && i < report->top; i++)
        cb_json_append(rows,
                       describe_row(report, &ranking->rows.items[i], times ? &times[i] : NULL));
    cb_json_set(root, "rows", rows);
    if (ranking->view == CB_BY_FIELD)
        cb_json_set(root, "types", cb_json_layouts(report));
    if (report->time && (ranking->view == CB_BY_OBJECT || ranking->view == CB_BY_LOOP))
        cb_json_set(root, "code_advice", cb_json_code_advice(report));
    if (report->shows_costs)
        cb_json_set(root, "loops", cb_json_hot_loops(report));
    if (report->tree)
        cb_json_set(root, "tree", cb_json_tree(report));
    cb_json_set(root, "groups", describe_groups(ranking));
    cb_json_print(root, out);
    return NULL;
}

const struct cb_report_format cb_json_format = {"*.json",
                                                write_json,
                                                {"{\n  \"source\": *"},
                                                .shows_histograms = true,
                                                .shows_tree = true,
                                                .shows_reuse = true,
                                                .shows_curves_with_patterns = true,
                                                .shows_streams_with_reuse = true};
