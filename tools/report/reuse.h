/* SPDX-License-Identifier: MIT */
/** @file The options --curves and --reuse of `report`, and what they add to each format. */
#ifndef CB_TOOLS_REPORT_REUSE_H
#define CB_TOOLS_REPORT_REUSE_H

#include "tools/filter_options.h"
#include "tools/report/patterns.h"

struct cb_reuse_request {
    bool curves, patterns, histograms;
    /** As typed, or null. */
    const char *block;
};

struct cb_reuse_report {
    struct cb_reuse_request request;
    struct cb_reuse_view view;
    struct cb_pattern_view patterns;
};

/** For a profile that has not been filtered yet. */
struct cb_error *cb_check_reuse(const struct cb_profile *profile, enum cb_view view,
                                const struct cb_filter_options *filter);

/** @p ret must have only its request, and is to be deinitialised even after an error. */
struct cb_error *cb_reuse_report_init(const struct cb_report *report, struct cb_reuse_report *ret);
void cb_reuse_report_deinit(struct cb_reuse_report *reuse);

/* These write the report's `reuse` in place of its ranking. */
void cb_write_text_reuse(const struct cb_report *report, const struct cb_terminal *terminal);
void cb_write_csv_reuse(const struct cb_report *report, FILE *stream);
/** For a row, or with null for the whole. */
void cb_add_json_reuse(const struct cb_report *report, const struct cb_row *row, json_t *entry);

/** For another command: the curves of a ranking by object that it has just printed, if any. */
struct cb_error *cb_print_curves_below(const struct cb_report *report,
                                       const struct cb_terminal *terminal);
/** Mentions the two views, if the profile has reuse distances. */
void cb_print_reuse_hint(const struct cb_profile *profile, const struct cb_terminal *terminal);

#endif
