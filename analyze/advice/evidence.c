/* SPDX-License-Identifier: MIT */
#include "analyze/advice/evidence.h"

#include "analyze/advice/reuse.h"
#include "base/words.h"
#include "profile/query.h"
#include "profile/views/layouts.h"

/** Each end of an inner loop makes two steps irregular, so this admits loops of six rounds. */
#define REGULAR_STEPS (2.0 / 3)
/** A stream prefetcher follows steps of up to this many lines, and needs as many to start. */
#define STREAM_LINES 4
/** The most copies of an instruction that unrolling a loop is taken to make. */
#define MOST_COPIES 16

int64_t cb_find_unit(const struct cb_profile *profile, enum cb_metric_unit unit)
{
    cb_vector_for_each (metric, &profile->metrics) {
        if (metric->unit == unit)
            return metric - profile->metrics.items;
    }
    return -1;
}

uint64_t cb_point_accesses(const struct cb_evidence *evidence, const struct cb_access_point *point)
{
    struct cb_level_counts first = cb_point_counts(evidence, point, evidence->levels);
    if (first.has_detail)
        return first.misses + cb_level_hits(&first);
    int64_t metric = cb_find_unit(evidence->profile, CB_UNIT_ACCESSES);
    return metric < 0 ? 0 : point->values[metric];
}

bool cb_is_in_allocator(const struct cb_access_point *point)
{
    const char *routine = point->callee ?: point->place.function ?: "";
    return cb_starts_with(routine, "operator new") || cb_starts_with(routine, "operator delete") ||
           cb_is_word_in(routine,
                         "malloc calloc realloc free aligned_alloc posix_memalign memalign "
                         "_int_malloc _int_free malloc_consolidate unlink_chunk");
}

static struct cb_error *take_count(struct cb_result *result, void *context)
{
    struct cb_evidence *evidence = context;
    size_t metrics = evidence->profile->metrics.count;
    int64_t location = cb_result_number(result);
    uint64_t metric = cb_result_number(result), value = cb_result_number(result),
             samples = cb_result_number(result);
    size_t count = evidence->points.count;
    if (!count || evidence->points.items[count - 1].location != location) {
        struct cb_access_point point = {.location = location, .chases = cb_result_number(result)};
        point.place = cb_result_place(result);
        point.loop = cb_result_place(result);
        point.callee = cb_result_text(result, NULL);
        point.instruction = cb_result_number(result);
        point.loop_id = cb_result_number(result);
        point.only_writes = cb_result_number(result);
        point.loop_row = cb_map_get(evidence->loop_rows, location, 0);
        point.values = cb_arena_alloc(&evidence->profile->strings, metrics * sizeof(uint64_t));
        CB_TRY_ALLOC(point.values && cb_vector_push(&evidence->points, point));
    }
    struct cb_access_point *point = &evidence->points.items[evidence->points.count - 1];
    if (metric < metrics)
        point->values[metric] = value;
    if (metric == cb_ranked_metric(evidence))
        point->samples = samples;
    return NULL;
}

static int compare_locations(const void *key, const void *item)
{
    return CB_COMPARE(*(const int64_t *)key, ((const struct cb_access_point *)item)->location);
}

struct cb_access_point *cb_point_at(const struct cb_evidence *evidence, int64_t location)
{
    if (!evidence->points.count)
        return NULL;
    return bsearch(&location, evidence->points.items, evidence->points.count,
                   sizeof(*evidence->points.items), compare_locations);
}

/**
 * A row of the ranking may stand for several objects. The row with most steps comes last, and wins.
 */
static struct cb_error *take_steps(struct cb_result *result, void *context)
{
    struct cb_access_point *point = cb_point_at(context, cb_result_number(result));
    if (point) {
        point->steps.size = cb_result_number(result);
        point->steps.steps = cb_result_number(result);
        point->steps.stride = cb_result_number(result);
        point->steps.regular = cb_result_number(result);
        point->steps.near = cb_result_number(result);
        point->regular = cb_ratio(point->steps.regular, point->steps.steps) >= REGULAR_STEPS;
    }
    return NULL;
}

/**
 * Streams are counted exactly, so where most accesses are in streams, they correct the sampled
 * steps. Only the sampled steps tell of vector lanes, unrolled copies and irregular steps.
 */
static void apply_streams(const struct cb_evidence *evidence, struct cb_access_point *point)
{
    const struct cb_stream_sums *sums = &point->streams->sums;
    const struct cb_distribution *strides = &point->streams->of[CB_STREAM_STRIDE];
    struct cb_stream_value moving = {0, sums->streams, sums->predictable}, best = {0};
    uint64_t line = evidence->levels->line;
    double near = 0;
    for (size_t i = 0; i < strides->count; i++) {
        const struct cb_stream_value *stride = &strides->values[i];
        if (stride->value) {
            best = stride->accesses > best.accesses ? *stride : best;
            near += cb_magnitude(stride->value) <= line
                        ? (double)(stride->accesses - stride->streams)
                        : 0;
        } else {
            moving.streams -= CB_MIN(stride->streams, moving.streams);
            moving.accesses -= CB_MIN(stride->accesses, moving.accesses);
        }
    }
    uint64_t repeats = moving.accesses - CB_MIN(moving.streams, moving.accesses);
    if (!best.value || cb_ratio(repeats, sums->accesses) < REGULAR_STEPS)
        return;

    struct cb_stride *steps = &point->steps;
    bool sampled = steps->steps >= CB_ENOUGH_SAMPLES;
    uint64_t length = cb_magnitude(best.value), single = cb_step_length(point);
    bool is_short =
        cb_ratio(moving.accesses, moving.streams) * (double)length < (double)(STREAM_LINES * line);
    /* Short streams are as good as a long one if each begins near the last. */
    if (is_short && !sampled)
        return;
    if (!sampled || !single || length % single || length / single > MOST_COPIES)
        steps->stride = best.value;
    if (sampled)
        near = cb_ratio(steps->near, steps->steps) * (double)sums->accesses;
    steps->size = CB_MAX(steps->size, point->streams->size);
    steps->steps = sums->accesses;
    steps->regular = repeats;
    steps->near = (uint64_t)near;
    point->regular = true;
    point->short_streams = is_short;
}

static struct cb_error *add_streams(struct cb_evidence *evidence)
{
    int64_t object = evidence->row->object;
    CB_CLEANUP(cb_map_deinit) struct cb_map streams = {0};
    if (evidence->row->streams)
        CB_TRY(cb_read_streams(evidence->profile, CB_BY_ACCESS, object, &streams));
    cb_vector_for_each (point, &evidence->points) {
        if ((point->streams = cb_map_get(&streams, point->location << 32 | object, 0)))
            apply_streams(evidence, point);
    }
    return NULL;
}

static struct cb_error *take_field(struct cb_result *result, void *context)
{
    struct cb_evidence *evidence = context;
    struct cb_field_use use = {.field = cb_result_field(result)};
    CB_TRY_ALLOC(cb_vector_push(&evidence->fields, use));
    return NULL;
}

static struct cb_error *take_processes(struct cb_result *result, void *context)
{
    struct cb_evidence *evidence = context;
    /* In a merge, each row of `process` stands for one process of every rank. */
    uint64_t ranks = evidence->row->spread.present ?: cb_profile_runs(evidence->profile);
    evidence->processes = cb_result_number(result) * ranks;
    return NULL;
}

static enum cb_access_order classify(const struct cb_evidence *evidence,
                                     const struct cb_access_point *point)
{
    const struct cb_stride *steps = &point->steps;
    /* The rules for steps divide by the geometry of a cache. */
    if (steps->steps < CB_ENOUGH_SAMPLES || !evidence->has_levels)
        return point->chases ? CB_WALK_CHASING : CB_WALK_UNKNOWN;
    uint64_t line = evidence->levels->line, length = cb_step_length(point);
    /* Misses come with the jumps, so what counts is how many bytes it walks between two jumps. */
    double run = cb_ratio(steps->steps, steps->steps - CB_MIN(steps->near, steps->steps) + 1) *
                 (double)CB_MIN(CB_MAX(length, steps->size), line);
    if (run >= (double)(STREAM_LINES * line))
        return length ? CB_WALK_IN_ORDER : CB_WALK_UNKNOWN;
    if (length >= line && point->regular) {
        bool next_record = evidence->fields.count && length == evidence->row->type_size;
        return next_record || length <= STREAM_LINES * line ? CB_WALK_IN_ORDER : CB_WALK_STRIDED;
    }
    return point->chases ? CB_WALK_CHASING : CB_WALK_IRREGULAR;
}

static struct cb_error *classify_points(struct cb_evidence *evidence)
{
    uint64_t sums[CB_WALKS] = {0}, in_short_streams[CB_WALKS] = {0};
    cb_vector_for_each (point, &evidence->points)
        point->walk = classify(evidence, point);
    cb_add_reuse_groups(evidence);
    CB_TRY(cb_find_chains(evidence));
    cb_vector_for_each (point, &evidence->points) {
        sums[point->walk] += point->values[cb_ranked_metric(evidence)];
        if (point->short_streams)
            in_short_streams[point->walk] += point->values[cb_ranked_metric(evidence)];
        for (size_t i = 0; i < evidence->level_count && point->walk == CB_WALK_IN_ORDER; i++)
            evidence->streamed[i] += point->values[evidence->levels[i].metric];
    }
    for (enum cb_access_order walk = 0; walk < CB_WALKS; walk++)
        evidence->walk = sums[walk] > sums[evidence->walk] ? walk : evidence->walk;
    evidence->short_streams = 2 * in_short_streams[evidence->walk] > sums[evidence->walk];
    return NULL;
}

/** Naming the metrics lets SQLite use the table's key. */
#define OF_THE_OBJECT " WHERE c.metric IN (SELECT id FROM metric) AND c.object = ?1"

struct cb_error *cb_evidence_gather(struct cb_evidence *evidence)
{
    const int64_t parameters[] = {evidence->row->object, evidence->row->type};
    static const struct {
        const char *sql;
        cb_result_handler *take;
    } queries[] = {
        {"SELECT l.id, c.metric, sum(c.value), sum(c.samples), l.chases, l.module, l.function,"
         " l.file, l.line, k.module, k.function, k.file, k.line, l.callee, " CB_SQL_INSTRUCTION
         ", l.loop, l.access IS 'write' FROM count c"
         " JOIN location l ON l.id = c.location LEFT JOIN loop k ON k.id = l.loop" OF_THE_OBJECT
         " GROUP BY 1, 2 ORDER BY 1",
         take_count},
        {"SELECT location, size, steps, stride, regular, near FROM stride WHERE object = ?1"
         " ORDER BY steps",
         take_steps},
        {"SELECT offset, size, name, type_name FROM field WHERE type = ?2 AND name IS NOT NULL"
         " ORDER BY offset",
         take_field},
        {"SELECT max(1, count(DISTINCT t.process)) FROM count c"
         " JOIN thread t ON t.id = c.thread" OF_THE_OBJECT,
         take_processes},
    };
    for (size_t i = 0; i < CB_ARRAY_SIZE(queries); i++)
        CB_TRY(cb_query(evidence->profile, queries[i].sql, parameters, CB_ARRAY_SIZE(parameters),
                        queries[i].take, evidence));
    CB_TRY(add_streams(evidence));
    CB_TRY(classify_points(evidence));
    evidence->is_unread = cb_is_unread(evidence);
    return cb_find_hot_fields(evidence);
}

void cb_evidence_deinit(struct cb_evidence *evidence)
{
    cb_vector_deinit(&evidence->points);
    cb_vector_deinit(&evidence->fields);
}
