/* SPDX-License-Identifier: MIT */
#include "tools/text.h"

#include <math.h>

#include "profile/levels.h"
#include "tools/report/advice.h"
#include "tools/report/layout.h"

/** Smaller rows get no details or subtotals, unless all rows are asked for. */
#define NOTABLE_SHARE 0.01
/** Rows that would show as <0.1% everywhere are summed, unless all are asked for. */
#define VISIBLE_SHARE 0.0005
#define MAX_LEVELS 5

const char *cb_format_value(const struct cb_metric *metric, uint64_t value)
{
    if (strcmp(metric->unit, CB_UNIT_CYCLES) == 0 || (cb_metric_is_level(metric) && !metric->exact))
        return cb_format_amount(value);
    return strcmp(metric->unit, CB_UNIT_STALLS) == 0 ? cb_format_duration(value)
                                                     : cb_format_count(value);
}

enum {
    RANK,
    NAME,
    WHERE,
    DEPTH,
    SIZE,
    VALUE,
    SHARE,
    INTERVAL,
    LEAST,
    MEAN,
    MOST,
    BUSIEST,
    LEVELS,
    PATTERN = LEVELS + MAX_LEVELS,
    BAR,
    TEXT
};

/** The metrics of the levels that the ranking is not by. Returns how many. */
static size_t list_other_levels(const struct cb_report *report, size_t *ids)
{
    size_t count = 0;
    for (size_t id = 0; id < report->profile->metrics.count && count < MAX_LEVELS; id++) {
        const struct cb_metric *metric = &report->profile->metrics.items[id];
        if (cb_metric_is_level(metric) && metric != report->ranking->metric)
            ids[count++] = id;
    }
    return count;
}

const char *cb_value_title(const struct cb_metric *metric)
{
    if (cb_metric_is_level(metric))
        return cb_format("%s%s misses", metric->exact ? "" : "est. ", metric->level);
    if (strcmp(metric->unit, CB_UNIT_LATENCY) == 0)
        return "sampled cycles";
    if (cb_metric_counts_samples(metric))
        return "samples";
    if (strcmp(metric->unit, CB_UNIT_CYCLES) == 0)
        return "est. cycles";
    return strcmp(metric->unit, CB_UNIT_STALLS) == 0 ? "time" : metric->unit;
}

static void add_ranking_columns(const struct cb_report *report, struct cb_table *table)
{
    const struct cb_ranking *ranking = report->ranking;
    static const char *const titles[CB_VIEWS][2] = {
        [CB_BY_OBJECT] = {"data structure", "allocated at"},
        [CB_BY_FIELD] = {"field", "allocated at"},
        [CB_BY_FUNCTION] = {"function", "in"},
        [CB_BY_LOOP] = {"loop", "function"},
        [CB_BY_LINE] = {"line", "function"},
        [CB_BY_ACCESS] = {"data structure", "access point"},
        [CB_BY_THREAD] = {"thread", "id"},
        [CB_BY_PROCESS] = {"process", "id"},
    };
    bool by_line = ranking->view == CB_BY_LINE || ranking->view == CB_BY_LOOP;
    struct cb_column columns[] = {
        [RANK] = {"#", CB_DIM, .align_right = true},
        [NAME] = {titles[ranking->view][0], .least_width = 24,
                  .keep_end = by_line || ranking->view == CB_BY_FIELD},
        [WHERE] = {titles[ranking->view][1], .least_width = 16, .keep_end = !by_line,
                   .expendable = 1},
        [DEPTH] = {"depth", .align_right = true, .expendable = 2},
        [SIZE] = {"size", .align_right = true, .expendable = 2},
        [VALUE] = {cb_value_title(ranking->metric), .align_right = true,
                   .expendable = ranking->metric->exact ? 3 : 5},
        [SHARE] = {"share", CB_BOLD, .align_right = true},
        [INTERVAL] = {"95% range", CB_DIM, .align_right = true, .expendable = 3},
        [LEAST] = {"min", .align_right = true},
        [MEAN] = {"mean", .align_right = true},
        [MOST] = {"max", .align_right = true},
        [BUSIEST] = {"max in", .least_width = 10, .keep_end = true, .expendable = 1},
        [PATTERN] = {"pattern", .expendable = 3},
        [BAR] = {"", CB_ACCENT, .expendable = 4, .is_bar = true},
        [TEXT] = {"source", CB_DIM, .least_width = 20, .expendable = 6},
    };
    size_t levels[MAX_LEVELS];
    for (size_t i = list_other_levels(report, levels); i--;)
        columns[LEVELS + i] = (struct cb_column){
            cb_format("%s miss", report->profile->metrics.items[levels[i]].level),
            .align_right = true, .expendable = ranking->has_spreads ? 3 : 0};
    for (size_t i = 0; i < CB_ARRAY_SIZE(columns); i++)
        cb_table_add_column(table, columns[i]);
}

static const char *describe_where(const struct cb_ranking *ranking, const struct cb_row *row)
{
    switch (ranking->view) {
    case CB_BY_OBJECT:
    case CB_BY_FIELD:
        return cb_ends_with(row->name, row->site) ? "" : row->site;
    case CB_BY_FUNCTION:
        return cb_base_name(row->place.file ?: row->place.module ?: "");
    case CB_BY_LINE:
        return row->place.line ? row->place.function : row->site;
    case CB_BY_LOOP:
        return row->depth ? row->place.function : "";
    case CB_BY_ACCESS:
        return cb_format("%s %s", row->access ?: "at", row->place.line ? row->site : row->place.function ?: row->site);
    case CB_BY_THREAD:
        return row->tid ? cb_format("%u/%u", row->pid, row->tid) : "";
    default:
        return row->pid ? cb_format("%u", row->pid) : "";
    }
}

const char *cb_short_name(const struct cb_row *row)
{
    const char *suffix = cb_format(" (%s)", row->site);
    int length = (int)(strlen(row->name) - strlen(suffix));
    /* In stripped code, only the offset tells the blocks of one function apart. */
    const char *offset = row->place.line ? NULL : strrchr(row->site, '+');
    const char *name = row->name;
    if (cb_ends_with(name, suffix))
        name = cb_format("%.*s%s", length, name, offset ? cb_format(" (%s)", offset) : "");
    return row->field.size ? cb_format("%s.%s", name, cb_field_name(row)) : name;
}

static struct cb_table_row *add_sum_row(const struct cb_ranking *ranking, struct cb_table *table,
                                        enum cb_style style, const char *name, uint64_t value)
{
    struct cb_table_row *line = cb_table_add_row(table, style);
    line->cells[NAME] = name;
    line->cells[VALUE] = cb_format_value(ranking->metric, value);
    line->cells[SHARE] = cb_format_share(cb_ratio(value, ranking->total.value));
    return line;
}

static void add_spread(const struct cb_metric *metric, const struct cb_spread *spread,
                       struct cb_table_row *line)
{
    if (!spread->present)
        return;
    line->cells[LEAST] = cb_format_value(metric, spread->least);
    line->cells[MEAN] = cb_format_value(metric, (uint64_t)llround(spread->mean));
    line->cells[MOST] = cb_format_value(metric, spread->most);
    line->cells[BUSIEST] = cb_describe_busiest(spread);
}

static void add_ranked_row(const struct cb_report *report, struct cb_table *table,
                           const struct cb_row *row, size_t rank, bool unicode)
{
    const struct cb_ranking *ranking = report->ranking;
    struct cb_table_row *line = add_sum_row(ranking, table, row->amount.value ? CB_PLAIN : CB_DIM,
                                            cb_short_name(row), row->amount.value);
    line->cells[WHERE] = describe_where(ranking, row);
    line->cells[DEPTH] = row->depth ? cb_format("%u", row->depth) : NULL;
    line->cells[SIZE] = row->bytes ? cb_format_bytes(row->field.size ?: row->bytes) : NULL;
    line->cells[TEXT] = row->text;
    add_spread(ranking->metric, &row->spread, line);
    line->cells[PATTERN] = cb_advice_of(report, row)->pattern;
    line->bar = cb_ratio(row->amount.value, ranking->rows.items[0].amount.value);
    size_t levels[MAX_LEVELS];
    for (size_t i = list_other_levels(report, levels); i--;)
        line->cells[LEVELS + i] =
            cb_format_share(cb_ratio(row->values[levels[i]], ranking->totals[levels[i]]));
    if (!row->amount.value)
        return;
    line->cells[RANK] = cb_format("%zu", rank);
    if (!ranking->metric->exact && row->amount.samples)
        line->cells[INTERVAL] = cb_format("%.1f%s%.1f", 100 * row->share.low,
                                          unicode ? "\u2013" : "-", 100 * row->share.high);
}

static bool is_visible(const struct cb_report *report, const struct cb_row *row)
{
    bool visible = report->top == SIZE_MAX || row->share.value >= VISIBLE_SHARE;
    size_t levels[MAX_LEVELS];
    for (size_t i = list_other_levels(report, levels); i--;)
        visible |=
            cb_ratio(row->values[levels[i]], report->ranking->totals[levels[i]]) >= NOTABLE_SHARE;
    return visible;
}

static void print_ranking(const struct cb_report *report, const struct cb_terminal *terminal)
{
    const struct cb_ranking *ranking = report->ranking;
    struct cb_table table = {0};
    add_ranking_columns(report, &table);
    size_t rank = 0, others = 0;
    uint64_t others_value = 0;
    bool stack_shown = false, unknown_shown = false;
    cb_vector_for_each (row, &ranking->rows) {
        if (row->hit_footprint)
            continue;
        bool stack = row->kind && strcmp(row->kind, CB_KIND_STACK) == 0;
        bool unknown = row->kind && strcmp(row->kind, CB_KIND_UNKNOWN) == 0;
        if ((++rank <= report->top && is_visible(report, row)) || (stack && !stack_shown) ||
            (unknown && !unknown_shown)) {
            add_ranked_row(report, &table, row, rank, terminal->unicode);
            stack_shown |= stack;
            unknown_shown |= unknown;
        } else {
            others++;
            others_value += row->amount.value;
        }
    }
    if (others)
        add_sum_row(ranking, &table, CB_DIM, cb_format_plural(others, "other"), others_value);
    struct cb_table_row *total =
        add_sum_row(ranking, &table, CB_DIM, "total", ranking->total.value);
    add_spread(ranking->metric, &ranking->spread, total);
    size_t levels[MAX_LEVELS];
    for (size_t i = list_other_levels(report, levels); i--;)
        total->cells[LEVELS + i] = cb_format_amount(ranking->totals[levels[i]]);
    cb_table_print(&table, terminal);
}

static const char *list_members(const struct cb_ranking *ranking, size_t group)
{
    const size_t most = 12;
    const char *names = "";
    size_t count = 0;
    cb_vector_for_each (row, &ranking->rows) {
        if (row->group != group || count++ > most)
            continue;
        /* In stripped code, siblings differ only in their offsets. */
        const char *name = cb_short_name(row) == row->name ? row->name : strrchr(row->site, '+') ?: row->name;
        names = cb_format("%s%s%s", names, *names ? ", " : "", count > most ? "..." : name);
    }
    return names;
}

static void print_groups(const struct cb_report *report, const struct cb_terminal *terminal)
{
    const struct cb_ranking *ranking = report->ranking;
    struct cb_table table = {.indent = 3};
    cb_table_add_column(&table, (struct cb_column){.style = CB_BOLD, .align_right = true});
    cb_table_add_column(&table, (struct cb_column){.align_right = true});
    cb_table_add_column(&table, (struct cb_column){.least_width = 16, .expendable = 1});
    cb_table_add_column(&table, (struct cb_column){.style = CB_DIM, .least_width = 16});
    for (size_t i = 0; i < ranking->groups.count && i < CB_MAX(report->top / 3, 1); i++) {
        const struct cb_group *group = &ranking->groups.items[i];
        double share = cb_ratio(group->value, ranking->total.value);
        if (share < NOTABLE_SHARE && report->top != SIZE_MAX)
            break;
        struct cb_table_row *line = cb_table_add_row(&table, CB_PLAIN);
        line->heading = i ? NULL : "Subtotals of same-size siblings";
        line->cells[0] = cb_format_share(share);
        line->cells[1] = cb_format("%zu x %s", group->members, cb_format_bytes(group->bytes));
        line->cells[2] = group->function;
        line->cells[3] = list_members(ranking, i + 1);
    }
    cb_table_print(&table, terminal);
}

static void print_likely_hits(const struct cb_report *report, const struct cb_terminal *terminal)
{
    struct cb_table table = {.indent = 3};
    cb_table_add_column(&table, (struct cb_column){.align_right = true});
    cb_table_add_column(&table, (struct cb_column){.least_width = 16});
    cb_table_add_column(&table,
                        (struct cb_column){.least_width = 12, .keep_end = true, .expendable = 1});
    cb_table_add_column(&table,
                        (struct cb_column){.style = CB_DIM, .least_width = 20, .expendable = 2});
    cb_vector_for_each (row, &report->ranking->rows) {
        if (!row->hit_footprint || (table.rows.count >= CB_MAX(report->top / 3, 1) &&
                                    strcmp(row->kind, CB_KIND_STACK) != 0))
            continue;
        struct cb_table_row *line = cb_table_add_row(&table, CB_PLAIN);
        if (table.rows.count == 1)
            line->heading =
                cb_format("Likely hits, not ranked: what they use fits in L1 (%s)",
                          cb_format_bytes(cb_profile_number(report->profile, "hit_capacity")));
        line->cells[0] =
            row->amount.samples ? cb_format_plural(row->amount.samples, "sample") : NULL;
        line->cells[1] = cb_short_name(row);
        line->cells[2] = describe_where(report->ranking, row);
        const char *size = cb_format_bytes(row->hit_footprint);
        if (row->hit_footprint != row->bytes)
            size = row->bytes ? cb_format("about %s of %s", size, cb_format_bytes(row->bytes))
                              : cb_format("about %s", size);
        bool shared = row->threads > 1 && strcmp(row->kind, CB_KIND_STACK) != 0 &&
                      strcmp(row->kind, CB_KIND_TLS) != 0;
        line->cells[3] = shared ? cb_format("%s; %s may contend for it", size,
                                            cb_format_plural(row->threads, "thread"))
                                : size;
    }
    cb_table_print(&table, terminal);
}

static const char *describe_row(const struct cb_ranking *ranking, const struct cb_row *row)
{
    if (ranking->view != CB_BY_OBJECT || (!row->blocks && !*row->site))
        return cb_short_name(row);
    const char *type = row->type ? cb_format("; %s", cb_describe_type(row)) : "";
    if (!row->blocks)
        return cb_format("%s: %s, %s%s", row->name, row->kind, cb_format_bytes(row->bytes), type);
    const char *size = cb_format_bytes(row->bytes);
    if (row->blocks > 1)
        size = cb_format("%s at most, of %s", size, cb_format_plural(row->blocks, "block"));
    return cb_format("%s: %s, %s%s%s%s", row->name, row->kind, size,
                     row->place.function ? ", from " : "", row->place.function ?: "", type);
}

static void print_details(const struct cb_report *report, const struct cb_terminal *terminal)
{
    const struct cb_ranking *ranking = report->ranking;
    bool lines = cb_view_is_of_data(ranking->view);
    struct cb_table table = {.indent = 3};
    cb_table_add_column(&table, (struct cb_column){.align_right = true});
    cb_table_add_column(&table, (struct cb_column){.least_width = 20, .keep_end = lines});
    cb_table_add_column(&table, (struct cb_column){.least_width = 14, .expendable = 2});
    cb_table_add_column(&table,
                        (struct cb_column){.style = CB_DIM, .least_width = 24, .expendable = 1});
    size_t rank = 0;
    for (; rank < ranking->rows.count && rank < report->detailed; rank++) {
        const struct cb_row *row = &ranking->rows.items[rank];
        if (row->share.value < NOTABLE_SHARE && report->detailed != SIZE_MAX)
            break;
        for (size_t i = 0; i < row->parts.count && i < report->parts; i++) {
            const struct cb_part *part = &row->parts.items[i];
            struct cb_table_row *line = cb_table_add_row(&table, CB_PLAIN);
            line->heading = i ? NULL : cb_format("%zu  %s", rank + 1, describe_row(ranking, row));
            line->cells[0] = cb_format_share(cb_ratio(part->value, row->amount.value));
            line->cells[1] = lines ? part->site : part->name;
            line->cells[2] = lines ? part->name : part->site;
            line->cells[3] = part->text;
        }
        if (cb_advice_of(report, row)->pieces.count) {
            cb_table_print(&table, terminal);
            cb_print_advice(report, row, terminal);
        }
    }
    cb_table_print(&table, terminal);
    cb_print_other_advice(report, rank, terminal);
    cb_print_advice_hint(report, terminal);
}

static void print_naming_hint(const struct cb_report *report, const struct cb_terminal *terminal)
{
    double unnamed = 0;
    cb_vector_for_each (row, &report->ranking->rows)
        unnamed += row->blocks && !row->place.line ? row->share.value : 0;
    if (unnamed < 0.5)
        return;
    fputc('\n', terminal->stream);
    cb_print_paragraph(terminal, CB_DIM,
                       "These blocks come from code without debug information. With -g they get "
                       "their variables' names.");
}

void cb_write_text_report(const struct cb_report *report, const struct cb_terminal *terminal)
{
    cb_print_heading(report, terminal);
    if (report->methods.count) {
        cb_print_comparison(report, terminal);
        return;
    }
    print_ranking(report, terminal);
    print_naming_hint(report, terminal);
    cb_print_layouts(report, terminal);
    print_groups(report, terminal);
    print_likely_hits(report, terminal);
    cb_print_levels(report, terminal);
    cb_print_sampled_accesses(report, terminal);
    if (report->ranking->view != CB_BY_ACCESS && !cb_is_searched(report->profile))
        print_details(report, terminal);
}
