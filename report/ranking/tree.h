/* SPDX-License-Identifier: MIT */
/** @file `report --tree`, as a description and as JSON. */
#ifndef CB_REPORT_RANKING_TREE_H
#define CB_REPORT_RANKING_TREE_H

#include "report/report.h"

typedef CB_VECTOR(const struct cb_tree_node *) cb_node_list;

/** The largest nodes, in the tree's order, and so with their parents. The caller frees it. */
cb_node_list cb_list_nodes(const struct cb_report *report);
const char *cb_node_label(const struct cb_tree_node *node);
/** On what is estimated or missing. The caller frees the vector. */
cb_sentences cb_list_tree_notes(const struct cb_report *report);

void cb_describe_tree(const struct cb_report *report, struct cb_report_description *description);
struct json_t *cb_json_tree(const struct cb_report *report);

#endif
