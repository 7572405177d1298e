/* SPDX-License-Identifier: MIT */
/** @file Advice in a report's description, and in its JSON. */
#ifndef CB_REPORT_ADVICE_ADVICE_H
#define CB_REPORT_ADVICE_ADVICE_H

#include <jansson.h>

#include "report/report.h"

/** Empty unless the ranking is by object. */
static inline const struct cb_object_advice *cb_advice_of(const struct cb_report *report,
                                                          const struct cb_row *row)
{
    return cb_advice_for(&report->advice, row->object);
}

/** Adds `pattern` and `advice`, as docs/advice.md describes them. */
void cb_add_json_advice(const struct cb_report *report, const struct cb_row *row, json_t *entry);

/** Adds `advice` to a row of the view by loop. */
void cb_add_json_loop_advice(const struct cb_report *report, const struct cb_row *row,
                             json_t *entry);

struct json_t *cb_json_code_advice(const struct cb_report *report);

/** In a report by loop: all advice on the loop's data and on its code. */
void cb_describe_hot_loop_advice(const struct cb_report *report, const struct cb_hot_loop *loop,
                                 struct cb_report_description *description);
/** Whether an object or a loop has any. */
bool cb_has_advice(const struct cb_report *report, const struct cb_row *row);
/** A row's advice, to go under its heading. */
void cb_describe_advice(const struct cb_report *report, const struct cb_row *row,
                        struct cb_report_description *description);
/**
 * In a summary, the best advice. Otherwise the false sharing of the rows from @p first on, since
 * such objects rank lower than their cost; and the advice on code.
 */
void cb_describe_other_advice(const struct cb_report *report, size_t first,
                              struct cb_report_description *description);
/** How to get the advice that this report cannot give, or null. */
const char *cb_find_advice_hint(const struct cb_report *report);

#endif
