/* SPDX-License-Identifier: MIT */
/** @file From what the user asked of `report` to its output. */
#ifndef CB_REPORT_REQUEST_H
#define CB_REPORT_REQUEST_H

#include "report/format.h"
#include "report/reuse/reuse.h"

/** What `report` and `diff` are both asked. Zeros stand for the defaults. */
struct cb_view_request {
    const char *level;
    struct cb_selection selection;
    uint64_t top;
    bool all;
    /** An enum cb_colour_choice. */
    int colour;
};

struct cb_report_request {
    const struct cb_frontend *frontend;
    /** As for cb_open_profiles. With none, it is the default profile. */
    const char *const *names;
    size_t name_count;
    bool skip_damaged;
    struct cb_view_request common;
    /** An enum cb_view. */
    int view;
    bool streams, tree, costs;
    struct cb_reuse_request reuse;
    /** If null, the name of the output chooses it. */
    const struct cb_report_format *format;
    /** The file that the caller is going to write, or null. */
    const char *output;
};

/** A report with all that it points to. Zeroed at first. */
struct cb_prepared_report {
    const struct cb_report_format *format;
    /** For the destination of the output. */
    enum cb_file_kind kind;
    struct cb_ranking ranking;
    struct cb_reuse_report reuse;
    struct cb_tree tree;
    struct cb_report report;
};

/** Reads the profiles, so that the caller has its inputs before it opens the output. */
struct cb_error *cb_prepared_report_init(const struct cb_report_request *request,
                                         struct cb_prepared_report *ret);
/** Also after an error. */
void cb_prepared_report_deinit(struct cb_prepared_report *prepared);

/** The caller looks for errors of @p out, and asks cb_text_error. */
static inline struct cb_error *cb_write_report(const struct cb_prepared_report *prepared, FILE *out)
{
    return prepared->format->write(&prepared->report, out);
}

#endif
