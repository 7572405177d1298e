/* SPDX-License-Identifier: MIT */
/** @file The options --curves and --reuse of `report`, and what they add to each format. */
#ifndef CB_REPORT_REUSE_REUSE_H
#define CB_REPORT_REUSE_REUSE_H

#include "profile/selection.h"
#include "report/reuse/patterns.h"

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

/** For a profile before the selection is applied. */
struct cb_error *cb_check_reuse(const struct cb_profile *profile,
                                const struct cb_reuse_request *request, enum cb_view view,
                                const struct cb_selection *selection);

/** @p ret must have only its request, and is to be deinitialised even after an error. */
struct cb_error *cb_reuse_report_init(const struct cb_report *report, struct cb_reuse_report *ret);
void cb_reuse_report_deinit(struct cb_reuse_report *reuse);

/* These write the report's `reuse` in place of its ranking. */
void cb_write_text_reuse(const struct cb_report *report, const struct cb_terminal *terminal);
void cb_write_csv_reuse(const struct cb_report *report, FILE *out);
/** For a row, or with null for the whole. */
void cb_add_json_reuse(const struct cb_report *report, const struct cb_row *row, json_t *entry);

#endif
