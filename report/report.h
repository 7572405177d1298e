/* SPDX-License-Identifier: MIT */
/**
 * @file A report: a ranking with all that its writers show beside it, and the words that they
 * share.
 */
#ifndef CB_REPORT_REPORT_H
#define CB_REPORT_REPORT_H

#include "analyze/advice/loops.h"
#include "base/frontend.h"
#include "profile/levels.h"
#include "profile/views/comparison.h"
#include "profile/views/layouts.h"
#include "profile/views/tree.h"
#include "report/output/description.h"

/** The rows that text lists unless told otherwise. */
#define CB_DEFAULT_TOP 20
/** Smaller rows get no details or subtotals, unless all rows are asked for. */
#define CB_NOTABLE_SHARE 0.01
/** Rows that would show as <0.1% everywhere are not listed, unless all are asked for. */
#define CB_VISIBLE_SHARE 0.0005

/** An object that has a type: any one of its rows, and the sum of them all. */
struct cb_typed_object {
    const struct cb_row *row;
    uint64_t value;
    struct cb_counted_layout layout;
};
typedef CB_VECTOR(struct cb_typed_object) cb_typed_objects;

struct cb_report {
    struct cb_profile *profile;
    const struct cb_ranking *ranking;
    /** The most rows to list. */
    size_t top;
    /** The most rows to give the parts of, and the most parts for each. */
    size_t detailed, parts;
    /** The description also has the rows beyond `top`, as folded ones. */
    bool folds_rows;
    /** Empty unless the ranking is the one that `compare` set its methods against. */
    cb_comparison methods;
    /** In the view by field. Largest first. */
    cb_typed_objects layouts;
    /** The user chose the objects, so all of them get their layouts. */
    bool selects_objects;
    /** Null unless the profile has its code. After a selection of objects, it is of them all. */
    struct cb_time_analysis *time;
    /** The same, unless `time` is borrowed from another report of the profile. */
    struct cb_time_analysis *own_time;
    cb_advice_list advice;
    /** On the code of loops. The most valuable first. */
    cb_advice_pieces code_advice;
    /** Empty unless the ranking is by loop. */
    struct cb_loop_advice loop_advice;
    /** The text is to show the streams, in place of its other tables. */
    bool shows_streams;
    /** Null unless curves or reuse patterns were asked for. */
    const struct cb_reuse_report *reuse;
    /** Null unless the tree was asked for. */
    const struct cb_tree *tree;
    /** That tree is of time, and the loops are to follow it. */
    bool shows_costs;
    /** The user's choice, for text. */
    enum cb_colour_choice colour;
    /** For what a format has no place for. */
    const struct cb_frontend *frontend;
};

static inline void cb_report_deinit(struct cb_report *report)
{
    cb_vector_deinit(&report->methods);
    cb_vector_for_each (entry, &report->layouts)
        cb_counted_layout_deinit(&entry->layout);
    cb_vector_deinit(&report->layouts);
    cb_advice_list_deinit(&report->advice);
    cb_loop_advice_deinit(&report->loop_advice);
    cb_vector_deinit(&report->code_advice);
    cb_time_analysis_destroy(report->own_time);
}

/** For a report that has its profile and its ranking: adds all advice, and `time` if it is null. */
struct cb_error *cb_add_advice(struct cb_report *report);

/** Whether only the main rows get details, since the user has not chosen any. */
static inline bool cb_lists_only_main(const struct cb_report *report)
{
    return report->detailed < report->top && !report->selects_objects;
}

/** A 95% interval covers only sampling error, so a prediction or a lossy trace has none. */
static inline bool cb_error_is_known(const struct cb_profile *profile)
{
    return !cb_is_predicted(profile) && !cb_is_lossy(profile);
}

/** All that `report` says of a ranking: the heading, and the findings or the comparison. */
void cb_describe_report(const struct cb_report *report, struct cb_report_description *description);
/** Prints that. */
void cb_write_text_report(const struct cb_report *report, const struct cb_terminal *terminal);

/** Whether all elements of a typed row start equally far into a line, and if so how far. */
bool cb_find_phase(const struct cb_row *row, uint64_t line_size, uint64_t *ret);
/** What the JSON report says of the methods of `compare`. */
struct json_t *cb_json_methods(const struct cb_report *report);
/** Sets the keys `lossy` and `trace`. */
void cb_json_add_trace(const struct cb_profile *profile, struct json_t *object);

/** The command, the source and the caveats. */
void cb_describe_heading(const struct cb_report *report, struct cb_report_description *description);
/** Prints that and a blank line, for the views that have no description. */
void cb_print_heading(const struct cb_report *report, const struct cb_terminal *terminal);
/** The rows and their total. */
void cb_describe_ranking(const struct cb_report *report, struct cb_report_description *description);
/** Invalidations, and the tables of a profile with detail. */
void cb_describe_levels(const struct cb_report *report, struct cb_report_description *description);
/** Where bursts found each row's lines. */
void cb_describe_burst_levels(const struct cb_report *report,
                              struct cb_report_description *description);
/** Latency, levels and contention, if the hardware gave them. */
void cb_describe_sampled_accesses(const struct cb_report *report,
                                  struct cb_report_description *description);
/** The methods of `compare` side by side. */
void cb_describe_comparison(const struct cb_report *report,
                            struct cb_report_description *description);

enum cb_figure_basis cb_basis_of(const struct cb_profile *profile, const struct cb_metric *metric);
/** A count, an estimate or a time, as the metric has it. */
const char *cb_format_value(const struct cb_metric *metric, uint64_t value);
/** The heading of a column of its values. */
const char *cb_value_title(const struct cb_metric *metric);
/** The headings of the columns for a row's name, and for cb_describe_where. */
const char *cb_row_title(enum cb_view view);
const char *cb_where_title(enum cb_view view);
/** What stands beside the row's name. May be null. */
const char *cb_describe_where(const struct cb_ranking *ranking, const struct cb_row *row);
/** Without the module, or the file and line, that its site shows. */
const char *cb_short_name(const struct cb_row *row);
/** Enough to tell the row from others, for tables with no column for its place. */
const char *cb_row_label(const struct cb_ranking *ranking, const struct cb_row *row);

/** A line's function, with any library routine that it calls. */
const char *cb_describe_line(const struct cb_report *report, const struct cb_part *line);
/** The library routine that has most of the row's value, with its share of that. May be null. */
const char *cb_describe_callees(const struct cb_report *report, const struct cb_row *row);

/** Bursts have no stacks, and take the callers of the timer's samples. */
static inline bool cb_estimates_callers(const struct cb_report *report)
{
    return cb_has_bursts(report->profile) && report->ranking->metric->unit != CB_UNIT_STALLS;
}

/** Null if the row is no field. */
static inline const char *cb_field_name(const struct cb_row *row)
{
    return row->field.size ? row->field.name ?: "(padding)" : NULL;
}

/** How the user sets the period of the tool that took the samples. */
static inline const char *cb_period_option(const struct cb_profile *profile)
{
    if (cb_has_bursts(profile) && !profile->run.period)
        return "--burst-interval";
    return *profile->run.imported ? "period (perf record -c)" : "--period";
}

typedef CB_VECTOR(const char *) cb_sentences;

/** What the unit means, and what it does not. */
const char *cb_describe_unit(const struct cb_report *report);
/** A sentence on the trace that was replayed, after a space; or else nothing. */
const char *cb_describe_trace(const struct cb_profile *profile);
/** The rank with the greatest value, or else its file. Null if the value is 0 in all. */
const char *cb_describe_busiest(const struct cb_spread *spread);
/** What the reader has to know that the profile lacks. The caller frees the vector. */
cb_sentences cb_list_caveats(const struct cb_profile *profile);

#endif
