/* SPDX-License-Identifier: MIT */
/* The part of a report that says where bursts found each row's lines. */
#include "base/text.h"
#include "report/report.h"

enum {
    RANK,
    NAME,
    MISSES,
    FROM_L2,
    FROM_L3,
    FROM_MEMORY,
    PREFETCHED,
    LINE_USE,
    CONFLICT,
    WALKS
};

/** It has no name if the clock could not tell its misses. */
static struct cb_level_counts counts_at(const struct cb_profile *profile, const char *level,
                                        const uint64_t *values)
{
    cb_vector_for_each (metric, &profile->metrics) {
        if (cb_metric_is_level(metric) && strcmp(metric->level, level) == 0)
            return cb_level_counts(profile, metric - profile->metrics.items, values);
    }
    return (struct cb_level_counts){0};
}

static const char *percent(uint64_t part, uint64_t whole)
{
    return whole ? cb_format("%.0f%%", 100 * CB_MIN(cb_ratio(part, whole), 1)) : "-";
}

static void fill_row(const struct cb_profile *profile, struct cb_table_row *line, const char *name,
                     const uint64_t *values)
{
    struct cb_level_counts l1 = counts_at(profile, "L1", values),
                           l2 = counts_at(profile, "L2", values),
                           l3 = counts_at(profile, "L3", values),
                           tlb = counts_at(profile, "TLB", values);
    /* A line that another thread took comes from no level. */
    uint64_t unshared = l1.misses - CB_MIN(l1.true_sharing + l1.false_sharing, l1.misses);
    struct cb_level_counts beyond = l2.name ? l2 : l3;
    line->cells[NAME] = name;
    line->cells[MISSES] = cb_format_amount(l1.misses);
    if (beyond.name) {
        line->cells[FROM_L2] = percent(unshared - CB_MIN(beyond.misses, unshared), l1.misses);
        line->cells[PREFETCHED] = percent(beyond.prefetched, beyond.misses);
    }
    if (l2.name)
        line->cells[FROM_L3] = percent(l2.misses - CB_MIN(l3.misses, l2.misses), l1.misses);
    if (l3.name)
        line->cells[FROM_MEMORY] = percent(l3.misses, l1.misses);
    if (l1.has_line_use) {
        line->cells[LINE_USE] = percent(l1.bytes_used, l1.bytes_fetched);
        line->cells[CONFLICT] = percent(l1.conflict, l1.misses);
    }
    if (tlb.name)
        line->cells[WALKS] = cb_format_duration(tlb.walk_ns);
}

void cb_describe_burst_levels(const struct cb_report *report,
                              struct cb_report_description *description)
{
    const struct cb_profile *profile = report->profile;
    const struct cb_ranking *ranking = report->ranking;
    uint64_t total = counts_at(profile, "L1", ranking->totals).misses;
    if (!cb_has_bursts(profile) || !total || !report->detailed || ranking->view == CB_BY_FIELD)
        return;
    bool has_l2 = counts_at(profile, "L2", ranking->totals).name,
         has_l3 = counts_at(profile, "L3", ranking->totals).name;
    struct cb_column columns[] = {
        [RANK] = {"#", CB_DIM, .align_right = true},
        [NAME] = {"", .least_width = 14},
        [MISSES] = {"L1 misses", .align_right = true,
                    .meaning = "From a simulation of each burst. The columns that follow divide "
                               "them by where the clock says that the line came from."},
        [FROM_L2] = {has_l2 ? "L2" : "L2 or L3", .align_right = true},
        [FROM_L3] = {has_l3 ? "L3" : "beyond", .align_right = true},
        [FROM_MEMORY] = {"memory", CB_BOLD, .align_right = true},
        [PREFETCHED] =
            {"prefetched", .align_right = true, .expendable = 1,
             .meaning = "Of the lines from further out, those that the thread did not wait for."},
        [LINE_USE] = {"line use", .align_right = true,
                      .meaning = "The share of the fetched bytes that were used."},
        [CONFLICT] = {"conflict", .align_right = true, .expendable = 2},
        [WALKS] = {"page walks", .align_right = true, .expendable = 3},
    };
    for (size_t i = MISSES; i < CB_ARRAY_SIZE(columns); i++)
        columns[i].basis = CB_ESTIMATED;
    struct cb_table table = {0};
    cb_table_add_columns(&table, columns);
    for (size_t rank = 0; rank < ranking->rows.count && table.rows.count < report->top; rank++) {
        const struct cb_row *row = &ranking->rows.items[rank];
        double share = cb_ratio(counts_at(profile, "L1", row->values).misses, total);
        if (share < CB_NOTABLE_SHARE && !(share > 0 && report->top == SIZE_MAX))
            continue;
        struct cb_table_row *line = cb_table_add_row(&table, CB_PLAIN);
        fill_row(profile, line, cb_row_label(ranking, row), row->values);
        line->subject = row;
        line->cells[RANK] = row->amount.value ? cb_format("%zu", rank + 1) : NULL;
    }
    fill_row(profile, cb_table_add_total(&table), "total", ranking->totals);
    cb_add_table(description,
                 (struct cb_statement){.topic = CB_TOPIC_CAUSES,
                                       .title = "Where the lines came from (estimated)"},
                 &table);
}
