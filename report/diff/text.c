/* SPDX-License-Identifier: MIT */
#include <math.h>

#include "base/text.h"
#include "report/diff/diff.h"

enum {
    NAME,
    WHERE,
    BEFORE,
    AFTER,
    CHANGE,
    PERCENT,
    REMARK,
    COLUMNS
};

static void print_heading(const struct cb_diff_report *report, const struct cb_terminal *terminal)
{
    const struct cb_diff *diff = report->diff;
    for (int side = 0; side < CB_SIDES; side++) {
        const struct cb_profile *profile = diff->profiles[side];
        uint64_t runs = profile->run.repeats;
        cb_print_line(
            terminal, CB_BOLD,
            cb_format("%s %s (%s%s)", side == CB_BEFORE ? "before:" : "after: ",
                      profile->run.command, profile->name,
                      runs ? cb_format(", the mean of %s", cb_format_plural(runs, "run")) : ""));
    }
    cb_print_paragraph(
        terminal, CB_PLAIN,
        cb_format("%s: %s.", diff->profiles[CB_AFTER]->run.source, cb_describe_diff_unit(diff)));
    if (report->selection)
        cb_print_paragraph(terminal, CB_ACCENT, cb_format("Only %s.", report->selection));
    cb_vector_for_each (warning, &report->warnings)
        cb_print_paragraph(terminal, CB_WARNING, *warning);
}

static struct cb_table_row *add_change(struct cb_table *table, enum cb_style style,
                                       const struct cb_metric *metric, struct cb_change change)
{
    bool noise = cb_change_is_noise(change);
    struct cb_table_row *line =
        cb_table_add_row(table, noise && style == CB_PLAIN ? CB_DIM : style);
    int64_t amount = cb_change_amount(change);
    const char *sign = amount > 0 ? "+" : amount < 0 ? "-" : "";
    line->cells[BEFORE] = cb_format_value(metric, change.values[CB_BEFORE]);
    line->cells[AFTER] = cb_format_value(metric, change.values[CB_AFTER]);
    line->cells[CHANGE] =
        amount
            ? cb_format("%s%s", sign,
                        cb_format_value(metric, amount < 0 ? -(uint64_t)amount : (uint64_t)amount))
            : "0";
    if (amount && isfinite(cb_change_percent(change))) {
        const char *percent = cb_format_percent_change(change);
        line->cells[PERCENT] = cb_format("%s%s", *percent == '<' ? "" : sign, percent);
    }
    line->cells[REMARK] = noise ? "within noise" : NULL;
    return line;
}

static void add_remark(struct cb_table_row *line, const char *remark)
{
    const char *earlier = line->cells[REMARK];
    line->cells[REMARK] = earlier ? cb_format("%s, %s", earlier, remark) : remark;
}

static void add_object(struct cb_table *table, const struct cb_metric *metric,
                       const struct cb_diff_row *row)
{
    struct cb_table_row *line = add_change(table, CB_PLAIN, metric, row->change);
    const struct cb_row *before = row->pair.rows[CB_BEFORE], *after = row->pair.rows[CB_AFTER];
    line->cells[NAME] = cb_short_name(cb_latest_row(row));
    line->cells[WHERE] = cb_latest_row(row)->site;
    if (!before || !after) {
        add_remark(line, cb_match_names[row->pair.match]);
        return;
    }
    if (row->pair.match == CB_MATCH_RENAMED)
        add_remark(line, cb_format("was %s", cb_short_name(before)));
    else if (before->kind != after->kind)
        add_remark(line, cb_format("was %s", cb_kind_name(before->kind)));
    else if (row->pair.match == CB_MATCH_MOVED)
        add_remark(line, cb_format("was at %s", before->site));
    if (before->hit_footprint || after->hit_footprint)
        add_remark(line, after->hit_footprint ? "now likely hits" : "was likely hits");
    const char *old_size = cb_format_bytes(before->bytes), *size = cb_format_bytes(after->bytes);
    if (before->bytes && after->bytes && strcmp(old_size, size) != 0)
        add_remark(line, cb_format("%s to %s", old_size, size));
}

static void add_objects(const struct cb_diff_report *report, struct cb_table *table)
{
    const struct cb_diff *diff = report->diff;
    const uint64_t *totals = diff->total.change.values;
    double least = report->all ? 0 : CB_VISIBLE_SHARE * (double)CB_MAX(totals[0], totals[1]);
    struct cb_change rest = {0};
    size_t listed = 0;
    cb_vector_for_each (row, &diff->rows) {
        const uint64_t *values = row->change.values;
        if (listed < report->top && (double)CB_MAX(values[0], values[1]) >= least) {
            add_object(table, diff->total.metric, row);
            listed++;
            continue;
        }
        for (int side = 0; side < CB_SIDES; side++)
            rest.values[side] += values[side];
        rest.noise = hypot(rest.noise, row->change.noise);
    }
    if (listed < diff->rows.count)
        add_change(table, CB_DIM, diff->total.metric, rest)->cells[NAME] =
            cb_format("%s more", cb_format_count(diff->rows.count - listed));
}

void cb_write_text_diff(const struct cb_diff_report *report, const struct cb_terminal *terminal)
{
    static const struct cb_column columns[COLUMNS] = {
        [NAME] = {"data structure", .least_width = 18},
        [WHERE] = {"allocated at", CB_DIM, .expendable = 2, .least_width = 14, .keep_end = true},
        [BEFORE] = {"before", .align_right = true},
        [AFTER] = {"after", .align_right = true},
        [CHANGE] = {"change", .expendable = 1, .align_right = true},
        [PERCENT] = {"", CB_BOLD, .align_right = true},
        [REMARK] = {"", CB_ACCENT, .least_width = 12},
    };
    static const struct cb_metric nanoseconds = {.unit = CB_UNIT_CYCLES, .hertz = 1000000000};
    const struct cb_diff *diff = report->diff;
    print_heading(report, terminal);
    fputc('\n', terminal->out);
    struct cb_table table = {0};
    cb_table_add_columns(&table, columns);
    add_objects(report, &table);
    add_change(&table, CB_BOLD, diff->total.metric, diff->total.change)->cells[NAME] = "total";
    size_t others = 0;
    cb_vector_for_each (level, &diff->levels) {
        if (level->metric == diff->total.metric)
            continue;
        if (!others++)
            cb_table_add_row(&table, CB_PLAIN);
        add_change(&table, CB_PLAIN, level->metric, level->change)->cells[NAME] =
            cb_name_total(level->metric);
    }
    if (diff->estimated_time.values[CB_BEFORE])
        add_change(&table, CB_BOLD, &nanoseconds, diff->estimated_time)->cells[NAME] =
            "estimated time";
    cb_table_print(&table, terminal);
    fputc('\n', terminal->out);
    cb_print_paragraph(terminal, CB_BOLD, cb_diff_verdict(report));
}
