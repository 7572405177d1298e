/* SPDX-License-Identifier: MIT */
#include "profile/ranking.h"

#include <stdio.h>

#include "base/map.h"
#include "profile/query.h"
#include "profile/siblings.h"
#include "profile/spread.h"

const char *const cb_view_names[CB_VIEWS] = {"object", "field",  "function", "line",
                                             "loop",   "access", "thread",   "process"};

/** Gives each location the id of the first one in its function and on its line. */
#define WITH_PLACES                                                                                \
    "WITH place AS (SELECT *, min(id) OVER (PARTITION BY module, function) AS function_id,"        \
    " min(id) OVER (PARTITION BY module, function, file, line) AS line_id FROM location"           \
    " LEFT JOIN (" CB_SQL_SOURCE_LOOPS ") USING (loop)) "
#define PLACE_JOINS " JOIN object o ON o.id = c.object JOIN place l ON l.id = c.location"
#define FROM_ALL_COUNTS                                                                            \
    " FROM count c" PLACE_JOINS                                                                    \
    " JOIN thread t ON t.id = c.thread JOIN process p ON p.id = t.process"
#define FROM_COUNTS FROM_ALL_COUNTS " WHERE c.metric = ?1"
#define WITHOUT_HITS " AND o.hit_footprint IS NULL"
#define RANKED " FILTER (WHERE c.metric = ?1)"
#define SUMS                                                                                       \
    "sum(c.value)" RANKED ", sum(c.samples)" RANKED ", sum(c.squares)" RANKED                      \
    ", count(DISTINCT c.thread)" RANKED

#define OBJECT_COLUMNS                                                                             \
    "o.name, o.module, o.function, o.file, o.line, NULL, 0, 0, o.id, o.kind, o.bytes, o.blocks, "  \
    "o.hit_footprint, o.allocated, o.address, y.id, y.name, y.size, "                              \
    "(SELECT type_name LIKE '%[]' FROM field WHERE type = y.id ORDER BY offset DESC LIMIT 1)"
#define TYPE_JOIN " LEFT JOIN type y ON y.id = o.type"

static const struct view_sql {
    const char *key;
    /** The name, module, function, file, line, text, pid and tid, and then the view's own. */
    const char *columns;
    /** What the columns need besides FROM_ALL_COUNTS. */
    const char *joins;
} views[CB_VIEWS] = {
    [CB_BY_OBJECT] = {"o.id", OBJECT_COLUMNS, TYPE_JOIN},
    [CB_BY_FIELD] = {"o.id << 32 | iif(o.type IS NULL, 0, c.offset + 1)",
                     OBJECT_COLUMNS ", f.offset, f.size, f.name, f.type_name",
                     TYPE_JOIN " LEFT JOIN field f ON f.type = o.type AND f.offset = c.offset"},
    [CB_BY_LOOP] =
        {"coalesce(l.loop_id, -1 - l.function_id)",
         "coalesce(k.function, l.function), l.module, coalesce(k.function, l.function), "
         "coalesce(k.file, l.file), k.line, k.text, 0, 0, k.depth, k.last_line, k.address",
         " LEFT JOIN loop k ON k.id = l.loop_id"},
    [CB_BY_FUNCTION] = {"l.function_id",
                        "l.function, l.module, l.function, l.file, min(l.line), NULL, 0, 0", ""},
    [CB_BY_LINE] = {"l.line_id", "l.function, l.module, l.function, l.file, l.line, l.text, 0, 0",
                    ""},
    [CB_BY_ACCESS] =
        {"l.id << 32 | o.id",
         "o.name, l.module, l.function, l.file, l.line, l.text, 0, 0, l.access, l.address", ""},
    [CB_BY_THREAD] = {"t.id", "t.name, NULL, NULL, NULL, 0, NULL, p.pid, t.tid", ""},
    [CB_BY_PROCESS] = {"p.id", "p.name, NULL, NULL, NULL, 0, NULL, p.pid, 0", ""},
};

struct builder {
    struct cb_ranking *ranking;
    struct cb_map rows_by_id;
    size_t metric_count;
};

static struct cb_amount take_amount(struct cb_result *result)
{
    struct cb_amount amount;
    amount.value = cb_result_number(result);
    amount.samples = cb_result_number(result);
    amount.squares = cb_result_real(result);
    return amount;
}

/** @p name is an object's, or null. */
static const char *site_of(struct cb_profile *profile, const struct cb_source_place *place,
                           const char *name)
{
    if (place->file && place->line)
        return cb_arena_printf(&profile->strings, "%s:%u", cb_base_name(place->file), place->line);
    if (!place->module)
        return "";
    /* In stripped code, the name of a block ends with its module and offset. */
    const char *module = cb_base_name(place->module), *last = name ? strrchr(name, '(') : NULL;
    if (last && cb_starts_with(last + 1, module) &&
        cb_starts_with(last + 1 + strlen(module), "+0x"))
        return cb_arena_strndup(&profile->strings, last + 1, strcspn(last + 1, ")"));
    return module;
}

static void take_object(struct cb_result *result, struct cb_row *row)
{
    row->object = cb_result_number(result);
    row->kind = cb_result_text(result, CB_KIND_UNKNOWN);
    row->bytes = cb_result_number(result);
    row->blocks = cb_result_number(result);
    row->hit_footprint = cb_result_number(result);
    row->allocated = cb_result_number(result);
    row->address = cb_result_number(result);
    row->type = cb_result_number(result);
    row->type_name = cb_result_text(result, NULL);
    row->type_size = cb_result_number(result);
    row->is_open_ended = cb_result_number(result);
}

/** False if memory ran out. */
static bool take_loop(struct cb_result *result, struct cb_row *row)
{
    row->depth = cb_result_number(result);
    row->last_line = cb_result_number(result);
    row->address = cb_result_number(result);
    struct cb_arena *strings = &result->profile->strings;
    if (!row->depth)
        row->name = cb_arena_printf(strings, "%s, outside loops", row->name);
    else if (!row->place.line)
        row->name = cb_arena_printf(strings, "loop at %s+%#jx", row->site, (uintmax_t)row->address);
    else if (row->last_line > row->place.line)
        row->name = cb_arena_printf(strings, "%s-%u", row->site, row->last_line);
    else
        row->name = row->site;
    return row->name;
}

static struct cb_error *take_row(struct cb_result *result, void *context)
{
    struct cb_ranking *ranking = ((struct builder *)context)->ranking;
    struct cb_row row = {.id = cb_result_number(result)};
    row.amount = take_amount(result);
    row.threads = cb_result_number(result);
    row.name = cb_result_text(result, "unknown");
    row.place = cb_result_place(result);
    CB_TRY_ALLOC(row.site = site_of(result->profile, &row.place, row.name));
    row.text = cb_result_text(result, NULL);
    row.pid = cb_result_number(result);
    row.tid = cb_result_number(result);
    if (ranking->view == CB_BY_LINE && row.place.line)
        row.name = row.site;
    if (ranking->view == CB_BY_ACCESS) {
        row.access = cb_result_text(result, NULL);
        row.address = cb_result_number(result);
    }
    if (ranking->view == CB_BY_LOOP)
        CB_TRY_ALLOC(take_loop(result, &row));
    if (cb_view_is_of_data(ranking->view))
        take_object(result, &row);
    if (ranking->view == CB_BY_FIELD)
        row.field = cb_result_field(result);
    if (row.hit_footprint)
        row.amount.value = 0;
    else
        cb_amount_add(&ranking->total, row.amount);
    CB_TRY_ALLOC(cb_vector_push(&ranking->rows, row));
    return NULL;
}

static struct cb_error *take_part(struct cb_result *result, void *context)
{
    struct builder *builder = context;
    struct cb_row *row = cb_map_get(&builder->rows_by_id, cb_result_number(result), 0);
    struct cb_part part = {.value = cb_result_number(result)};
    part.name = cb_result_text(result, "unknown");
    struct cb_source_place place = cb_result_place(result);
    part.text = cb_result_text(result, NULL);
    CB_TRY_ALLOC(part.site = site_of(result->profile, &place, NULL));
    CB_TRY_ALLOC(!row || cb_vector_push(&row->parts, part));
    return NULL;
}

static struct cb_error *take_value(struct cb_result *result, void *context)
{
    struct builder *builder = context;
    struct cb_row *row = cb_map_get(&builder->rows_by_id, cb_result_number(result), 0);
    uint64_t metric = cb_result_number(result), value = cb_result_number(result);
    if (row && metric < builder->metric_count) {
        row->values[metric] = value;
        builder->ranking->totals[metric] += value;
    }
    return NULL;
}

static struct cb_error *take_evictor(struct cb_result *result, void *context)
{
    struct builder *builder = context;
    struct cb_row *row = cb_map_get(&builder->rows_by_id, cb_result_number(result), 0);
    struct cb_evictor evictor = {.metric = cb_result_number(result)};
    evictor.value = cb_result_number(result);
    evictor.name = cb_result_text(result, "unknown");
    struct cb_source_place place = cb_result_place(result);
    CB_TRY_ALLOC(evictor.site = site_of(result->profile, &place, evictor.name));
    CB_TRY_ALLOC(!row || cb_vector_push(&row->evictors, evictor));
    return NULL;
}

static struct cb_error *take_likely_hits(struct cb_result *result, void *context)
{
    ((struct cb_ranking *)context)->likely_hits = take_amount(result);
    return NULL;
}

static int compare_rows(const void *left, const void *right)
{
    const struct cb_row *a = left, *b = right;
    if (a->amount.value != b->amount.value)
        return CB_COMPARE(b->amount.value, a->amount.value);
    if (a->amount.samples != b->amount.samples)
        return CB_COMPARE(b->amount.samples, a->amount.samples);
    int order = strcmp(a->name, b->name);
    return order ? order : CB_COMPARE(a->id, b->id);
}

/** The stack and the unknown are listed even when empty: that they are empty is news too. */
static struct cb_error *add_standing_rows(struct cb_ranking *ranking)
{
    const char *const kinds[] = {CB_KIND_STACK, CB_KIND_UNKNOWN};
    for (size_t i = 0; i < CB_ARRAY_SIZE(kinds); i++) {
        bool present = false;
        cb_vector_for_each (row, &ranking->rows)
            present |= strcmp(row->kind, kinds[i]) == 0;
        struct cb_row row = {
            .id = -1 - (int64_t)i, .object = -1, .name = kinds[i], .site = "", .kind = kinds[i]};
        CB_TRY_ALLOC(present || cb_vector_push(&ranking->rows, row));
    }
    return NULL;
}

static struct cb_error *add_parts(struct cb_profile *profile, struct builder *builder,
                                  int64_t metric)
{
    struct cb_ranking *ranking = builder->ranking;

    bool lines = cb_view_is_of_data(ranking->view);
    char sql[2048];
    snprintf(sql, sizeof(sql),
             WITH_PLACES "SELECT %s, sum(c.value), %s" FROM_COUNTS WITHOUT_HITS
                         " GROUP BY 1, %s ORDER BY 2 DESC, 3, 7",
             views[ranking->view].key,
             lines ? "l.function, l.module, NULL, l.file, l.line, l.text"
                   : "o.name, o.module, NULL, o.file, o.line, NULL",
             views[lines ? CB_BY_LINE : CB_BY_OBJECT].key);
    return cb_query(profile, sql, &metric, 1, take_part, builder);
}

static struct cb_error *add_values(struct cb_profile *profile, struct builder *builder)
{
    struct cb_ranking *ranking = builder->ranking;
    size_t size = builder->metric_count * sizeof(uint64_t);
    CB_TRY_ALLOC(ranking->totals = cb_arena_alloc(&profile->strings, size));
    cb_vector_for_each (row, &ranking->rows)
        CB_TRY_ALLOC((row->values = cb_arena_alloc(&profile->strings, size)) &&
                     cb_map_put(&builder->rows_by_id, row->id, 0, row));
    char sql[2048];
    snprintf(sql, sizeof(sql),
             WITH_PLACES "SELECT %s, c.metric, sum(c.value)" FROM_ALL_COUNTS WITHOUT_HITS
                         " GROUP BY 1, 2",
             views[ranking->view].key);
    return cb_query(profile, sql, NULL, 0, take_value, builder);
}

static struct cb_error *add_evictors(struct cb_profile *profile, struct builder *builder)
{
    enum cb_view view = builder->ranking->view;
    if (view == CB_BY_FIELD || view == CB_BY_THREAD || view == CB_BY_PROCESS)
        return NULL;
    char sql[2048];
    snprintf(sql, sizeof(sql),
             WITH_PLACES
             "SELECT %s, c.metric, sum(c.value), b.name, %s FROM eviction c" PLACE_JOINS
             " JOIN object b ON b.id = c.by_object LEFT JOIN location a ON a.id = c.by_location"
             " GROUP BY 1, 2, b.id, 5, 7, 8 ORDER BY 2, 3 DESC, 4",
             views[view].key,
             view == CB_BY_ACCESS ? "a.module, NULL, a.file, a.line"
                                  : "b.module, NULL, b.file, b.line");
    return cb_query(profile, sql, NULL, 0, take_evictor, builder);
}

static struct cb_error *put_in_order(struct cb_profile *profile, int64_t metric_id,
                                     struct cb_ranking *ret)
{
    CB_TRY(cb_query(profile,
                    "SELECT " SUMS " FROM count c JOIN object o ON o.id = c.object"
                    " WHERE c.metric = ?1 AND o.hit_footprint IS NOT NULL",
                    &metric_id, 1, take_likely_hits, ret));
    cb_vector_sort(&ret->rows, compare_rows);
    cb_vector_for_each (row, &ret->rows) {
        if (!row->hit_footprint)
            row->share = cb_share_of(row->amount, ret->total);
        if (ret->metric->exact)
            row->share.low = row->share.high = row->share.value;
    }
    if (ret->view == CB_BY_OBJECT)
        CB_TRY(cb_group_siblings(ret));
    return cb_add_spreads(profile, ret);
}

struct cb_error *cb_ranking_init(struct cb_profile *profile, enum cb_view view, size_t metric,
                                 struct cb_ranking *ret)
{
    ret->view = view;
    ret->metric = &profile->metrics.items[metric];
    struct builder builder = {.ranking = ret, .metric_count = profile->metrics.count};
    int64_t metric_id = (int64_t)metric;
    char sql[2048];
    /* Events are sampled apart, so a row may have counts in other metrics alone. */
    snprintf(sql, sizeof(sql),
             WITH_PLACES "SELECT %s, " SUMS ", %s" FROM_ALL_COUNTS "%s WHERE 1%s GROUP BY 1",
             views[view].key, views[view].columns, views[view].joins,
             view == CB_BY_OBJECT ? "" : WITHOUT_HITS);
    CB_TRY(cb_query(profile, sql, &metric_id, 1, take_row, &builder));
    if (view == CB_BY_OBJECT)
        CB_TRY(add_standing_rows(ret));
    CB_TRY(put_in_order(profile, metric_id, ret));
    struct cb_error *error = add_values(profile, &builder) ?: add_parts(profile, &builder, metric_id) ?: add_evictors(profile, &builder);
    cb_map_deinit(&builder.rows_by_id);
    return error;
}

static struct cb_error *take_sums(struct cb_result *result, void *context)
{
    struct builder *builder = context;
    struct cb_row *row = cb_map_get(&builder->rows_by_id, cb_result_number(result), 0);
    if (!row)
        return NULL;
    row->amount = take_amount(result);
    row->threads = cb_result_number(result);
    if (row->hit_footprint)
        row->amount.value = 0;
    else
        cb_amount_add(&builder->ranking->total, row->amount);
    return NULL;
}

static struct cb_error *index_rows(struct builder *builder)
{
    cb_vector_for_each (row, &builder->ranking->rows)
        CB_TRY_ALLOC(cb_map_put(&builder->rows_by_id, row->id, 0, row));
    return NULL;
}

struct cb_error *cb_ranking_init_from(struct cb_profile *profile, const struct cb_ranking *other,
                                      size_t metric, struct cb_ranking *ret)
{
    *ret =
        (struct cb_ranking){CB_BY_OBJECT, &profile->metrics.items[metric], .totals = other->totals};
    cb_vector_for_each (original, &other->rows) {
        CB_TRY_ALLOC(cb_vector_push(&ret->rows, *original));
        struct cb_row *row = &ret->rows.items[ret->rows.count - 1];
        row->amount = (struct cb_amount){0};
        row->threads = row->group = 0;
        memset(&row->parts, 0, sizeof(row->parts));
        memset(&row->evictors, 0, sizeof(row->evictors));
        cb_vector_for_each (evictor, &original->evictors)
            CB_TRY_ALLOC(cb_vector_push(&row->evictors, *evictor));
    }
    struct builder builder = {.ranking = ret};
    int64_t id = (int64_t)metric;
    struct cb_error *error = index_rows(&builder);
    error = error
                ?: cb_query(profile,
                            "SELECT c.object, " SUMS " FROM count c WHERE c.metric = ?1 GROUP BY 1",
                            &id, 1, take_sums, &builder);
    error = error ?: add_parts(profile, &builder, id);
    cb_map_deinit(&builder.rows_by_id);
    return error ?: put_in_order(profile, id, ret);
}

void cb_ranking_deinit(struct cb_ranking *ranking)
{
    cb_vector_for_each (row, &ranking->rows) {
        cb_vector_deinit(&row->parts);
        cb_vector_deinit(&row->evictors);
    }
    cb_vector_deinit(&ranking->rows);
    cb_vector_deinit(&ranking->groups);
}
