/* SPDX-License-Identifier: MIT */
/* The parts of a report that say why a simulated level missed. */
#include "base/text.h"
#include "report/report.h"

#define EVICTORS_SHOWN 2
#define MOST_ROWS 10

static const char *percent(uint64_t part, uint64_t whole)
{
    return whole ? cb_format("%.0f%%", 100 * cb_ratio(part, whole)) : "-";
}

static const char *list_evictors(const struct cb_ranking *ranking, const struct cb_row *row,
                                 size_t level)
{
    uint64_t all = 0;
    cb_vector_for_each (evictor, &row->evictors)
        all += evictor->metric == level ? evictor->value : 0;
    const char *list = "";
    size_t shown = 0;
    cb_vector_for_each (evictor, &row->evictors) {
        if (evictor->metric != level || evictor->value * 20 < all || shown++ >= EVICTORS_SHOWN)
            continue;
        bool itself = ranking->view == CB_BY_OBJECT && !strcmp(evictor->name, row->name) &&
                      !strcmp(evictor->site, row->site);
        bool placed = ranking->view == CB_BY_ACCESS && *evictor->site;
        list = cb_format("%s%s%s %s%s%s", list, *list ? ", " : "", percent(evictor->value, all),
                         itself ? "itself" : evictor->name, placed ? " " : "",
                         placed ? evictor->site : "");
    }
    return list;
}

enum {
    RANK,
    NAME,
    MISSES,
    RATIO,
    TEMPORAL,
    LINE_USE,
    COLD,
    CAPACITY,
    CONFLICT,
    SHARING,
    WRITTEN,
    EVICTORS
};

static void add_detail_row(struct cb_table_row *line, const char *name,
                           struct cb_level_counts counts, bool threaded)
{
    uint64_t hits = cb_level_hits(&counts);
    line->cells[NAME] = name;
    line->cells[MISSES] = cb_format_amount(counts.misses);
    line->cells[RATIO] = cb_format_share(cb_ratio(counts.misses, counts.misses + hits));
    line->cells[COLD] = percent(counts.compulsory, counts.misses);
    line->cells[CAPACITY] = percent(counts.capacity, counts.misses);
    line->cells[CONFLICT] = percent(counts.conflict, counts.misses);
    if (threaded)
        line->cells[SHARING] = percent(counts.true_sharing + counts.false_sharing, counts.misses);
    if (!counts.has_lines)
        return;
    line->cells[TEMPORAL] = percent(counts.temporal_hits, hits);
    line->cells[LINE_USE] = percent(counts.bytes_used, counts.bytes_fetched);
    line->cells[WRITTEN] = cb_format_amount(counts.write_backs);
}

static void describe_detail(const struct cb_report *report,
                            struct cb_report_description *description, size_t level)
{
    enum cb_figure_basis basis =
        cb_basis_of(report->profile, &report->profile->metrics.items[level]);
    const struct cb_column columns[] = {
        [RANK] = {"#", CB_DIM, .align_right = true},
        [NAME] = {"", .least_width = 14},
        [MISSES] = {"misses", .align_right = true, .expendable = 3, .basis = basis},
        [RATIO] = {"ratio", .align_right = true,
                   .meaning = "Misses as a share of the accesses that reach this level."},
        [TEMPORAL] = {"temporal", .align_right = true, .expendable = 4,
                      .meaning = "The share of the hits that are on bytes which were used before."},
        [LINE_USE] = {"line use", CB_BOLD, .align_right = true,
                      .meaning = "The share of the fetched bytes that were used."},
        [COLD] = {"cold", .align_right = true, .expendable = 1,
                  .meaning = "Misses at the first use of a line."},
        [CAPACITY] = {"capacity", .align_right = true,
                      .meaning =
                          "Misses that a fully associative cache of this size would have too."},
        [CONFLICT] = {"conflict", .align_right = true,
                      .meaning = "Misses because too many lines fall into one set."},
        [SHARING] = {"sharing", .align_right = true,
                     .meaning = "Misses after another thread wrote to the line."},
        [WRITTEN] = {"written back", CB_DIM, .align_right = true, .expendable = 5},
        [EVICTORS] = {"evicted by", CB_DIM, .least_width = 18, .expendable = 2},
    };
    const struct cb_ranking *ranking = report->ranking;
    struct cb_level_counts total = cb_level_counts(report->profile, level, ranking->totals);
    bool threaded = total.true_sharing + total.false_sharing;
    struct cb_table table = {0};
    cb_table_add_columns(&table, columns);
    for (size_t rank = 0; rank < ranking->rows.count && rank < report->top; rank++) {
        const struct cb_row *row = &ranking->rows.items[rank];
        if (report->top != SIZE_MAX && row->values[level] * 200 <= total.misses)
            continue;
        struct cb_table_row *line = cb_table_add_row(&table, CB_PLAIN);
        add_detail_row(line, cb_row_label(ranking, row),
                       cb_level_counts(report->profile, level, row->values), threaded);
        line->subject = row;
        line->cells[RANK] = cb_format("%zu", rank + 1);
        line->cells[EVICTORS] = list_evictors(ranking, row, level);
    }
    add_detail_row(cb_table_add_total(&table), "total", total, threaded);
    cb_add_table(description,
                 (struct cb_statement){.topic = CB_TOPIC_CAUSES,
                                       .title = cb_format("Why %s misses", total.name)},
                 &table);
}

struct shared_row {
    const struct cb_row *row;
    uint64_t false_sharing, true_sharing;
};

static int compare_shared(const void *left, const void *right)
{
    const struct shared_row *a = left, *b = right;
    return CB_COMPARE(b->false_sharing + b->true_sharing, a->false_sharing + a->true_sharing)
               ?: CB_COMPARE(a->row, b->row);
}

static void describe_sharing(const struct cb_report *report,
                             struct cb_report_description *description, size_t level)
{
    const struct cb_ranking *ranking = report->ranking;
    struct cb_level_counts total = cb_level_counts(report->profile, level, ranking->totals);
    uint64_t all = total.true_sharing + total.false_sharing;
    if (!all)
        return;
    enum cb_figure_basis basis =
        cb_basis_of(report->profile, &report->profile->metrics.items[level]);
    struct cb_table table = {.indent = 3};
    cb_table_add_column(
        &table, (struct cb_column){"false sharing", CB_BOLD, .align_right = true, .basis = basis});
    cb_table_add_column(&table,
                        (struct cb_column){"true sharing", .align_right = true, .basis = basis});
    cb_table_add_column(&table, (struct cb_column){.least_width = 16});
    cb_table_add_column(&table,
                        (struct cb_column){.least_width = 12, .keep_end = true, .expendable = 1});
    CB_AUTO_VECTOR(struct shared_row) rows = {0};
    cb_vector_for_each (row, &ranking->rows) {
        struct cb_level_counts counts = cb_level_counts(report->profile, level, row->values);
        uint64_t shared = counts.true_sharing + counts.false_sharing;
        if (shared && (report->top == SIZE_MAX || shared * 50 >= all))
            cb_text_push(&rows,
                         (struct shared_row){row, counts.false_sharing, counts.true_sharing});
    }
    cb_vector_sort(&rows, compare_shared);
    for (size_t i = 0; i < rows.count && (i < MOST_ROWS || report->top == SIZE_MAX); i++) {
        struct cb_table_row *line = cb_table_add_row(&table, CB_PLAIN);
        line->cells[0] = cb_format_count(rows.items[i].false_sharing);
        line->cells[1] = cb_format_count(rows.items[i].true_sharing);
        line->cells[2] = cb_short_name(rows.items[i].row);
        line->cells[3] = ranking->view == CB_BY_LINE ? NULL : rows.items[i].row->site;
    }
    cb_add_table(description,
                 (struct cb_statement){
                     .topic = CB_TOPIC_CAUSES,
                     .title = cb_format("%s misses after another thread's write", total.name)},
                 &table);
}

void cb_describe_levels(const struct cb_report *report, struct cb_report_description *description)
{
    const struct cb_profile *profile = report->profile;
    const struct cb_metric *ranked = report->ranking->metric;
    bool sharing_shown = false;
    for (size_t id = 0; id < profile->metrics.count; id++) {
        const struct cb_metric *metric = &profile->metrics.items[id];
        if (!cb_metric_is_level(metric) || (metric != ranked && ranked != profile->metrics.items))
            continue;
        struct cb_level_counts total = cb_level_counts(profile, id, report->ranking->totals);
        if (total.has_sharing && !sharing_shown)
            describe_sharing(report, description, id);
        sharing_shown |= total.has_sharing;
        /* Hits and kinds of miss are not counted by field. */
        if (total.has_detail && report->ranking->view != CB_BY_FIELD)
            describe_detail(report, description, id);
    }
}
