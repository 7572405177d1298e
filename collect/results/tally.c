/* SPDX-License-Identifier: MIT */
#include "collect/results/tally.h"

/** Generated code has ever new addresses, so only this many get a location of their own. */
#define MOST_GENERATED_LOCATIONS 8192
/** Any call may reach much of a library. Beyond this many pairs, new ones get no caller. */
#define MOST_CALLED_LOCATIONS (1 << 17)
#define NARROWEST_SLICE_NS 250000

void cb_tally_clear(struct cb_tally *tally)
{
    cb_vector_deinit(&tally->evictions);
    cb_vector_deinit(&tally->estimates);
    cb_vector_deinit(&tally->strides);
    cb_vector_deinit(&tally->streams);
    cb_vector_deinit(&tally->spare_counts);
    tally->timeline = (struct cb_timeline){0};
    cb_map_deinit(&tally->counts);
    cb_map_deinit(&tally->positions);
    cb_arena_deinit(&tally->arena);
}

void cb_tally_deinit(struct cb_tally *tally)
{
    cb_tally_clear(tally);
    cb_vector_deinit(&tally->locations);
    cb_map_deinit(&tally->location_ids);
    cb_map_deinit(&tally->redirections);
    cb_map_deinit(&tally->called_ids);
    cb_call_tree_deinit(&tally->calls);
    free(tally->row_ids);
}

struct cb_error *cb_tally_location(struct cb_tally *tally, struct cb_frame frame, uint32_t *ret)
{
    if (!frame.module && !tally->has_bare_code &&
        !cb_map_get(&tally->location_ids, 0, frame.address) &&
        tally->generated_locations++ >= MOST_GENERATED_LOCATIONS)
        frame.address = cb_align_down(frame.address, CB_GENERATED_CODE_PIECE);
    uintptr_t number =
        (uintptr_t)cb_map_get(&tally->location_ids, (uintptr_t)frame.module, frame.address);
    if (!number) {
        CB_TRY_ALLOC(cb_vector_push(&tally->locations, (struct cb_location){.frame = frame}));
        number = tally->locations.count;
        CB_TRY_ALLOC(cb_map_put(&tally->location_ids, (uintptr_t)frame.module, frame.address,
                                (void *)number));
    }
    *ret = number - 1;
    return NULL;
}

struct cb_error *cb_tally_add_caller(struct cb_tally *tally, uint32_t caller, uint32_t *location)
{
    uintptr_t number = (uintptr_t)cb_map_get(&tally->called_ids, *location, caller);
    if (!number && tally->called_ids.count == MOST_CALLED_LOCATIONS)
        return NULL;
    if (!number) {
        struct cb_location called = tally->locations.items[*location];
        called.caller = caller + 1;
        called.instruction = *location;
        called.wanted = false;
        CB_TRY_ALLOC(cb_vector_push(&tally->locations, called));
        number = tally->locations.count;
        CB_TRY_ALLOC(cb_map_put(&tally->called_ids, *location, caller, (void *)number));
    }
    *location = number - 1;
    return NULL;
}

static uint64_t first_half(struct cb_count_key key)
{
    return (uint64_t)key.object << 32 | key.location;
}

static uint64_t second_half(struct cb_count_key key)
{
    return (uint64_t)key.field << 32 | key.thread << 16 | key.metric << 8 | key.slice;
}

struct cb_amount *cb_tally_amount(struct cb_tally *tally, struct cb_count_key key)
{
    struct cb_profile_count *count = cb_map_get(&tally->counts, first_half(key), second_half(key));
    if (count)
        return &count->amount;
    count = tally->spare_counts.count ? tally->spare_counts.items[--tally->spare_counts.count]
                                      : cb_arena_new(&tally->arena, struct cb_profile_count);
    if (!count || !cb_map_put(&tally->counts, first_half(key), second_half(key), count))
        return NULL;
    *count = (struct cb_profile_count){.key = key};
    return &count->amount;
}

void cb_tally_want(struct cb_tally *tally, uint32_t object, uint32_t location)
{
    tally->objects->all.items[object]->sampled = true;
    tally->locations.items[location].wanted = true;
}

struct cb_error *cb_tally_add(struct cb_tally *tally, struct cb_count_key key, uint64_t value)
{
    struct cb_amount *amount = cb_tally_amount(tally, key);
    CB_TRY_ALLOC(amount);
    amount->value += value;
    tally->objects->all.items[key.object]->sampled = true;
    return NULL;
}

static struct cb_error *merge_slices(struct cb_tally *tally)
{
    CB_CLEANUP(cb_map_deinit) struct cb_map narrow = tally->counts;
    tally->counts = (struct cb_map){0};
    tally->timeline.width *= 2;
    cb_map_for_each (entry, &narrow) {
        struct cb_profile_count count = *(struct cb_profile_count *)entry->value;
        count.key.slice = (count.key.slice + 1) / 2;
        CB_TRY_ALLOC(cb_vector_push(&tally->spare_counts, entry->value));
        struct cb_amount *amount = cb_tally_amount(tally, count.key);
        CB_TRY_ALLOC(amount);
        cb_amount_add(amount, count.amount);
    }
    return NULL;
}

struct cb_error *cb_tally_reach(struct cb_tally *tally, uint64_t nanoseconds)
{
    struct cb_timeline *timeline = &tally->timeline;
    if (!timeline->unit)
        *timeline =
            (struct cb_timeline){CB_SLICES_OF_NANOSECONDS, nanoseconds, 1, NARROWEST_SLICE_NS};
    if (nanoseconds >= timeline->start && nanoseconds - timeline->start < INT64_MAX)
        timeline->span = CB_MAX(timeline->span, nanoseconds - timeline->start + 1);
    while ((timeline->span - 1) / timeline->width >= CB_MAX_SLICES)
        CB_TRY(merge_slices(tally));
    return NULL;
}

uint32_t cb_tally_slice(const struct cb_tally *tally, uint64_t nanoseconds)
{
    const struct cb_timeline *timeline = &tally->timeline;
    uint64_t since = nanoseconds > timeline->start ? nanoseconds - timeline->start : 0;
    return 1 + CB_MIN(since, timeline->span - 1) / timeline->width;
}

uint64_t *cb_tally_positions(struct cb_tally *tally, uint32_t metric, uint32_t object)
{
    return cb_map_obtain(&tally->positions, object, metric, &tally->arena,
                         sizeof(uint64_t[CB_POSITIONS]));
}

/* A redirection is one more than the row, and the field in its upper half. */
struct cb_error *cb_tally_redirect(struct cb_tally *tally, uint32_t object, uint32_t location,
                                   uint32_t row, uint32_t field)
{
    CB_TRY_ALLOC(cb_map_put(&tally->redirections, object, location,
                            (void *)((uintptr_t)field << 32 | (row + 1))));
    return NULL;
}

uint32_t cb_tally_row(const struct cb_tally *tally, uint32_t object, uint32_t location)
{
    uint32_t number = (uintptr_t)cb_map_get(&tally->redirections, object, location);
    return number ? number - 1 : tally->row_ids[object];
}

static void write_timeline(const struct cb_timeline *timeline, struct cb_writer *writer)
{
    if (!timeline->unit)
        return;
    struct cb_run_description *run = cb_writer_run(writer);
    run->slice_unit = timeline->unit;
    run->slice_width = timeline->width;
    run->span = timeline->span;
}

static int compare_counts(const void *left, const void *right)
{
    struct cb_count_key a = ((const struct cb_profile_count *)left)->key,
                        b = ((const struct cb_profile_count *)right)->key;
    int order = CB_COMPARE(a.metric, b.metric) ?: CB_COMPARE(first_half(a), first_half(b));
    order = order ?: CB_COMPARE(a.thread, b.thread);
    return order ?: CB_COMPARE(second_half(a), second_half(b));
}

/** In the table's order, which SQLite takes fastest. Marks the locations in @p used. */
static struct cb_error *write_counts(const struct cb_tally *tally, bool *used,
                                     struct cb_writer *writer)
{
    CB_AUTO_VECTOR(struct cb_profile_count) counts = {0};
    cb_map_for_each (entry, &tally->counts) {
        struct cb_profile_count count = *(struct cb_profile_count *)entry->value;
        uintptr_t redirection =
            (uintptr_t)cb_map_get(&tally->redirections, count.key.object, count.key.location);
        count.key.field = redirection ? redirection >> 32 : count.key.field;
        count.key.object = cb_tally_row(tally, count.key.object, count.key.location);
        used[count.key.location] = true;
        CB_TRY_ALLOC(cb_vector_push(&counts, count));
    }
    cb_vector_sort(&counts, compare_counts);
    cb_vector_for_each (count, &counts)
        cb_write_row(writer, count);
    return NULL;
}

static int compare_strides(const void *left, const void *right)
{
    const struct cb_stride *a = left, *b = right;
    int order = CB_COMPARE(a->object, b->object) ?: CB_COMPARE(a->location, b->location);
    order = order ?: CB_COMPARE(b->steps, a->steps);
    return order ?: CB_COMPARE(a->stride, b->stride);
}

/** Of the objects in one row, the one with the most steps gives an instruction's stride. */
static struct cb_error *write_strides(const struct cb_tally *tally, struct cb_writer *writer)
{
    CB_AUTO_VECTOR(struct cb_stride) strides = {0};
    cb_vector_for_each (seen, &tally->strides) {
        struct cb_stride stride = *seen;
        stride.object = cb_tally_row(tally, stride.object, stride.location);
        CB_TRY_ALLOC(cb_vector_push(&strides, stride));
    }
    cb_vector_sort(&strides, compare_strides);
    for (size_t i = 0; i < strides.count;) {
        struct cb_stride sum = strides.items[i];
        while (++i < strides.count && strides.items[i].object == sum.object &&
               strides.items[i].location == sum.location) {
            sum.steps += strides.items[i].steps;
            sum.regular += strides.items[i].regular;
            sum.near += strides.items[i].near;
        }
        cb_write_row(writer, &sum);
    }
    return NULL;
}

/** Marks the locations in @p used. */
static void write_calls(const struct cb_tally *tally, bool *used, struct cb_writer *writer)
{
    const struct cb_call_tree *tree = &tally->calls;
    for (size_t i = 0; i < tree->calls.count; i++) {
        const struct cb_profile_call *call = &tree->calls.items[i];
        if (call->location)
            used[call->location - 1] = true;
        cb_write_row_with_id(writer, i + 1, call);
    }
    cb_map_for_each (entry, &tree->weights) {
        struct cb_stack_weight row = {entry->first >> 32, (uint32_t)entry->first, entry->second,
                                      (uintptr_t)entry->value};
        if (row.object != CB_NO_OBJECT && !tally->objects->all.items[row.object]->sampled)
            continue;
        if (row.object != CB_NO_OBJECT)
            row.object = cb_tally_row(tally, row.object, row.location);
        used[row.location] = true;
        cb_write_row(writer, &row);
    }
}

struct cb_error *cb_tally_write(const struct cb_tally *tally, struct cb_writer *writer)
{
    const uint32_t *row_ids = tally->row_ids;
    CB_AUTO_FREE bool *used = calloc(tally->locations.count + 1, sizeof(*used));
    CB_TRY_ALLOC(used);
    CB_TRY(write_counts(tally, used, writer));
    CB_TRY(write_strides(tally, writer));
    cb_vector_for_each (counted, &tally->streams) {
        if (!tally->objects->all.items[counted->object]->sampled)
            continue;
        struct cb_stream_counts streams = *counted;
        streams.object = cb_tally_row(tally, streams.object, streams.location);
        used[streams.location] = true;
        cb_write_streams(writer, &streams);
    }
    write_calls(tally, used, writer);
    write_timeline(&tally->timeline, writer);
    cb_map_for_each (entry, &tally->positions) {
        if (!tally->objects->all.items[entry->first]->is_split)
            cb_write_positions(writer, entry->second, row_ids[entry->first], entry->value);
    }
    cb_vector_for_each (estimate, &tally->estimates)
        cb_write_row(writer, &(struct cb_estimate){estimate->method, row_ids[estimate->object],
                                                   estimate->value});
    cb_vector_for_each (counted, &tally->evictions) {
        struct cb_eviction eviction = *counted;
        eviction.object = cb_tally_row(tally, eviction.object, eviction.location);
        eviction.by_object = cb_tally_row(tally, eviction.by_object, eviction.by_location);
        cb_write_row(writer, &eviction);
    }
    return cb_locations_write(tally, used, tally->objects->namer, writer);
}
