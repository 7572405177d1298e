/* SPDX-License-Identifier: MIT */
/** @file `report --tree`, as text and as JSON. */
#ifndef CB_REPORT_RANKING_TREE_H
#define CB_REPORT_RANKING_TREE_H

#include "report/report.h"

void cb_print_tree(const struct cb_report *report, const struct cb_terminal *terminal);
struct json_t *cb_json_tree(const struct cb_report *report);

#endif
