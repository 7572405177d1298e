/* SPDX-License-Identifier: MIT */
/* The tree of time, with a column for each cause. */
#include "report/time/costs.h"

#include "base/text.h"
#include "report/output/json.h"
#include "report/ranking/tree.h"

/** A cause with less of the time gets no column. */
#define LEAST_COLUMN_SHARE 0.005
#define MOST_CAUSE_COLUMNS 12

enum {
    TIME,
    SHARE,
    NAME,
    FIRST_CAUSE
};

/** All units have one column. */
struct cause_columns {
    struct cb_tree_cause causes[CB_MOST_TREE_CAUSES];
    size_t count;
};

static bool is_in_column(struct cb_tree_cause cause, struct cb_tree_cause column)
{
    return cause.cause == column.cause &&
           (cause.cause == CB_CAUSE_UNIT || strcmp(cause.name ?: "", column.name ?: "") == 0);
}

static uint64_t sum_column(const struct cb_tree *tree, const uint64_t *by_cause,
                           struct cb_tree_cause column)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < tree->cause_count; i++)
        sum += is_in_column(tree->causes[i], column) ? by_cause[i] : 0;
    return sum;
}

static void add_column(const struct cb_tree *tree, struct cb_tree_cause cause,
                       struct cause_columns *columns)
{
    if (columns->count < MOST_CAUSE_COLUMNS &&
        cb_ratio(sum_column(tree, tree->by_cause, cause), tree->total) >= LEAST_COLUMN_SHARE)
        columns->causes[columns->count++] = cause;
}

static struct cause_columns choose_columns(const struct cb_report *report,
                                           const struct cb_geometry *geometry)
{
    struct cause_columns columns = {.count = 0};
    for (enum cb_time_cause cause = 0; cause < CB_TIME_CAUSES; cause++) {
        for (unsigned i = 1; cause == CB_CAUSE_LEVEL && i < geometry->level_count; i++)
            add_column(report->tree, (struct cb_tree_cause){cause, geometry->units[i].name},
                       &columns);
        add_column(report->tree,
                   (struct cb_tree_cause){cause, cause == CB_CAUSE_LEVEL ? CB_MEMORY_NAME : NULL},
                   &columns);
    }
    return columns;
}

/** Null unless units take a notable part of the node's time. */
static const char *busiest_unit(const struct cb_tree *tree, const struct cb_tree_node *node)
{
    const char *name = NULL;
    uint64_t most = node->inclusive.value / 10;
    for (size_t i = 0; i < tree->cause_count; i++) {
        if (tree->causes[i].cause == CB_CAUSE_UNIT && node->by_cause[i] > most) {
            most = node->by_cause[i];
            name = tree->causes[i].name;
        }
    }
    return name;
}

static struct cb_table_row *add_row(const struct cb_report *report,
                                    const struct cause_columns *columns,
                                    const struct cb_tree_node *node, struct cb_table *table)
{
    const struct cb_tree *tree = report->tree;
    struct cb_table_row *line = cb_table_add_row(table, CB_PLAIN);
    line->cells[TIME] =
        cb_format_seconds(cb_ratio(node->inclusive.value, report->profile->run.hertz));
    line->cells[SHARE] = cb_format_share(cb_ratio(node->inclusive.value, tree->total));
    line->cells[NAME] = cb_node_label(node);
    line->depth = node->depth;
    line->bar = cb_ratio(node->inclusive.value, tree->total);
    for (size_t i = 0; i < columns->count; i++) {
        double share =
            cb_ratio(sum_column(tree, node->by_cause, columns->causes[i]), node->inclusive.value);
        line->cells[FIRST_CAUSE + i] = share >= 0.005 ? cb_format("%.0f%%", 100 * share) : NULL;
    }
    line->cells[FIRST_CAUSE + columns->count] = busiest_unit(tree, node);
    return line;
}

static struct cb_column column_for(struct cb_tree_cause cause)
{
    static const struct {
        const char *title, *condition;
    } words[CB_TIME_CAUSES] = {
        [CB_CAUSE_DEPENDENCES] = {"depend", "no instruction waited for another's result"},
        [CB_CAUSE_UNIT] = {"units", "the busiest unit had no work"},
        [CB_CAUSE_BRANCHES] = {"branch", "every branch were predicted"},
        [CB_CAUSE_UNSEEN] = {"unseen", "the code that ran too seldom to be modelled took none"},
        [CB_CAUSE_FAULTS] = {"faults", "the kernel had the pages ready"},
        [CB_CAUSE_BYPASS] = {"non-temp", "non-temporal stores needed no bandwidth"},
        [CB_CAUSE_LEVEL] = {NULL, "the misses that it serves were hits"},
        [CB_CAUSE_SHARING] = {"sharing", "no line came from another core"},
        [CB_CAUSE_WALKS] = {"walks", "the TLB held every page"}};
    /* A level's name lies in a geometry, which the description outlives. */
    return (struct cb_column){
        cb_format("%s", cause.name ?: words[cause.cause].title), .align_right = true,
        .basis = CB_ESTIMATED,
        .meaning = cb_format("The time that would go if %s.", words[cause.cause].condition)};
}

void cb_describe_costs(const struct cb_report *report, struct cb_report_description *description)
{
    const struct cb_tree *tree = report->tree;
    struct cb_geometry geometry = cb_profile_geometry(report->profile);
    struct cause_columns columns = choose_columns(report, &geometry);
    struct cb_table table = {0};
    cb_table_add_column(&table, (struct cb_column){"est. time", .align_right = true,
                                                   .expendable = 2, .basis = CB_ESTIMATED});
    cb_table_add_column(
        &table, (struct cb_column){"share", CB_BOLD, .align_right = true, .basis = CB_ESTIMATED});
    cb_table_add_column(
        &table, (struct cb_column){"routine or loop", .least_width = 28, .is_nested = true});
    for (size_t i = 0; i < columns.count; i++)
        cb_table_add_column(&table, column_for(columns.causes[i]));
    cb_table_add_column(&table, (struct cb_column){"busiest unit", CB_DIM, .expendable = 1});
    CB_AUTO_FREE cb_node_list nodes = cb_list_nodes(report);
    cb_vector_for_each (node, &nodes)
        add_row(report, &columns, *node, &table);
    struct cb_tree_node total = {CB_TREE_UNPLACED, "total", .inclusive.value = tree->total,
                                 .by_cause = (uint64_t *)tree->by_cause};
    struct cb_table_row *last = add_row(report, &columns, &total, &table);
    last->style = CB_DIM;
    last->role = CB_ROLE_TOTAL;
    cb_add_table(description, (struct cb_statement){.topic = CB_TOPIC_COSTS, .is_spaced = true},
                 &table);
    cb_add_hint(
        description, CB_TOPIC_COSTS,
        cb_format("Each row includes all below it, and the columns divide its time by cause.%s",
                  nodes.count < tree->nodes.count
                      ? cb_format(" --all lists %s more.",
                                  cb_format_count(tree->nodes.count - nodes.count))
                      : ""));
    cb_describe_hot_loops(report, description);
}

void cb_add_json_costs(const struct cb_report *report, const uint64_t *by_cause, json_t *entry)
{
    const struct cb_tree *tree = report->tree;
    json_t *causes = json_array();
    uint64_t sum = 0, hertz = report->profile->run.hertz;
    for (size_t i = 0; i < tree->cause_count; i++) {
        if (!by_cause[i])
            continue;
        json_t *item = cb_json_append(causes, json_object());
        cb_json_set(item, "cause", cb_json_text(cb_cause_names[tree->causes[i].cause]));
        cb_json_set(item, "name", cb_json_text(tree->causes[i].name));
        cb_json_set(item, "seconds", cb_json_real(cb_ratio(by_cause[i], hertz)));
        sum += by_cause[i];
    }
    cb_json_set(entry, "seconds", cb_json_real(cb_ratio(sum, hertz)));
    cb_json_set(entry, "causes", causes);
}
