/* SPDX-License-Identifier: MIT */
/** @file The layouts of the top objects' types, with each field's share, described and as JSON. */
#ifndef CB_REPORT_RANKING_LAYOUT_H
#define CB_REPORT_RANKING_LAYOUT_H

#include "report/output/json.h"
#include "report/report.h"

/** Fills the report's `layouts`, if its view is by field. */
struct cb_error *cb_load_layouts(struct cb_report *report);

/** In the view by field: the main layouts, and how to get those that are missing. */
void cb_describe_fields(const struct cb_report *report, struct cb_report_description *description);
/** One layout, whose type has fields: a table and a line that sums it up. */
void cb_describe_layout(const struct cb_report *report, const struct cb_typed_object *entry,
                        struct cb_report_description *description);
json_t *cb_json_layouts(const struct cb_report *report);

/** "struct point[1000], 48 B each", or null if the object has no type. */
const char *cb_describe_type(const struct cb_row *row);

#endif
