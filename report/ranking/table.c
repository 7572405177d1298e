/* SPDX-License-Identifier: MIT */
/* The main table of a report. */
#include <math.h>

#include "base/text.h"
#include "report/advice/advice.h"

#define MAX_LEVELS 5

enum {
    RANK,
    NAME,
    WHERE,
    DEPTH,
    SIZE,
    VALUE,
    SHARE,
    INTERVAL,
    LEAST,
    MEAN,
    MOST,
    BUSIEST,
    LEVELS,
    PATTERN = LEVELS + MAX_LEVELS,
    CALLEES,
    BAR,
    TEXT
};

/** The metrics of the levels that the ranking is not by. Returns how many. */
static size_t list_other_levels(const struct cb_report *report, size_t *ids)
{
    if (cb_lacks_misses(report->profile))
        return 0;
    size_t count = 0;
    for (size_t id = 0; id < report->profile->metrics.count && count < MAX_LEVELS; id++) {
        const struct cb_metric *metric = &report->profile->metrics.items[id];
        if (cb_metric_is_level(metric) && metric != report->ranking->metric)
            ids[count++] = id;
    }
    return count;
}

static void add_ranking_columns(const struct cb_report *report, struct cb_table *table)
{
    const struct cb_ranking *ranking = report->ranking;
    bool by_line = ranking->view == CB_BY_LINE || ranking->view == CB_BY_LOOP;
    enum cb_figure_basis basis = cb_basis_of(report->profile, ranking->metric);
    struct cb_column columns[] = {
        [RANK] = {"#", CB_DIM, .align_right = true, .id = "rank"},
        [NAME] = {cb_row_title(ranking->view), .least_width = 24,
                  .keep_end = by_line || ranking->view == CB_BY_FIELD, .id = "name"},
        [WHERE] = {cb_where_title(ranking->view), .least_width = 16, .keep_end = !by_line,
                   .expendable = 1, .id = "site"},
        [DEPTH] = {"depth", .align_right = true, .expendable = 2},
        [SIZE] = {"size", .align_right = true, .expendable = 2, .id = "size"},
        [VALUE] = {cb_value_title(ranking->metric), .align_right = true,
                   .expendable = cb_is_predicted(report->profile) ? 0
                                 : ranking->metric->exact         ? 3
                                                                  : 5,
                   .basis = basis, .id = "value"},
        [SHARE] = {"share", CB_BOLD, .align_right = true, .basis = basis, .id = "share"},
        [INTERVAL] = {"95% range", CB_DIM, .align_right = true, .expendable = 3,
                      .meaning = "Where the share lies, allowing for the chance of sampling."},
        [LEAST] = {"min", .align_right = true, .basis = basis, .id = "min"},
        [MEAN] = {"mean", .align_right = true, .basis = basis, .id = "mean"},
        [MOST] = {"max", .align_right = true, .basis = basis, .id = "max"},
        [BUSIEST] = {"max in", .least_width = 10, .keep_end = true, .expendable = 1,
                     .id = "busiest"},
        [PATTERN] = {"pattern", .expendable = 3, .id = "pattern"},
        [CALLEES] = {"in library", .least_width = 16, .expendable = 2},
        [BAR] = {"", CB_ACCENT, .expendable = 4, .is_bar = true},
        [TEXT] = {"source", CB_DIM, .least_width = 20, .expendable = 6},
    };
    size_t levels[MAX_LEVELS];
    for (size_t i = list_other_levels(report, levels); i--;) {
        const struct cb_metric *level = &report->profile->metrics.items[levels[i]];
        columns[LEVELS + i] =
            (struct cb_column){cb_format("%s miss", level->level), .align_right = true,
                               .expendable = ranking->has_spreads ? 3 : 0,
                               .basis = cb_basis_of(report->profile, level),
                               .id = cb_format("%s-misses", level->level)};
    }
    cb_table_add_columns(table, columns);
}

static struct cb_table_row *add_sum_row(const struct cb_ranking *ranking, struct cb_table *table,
                                        enum cb_style style, const char *name, uint64_t value)
{
    struct cb_table_row *line = cb_table_add_row(table, style);
    line->cells[NAME] = name;
    line->cells[VALUE] = cb_format_value(ranking->metric, value);
    line->cells[SHARE] = cb_format_share(cb_ratio(value, ranking->total.value));
    return line;
}

static void add_spread(const struct cb_metric *metric, const struct cb_spread *spread,
                       struct cb_table_row *line)
{
    if (!spread->present)
        return;
    line->cells[LEAST] = cb_format_value(metric, spread->least);
    line->cells[MEAN] = cb_format_value(metric, (uint64_t)llround(spread->mean));
    line->cells[MOST] = cb_format_value(metric, spread->most);
    line->cells[BUSIEST] = cb_describe_busiest(spread);
}

static void add_ranked_row(const struct cb_report *report, struct cb_table *table,
                           const struct cb_row *row, size_t rank, enum cb_row_role role,
                           bool unicode)
{
    const struct cb_ranking *ranking = report->ranking;
    struct cb_table_row *line = add_sum_row(ranking, table, row->amount.value ? CB_PLAIN : CB_DIM,
                                            cb_short_name(row), row->amount.value);
    line->role = role;
    line->subject = row;
    line->cells[WHERE] = cb_describe_where(ranking, row);
    line->cells[DEPTH] = row->depth ? cb_format("%u", row->depth) : NULL;
    line->cells[SIZE] = row->bytes ? cb_format_bytes(row->field.size ?: row->bytes) : NULL;
    line->cells[TEXT] = row->text;
    line->cells[CALLEES] = cb_describe_callees(report, row);
    add_spread(ranking->metric, &row->spread, line);
    line->cells[PATTERN] = cb_advice_of(report, row)->pattern;
    line->bar = cb_ratio(row->amount.value, ranking->rows.items[0].amount.value);
    size_t levels[MAX_LEVELS];
    for (size_t i = list_other_levels(report, levels); i--;)
        line->cells[LEVELS + i] =
            cb_format_share(cb_ratio(row->values[levels[i]], ranking->totals[levels[i]]));
    if (!row->amount.value)
        return;
    line->cells[RANK] = cb_format("%zu", rank);
    if (!ranking->metric->exact && row->amount.samples)
        line->cells[INTERVAL] = cb_format("%.1f%s%.1f", 100 * row->share.low,
                                          unicode ? "\u2013" : "-", 100 * row->share.high);
}

static bool is_visible(const struct cb_report *report, const struct cb_row *row)
{
    bool visible = report->top == SIZE_MAX || row->share.value >= CB_VISIBLE_SHARE;
    size_t levels[MAX_LEVELS];
    for (size_t i = list_other_levels(report, levels); i--;)
        visible |= cb_ratio(row->values[levels[i]], report->ranking->totals[levels[i]]) >=
                   CB_NOTABLE_SHARE;
    return visible;
}

void cb_describe_ranking(const struct cb_report *report, struct cb_report_description *description)
{
    const struct cb_ranking *ranking = report->ranking;
    struct cb_table table = {0};
    add_ranking_columns(report, &table);
    size_t rank = 0, others = 0;
    uint64_t others_value = 0;
    bool stack_shown = false, unknown_shown = false;
    cb_vector_for_each (row, &ranking->rows) {
        if (row->hit_footprint)
            continue;
        bool stack = row->kind == CB_KIND_STACK;
        bool unknown = row->kind == CB_KIND_UNKNOWN;
        if ((++rank <= report->top && is_visible(report, row)) || (stack && !stack_shown) ||
            (unknown && !unknown_shown)) {
            add_ranked_row(report, &table, row, rank, CB_ROLE_ITEM, description->unicode);
            stack_shown |= stack;
            unknown_shown |= unknown;
        } else {
            if (report->folds_rows)
                add_ranked_row(report, &table, row, rank, CB_ROLE_FOLDED, description->unicode);
            others++;
            others_value += row->amount.value;
        }
    }
    if (others)
        add_sum_row(ranking, &table, CB_DIM, cb_format_plural(others, "other"), others_value)
            ->role = CB_ROLE_REST;
    struct cb_table_row *total =
        add_sum_row(ranking, &table, CB_DIM, "total", ranking->total.value);
    total->role = CB_ROLE_TOTAL;
    add_spread(ranking->metric, &ranking->spread, total);
    size_t levels[MAX_LEVELS];
    for (size_t i = list_other_levels(report, levels); i--;)
        total->cells[LEVELS + i] = cb_format_amount(ranking->totals[levels[i]]);
    cb_add_table(description, (struct cb_statement){.topic = CB_TOPIC_RANKING, .is_spaced = true},
                 &table);
}
