/* SPDX-License-Identifier: MIT */
#include "analyze/scale/streams.h"

#include <math.h>

#include "analyze/scale/exact.h"
#include "analyze/scale/objects.h"
#include "profile/query.h"

/**
 * An instruction that runs less often than this part of its loop's busiest is not in each round.
 */
#define LEAST_PART 0.4
/** A stream that leads enters a line at least once in so many accesses. */
#define MOST_PER_LINE 128

struct reading {
    const struct cb_scale_request *request;
    const struct cb_scale_input *input;
    /** From an object and a location to its start. */
    struct cb_map starts;
    cb_stream_loops *loops;
};

void cb_stream_loops_deinit(cb_stream_loops *loops)
{
    cb_vector_for_each (loop, loops)
        cb_vector_deinit(&loop->streams);
    cb_vector_deinit(loops);
}

static struct cb_error *read_starts(const struct cb_profile *profile, struct cb_map *ret)
{
    for (const char *next = profile->run.reuse_starts; *next;) {
        uint64_t fields[3];
        for (int i = 0; i < 3; i++) {
            char *end;
            fields[i] = strtoull(next, &end, i < 2 ? 10 : 16);
            if (end == next || *end != ":: "[i])
                return cb_error_create("%s is damaged: its reuse_starts cannot be read",
                                       profile->name);
            next = end + 1;
        }
        CB_TRY_ALLOC(!fields[2] ||
                     cb_map_put(ret, fields[0], fields[1], (void *)(uintptr_t)fields[2]));
    }
    return NULL;
}

/** Includes the enclosing scopes, which tell the copies of an inlined loop apart. */
static uint64_t key_of_loop(const struct cb_scale_input *input, uint32_t scope)
{
    uint64_t key = 0;
    for (; scope; scope = input->tables.scopes.items[scope].parent)
        key = cb_hash_add(key, input->scope_keys.items[scope]);
    return key;
}

static const struct cb_keyed_object *object_in(const struct cb_scale_input *input, uint64_t key)
{
    return cb_map_get(&input->objects_by_key, key, 0);
}

static bool grows(const struct cb_scale_request *request, uint64_t key)
{
    const struct cb_keyed_object *small = object_in(request->inputs[0], key),
                                 *large = object_in(request->inputs[request->count - 1], key);
    return large && (!small || small->measures[CB_OBJECT_BYTES] < large->measures[CB_OBJECT_BYTES]);
}

static struct cb_error *take_stream(struct cb_result *result, void *context)
{
    struct reading *reading = context;
    const struct cb_scale_input *input = reading->input;
    struct cb_loop_stream stream = {.group = cb_result_number(result)};
    uint32_t location = cb_result_number(result);
    stream.code = cb_result_number(result);
    stream.accesses = cb_result_real(result);
    double far = cb_result_real(result);
    stream.stride = cb_result_number(result);
    const struct cb_reuse_group *group = &input->tables.groups.items[stream.group];
    stream.object = cb_object_of_group(input, stream.group);
    stream.leads = far * MOST_PER_LINE >= stream.accesses;
    stream.start = (uintptr_t)cb_map_get(&reading->starts, group->object, location);
    /* The sampled steps may lack this instruction, or their commonest may be from row to row. */
    if (group->stride || fabs((double)stream.stride) > input->line || !stream.stride)
        stream.stride = group->stride ?: (int64_t)ceil(input->line * far / stream.accesses);
    if (!stream.stride || !grows(reading->request, stream.object->key))
        return NULL;
    cb_stream_loops *loops = reading->loops;
    if (!loops->count || loops->items[loops->count - 1].scope != group->scope)
        CB_TRY_ALLOC(cb_vector_push(loops, (struct cb_stream_loop){group->scope,
                                                                   key_of_loop(input, group->scope),
                                                                   .accesses = stream.accesses}));
    struct cb_stream_loop *loop = &loops->items[loops->count - 1];
    CB_TRY_ALLOC(stream.accesses < LEAST_PART * loop->accesses ||
                 cb_vector_push(&loop->streams, stream));
    return NULL;
}

static int compare_streams(const void *left, const void *right)
{
    const struct cb_loop_stream *a = left, *b = right;
    return CB_COMPARE(a->object->key, b->object->key) ?: CB_COMPARE(a->start, b->start) ?: CB_COMPARE(a->code, b->code);
}

static struct cb_error *read_loops(const struct cb_scale_request *request,
                                   const struct cb_scale_input *input, cb_stream_loops *ret)
{
    struct reading reading = {request, input, .loops = ret};
    struct cb_error *error =
        read_starts(input->profile, &reading.starts)
            ?: cb_query(input->profile,
                        "SELECT g.id, p.location, l.address, p.accesses, p.far, s.stride"
                        " FROM reuse_point p JOIN reuse_group g ON g.id = p.reuse_group"
                        " JOIN location l ON l.id = p.location LEFT JOIN (SELECT "
                        "object, " CB_SQL_INSTRUCTION
                        " AS location, stride, max(steps) FROM stride JOIN location l ON l.id = "
                        "stride.location GROUP BY 1, 2) s"
                        " ON s.object = g.object AND s.location = p.location"
                        " WHERE g.scope AND NOT g.irregular AND p.accesses"
                        " ORDER BY g.scope, p.accesses DESC",
                        NULL, 0, take_stream, &reading);
    cb_map_deinit(&reading.starts);
    cb_vector_for_each (loop, ret)
        cb_vector_sort(&loop->streams, compare_streams);
    return error;
}

/** The busiest loop with the key, if its streams go through the same objects as this one's. */
static const struct cb_stream_loop *find_twin(const cb_stream_loops *loops,
                                              const struct cb_stream_loop *loop)
{
    const struct cb_stream_loop *twin = NULL;
    cb_vector_for_each (other, loops) {
        if (other->key == loop->key && (!twin || other->accesses > twin->accesses))
            twin = other;
    }
    if (!twin || twin->streams.count != loop->streams.count)
        return NULL;
    for (size_t i = 0; i < loop->streams.count; i++) {
        if (twin->streams.items[i].object->key != loop->streams.items[i].object->key)
            return NULL;
    }
    return twin;
}

/** @p twins has the loop in each input, or null. */
static bool scale_distance(const struct cb_scale_request *request,
                           const struct cb_stream_loop *const *twins, size_t from, size_t to,
                           int64_t *ret)
{
    double distances[CB_MAX_SIZES], scaled = 0;
    for (size_t i = 0; i < request->count && from != to; i++) {
        const struct cb_loop_stream *streams = twins[i] ? twins[i]->streams.items : NULL;
        if (!streams || !streams[from].start || !streams[to].start)
            return false;
        distances[i] = (double)(int64_t)(streams[to].start - streams[from].start);
    }
    bool is_exact = from == to || cb_scale_exactly(request, distances, &scaled);
    *ret = is_exact ? (int64_t)scaled : 0;
    return is_exact;
}

static void scale_bytes(const struct cb_scale_request *request, struct cb_loop_stream *stream)
{
    double bytes[CB_MAX_SIZES], scaled;
    for (size_t i = 0; i < request->count; i++) {
        const struct cb_keyed_object *same = object_in(request->inputs[i], stream->object->key);
        bytes[i] = same ? same->measures[CB_OBJECT_BYTES] : 0;
    }
    if (!cb_scale_exactly(request, bytes, &scaled)) {
        struct cb_formula formula = cb_fit_measure(request, stream->object, CB_OBJECT_BYTES);
        scaled = cb_formula_at(&formula, request->size);
    }
    stream->bytes = cb_whole_number(scaled);
}

static void scale_loop(const struct cb_scale_request *request, const struct cb_scaled *scaled,
                       const cb_stream_loops *of_inputs, struct cb_stream_loop *loop)
{
    const struct cb_scale_input *largest = request->inputs[request->count - 1];
    const struct cb_stream_loop *twins[CB_MAX_SIZES];
    for (size_t i = 0; i < request->count; i++)
        twins[i] = i + 1 < request->count ? find_twin(&of_inputs[i], loop) : loop;
    loop->accesses = 0;
    for (size_t i = 0; i < loop->streams.count; i++) {
        struct cb_loop_stream *stream = &loop->streams.items[i];
        stream->lowest = i && stream[-1].object == stream->object ? stream[-1].lowest : i;
        stream->knows_offset = scale_distance(request, twins, stream->lowest, i, &stream->offset);
        stream->knows_distance = scale_distance(request, twins, 0, i, &stream->distance);
        scale_bytes(request, stream);
        const struct cb_reuse_group *group = &scaled->tables.groups.items[stream->group];
        stream->stride = group->stride ?: stream->stride;
        stream->accesses *=
            cb_ratio(group->accesses, largest->tables.groups.items[stream->group].accesses);
        loop->accesses += stream->accesses;
    }
}

struct cb_error *cb_find_stream_loops(const struct cb_scale_request *request,
                                      const struct cb_scaled *scaled, cb_stream_loops *ret)
{
    cb_stream_loops of_inputs[CB_MAX_SIZES] = {0};
    struct cb_error *error = NULL;
    for (size_t i = 0; !error && i < request->count; i++)
        error =
            read_loops(request, request->inputs[i], i + 1 < request->count ? &of_inputs[i] : ret);
    for (size_t i = 0; !error && i < ret->count; i++)
        scale_loop(request, scaled, of_inputs, &ret->items[i]);
    for (size_t i = 0; i < request->count; i++)
        cb_stream_loops_deinit(&of_inputs[i]);
    return error;
}
