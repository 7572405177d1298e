/* SPDX-License-Identifier: MIT */
/**
 * @file The formats of `report`. A new one is a file with its descriptor, and a word in the list.
 */
#ifndef CB_REPORT_FORMAT_H
#define CB_REPORT_FORMAT_H

#include "report/report.h"

struct cb_report_format {
    /** An extended glob for the names of its files. */
    const char *files;
    /** The caller looks for errors of @p out. */
    struct cb_error *(*write)(const struct cb_report *report, FILE *out);
    /** Globs, of which one fits the first two lines of what it writes. A null pointer ends them. */
    const char *starts[8];
    /** CB_FILE_PROFILE if it writes the profile itself. */
    enum cb_file_kind kind;
    /** It lists only the main rows, unless all are asked for. */
    bool is_brief;
    /** A merge has to keep the table `position` for it. */
    bool needs_positions;
    /** Whether it can show --curves and --reuse, both of them together, and --histograms. */
    bool shows_reuse, shows_curves_with_patterns, shows_histograms;
    /** It can show --streams together with those. */
    bool shows_streams_with_reuse;
    bool shows_tree;
};

/** The first is the default. Each NAME has a descriptor cb_NAME_format. */
#define CB_EACH_REPORT_FORMAT(X) X(text) X(json) X(csv) X(html) X(pprof) X(callgrind) X(profile)

#define CB_DECLARE_FORMAT(name) extern const struct cb_report_format cb_##name##_format;
CB_EACH_REPORT_FORMAT(CB_DECLARE_FORMAT)

/** For the value of --format. */
struct cb_error *cb_parse_report_format(const char *text, const struct cb_report_format **ret);
/** By the name of the output, which may be null. */
const struct cb_report_format *cb_guess_report_format(const char *path);
/**
 * The kind to write @p path as, which may be null. Source files are known only by their names, so
 * an earlier report in x.js passes for one. It is replaced as a file of that kind.
 */
enum cb_file_kind cb_report_file_kind(const struct cb_report_format *format, const char *path);
const char *cb_report_format_name(const struct cb_report_format *format);

#endif
