/* SPDX-License-Identifier: MIT */
/* What a report says around its ranking, and the order of it all. */
#include "base/text.h"
#include "profile/reuse.h"
#include "report/advice/advice.h"
#include "report/ranking/layout.h"

/** A subtotal names as many members as fit in this, and at least two. */
#define MEMBERS_WIDTH 72
/** A shorter start that all members share is repeated. */
#define LEAST_SHARED_START 6

typedef CB_VECTOR(const char *) name_list;

/** The length of the start that all names have, up to a member's name, as "mesh->cells.". */
static size_t shared_start(const name_list *names)
{
    const char *first = names->items[0];
    size_t length = strlen(first);
    cb_vector_for_each (name, names) {
        size_t same = 0;
        while (same < length && (*name)[same] == first[same] && (*name)[same + 1])
            same++;
        length = same;
    }
    while (length && !strchr(".%:", first[length - 1]) &&
           !(length > 1 && cb_starts_with(first + length - 2, "->")))
        length--;
    return length < LEAST_SHARED_START ? 0 : length;
}

/** "a, b and 3 more", or with a start in common "chunk%field%{u, v}". */
static const char *list_members(const struct cb_ranking *ranking, size_t group)
{
    CB_AUTO_FREE name_list names = {0};
    cb_vector_for_each (row, &ranking->rows) {
        /* In stripped code, siblings differ only in their offsets. */
        if (row->group == group)
            cb_text_push(&names, cb_short_name(row) == row->name ? row->name : strrchr(row->site, '+') ?: cb_short_name(row));
    }
    if (!names.count)
        return "";
    size_t start = shared_start(&names), count = 1;
    const char *list = names.items[0] + start;
    for (; count < names.count; count++) {
        const char *longer = cb_format("%s, %s", list, names.items[count] + start);
        if (count > 1 && start + strlen(longer) > MEMBERS_WIDTH)
            break;
        list = longer;
    }
    if (count < names.count)
        list = cb_format("%s and %zu more", list, names.count - count);
    return start ? cb_format("%.*s{%s}", (int)start, names.items[0], list) : list;
}

static void describe_groups(const struct cb_report *report,
                            struct cb_report_description *description)
{
    const struct cb_ranking *ranking = report->ranking;
    struct cb_table table = {.indent = 3};
    cb_table_add_column(
        &table, (struct cb_column){.style = CB_BOLD, .align_right = true, .gloss = "share"});
    cb_table_add_column(&table, (struct cb_column){.align_right = true, .gloss = "blocks"});
    cb_table_add_column(
        &table, (struct cb_column){.least_width = 16, .expendable = 1, .gloss = "allocated in"});
    cb_table_add_column(&table,
                        (struct cb_column){.style = CB_DIM, .least_width = 16, .gloss = "members"});
    for (size_t i = 0; i < ranking->groups.count && i < CB_MAX(report->top / 3, 1); i++) {
        const struct cb_group *group = &ranking->groups.items[i];
        double share = cb_ratio(group->value, ranking->total.value);
        if (share < CB_NOTABLE_SHARE && report->top != SIZE_MAX)
            break;
        struct cb_table_row *line = cb_table_add_row(&table, CB_PLAIN);
        line->cells[0] = cb_format_share(share);
        line->cells[1] = cb_format("%zu x %s", group->members, cb_format_bytes(group->bytes));
        line->cells[2] = group->function;
        line->cells[3] = list_members(ranking, i + 1);
    }
    cb_add_table(description,
                 (struct cb_statement){.topic = CB_TOPIC_BESIDE_RANKING,
                                       .title = "Subtotals of same-size siblings"},
                 &table);
}

static void describe_likely_hits(const struct cb_report *report,
                                 struct cb_report_description *description)
{
    struct cb_table table = {.indent = 3};
    const struct cb_column columns[] = {
        {.align_right = true, .gloss = "samples"},
        {.least_width = 16, .gloss = cb_row_title(report->ranking->view)},
        {.least_width = 12,
         .keep_end = true,
         .expendable = 1,
         .gloss = cb_where_title(report->ranking->view)},
        {.style = CB_DIM, .least_width = 20, .expendable = 2, .gloss = "size"},
    };
    cb_table_add_columns(&table, columns);
    cb_vector_for_each (row, &report->ranking->rows) {
        bool is_folded =
            table.rows.count >= CB_MAX(report->top / 3, 1) && row->kind != CB_KIND_STACK;
        if (!row->hit_footprint || (is_folded && !report->folds_rows))
            continue;
        struct cb_table_row *line = cb_table_add_row(&table, CB_PLAIN);
        line->role = is_folded ? CB_ROLE_FOLDED : CB_ROLE_ITEM;
        line->cells[0] =
            row->amount.samples ? cb_format_plural(row->amount.samples, "sample") : NULL;
        line->cells[1] = cb_short_name(row);
        line->cells[2] = cb_describe_where(report->ranking, row);
        const char *size = cb_format_bytes(row->hit_footprint);
        /* Bursts can find that an object hits without knowing how much of it is used. */
        if (cb_has_bursts(report->profile) &&
            row->hit_footprint == report->profile->run.hit_capacity)
            size = row->bytes ? cb_format_bytes(row->bytes) : "";
        else if (row->hit_footprint != row->bytes)
            size = row->bytes ? cb_format("about %s of %s", size, cb_format_bytes(row->bytes))
                              : cb_format("about %s", size);
        bool shared = !cb_has_bursts(report->profile) && row->threads > 1 &&
                      row->kind != CB_KIND_STACK && row->kind != CB_KIND_TLS;
        line->cells[3] = shared ? cb_format("%s; %s may contend for it", size,
                                            cb_format_plural(row->threads, "thread"))
                                : size;
    }
    const char *title = cb_has_bursts(report->profile)
                            ? "Likely hits, not ranked: they seldom miss L1"
                            : cb_format("Likely hits, not ranked: what they use fits in L1 (%s)",
                                        cb_format_bytes(report->profile->run.hit_capacity));
    cb_add_table(description,
                 (struct cb_statement){.topic = CB_TOPIC_BESIDE_RANKING, .title = title}, &table);
}

static const char *describe_row(const struct cb_ranking *ranking, const struct cb_row *row)
{
    if (ranking->view != CB_BY_OBJECT || (!row->blocks && !*row->site))
        return cb_short_name(row);
    const char *type = row->type ? cb_format("; %s", cb_describe_type(row)) : "";
    if (!row->blocks)
        return cb_format("%s: %s%s%s", row->name, cb_kind_name(row->kind),
                         row->bytes ? cb_format(", %s", cb_format_bytes(row->bytes)) : "", type);
    const char *size = cb_format_bytes(row->bytes);
    if (row->blocks > 1)
        size = cb_format("%s at most, of %s", size, cb_format_plural(row->blocks, "block"));
    return cb_format("%s: %s, %s%s%s%s", row->name, cb_kind_name(row->kind), size,
                     row->place.function ? ", from " : "", row->place.function ?: "", type);
}

static void describe_details(const struct cb_report *report,
                             struct cb_report_description *description)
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
        if (row->share.value < CB_NOTABLE_SHARE && report->detailed != SIZE_MAX)
            break;
        for (size_t i = 0; i < row->parts.count && i < report->parts; i++) {
            const struct cb_part *part = &row->parts.items[i];
            struct cb_table_row *line = cb_table_add_row(&table, CB_PLAIN);
            line->heading = i ? NULL : cb_format("%zu  %s", rank + 1, describe_row(ranking, row));
            line->cells[0] = cb_format_share(cb_ratio(part->value, row->amount.value));
            line->cells[1] = lines ? part->site : part->name;
            line->cells[2] = lines ? cb_describe_line(report, part) : part->site;
            line->cells[3] = part->text;
        }
        if (cb_has_advice(report, row)) {
            cb_add_table(description, (struct cb_statement){.topic = CB_TOPIC_PARTS}, &table);
            cb_describe_advice(report, row, description);
        }
    }
    cb_add_table(description, (struct cb_statement){.topic = CB_TOPIC_PARTS}, &table);
    cb_describe_other_advice(report, rank, description);
    cb_add_hint(description, CB_TOPIC_ADVICE, cb_find_advice_hint(report));
}

static const char *find_naming_hint(const struct cb_report *report)
{
    double unnamed = 0;
    cb_vector_for_each (row, &report->ranking->rows)
        unnamed += row->blocks && row->place.module && !row->place.line ? row->share.value : 0;
    if (unnamed < 0.5)
        return NULL;
    return "These blocks come from code without debug information, which would give their "
           "variables' names. It was built without -g, or stripped and its debug file was not "
           "found. Build it with -g, or install its debug package.";
}

static void describe_findings(const struct cb_report *report,
                              struct cb_report_description *description)
{
    cb_describe_ranking(report, description);
    cb_add_hint(description, CB_TOPIC_RANKING, find_naming_hint(report));
    cb_describe_fields(report, description);
    describe_groups(report, description);
    describe_likely_hits(report, description);
    cb_describe_levels(report, description);
    cb_describe_burst_levels(report, description);
    cb_describe_sampled_accesses(report, description);
    if (report->ranking->view != CB_BY_ACCESS && !cb_is_searched(report->profile))
        describe_details(report, description);
}

void cb_describe_report(const struct cb_report *report, struct cb_report_description *description)
{
    cb_describe_heading(report, description);
    if (report->methods.count)
        cb_describe_comparison(report, description);
    else
        describe_findings(report, description);
    if (report->detailed && cb_has_reuse(report->profile))
        cb_add_hint(description, CB_TOPIC_FURTHER,
                    "`report --curves` shows from what cache size each fits, and `--reuse` which "
                    "loops cause its misses.");
}
