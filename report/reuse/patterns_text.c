/* SPDX-License-Identifier: MIT */
/* Reuse patterns as text. */
#include "base/text.h"
#include "report/advice/advice.h"
#include "report/reuse/patterns.h"

#define PATTERNS_SHOWN 5
#define LOOPS_SHOWN 12
#define OBJECTS_NAMED 8
/** If the simulator counts this many times the model's misses, the text says why. */
#define FAR_MORE 1.5

struct printer {
    const struct cb_pattern_view *view;
    const struct cb_terminal *terminal;
    /** The metric with the simulator's misses at the level, or SIZE_MAX. */
    size_t simulated;
    /** Nothing is left out for being small. */
    bool all;
};

static bool is_shown(struct printer printer, size_t index, size_t most, double part, double whole)
{
    return printer.all || !index || (index < most && part >= CB_NOTABLE_SHARE * whole);
}

static const char *format_misses(double misses)
{
    return cb_format_amount(cb_whole(misses));
}

static const char *format_part(double part, double whole)
{
    return cb_format_share(whole > 0 ? part / whole : 0);
}

/** Returns false, and adds no line, if the pattern is too small. @p objects may be null. */
static bool add_arc(struct printer printer, const struct cb_reuse_pattern *pattern, double all,
                    const char *objects, struct cb_table *table)
{
    enum {
        SHARE,
        MISSES,
        SOURCE,
        DESTINATION,
        CARRIER,
        DISTANCE,
        OBJECTS
    };
    static const struct cb_column columns[] = {
        [SHARE] = {"share", .align_right = true},
        [MISSES] = {"misses", .align_right = true, .expendable = 1},
        [SOURCE] = {"last touched in", .least_width = 15, .keep_end = true},
        [DESTINATION] = {"misses in", .least_width = 12, .keep_end = true},
        [CARRIER] = {"carried by", CB_BOLD, .least_width = 12, .keep_end = true},
        [DISTANCE] = {"distance", .align_right = true},
        [OBJECTS] = {"data", .least_width = 8},
    };
    if (!is_shown(printer, table->rows.count, PATTERNS_SHOWN, pattern->misses.all, all) ||
        !cb_whole(pattern->misses.all))
        return false;
    for (int i = 0; !table->rows.count && i <= (objects ? OBJECTS : DISTANCE); i++)
        cb_table_add_column(table, columns[i]);
    const struct cb_pattern_view *view = printer.view;
    struct cb_table_row *line = cb_table_add_row(table, CB_PLAIN);
    line->cells[SHARE] = format_part(pattern->misses.all, all);
    line->cells[MISSES] = format_misses(pattern->misses.all);
    line->cells[SOURCE] = cb_source_label(view, pattern);
    line->cells[DESTINATION] = cb_scope_label(view, pattern->destination);
    line->cells[CARRIER] = view->scopes.items[pattern->carrier].name;
    if (!pattern->first_use)
        line->cells[DISTANCE] = cb_format_bytes(cb_pattern_distance(view, pattern));
    line->cells[OBJECTS] = objects;
    return true;
}

static void print_groups(struct printer printer, const struct cb_row *row, double all)
{
    enum {
        SHARE,
        SCOPE,
        POINTS,
        ACCESSES,
        MISSES,
        STRIDE,
        FRAGMENTATION
    };
    static const struct cb_column columns[] = {
        [SHARE] = {"share", .align_right = true},
        [SCOPE] = {"group in", .least_width = 12, .keep_end = true},
        [POINTS] = {"points", .align_right = true, .expendable = 3},
        [ACCESSES] = {"accesses", .align_right = true, .expendable = 2},
        [MISSES] = {"misses", .align_right = true, .expendable = 1},
        [STRIDE] = {"stride", .align_right = true},
        [FRAGMENTATION] = {"fragmentation", .align_right = true},
    };
    struct cb_table table = {.indent = 3};
    cb_table_add_columns(&table, columns);
    size_t count;
    const struct cb_listed_group *groups = cb_groups_of(printer.view, row->object, &count);
    for (size_t i = 0; i < count && is_shown(printer, i, PATTERNS_SHOWN, groups[i].misses, all);
         i++) {
        const struct cb_reuse_group *group = groups[i].group;
        struct cb_table_row *line = cb_table_add_row(&table, CB_PLAIN);
        line->cells[SHARE] = format_part(groups[i].misses, all);
        line->cells[SCOPE] = cb_scope_label(printer.view, group->scope);
        line->cells[POINTS] = cb_format_count(groups[i].points);
        line->cells[ACCESSES] = cb_format_amount(group->accesses);
        line->cells[MISSES] = format_misses(groups[i].misses);
        line->cells[STRIDE] = cb_describe_stride(group);
        line->cells[FRAGMENTATION] = cb_describe_fragmentation(group);
    }
    cb_table_print(&table, printer.terminal);
}

/** Names only the kinds that were found, since fragmentation is often unknown. */
static const char *list_kinds(const struct cb_pattern_misses *misses)
{
    const struct {
        double misses;
        const char *name;
    } kinds[] = {{misses->first_uses, "first uses"},
                 {misses->fragmentation, "fragmentation"},
                 {misses->irregular, "irregular"}};
    const char *text = "";
    for (size_t i = 0; i < CB_ARRAY_SIZE(kinds); i++) {
        if (cb_whole(kinds[i].misses))
            text = cb_format("%s%s %s %s", text, *text ? "," : ":",
                             format_part(kinds[i].misses, misses->all), kinds[i].name);
    }
    return text;
}

static void print_sums(struct printer printer, const struct cb_ranking *ranking, size_t rank,
                       const struct cb_pattern_misses *misses)
{
    const struct cb_row *row = &ranking->rows.items[rank];
    const char *where = cb_describe_where(ranking, row);
    fputc('\n', printer.terminal->out);
    cb_print_line(
        printer.terminal, CB_BOLD,
        cb_format("%zu  %s%s%s", rank + 1, cb_short_name(row), *where ? ", " : "", where));
    uint64_t simulated = printer.simulated == SIZE_MAX ? 0 : row->values[printer.simulated];
    cb_print_labelled(
        printer.terminal, "   ",
        cb_format("%s misses%s%s", format_misses(misses->all),
                  simulated ? cb_format(" (%s simulated)", cb_format_amount(simulated)) : "",
                  list_kinds(misses)));
    if ((double)simulated >
        FAR_MORE * misses->all + CB_NOTABLE_SHARE * printer.view->found.misses.all)
        cb_print_labelled(printer.terminal, "   ",
                          "The model does not see conflicts or sharing; `sim --detail` does.");
}

static bool is_listed(struct printer printer, const struct cb_report *report, size_t rank,
                      double misses)
{
    bool is_main = !rank || report->ranking->rows.items[rank].share.value >= CB_NOTABLE_SHARE ||
                   misses >= CB_NOTABLE_SHARE * printer.view->found.misses.all;
    return misses > 0 && (is_main || !cb_lists_only_main(report));
}

static void print_object(struct printer printer, const struct cb_report *report, size_t rank)
{
    const struct cb_row *row = &report->ranking->rows.items[rank];
    const struct cb_object_patterns *object = cb_patterns_of(&printer.view->found, row->object);
    if (!is_listed(printer, report, rank, object->misses.all))
        return;
    print_sums(printer, report->ranking, rank, &object->misses);
    struct cb_table table = {.indent = 3};
    for (size_t i = 0; i < object->count; i++) {
        if (!add_arc(printer, &object->patterns[i], object->misses.all, NULL, &table))
            break;
    }
    cb_table_print(&table, printer.terminal);
    fputc('\n', printer.terminal->out);
    print_groups(printer, row, object->misses.all);
}

static void print_loop(struct printer printer, const struct cb_report *report, size_t rank)
{
    const struct cb_loop_patterns *loop = &printer.view->by_loop.items[rank];
    if (!is_listed(printer, report, rank, loop->misses.all))
        return;
    print_sums(printer, report->ranking, rank, &loop->misses);
    struct cb_table table = {.indent = 3};
    cb_vector_for_each (pattern, &loop->patterns) {
        const char *objects =
            cb_list_missing_objects(&pattern->objects, printer.all ? SIZE_MAX : OBJECTS_NAMED);
        if (!add_arc(printer, &pattern->sum, loop->misses.all, objects, &table))
            break;
    }
    cb_table_print(&table, printer.terminal);
    struct cb_report_description advice = {.unicode = printer.terminal->unicode};
    cb_describe_advice(report, &report->ranking->rows.items[rank], &advice);
    cb_print_description(&advice, printer.terminal);
}

static void print_loops(struct printer printer)
{
    enum {
        SHARE,
        CARRIED,
        NAME,
        FUNCTION,
        ENTRIES,
        MEAN,
        MOST
    };
    static const struct cb_column columns[] = {
        [SHARE] = {"share", CB_BOLD, .align_right = true},
        [CARRIED] = {"carries", .align_right = true},
        [NAME] = {"loop or routine", .least_width = 15, .keep_end = true},
        [FUNCTION] = {"in", CB_DIM, .least_width = 10, .expendable = 3},
        [ENTRIES] = {"entries", .align_right = true, .expendable = 1},
        [MEAN] = {"mean footprint", .align_right = true},
        [MOST] = {"most", .align_right = true, .expendable = 2},
    };
    const struct cb_pattern_view *view = printer.view;
    struct cb_table table = {.indent = 3};
    cb_table_add_columns(&table, columns);
    double all = view->found.misses.all;
    cb_vector_for_each (next, &view->loops) {
        const struct cb_listed_scope *loop = *next;
        const struct cb_scope_misses *misses = loop->misses;
        if (!is_shown(printer, table.rows.count, LOOPS_SHOWN, misses->carried + misses->own, all))
            continue;
        struct cb_table_row *line = cb_table_add_row(&table, CB_PLAIN);
        line->cells[SHARE] = format_part(misses->carried, all);
        line->cells[CARRIED] = format_misses(misses->carried);
        line->cells[NAME] = loop->name;
        line->cells[FUNCTION] = loop->within;
        line->cells[ENTRIES] = loop->scope->entries ? cb_format_amount(loop->scope->entries) : NULL;
        if (loop->most_footprint) {
            line->cells[MEAN] = cb_format_bytes(cb_whole(misses->footprint));
            line->cells[MOST] = cb_format_bytes(loop->most_footprint);
        }
    }
    if (!table.rows.count)
        return;
    fputc('\n', printer.terminal->out);
    cb_print_line(printer.terminal, CB_BOLD, "Loops, by the misses that they carry");
    cb_table_print(&table, printer.terminal);
}

static size_t find_simulated(const struct cb_pattern_view *view)
{
    const struct cb_profile *profile = view->reuse->profile;
    for (size_t id = 0; id < profile->metrics.count; id++) {
        const struct cb_metric *metric = &profile->metrics.items[id];
        if (metric->exact && cb_metric_is_level(metric) &&
            cb_shape_of_metric(&view->reuse->geometry, metric) == view->level)
            return id;
    }
    return SIZE_MAX;
}

void cb_print_patterns(const struct cb_report *report, const struct cb_pattern_view *view,
                       const struct cb_terminal *terminal)
{
    struct printer printer = {view, terminal, find_simulated(view), report->parts == SIZE_MAX};
    const struct cb_ranking *ranking = report->ranking;
    cb_print_line(terminal, CB_BOLD,
                  cb_format("Reuse patterns in %s (%s): %s misses", view->level->name,
                            cb_format_capacity(cb_shape_bytes(view->level)),
                            format_misses(view->found.misses.all)));
    cb_print_paragraph(terminal, CB_PLAIN,
                       cb_format("%s%s", cb_describe_model(view->reuse),
                                 view->level->sets > 1
                                     ? " It does not see conflicts that come from the layout."
                                     : ""));
    for (size_t rank = 0; rank < ranking->rows.count && rank < report->detailed; rank++)
        (ranking->view == CB_BY_LOOP ? print_loop : print_object)(printer, report, rank);
    print_loops(printer);
    fputc('\n', terminal->out);
    cb_print_paragraph(
        terminal, CB_DIM,
        "A loop is named by its line. The carrier is the innermost loop or routine that ran all "
        "the way from the last touch to the miss, and the distance is the other data touched "
        "meanwhile. Fragmentation is the part of its lines that a group of access points leaves "
        "unused. A footprint is the data touched from a loop's entry to its exit.");
}
