/* SPDX-License-Identifier: MIT */
/* The part of a report that passes on what the hardware said about each access. */
#include "base/text.h"
#include "report/report.h"

enum {
    RANK,
    NAME,
    LATENCY,
    FIRST_COUNT
};

static const struct {
    enum cb_metric_unit count;
    /** What it is shown as a share of, or itself. */
    enum cb_metric_unit whole;
    struct cb_column column;
} shown[] = {
    {CB_UNIT_LOADS, CB_UNIT_LOADS, {.title = "loads"}},
    {CB_UNIT_FROM_L1, CB_UNIT_LOADS, {.title = "L1"}},
    {CB_UNIT_FROM_FILL_BUFFER, CB_UNIT_LOADS, {"in flight", .expendable = 2}},
    {CB_UNIT_FROM_L2, CB_UNIT_LOADS, {.title = "L2"}},
    {CB_UNIT_FROM_L3, CB_UNIT_LOADS, {.title = "L3"}},
    {CB_UNIT_FROM_PEER,
     CB_UNIT_LOADS,
     {"peer", .expendable = 1, .meaning = "From the cache of another core."}},
    {CB_UNIT_FROM_MEMORY, CB_UNIT_LOADS, {.title = "memory"}},
    {CB_UNIT_REMOTE, CB_UNIT_LOADS, {"remote", .meaning = "From another NUMA node."}},
    {CB_UNIT_HITM,
     CB_UNIT_LOADS,
     {"HITM", .meaning = "From a line that another core had changed."}},
    {CB_UNIT_PAGE_WALKS, CB_UNIT_LOADS, {.title = "TLB miss"}},
    {CB_UNIT_STORES, CB_UNIT_STORES, {"stores", .expendable = 3}},
    {CB_UNIT_STORE_MISSES, CB_UNIT_STORES, {"missed L1", .expendable = 4}},
};

static void fill_row(struct cb_table_row *line, const char *name,
                     const struct cb_sample_counts *counts, const struct cb_sample_counts *total)
{
    const uint64_t *of = counts->of;
    line->cells[NAME] = name;
    if (of[CB_UNIT_TIMED])
        line->cells[LATENCY] = cb_format("%.0f", cb_ratio(of[CB_UNIT_LATENCY], of[CB_UNIT_TIMED]));
    for (size_t i = 0; i < CB_ARRAY_SIZE(shown); i++) {
        uint64_t value = of[shown[i].count], whole = of[shown[i].whole];
        if (!total->of[shown[i].count] || !whole)
            continue;
        line->cells[FIRST_COUNT + i] = shown[i].count == shown[i].whole
                                           ? cb_format_count(value)
                                           : cb_format_share(cb_ratio(value, whole));
    }
}

static bool is_notable(const struct cb_sample_counts *counts, const struct cb_sample_counts *total,
                       bool all)
{
    for (int i = CB_UNIT_LOADS; i < CB_METRIC_UNITS; i++) {
        if (counts->of[i] && (all || cb_ratio(counts->of[i], total->of[i]) >= CB_NOTABLE_SHARE))
            return true;
    }
    return false;
}

void cb_describe_sampled_accesses(const struct cb_report *report,
                                  struct cb_report_description *description)
{
    const struct cb_ranking *ranking = report->ranking;
    struct cb_sample_counts total = cb_sample_counts(report->profile, ranking->totals);
    if (!total.of[CB_UNIT_LOADS] && !total.of[CB_UNIT_STORES])
        return;
    struct cb_table table = {0};
    cb_table_add_column(&table, (struct cb_column){"#", CB_DIM, .align_right = true});
    cb_table_add_column(&table, (struct cb_column){"", .least_width = 14});
    cb_table_add_column(&table, (struct cb_column){"mean cycles", CB_BOLD, .align_right = true,
                                                   .basis = CB_MEASURED});
    for (size_t i = 0; i < CB_ARRAY_SIZE(shown); i++) {
        struct cb_column column = shown[i].column;
        column.align_right = true;
        column.basis = CB_MEASURED;
        cb_table_add_column(&table, column);
    }
    for (size_t rank = 0; rank < ranking->rows.count && table.rows.count < report->top; rank++) {
        const struct cb_row *row = &ranking->rows.items[rank];
        struct cb_sample_counts counts = cb_sample_counts(report->profile, row->values);
        if (!is_notable(&counts, &total, report->top == SIZE_MAX))
            continue;
        struct cb_table_row *line = cb_table_add_row(&table, CB_PLAIN);
        fill_row(line, cb_row_label(ranking, row), &counts, &total);
        line->subject = row;
        line->cells[RANK] = row->amount.value ? cb_format("%zu", rank + 1) : NULL;
    }
    fill_row(cb_table_add_total(&table), "total", &total, &total);
    cb_add_table(
        description,
        (struct cb_statement){.topic = CB_TOPIC_CAUSES,
                              .title = "Sampled accesses, and where they found their data"},
        &table);
}
