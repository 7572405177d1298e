/* SPDX-License-Identifier: MIT */
#include "profile/views/ranking.h"

#include <stdio.h>

#include "base/map.h"
#include "profile/views/siblings.h"
#include "profile/views/spread.h"
#include "profile/views/streams.h"
#include "profile/views/views.h"

#define RANKED " FILTER (WHERE c.metric = ?1)"
#define SUMS                                                                                       \
    "sum(c.value)" RANKED ", sum(c.samples)" RANKED ", sum(c.squares)" RANKED                      \
    ", count(DISTINCT c.thread)" RANKED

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

static struct cb_error *take_row(struct cb_result *result, void *context)
{
    struct cb_ranking *ranking = ((struct builder *)context)->ranking;
    struct cb_row row = {.id = cb_result_number(result)};
    row.amount = take_amount(result);
    row.threads = cb_result_number(result);
    CB_TRY(cb_take_view_columns(result, ranking->view, &row));
    /* Likely hits lose the first metric, their time, and keep what few misses they have. */
    if (ranking->metric != result->profile->metrics.items)
        row.hit_footprint = 0;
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
    part.callee = cb_result_text(result, NULL);
    CB_TRY_ALLOC(part.site = cb_site_of(result->profile, &place, NULL));
    CB_TRY_ALLOC(!row || cb_vector_push(&row->parts, part));
    return NULL;
}

static struct cb_error *take_callee(struct cb_result *result, void *context)
{
    struct builder *builder = context;
    struct cb_row *row = cb_map_get(&builder->rows_by_id, cb_result_number(result), 0);
    struct cb_callee callee = {.name = cb_result_text(result, "")};
    callee.value = cb_result_number(result);
    CB_TRY_ALLOC(!row || !callee.value || cb_vector_push(&row->callees, callee));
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
        row->squares[metric] = cb_result_real(result);
        builder->ranking->total_squares[metric] += row->squares[metric];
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
    CB_TRY_ALLOC(evictor.site = cb_site_of(result->profile, &place, evictor.name));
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

/** The stack and the unknown are listed even when empty: a reader wants to know that too. */
static struct cb_error *add_standing_rows(struct cb_ranking *ranking)
{
    const enum cb_object_kind kinds[] = {CB_KIND_STACK, CB_KIND_UNKNOWN};
    for (size_t i = 0; i < CB_ARRAY_SIZE(kinds); i++) {
        bool present = false;
        cb_vector_for_each (row, &ranking->rows)
            present |= row->kind == kinds[i];
        struct cb_row row = {.id = -1 - (int64_t)i,
                             .object = -1,
                             .name = cb_kind_name(kinds[i]),
                             .site = "",
                             .kind = kinds[i]};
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
             CB_WITH_PLACES "SELECT %s, sum(c.value), %s" CB_FROM_COUNTS
                            " WHERE c.metric = ?1" CB_WITHOUT_HITS
                            " GROUP BY 1, %s, 9 ORDER BY 2 DESC, 3, 7, 9",
             cb_views[ranking->view].key,
             lines ? "l.function, l.module, NULL, l.file, l.line, l.text, l.callee"
                   : "o.name, o.module, NULL, o.file, o.line, NULL, NULL",
             cb_views[lines ? CB_BY_LINE : CB_BY_OBJECT].key);
    return cb_query(profile, sql, &metric, 1, take_part, builder);
}

static struct cb_error *add_callees(struct cb_profile *profile, struct builder *builder,
                                    int64_t metric)
{
    enum cb_view view = builder->ranking->view;
    if (!cb_view_is_of_points(view) || cb_view_is_of_data(view))
        return NULL;
    char sql[2048];
    snprintf(sql, sizeof(sql),
             CB_WITH_PLACES "SELECT %s, l.callee, sum(c.value) FROM count c" CB_PLACE_JOINS
                            " WHERE c.metric = ?1 AND l.callee IS NOT NULL" CB_WITHOUT_HITS
                            " GROUP BY 1, 2 ORDER BY 3 DESC, 2",
             cb_views[view].key);
    return cb_query(profile, sql, &metric, 1, take_callee, builder);
}

static struct cb_error *index_rows(struct builder *builder)
{
    cb_vector_for_each (row, &builder->ranking->rows)
        CB_TRY_ALLOC(cb_map_put(&builder->rows_by_id, row->id, 0, row));
    return NULL;
}

static struct cb_error *add_values(struct cb_profile *profile, struct builder *builder)
{
    struct cb_ranking *ranking = builder->ranking;
    size_t size = builder->metric_count * sizeof(uint64_t);
    CB_TRY_ALLOC(ranking->totals = cb_arena_alloc(&profile->strings, size));
    CB_TRY_ALLOC(ranking->total_squares = cb_arena_alloc(&profile->strings, size));
    ranking->totals[0] = cb_not_found(profile, 0);
    cb_vector_for_each (row, &ranking->rows)
        CB_TRY_ALLOC((row->values = cb_arena_alloc(&profile->strings, size)) &&
                     (row->squares = cb_arena_alloc(&profile->strings, size)));
    CB_TRY(index_rows(builder));
    char sql[2048];
    snprintf(sql, sizeof(sql),
             CB_WITH_PLACES
             "SELECT %s, c.metric, sum(c.value), sum(c.squares)" CB_FROM_COUNTS CB_WITHOUT_HITS
             " GROUP BY 1, 2",
             cb_views[ranking->view].key);
    return cb_query(profile, sql, NULL, 0, take_value, builder);
}

static struct cb_error *add_evictors(struct cb_profile *profile, struct builder *builder)
{
    enum cb_view view = builder->ranking->view;
    if (!cb_view_is_of_points(view))
        return NULL;
    char sql[2048];
    snprintf(sql, sizeof(sql),
             CB_WITH_PLACES
             "SELECT %s, c.metric, sum(c.value), b.name, %s FROM eviction c" CB_PLACE_JOINS
             " JOIN object b ON b.id = c.by_object LEFT JOIN location a ON a.id = c.by_location"
             " GROUP BY 1, 2, b.id, 5, 7, 8 ORDER BY 2, 3 DESC, 4",
             cb_views[view].key,
             view == CB_BY_ACCESS ? "a.module, NULL, a.file, a.line"
                                  : "b.module, NULL, b.file, b.line");
    return cb_query(profile, sql, NULL, 0, take_evictor, builder);
}

static struct cb_error *add_streams(struct cb_profile *profile, struct cb_ranking *ranking)
{
    CB_CLEANUP(cb_map_deinit) struct cb_map streams = {0};
    if (cb_view_is_of_points(ranking->view))
        CB_TRY(cb_read_streams(profile, ranking->view, CB_ALL_OBJECTS, &streams));
    ranking->has_streams = streams.count;
    cb_vector_for_each (row, &ranking->rows)
        row->streams = cb_map_get(&streams, row->id, 0);
    return NULL;
}

static struct cb_error *put_in_order(struct cb_profile *profile, int64_t metric_id,
                                     struct cb_ranking *ret)
{
    CB_TRY(cb_query(profile,
                    "SELECT " SUMS " FROM count c JOIN object o ON o.id = c.object"
                    " WHERE c.metric = ?1 AND c.metric = 0 AND o.hit_footprint IS NOT NULL",
                    &metric_id, 1, take_likely_hits, ret));
    ret->total.value += cb_not_found(profile, metric_id);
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
    /* Hardware events are sampled separately, so a row may have counts only in other metrics. */
    snprintf(sql, sizeof(sql),
             CB_WITH_PLACES "SELECT %s, " SUMS ", %s" CB_FROM_COUNTS "%s WHERE 1%s GROUP BY 1",
             cb_views[view].key, cb_views[view].columns, cb_views[view].joins,
             view == CB_BY_OBJECT ? "" : CB_WITHOUT_HITS);
    CB_TRY(cb_query(profile, sql, &metric_id, 1, take_row, &builder));
    if (view == CB_BY_OBJECT && !profile->run.trace_nameless)
        CB_TRY(add_standing_rows(ret));
    CB_TRY(put_in_order(profile, metric_id, ret));
    CB_TRY(add_streams(profile, ret));
    struct cb_error *error =
        add_values(profile, &builder) ?: add_parts(profile, &builder, metric_id);
    error = error ?: add_callees(profile, &builder, metric_id) ?: add_evictors(profile, &builder);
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

struct cb_error *cb_ranking_init_from(struct cb_profile *profile, const struct cb_ranking *other,
                                      size_t metric, struct cb_ranking *ret)
{
    *ret = (struct cb_ranking){CB_BY_OBJECT, &profile->metrics.items[metric],
                               .totals = other->totals, .total_squares = other->total_squares,
                               .has_streams = other->has_streams};
    cb_vector_for_each (original, &other->rows) {
        CB_TRY_ALLOC(cb_vector_push(&ret->rows, *original));
        struct cb_row *row = &ret->rows.items[ret->rows.count - 1];
        row->amount = (struct cb_amount){0};
        row->threads = row->group = 0;
        row->hit_footprint = metric ? 0 : row->hit_footprint;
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
        cb_vector_deinit(&row->callees);
        cb_vector_deinit(&row->evictors);
    }
    cb_vector_deinit(&ranking->rows);
    cb_vector_deinit(&ranking->groups);
}
