/* SPDX-License-Identifier: MIT */
/* The report of a profile from `compare`. */
#include <inttypes.h>

#include "base/text.h"
#include "report/report.h"

#define LEAST_SHARE 0.001

static const char *rank_and_share(size_t rank, double share)
{
    return rank ? cb_format("%zu %6s", rank, cb_format_share(share)) : "-";
}

static const char *name_kind(const struct cb_profile_method *method)
{
    static const char *const names[] = {[CB_METHOD_SAMPLED] = "sampling",
                                        [CB_METHOD_SEARCH] = "region counters",
                                        [CB_METHOD_RECORDED] = "recorded sampling"};
    return names[method->kind];
}

static void describe_shares(const struct cb_report *report,
                            struct cb_report_description *description)
{
    const struct cb_ranking *ranking = report->ranking;
    struct cb_table table = {0};
    cb_table_add_column(&table, (struct cb_column){"data structure", .least_width = 14});
    cb_table_add_column(&table, (struct cb_column){"allocated at", .least_width = 12,
                                                   .keep_end = true, .expendable = 1});
    const char *title = cb_is_lossy(report->profile) ? "lossy trace" : "exact";
    size_t exact = cb_table_add_column(
        &table, (struct cb_column){title, CB_BOLD, .align_right = true,
                                   .basis = cb_basis_of(report->profile, ranking->metric)});
    size_t shown = CB_MIN(report->methods.count, CB_MAX_COLUMNS - exact - 1);
    for (size_t i = 0; i < shown; i++) {
        const struct cb_profile_method *method = &report->methods.items[i].facts;
        cb_table_add_column(&table,
                            (struct cb_column){method->name, .align_right = true,
                                               .basis = CB_ESTIMATED, .gloss = name_kind(method)});
    }
    for (size_t rank = 0; rank < ranking->rows.count; rank++) {
        const struct cb_row *row = &ranking->rows.items[rank];
        bool wanted =
            report->top == SIZE_MAX || (rank < report->top && row->share.value >= LEAST_SHARE);
        /* What a method wrongly thinks important is shown too. */
        cb_vector_for_each (method, &report->methods)
            wanted |= method->findings[rank].share.value >= 0.05;
        if (!wanted)
            continue;
        struct cb_table_row *line = cb_table_add_row(&table, CB_PLAIN);
        line->subject = row;
        line->cells[0] = cb_short_name(row);
        line->cells[1] = row->site;
        line->cells[exact] = rank_and_share(rank + 1, row->share.value);
        for (size_t i = 0; i < shown; i++) {
            const struct cb_method_finding *finding = &report->methods.items[i].findings[rank];
            line->cells[exact + 1 + i] = rank_and_share(finding->rank, finding->share.value);
        }
    }
    struct cb_table_row *total = cb_table_add_total(&table);
    total->cells[0] = "misses";
    total->cells[exact] = cb_format_count(ranking->total.value);
    cb_add_table(description, (struct cb_statement){.topic = CB_TOPIC_METHODS, .is_spaced = true},
                 &table);
}

/** A search's error and order are only of what it found, so they need this beside them. */
static const char *count_found(const struct cb_ranking *ranking,
                               const struct cb_compared_method *method)
{
    size_t notable = 0, found = 0;
    for (; notable < ranking->rows.count &&
           ranking->rows.items[notable].share.value >= CB_NOTABLE_SHARE;
         notable++)
        found += method->findings[notable].rank != 0;
    return cb_format("%zu of %zu", found, notable);
}

void cb_describe_comparison(const struct cb_report *report,
                            struct cb_report_description *description)
{
    static const struct cb_column columns[] = {
        {"method", .least_width = 14,
         .meaning =
             "Sampling takes the address of one miss in N, at periods that are prime, random "
             "or fixed. An N-way search narrows ranges of addresses down with N counters."},
        {"largest error", .align_right = true,
         .meaning = "The largest difference from an exact share, in percentage points. For a "
                    "search, only of the objects that it found."},
        {"pairs in order", .align_right = true, .expendable = 1,
         .meaning = "Of the pairs among the top ten that differ by half a point, and of which the "
                    "method found any, those that it ranks rightly."},
        {"interrupts", .align_right = true, .expendable = 2,
         .meaning = "Samples, or readings of the counters."},
        {"est. cost", .align_right = true, .expendable = 3, .basis = CB_ESTIMATED,
         .meaning = "How much the method would slow the program down, by a model."},
        {"est. extra misses", .align_right = true, .expendable = 4, .basis = CB_ESTIMATED,
         .meaning = "The misses that the method's own data would add."},
        {"found", .align_right = true,
         .meaning = "How many of the objects with 1% of the misses or more it found."},
    };
    describe_shares(report, description);
    struct cb_table table = {0};
    cb_table_add_columns(&table, columns);
    cb_vector_for_each (method, &report->methods) {
        const struct cb_profile_method *facts = &method->facts;
        struct cb_table_row *line =
            cb_table_add_row(&table, facts->resonates || !facts->finished ? CB_WARNING : CB_PLAIN);
        line->gloss = cb_format("%s%s%s", name_kind(facts), facts->resonates ? ", resonates" : "",
                                facts->finished ? "" : ", unfinished");
        line->cells[0] = facts->name;
        line->cells[1] = cb_format("%.2f points", 100 * method->largest_error);
        line->cells[2] = cb_format("%zu of %zu", method->pairs_in_order, method->pairs);
        line->cells[3] = cb_format_count(facts->interrupts);
        line->cells[6] = count_found(report->ranking, method);
        if (facts->kind == CB_METHOD_RECORDED)
            continue;
        line->cells[4] = cb_format("%.2f%%", 100 * facts->slowdown);
        line->cells[5] = cb_format("%+.3f%%", 100 * (double)facts->extra_misses /
                                                  (double)CB_MAX(report->ranking->total.value, 1));
    }
    cb_add_table(description, (struct cb_statement){.topic = CB_TOPIC_METHODS, .is_spaced = true},
                 &table);
}
