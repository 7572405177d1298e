/* SPDX-License-Identifier: MIT */
/** @file The writers of a diff, one for each format. */
#ifndef CB_REPORT_DIFF_DIFF_H
#define CB_REPORT_DIFF_DIFF_H

#include "analyze/diff/judgement.h"
#include "report/report.h"

struct cb_diff_report {
    const struct cb_diff *diff;
    struct cb_judgement judgement;
    /** The most rows to list. */
    size_t top;
    /** Whether text also lists the rows that hardly matter. */
    bool all;
    /** The description also has the other rows, as folded ones. */
    bool folds_rows;
    /** Null, or in words the part of the runs that is compared. */
    const char *selection;
    /** Whether --fail-above makes the command fail. */
    bool failed;
    cb_sentences warnings;
};

extern const char *const cb_diff_result_names[CB_DIFF_RESULTS];

void cb_describe_diff(const struct cb_diff_report *report,
                      struct cb_report_description *description);
struct cb_error *cb_write_html_diff(const struct cb_diff_report *report, FILE *out);
void cb_write_json_diff(const struct cb_diff_report *report, FILE *out);
void cb_write_csv_diff(const struct cb_diff_report *report, FILE *out);

/** What may make the two profiles differ besides the program. The caller frees the vector. */
cb_sentences cb_list_diff_warnings(const struct cb_diff *diff);
/** What the unit means, and what it does not. */
const char *cb_describe_diff_unit(const struct cb_diff *diff);
/** The judgement and its grounds, in a sentence or two. */
const char *cb_diff_verdict(const struct cb_diff_report *report);
/** Null if the diff is within the limit of --fail-above, and otherwise why not. */
const char *cb_describe_excess(const struct cb_diff *diff, const struct cb_judgement *judgement,
                               double limit);
/** "L1 misses", "page faults" */
const char *cb_name_total(const struct cb_metric *metric);
/** "12.5%", without a sign. Never rounds to 0%, or a fall to 100%. */
const char *cb_format_percent_change(struct cb_change change);

#endif
