/* SPDX-License-Identifier: MIT */
/* Reuse patterns as JSON and CSV. */
#include <inttypes.h>

#include "report/output/csv.h"
#include "report/reuse/patterns.h"

static void add_misses(const struct cb_pattern_misses *misses, json_t *entry)
{
    cb_json_set(entry, "misses", cb_json_number(cb_whole(misses->all)));
    cb_json_set(entry, "first_uses", cb_json_number(cb_whole(misses->first_uses)));
    cb_json_set(entry, "fragmentation_misses", cb_json_number(cb_whole(misses->fragmentation)));
    cb_json_set(entry, "irregular_misses", cb_json_number(cb_whole(misses->irregular)));
}

static json_t *describe_scope(const struct cb_pattern_view *view, size_t id)
{
    if (!id)
        return json_null();
    const struct cb_listed_scope *listed = &view->scopes.items[id];
    json_t *entry = json_object();
    cb_json_set(entry, "id", cb_json_number(id));
    cb_json_set(entry, "name", cb_json_text(listed->name));
    cb_json_set(entry, "kind", cb_json_text(listed->scope->loop ? "loop" : "routine"));
    cb_json_set(entry, "function", cb_json_text(listed->scope->place.function));
    return entry;
}

void cb_add_json_pattern_totals(const struct cb_pattern_view *view, json_t *entry)
{
    cb_json_set(entry, "level", cb_json_text(view->level->name));
    add_misses(&view->found.misses, entry);
    json_t *loops = json_array();
    cb_json_set(entry, "loops", loops);
    cb_vector_for_each (next, &view->loops) {
        const struct cb_listed_scope *listed = *next;
        json_t *loop = cb_json_append(loops, describe_scope(view, listed - view->scopes.items));
        cb_json_set(loop, "file", cb_json_text(listed->scope->place.file));
        cb_json_set(loop, "line", cb_json_number_or_null(listed->scope->place.line));
        cb_json_set(loop, "entries", cb_json_number_or_null(listed->scope->entries));
        cb_json_set(loop, "mean_footprint",
                    cb_json_number_or_null(cb_whole(listed->misses->footprint)));
        cb_json_set(loop, "max_footprint", cb_json_number_or_null(listed->most_footprint));
        cb_json_set(loop, "carried_misses", cb_json_number(cb_whole(listed->misses->carried)));
        cb_json_set(loop, "own_misses", cb_json_number(cb_whole(listed->misses->own)));
    }
}

static json_t *describe_histogram(const struct cb_listed_group *groups, size_t count,
                                  uint64_t block)
{
    struct cb_bin sums[32 << CB_BIN_BITS] = {0};
    uint64_t first_uses = 0;
    for (size_t group = 0; group < count; group++) {
        for (size_t i = 0; i < groups[group].bin_count; i++) {
            struct cb_bin bin = groups[group].bins[i].distances;
            if (groups[group].bins[i].block != block)
                continue;
            if (bin.least == CB_COLD)
                first_uses += bin.count;
            else
                cb_bin_join(&sums[cb_bin_of(CB_MIN(bin.least, UINT32_MAX))], bin);
        }
    }
    json_t *histogram = json_object(), *bins = json_array();
    for (const struct cb_bin *sum = sums; sum < sums + CB_ARRAY_SIZE(sums); sum++) {
        if (!sum->count)
            continue;
        json_t *bin = cb_json_append(bins, json_object());
        cb_json_set(bin, "least", cb_json_number(sum->least));
        cb_json_set(bin, "most", cb_json_number(sum->most));
        cb_json_set(bin, "mean", cb_json_real(sum->mean));
        cb_json_set(bin, "count", cb_json_number(sum->count));
    }
    cb_json_set(histogram, "block", cb_json_number(block));
    cb_json_set(histogram, "first_uses", cb_json_number(first_uses));
    cb_json_set(histogram, "bins", bins);
    return histogram;
}

static void add_histograms(const struct cb_pattern_view *view, const struct cb_listed_group *groups,
                           size_t count, json_t *entry)
{
    json_t *histograms = json_array();
    cb_json_set(entry, "histograms", histograms);
    for (uint64_t rest = view->reuse->blocks; rest; rest &= rest - 1)
        cb_json_append(histograms, describe_histogram(groups, count, rest & -rest));
}

static json_t *describe_group(const struct cb_pattern_view *view,
                              const struct cb_listed_group *listed)
{
    const struct cb_reuse_group *group = listed->group;
    json_t *entry = json_object();
    cb_json_set(entry, "scope", describe_scope(view, group->scope));
    cb_json_set(entry, "points", cb_json_number(listed->points));
    cb_json_set(entry, "accesses", cb_json_number(group->accesses));
    cb_json_set(entry, "misses", cb_json_number(cb_whole(listed->misses)));
    cb_json_set(entry, "stride", group->stride ? json_integer(group->stride) : json_null());
    cb_json_set(entry, "irregular", json_boolean(group->irregular));
    cb_json_set(entry, "fragmentation",
                group->fragmentation < 0 ? json_null() : cb_json_real(group->fragmentation));
    return entry;
}

static json_t *describe_pattern(const struct cb_pattern_view *view,
                                const struct cb_reuse_pattern *pattern)
{
    json_t *item = json_object();
    add_misses(&pattern->misses, item);
    cb_json_set(item, "source", describe_scope(view, pattern->source));
    cb_json_set(item, "destination", describe_scope(view, pattern->destination));
    cb_json_set(item, "carrier", describe_scope(view, pattern->carrier));
    cb_json_set(item, "distance",
                pattern->first_use ? json_null()
                                   : cb_json_number(cb_pattern_distance(view, pattern)));
    return item;
}

static void add_objects(const cb_missing_objects *objects, json_t *entry)
{
    json_t *listed = json_array();
    cb_vector_for_each (object, objects) {
        json_t *item = cb_json_append(listed, json_object());
        cb_json_set(item, "name", cb_json_text(object->name));
        cb_json_set(item, "misses", cb_json_number(cb_whole(object->misses)));
    }
    cb_json_set(entry, "objects", listed);
}

static const char *name_remedy(const struct cb_report *report, const struct cb_row *row)
{
    const struct cb_loop_piece *piece = cb_remedy_of_loop(report, row);
    return piece ? cb_remedy_names[piece->sum.reuse.remedy] : NULL;
}

json_t *cb_json_loop_patterns(const struct cb_report *report, const struct cb_pattern_view *view,
                              const struct cb_row *row)
{
    const struct cb_loop_patterns *loop = &view->by_loop.items[row - report->ranking->rows.items];
    json_t *entry = json_object(), *patterns = json_array();
    add_misses(&loop->misses, entry);
    add_objects(&loop->objects, entry);
    cb_vector_for_each (pattern, &loop->patterns) {
        if (cb_whole(pattern->sum.misses.all))
            add_objects(&pattern->objects,
                        cb_json_append(patterns, describe_pattern(view, &pattern->sum)));
    }
    cb_json_set(entry, "patterns", patterns);
    cb_json_set(entry, "remedy", cb_json_text(name_remedy(report, row)));
    return entry;
}

json_t *cb_json_patterns(const struct cb_pattern_view *view, int64_t object, bool histograms)
{
    size_t count;
    const struct cb_listed_group *groups = cb_groups_of(view, object, &count);
    if (!count)
        return json_null();
    const struct cb_object_patterns *found = cb_patterns_of(&view->found, object);
    json_t *entry = json_object(), *patterns = json_array(), *listed = json_array();
    add_misses(&found->misses, entry);
    for (size_t i = 0; i < found->count && cb_whole(found->patterns[i].misses.all); i++) {
        cb_json_append(patterns, describe_pattern(view, &found->patterns[i]));
    }
    for (size_t i = 0; i < count; i++) {
        json_t *item = cb_json_append(listed, describe_group(view, &groups[i]));
        if (histograms)
            add_histograms(view, &groups[i], 1, item);
    }
    cb_json_set(entry, "patterns", patterns);
    cb_json_set(entry, "groups", listed);
    if (histograms)
        add_histograms(view, groups, count, entry);
    return entry;
}

/** Follows the columns that name the row. */
static void write_pattern(const struct cb_pattern_view *view,
                          const struct cb_reuse_pattern *pattern, FILE *out)
{
    const char *const texts[] = {view->level->name, view->scopes.items[pattern->source].name,
                                 view->scopes.items[pattern->destination].name,
                                 view->scopes.items[pattern->carrier].name};
    for (size_t column = 0; column < CB_ARRAY_SIZE(texts); column++)
        cb_csv_text(out, texts[column], ',');
    if (!pattern->first_use)
        fprintf(out, "%" PRIu64, cb_pattern_distance(view, pattern));
    fprintf(out, ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "%s\n",
            cb_whole(pattern->misses.all), cb_whole(pattern->misses.first_uses),
            cb_whole(pattern->misses.fragmentation), cb_whole(pattern->misses.irregular),
            cb_is_lossy(view->reuse->profile) ? ",1" : "");
}

static void write_object(const struct cb_pattern_view *view, const struct cb_row *row, FILE *out)
{
    const struct cb_object_patterns *found = cb_patterns_of(&view->found, row->object);
    for (size_t i = 0; i < found->count && cb_whole(found->patterns[i].misses.all); i++) {
        cb_csv_text(out, row->name, ',');
        cb_csv_text(out, cb_kind_name(row->kind), ',');
        cb_csv_text(out, row->site, ',');
        write_pattern(view, &found->patterns[i], out);
    }
}

static void write_loop(const struct cb_report *report, const struct cb_pattern_view *view,
                       size_t rank, FILE *out)
{
    const struct cb_row *row = &report->ranking->rows.items[rank];
    cb_vector_for_each (pattern, &view->by_loop.items[rank].patterns) {
        if (!cb_whole(pattern->sum.misses.all))
            break;
        cb_csv_text(out, row->name, ',');
        cb_csv_text(out, row->site, ',');
        cb_csv_text(out, name_remedy(report, row), ',');
        cb_csv_text(out, cb_list_missing_objects(&pattern->objects, SIZE_MAX), ',');
        write_pattern(view, &pattern->sum, out);
    }
}

void cb_write_csv_patterns(const struct cb_report *report, const struct cb_pattern_view *view,
                           FILE *out)
{
    bool by_loop = report->ranking->view == CB_BY_LOOP;
    fprintf(out,
            "%s,level,source,destination,carrier,distance,model_misses,first_uses,"
            "fragmentation_misses,irregular_misses%s\n",
            by_loop ? "name,site,remedy,objects" : "name,kind,site",
            cb_is_lossy(report->profile) ? ",lossy" : "");
    for (size_t rank = 0; rank < report->ranking->rows.count && rank < report->top; rank++) {
        if (by_loop)
            write_loop(report, view, rank, out);
        else
            write_object(view, &report->ranking->rows.items[rank], out);
    }
}
