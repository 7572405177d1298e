/* SPDX-License-Identifier: MIT */
/** @file `report --costs`: the tree of time by its causes, and what limits each hot loop. */
#ifndef CB_REPORT_TIME_COSTS_H
#define CB_REPORT_TIME_COSTS_H

#include <jansson.h>

#include "report/report.h"

/** The tree of time, and then the hot loops. */
void cb_describe_costs(const struct cb_report *report, struct cb_report_description *description);
/** Sets `seconds` and `causes`. @p by_cause is the tree's, or a node's. */
void cb_add_json_costs(const struct cb_report *report, const uint64_t *by_cause, json_t *entry);

/** A sentence or two each. */
struct cb_hot_loop_words {
    const char *heading, *limit, *round, *mix, *bandwidth;
};

struct cb_hot_loop_words cb_word_hot_loop(const struct cb_time_analysis *time,
                                          const struct cb_hot_loop *loop);
/** With their advice. */
void cb_describe_hot_loops(const struct cb_report *report,
                           struct cb_report_description *description);
json_t *cb_json_hot_loops(const struct cb_report *report);

#endif
