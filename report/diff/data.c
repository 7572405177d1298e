/* SPDX-License-Identifier: MIT */
/* A diff for other programs to read: JSON and CSV. */
#include <inttypes.h>
#include <math.h>

#include "base/text.h"
#include "report/diff/diff.h"
#include "report/output/csv.h"
#include "report/output/json.h"

const char *const cb_diff_result_names[CB_DIFF_RESULTS] = {[CB_RESULT_BETTER] = "better",
                                                           [CB_RESULT_WORSE] = "worse",
                                                           [CB_RESULT_UNCHANGED] = "unchanged",
                                                           [CB_RESULT_UNCLEAR] = "unclear",
                                                           [CB_RESULT_WITHHELD] = "withheld"};

static json_t *with_change(json_t *entry, struct cb_change change)
{
    cb_json_set(entry, "before", cb_json_number(change.values[CB_BEFORE]));
    cb_json_set(entry, "after", cb_json_number(change.values[CB_AFTER]));
    cb_json_set(entry, "change", json_integer(cb_change_amount(change)));
    cb_json_set(entry, "percent", cb_json_real(cb_change_percent(change)));
    cb_json_set(entry, "noise", cb_json_real(change.noise));
    cb_json_set(entry, "within_noise", json_boolean(cb_change_is_noise(change)));
    return entry;
}

static json_t *change_if_known(struct cb_change change)
{
    return change.values[CB_BEFORE] && change.values[CB_AFTER] ? with_change(json_object(), change)
                                                               : json_null();
}

static json_t *describe_object(const struct cb_row *row)
{
    json_t *entry = json_object();
    cb_json_set(entry, "name", cb_json_text(row->name));
    cb_json_set(entry, "kind", cb_json_text(cb_kind_name(row->kind)));
    cb_json_set(entry, "site", cb_json_text(row->site));
    cb_json_set(entry, "function", cb_json_text(row->place.function));
    cb_json_set(entry, "bytes", cb_json_number(row->bytes));
    cb_json_set(entry, "likely_hits", json_boolean(row->hit_footprint));
    return entry;
}

static json_t *describe_row(const struct cb_diff_row *row)
{
    json_t *entry = with_change(describe_object(cb_latest_row(row)), row->change);
    const struct cb_row *before = row->pair.rows[CB_BEFORE];
    cb_json_set(entry, "match", cb_json_text(cb_match_names[row->pair.match]));
    cb_json_set(entry, "was", before ? describe_object(before) : json_null());
    return entry;
}

static bool has_lossy_side(const struct cb_diff *diff)
{
    return cb_is_lossy(diff->profiles[CB_BEFORE]) || cb_is_lossy(diff->profiles[CB_AFTER]);
}

void cb_write_json_diff(const struct cb_diff_report *report, FILE *out)
{
    const struct cb_diff *diff = report->diff;
    json_t *root = json_object(), *profiles = json_array(), *levels = json_object(),
           *warnings = json_array(), *rows = json_array();
    cb_json_set(root, "source", cb_json_text(diff->profiles[CB_AFTER]->run.source));
    cb_json_set(root, "unit", cb_json_text(cb_unit_names[diff->total.metric->unit]));
    cb_json_set(root, "meaning", cb_json_text(cb_describe_diff_unit(diff)));
    cb_json_set(root, "lossy", json_boolean(has_lossy_side(diff)));
    cb_json_set(root, "level", cb_json_text(diff->total.metric->level));
    cb_json_set(root, "event", cb_json_text(diff->total.metric->event));
    cb_json_set(root, "filter", cb_json_text(report->selection));
    for (int side = 0; side < CB_SIDES; side++) {
        json_t *entry = cb_json_append(profiles, json_object());
        cb_json_set(entry, "file", cb_json_text(diff->profiles[side]->name));
        cb_json_set(entry, "source", cb_json_text(diff->profiles[side]->run.source));
        cb_json_set(entry, "command", cb_json_text(diff->profiles[side]->run.command));
        cb_json_set(entry, "runs", cb_json_number(diff->profiles[side]->run.repeats ?: 1));
        cb_json_add_trace(diff->profiles[side], entry);
    }
    cb_json_set(root, "profiles", profiles);
    cb_json_set(root, "verdict", cb_json_text(cb_diff_verdict(report)));
    cb_json_set(root, "result", cb_json_text(cb_diff_result_names[report->judgement.result]));
    cb_json_set(root, "failed", json_boolean(report->failed));
    cb_json_set(root, "total", with_change(json_object(), diff->total.change));
    cb_json_set(root, "instructions", change_if_known(diff->instructions));
    cb_json_set(root, "estimated_time", change_if_known(diff->estimated_time));
    cb_json_set(root, "cpu_time", change_if_known(diff->cpu_time));
    cb_json_set(root, "kernel_time",
                diff->counts_kernel ? with_change(json_object(), diff->kernel_time) : json_null());
    cb_vector_for_each (level, &diff->levels)
        cb_json_set(levels, cb_valid_utf8(level->metric->level),
                    with_change(json_object(), level->change));
    cb_json_set(root, "levels", levels);
    cb_vector_for_each (warning, &report->warnings)
        cb_json_append(warnings, cb_json_text(*warning));
    cb_json_set(root, "notes", warnings);
    for (size_t i = 0; i < diff->rows.count && i < report->top; i++)
        cb_json_append(rows, describe_row(&diff->rows.items[i]));
    cb_json_set(root, "rows", rows);
    cb_json_print(root, out);
}

void cb_write_csv_diff(const struct cb_diff_report *report, FILE *out)
{
    const struct cb_diff *diff = report->diff;
    fputs("name,kind,site,before,after,change,percent,noise,within_noise,match,was_name,was_site,"
          "source,unit,",
          out);
    const char *lossy = has_lossy_side(diff) ? "1," : "";
    fprintf(out, "%slevel\n", *lossy ? "lossy," : "");
    for (size_t i = 0; i < diff->rows.count && i < report->top; i++) {
        const struct cb_diff_row *row = &diff->rows.items[i];
        const struct cb_row *latest = cb_latest_row(row), *before = row->pair.rows[CB_BEFORE];
        cb_csv_text(out, latest->name, ',');
        cb_csv_text(out, cb_kind_name(latest->kind), ',');
        cb_csv_text(out, latest->site, ',');
        fprintf(out, "%" PRIu64 ",%" PRIu64 ",%" PRId64 ",", row->change.values[CB_BEFORE],
                row->change.values[CB_AFTER], cb_change_amount(row->change));
        if (isfinite(cb_change_percent(row->change)))
            fprintf(out, "%.4f", cb_change_percent(row->change));
        fprintf(out, ",%.0f,%d,%s,", row->change.noise, cb_change_is_noise(row->change),
                cb_match_names[row->pair.match]);
        cb_csv_text(out, before ? before->name : NULL, ',');
        cb_csv_text(out, before ? before->site : NULL, ',');
        cb_csv_text(out, diff->profiles[CB_AFTER]->run.source, ',');
        cb_csv_text(out, cb_unit_names[diff->total.metric->unit], ',');
        fputs(lossy, out);
        cb_csv_text(out, diff->total.metric->level, '\n');
    }
}
