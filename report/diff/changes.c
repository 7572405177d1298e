/* SPDX-License-Identifier: MIT */
/* The description of a diff, from which its text and its page are made. */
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

static void describe_heading(const struct cb_diff_report *report,
                             struct cb_report_description *description)
{
    const struct cb_diff *diff = report->diff;
    for (int side = 0; side < CB_SIDES; side++) {
        const struct cb_profile *profile = diff->profiles[side];
        uint64_t runs = profile->run.repeats;
        const char *text = cb_format(
            "%s %s (%s%s)", side == CB_BEFORE ? "before:" : "after: ", profile->run.command,
            profile->name,
            runs ? cb_format(", the mean of %s", cb_format_plural(runs, "run")) : "");
        cb_add_statement(description, (struct cb_statement){CB_STATEMENT_LINE, CB_TOPIC_HEADING,
                                                            .style = CB_BOLD, .text = text});
    }
    cb_add_note(
        description, CB_TOPIC_HEADING, CB_PLAIN,
        cb_format("%s: %s.", diff->profiles[CB_AFTER]->run.source, cb_describe_diff_unit(diff)));
    if (report->selection)
        cb_add_note(description, CB_TOPIC_HEADING, CB_ACCENT,
                    cb_format("Only %s.", report->selection));
    cb_vector_for_each (warning, &report->warnings)
        cb_add_note(description, CB_TOPIC_HEADING, CB_WARNING, *warning);
}

/** A difference is an estimate if either side is. */
static enum cb_figure_basis basis_of(const struct cb_diff *diff, const struct cb_metric *metric)
{
    return CB_MAX(cb_basis_of(diff->profiles[CB_BEFORE], metric),
                  cb_basis_of(diff->profiles[CB_AFTER], metric));
}

static struct cb_table_row *add_change(struct cb_table *table, enum cb_style style,
                                       const struct cb_metric *metric, struct cb_change change)
{
    bool noise = cb_change_is_noise(change);
    struct cb_table_row *line =
        cb_table_add_row(table, noise && style == CB_PLAIN ? CB_DIM : style);
    int64_t amount = cb_change_amount(change);
    const char *sign = amount > 0 ? "+" : amount < 0 ? "-" : "";
    line->bar = (double)amount /
                (double)CB_MAX(CB_MAX(change.values[CB_BEFORE], change.values[CB_AFTER]), 1);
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

static void add_object(const struct cb_diff *diff, const struct cb_diff_row *row,
                       enum cb_row_role role, struct cb_table *table)
{
    const uint64_t *totals = diff->total.change.values;
    struct cb_table_row *line = add_change(table, CB_PLAIN, diff->total.metric, row->change);
    line->role = role;
    line->bar =
        (double)cb_change_amount(row->change) / (double)CB_MAX(CB_MAX(totals[0], totals[1]), 1);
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
            add_object(diff, row, CB_ROLE_ITEM, table);
            listed++;
            continue;
        }
        if (report->folds_rows)
            add_object(diff, row, CB_ROLE_FOLDED, table);
        for (int side = 0; side < CB_SIDES; side++)
            rest.values[side] += values[side];
        rest.noise = hypot(rest.noise, row->change.noise);
    }
    if (listed == diff->rows.count)
        return;
    struct cb_table_row *line = add_change(table, CB_DIM, diff->total.metric, rest);
    line->role = CB_ROLE_REST;
    line->cells[NAME] = cb_format("%s more", cb_format_count(diff->rows.count - listed));
}

static void add_sums(const struct cb_diff *diff, struct cb_table *table)
{
    static const struct cb_metric nanoseconds = {.unit = CB_UNIT_CYCLES, .hertz = 1000000000};
    struct cb_table_row *line = add_change(table, CB_BOLD, diff->total.metric, diff->total.change);
    line->role = CB_ROLE_TOTAL;
    line->cells[NAME] = "total";
    size_t others = 0;
    cb_vector_for_each (level, &diff->levels) {
        if (level->metric == diff->total.metric)
            continue;
        if (!others++)
            cb_table_add_row(table, CB_PLAIN)->role = CB_ROLE_RULE;
        line = add_change(table, CB_PLAIN, level->metric, level->change);
        line->basis = basis_of(diff, level->metric);
        line->cells[NAME] = cb_name_total(level->metric);
    }
    if (!diff->estimated_time.values[CB_BEFORE])
        return;
    line = add_change(table, CB_BOLD, &nanoseconds, diff->estimated_time);
    line->basis = CB_ESTIMATED;
    line->cells[NAME] = "estimated time";
}

void cb_describe_diff(const struct cb_diff_report *report,
                      struct cb_report_description *description)
{
    enum cb_figure_basis basis = basis_of(report->diff, report->diff->total.metric);
    const struct cb_column columns[COLUMNS] = {
        [NAME] = {"data structure", .least_width = 18},
        [WHERE] = {"allocated at", CB_DIM, .expendable = 2, .least_width = 14, .keep_end = true},
        [BEFORE] = {"before", .align_right = true, .basis = basis},
        [AFTER] = {"after", .align_right = true, .basis = basis},
        [CHANGE] = {"change", .expendable = 1, .align_right = true, .basis = basis},
        [PERCENT] = {"", CB_BOLD, .align_right = true, .gloss = "in percent", .basis = basis},
        [REMARK] = {"", CB_DIM, .least_width = 12, .gloss = "remarks"},
    };
    describe_heading(report, description);
    struct cb_table table = {0};
    cb_table_add_columns(&table, columns);
    add_objects(report, &table);
    add_sums(report->diff, &table);
    cb_add_table(description, (struct cb_statement){.topic = CB_TOPIC_CHANGES, .is_spaced = true},
                 &table);
    cb_add_statement(description,
                     (struct cb_statement){CB_STATEMENT_NOTE, CB_TOPIC_VERDICT, .is_spaced = true,
                                           .style = CB_BOLD, .text = cb_diff_verdict(report)});
}
