/* SPDX-License-Identifier: MIT */
/** @file From what the user asked of `diff` to its output. */
#ifndef CB_REPORT_DIFF_REQUEST_H
#define CB_REPORT_DIFF_REQUEST_H

#include "report/diff/diff.h"
#include "report/request.h"

#define CB_PREVIOUS_PROFILE CB_DEFAULT_PROFILE CB_OLD_SUFFIX

enum cb_diff_format {
    CB_DIFF_TEXT,
    CB_DIFF_JSON,
    CB_DIFF_CSV,
    CB_DIFF_HTML,
    CB_DIFF_FORMATS
};
extern const char *const cb_diff_format_names[CB_DIFF_FORMATS];

struct cb_diff_report_request {
    const struct cb_frontend *frontend;
    /** The names before --vs, and those after it. With none at all, the last two runs. */
    CB_VECTOR(const char *) names[CB_SIDES];
    struct cb_view_request common;
    /** An enum cb_diff_format. With CB_DIFF_FORMATS, the name of the output chooses it. */
    int format;
    /** The file that the caller is going to write, or null. */
    const char *output;
    /** Of --fail-above, in percent. INFINITY for none. */
    double limit;
};

/** A diff with all that it points to. Zeroed at first. */
struct cb_prepared_diff {
    const struct cb_diff_report_request *request;
    enum cb_diff_format format;
    /** For the destination of the output. */
    enum cb_file_kind kind;
    struct cb_profile *profiles[CB_SIDES];
    struct cb_diff diff;
    struct cb_diff_report report;
    /** Null, or a sentence on why the limit is not met. It outlives the rest. */
    const char *excess;
};

/** Reads the profiles, so that the caller has its inputs before it opens the output. */
struct cb_error *cb_prepared_diff_init(const struct cb_diff_report_request *request,
                                       struct cb_prepared_diff *ret);
/** Also after an error. */
void cb_prepared_diff_deinit(struct cb_prepared_diff *prepared);

/** The caller looks for errors of @p out, and asks cb_text_error. */
struct cb_error *cb_write_diff(const struct cb_prepared_diff *prepared, FILE *out);

#endif
