/* SPDX-License-Identifier: MIT */
#include "report/ranking/tree.h"

#include "base/text.h"
#include "report/output/json.h"
#include "report/time/costs.h"

static int compare_sizes(const void *left, const void *right)
{
    const struct cb_tree_node *a = *(void *const *)left, *b = *(void *const *)right;
    return CB_COMPARE(b->inclusive.value, a->inclusive.value);
}

cb_node_list cb_list_nodes(const struct cb_report *report)
{
    const struct cb_tree *tree = report->tree;
    cb_node_list nodes = {0};
    /* Neither --top nor --all was given, and the format is a brief one. */
    bool is_brief = report->detailed < report->top;
    cb_vector_for_each (node, &tree->nodes) {
        if (!is_brief || cb_ratio((*node)->inclusive.value, tree->total) >= CB_NOTABLE_SHARE)
            cb_text_push(&nodes, *node);
    }
    if (nodes.count <= report->top || is_brief)
        return nodes;
    cb_vector_sort(&nodes, compare_sizes);
    uint64_t least = nodes.items[report->top - 1]->inclusive.value;
    size_t ties = 0;
    for (size_t i = 0; i < report->top; i++)
        ties += nodes.items[i]->inclusive.value == least;
    nodes.count = 0;
    cb_vector_for_each (node, &tree->nodes) {
        bool is_tie = (*node)->inclusive.value == least && ties;
        ties -= is_tie;
        if (is_tie || (*node)->inclusive.value > least)
            cb_text_push(&nodes, *node);
    }
    return nodes;
}

static const char *format_sum(const struct cb_tree *tree, struct cb_tree_sum sum)
{
    if (!sum.value)
        return NULL;
    return cb_format("%s%s", sum.estimated ? "~" : "",
                     cb_format_share(cb_ratio(sum.value, tree->total)));
}

const char *cb_node_label(const struct cb_tree_node *node)
{
    if (node->kind == CB_TREE_LOOP && node->place.line)
        return cb_format("loop at %s", node->name);
    return node->kind == CB_TREE_INLINED ? cb_format("%s (inlined)", node->name) : node->name;
}

static const char *describe_place(const struct cb_tree_node *node)
{
    if (node->kind == CB_TREE_LOOP)
        return node->text;
    return node->kind == CB_TREE_CALLEE ? "library" : cb_base_name(node->place.file ?: node->place.module ?: "");
}

static const char *explain_estimates(const struct cb_report *report)
{
    if (report->shows_costs)
        return "each routine's time is divided among its callers as a sample of its accesses was";
    if (cb_is_simulated(report->profile))
        return "each instruction's count is divided among its callers as a sample of its misses "
               "was";
    if (report->ranking->metric != report->profile->metrics.items)
        return "each instruction's count is divided among its callers as its samples were in the "
               "default ranking";
    return "some callers were read from the process after the sample, or are those of other "
           "samples";
}

cb_sentences cb_list_tree_notes(const struct cb_report *report)
{
    const struct cb_tree *tree = report->tree;
    uint64_t estimated = 0, unseen = 0;
    cb_vector_for_each (node, &tree->nodes) {
        estimated += (*node)->own.estimated;
        unseen += (*node)->kind == CB_TREE_UNSEEN ? (*node)->inclusive.value : 0;
    }
    cb_sentences notes = {0};
    if (!tree->has_stacks)
        cb_text_push(&notes,
                     "This profile has no stacks, so a routine's share leaves out what it calls.");
    if (estimated)
        cb_text_push(&notes, cb_format("The place in the tree is estimated (~) for %s: %s.",
                                       cb_format_share(cb_ratio(estimated, tree->total)),
                                       explain_estimates(report)));
    if (unseen)
        cb_text_push(&notes,
                     cb_format("The stacks of %s were cut short, so that is missing from the "
                               "inclusive shares of their outer callers.",
                               cb_format_share(cb_ratio(unseen, tree->total))));
    return notes;
}

void cb_describe_tree(const struct cb_report *report, struct cb_report_description *description)
{
    const struct cb_tree *tree = report->tree;
    enum cb_figure_basis basis = cb_basis_of(report->profile, report->ranking->metric);
    const struct cb_column columns[] = {
        {"inclusive", CB_BOLD, .align_right = true, .basis = basis,
         .meaning = "The share of the routine or loop with all that is below it."},
        {"own", .align_right = true, .basis = basis,
         .meaning = "The share of its own instructions."},
        {cb_value_title(report->ranking->metric), .align_right = true, .expendable = 2,
         .basis = basis},
        {"routine or loop", .least_width = 48, .is_nested = true},
        {"source", CB_DIM, .least_width = 16, .expendable = 1},
    };
    struct cb_table table = {0};
    cb_table_add_columns(&table, columns);
    CB_AUTO_FREE cb_node_list nodes = cb_list_nodes(report);
    cb_vector_for_each (next, &nodes) {
        const struct cb_tree_node *node = *next;
        struct cb_table_row *line = cb_table_add_row(&table, CB_PLAIN);
        line->depth = node->depth;
        line->bar = cb_ratio(node->inclusive.value, tree->total);
        line->cells[0] = format_sum(tree, node->inclusive);
        line->cells[1] = format_sum(tree, node->own);
        line->cells[2] = cb_format("%s%s", node->inclusive.estimated ? "~" : "",
                                   cb_format_value(report->ranking->metric, node->inclusive.value));
        line->cells[3] = cb_node_label(node);
        line->cells[4] = describe_place(node);
    }
    cb_add_table(description, (struct cb_statement){.topic = CB_TOPIC_TREE, .is_spaced = true},
                 &table);
    CB_AUTO_FREE cb_sentences notes = cb_list_tree_notes(report);
    if (nodes.count < tree->nodes.count)
        cb_text_push(&notes, cb_format("--all lists %s more.",
                                       cb_format_count(tree->nodes.count - nodes.count)));
    cb_vector_for_each (note, &notes)
        cb_add_statement(description, (struct cb_statement){CB_STATEMENT_NOTE, CB_TOPIC_TREE,
                                                            .is_spaced = note == notes.items,
                                                            .style = CB_DIM, .text = *note});
}

static json_t *describe_sum(const struct cb_tree *tree, struct cb_tree_sum sum)
{
    json_t *entry = json_object();
    cb_json_set(entry, "value", cb_json_number(sum.value));
    cb_json_set(entry, "share", cb_json_fraction(sum.value, tree->total));
    cb_json_set(entry, "estimated", cb_json_number(sum.estimated));
    return entry;
}

json_t *cb_json_tree(const struct cb_report *report)
{
    json_t *root = json_object(), *notes = json_array(), *entries = json_array();
    CB_AUTO_FREE cb_sentences sentences = cb_list_tree_notes(report);
    cb_vector_for_each (note, &sentences)
        cb_json_append(notes, cb_json_text(*note));
    CB_AUTO_FREE cb_node_list nodes = cb_list_nodes(report);
    /* By depth, the index of the latest node. */
    CB_AUTO_VECTOR(size_t) path = {0};
    for (size_t i = 0; i < nodes.count; i++) {
        const struct cb_tree_node *node = nodes.items[i];
        while (path.count > node->depth)
            path.count--;
        json_t *entry = cb_json_append(entries, json_object());
        cb_json_set(entry, "name", cb_json_text(node->name));
        cb_json_set(entry, "kind", cb_json_text(cb_tree_kind_names[node->kind]));
        cb_json_set(entry, "depth", cb_json_number(node->depth));
        cb_json_set(entry, "parent",
                    path.count ? cb_json_number(path.items[path.count - 1]) : json_null());
        cb_json_set(entry, "module", cb_json_text(node->place.module));
        cb_json_set(entry, "function", cb_json_text(node->place.function));
        cb_json_set(entry, "file", cb_json_text(node->place.file));
        cb_json_set(entry, "line", cb_json_number_or_null(node->place.line));
        cb_json_set(entry, "text", cb_json_text(node->text));
        cb_json_set(entry, "own", describe_sum(report->tree, node->own));
        cb_json_set(entry, "inclusive", describe_sum(report->tree, node->inclusive));
        if (report->shows_costs)
            cb_add_json_costs(report, node->by_cause, entry);
        cb_text_push(&path, i);
    }
    cb_json_set(root, "has_stacks", json_boolean(report->tree->has_stacks));
    if (report->shows_costs)
        cb_add_json_costs(report, report->tree->by_cause, root);
    cb_json_set(root, "notes", notes);
    cb_json_set(root, "nodes", entries);
    return root;
}
