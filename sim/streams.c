/* SPDX-License-Identifier: MIT */
/*
 * The sink that counts regular sections by object and location: METRIC's stream metrics.
 *
 * A section that stays in one block is counted whole when it begins, and its other accesses are not
 * looked at. Any other is followed an access at a time, and cut where its object or its
 * caller changes.
 */
#include "base/progression.h"
#include "collect/results/tally.h"
#include "sim/options.h"
#include "tracer/callers.h"

/** The most frequent values. A new one replaces the rarest and inherits its weight (Space-Saving).
 */
struct commonest {
    struct cb_stream_value values[CB_STREAM_VALUES];
    uint64_t weights[CB_STREAM_VALUES];
};

/** Of one location in one object. */
struct cb_stream_tally {
    struct cb_stream_sums sums;
    uint32_t object, location, size;
    /** One for each cb_stream_property, or null before the first stream. */
    struct commonest *commonest;
};

struct cb_open_section {
    /** Null for what is not counted. */
    struct cb_stream_tally *owner;
    /** The point's `location` above the index entry's `number`, for which `owner` holds. */
    uint64_t key;
    int64_t stride;
    /** The accesses that count for the owner, and are not yet in its sums. */
    uint32_t pending;
    /** While it is followed, how many accesses may still come. Otherwise 0. */
    uint32_t left;
    uint32_t length;
};

struct cb_streams {
    struct cb_counter counter;
    /** It finds the sections itself, and ignores those of batches. */
    bool detects;
    CB_VECTOR(struct cb_progression) progressions;
    struct cb_arena arena;
    /** From object and location to cb_stream_tally. */
    struct cb_map sums;
    /** Each point's latest section. To a codec, points of the same id are one in all processes. */
    CB_VECTOR(struct cb_open_section) open;
    /** How many of those are being followed. */
    size_t followed;
    /** The batch's sections that are still to come. */
    const struct cb_section *next, *end;
};

static void destroy(void *context)
{
    struct cb_streams *streams = context;
    cb_vector_deinit(&streams->open);
    cb_vector_deinit(&streams->progressions);
    cb_map_deinit(&streams->sums);
    cb_arena_deinit(&streams->arena);
    free(streams);
}

/** What is left of the sections under way will count. */
static void reset(void *context)
{
    struct cb_streams *streams = context;
    cb_map_deinit(&streams->sums);
    cb_arena_deinit(&streams->arena);
    streams->followed = streams->progressions.count = 0;
    /* A section that was counted whole may have any number of accesses to go, so follow them all.
     */
    cb_vector_for_each (open, &streams->open) {
        *open = (struct cb_open_section){.stride = open->stride,
                                         .left = open->length ? open->length - 1 : 0,
                                         .length = open->length};
        streams->followed += open->left != 0;
    }
}

static void note_value(struct commonest *commonest, int64_t value, uint32_t length)
{
    size_t place = 0;
    while (place < CB_STREAM_VALUES && commonest->values[place].value != value &&
           commonest->weights[place])
        place++;
    if (place == CB_STREAM_VALUES) {
        place = 0;
        for (size_t i = 1; i < CB_STREAM_VALUES; i++)
            place = commonest->weights[i] < commonest->weights[place] ? i : place;
        commonest->values[place] = (struct cb_stream_value){0};
    }
    commonest->values[place].value = value;
    commonest->values[place].streams++;
    commonest->values[place].accesses += length;
    commonest->weights[place] += length;
}

/** @p owner must have its `commonest` if the piece is long enough to be a stream. */
CB_FAST_PATH void add_piece(struct cb_stream_tally *owner, uint32_t length, int64_t stride)
{
    owner->sums.accesses += length;
    if (length < CB_SHORTEST_SECTION)
        return;
    owner->sums.predictable += length;
    owner->sums.streams++;
    note_value(&owner->commonest[CB_STREAM_LENGTH], length, length);
    note_value(&owner->commonest[CB_STREAM_STRIDE], stride, length);
}

CB_FAST_PATH struct cb_error *settle(struct cb_streams *streams, struct cb_open_section *open)
{
    struct cb_stream_tally *owner = open->owner;
    if (cb_likely(owner)) {
        if (cb_unlikely(!owner->commonest) && open->pending >= CB_SHORTEST_SECTION)
            CB_TRY_ALLOC(owner->commonest = cb_arena_alloc(
                             &streams->arena, CB_STREAM_PROPERTIES * sizeof(struct commonest)));
        add_piece(owner, open->pending, open->stride);
    }
    open->pending = 0;
    return NULL;
}

static struct cb_error *find_owner_slowly(struct cb_streams *streams,
                                          const struct cb_stretch *stretch,
                                          const struct cb_access *access, size_t index,
                                          struct cb_index_entry *entry)
{
    uint32_t id = cb_access_point(access->info);
    struct cb_point *point = &stretch->points[id];
    struct cb_open_section *open = &streams->open.items[id];
    if (!entry->number || !point->location)
        CB_TRY(stretch->identify(stretch, access, entry));
    struct cb_access_location found;
    CB_TRY(cb_locate_access(stretch, point, index, &found));
    uint64_t key = ((uint64_t)found.id + 1) << 32 | entry->number;
    if (key == open->key)
        return NULL;
    CB_TRY(settle(streams, open));
    uint32_t object = entry->number - 1, location = found.id;
    struct cb_stream_tally *owner = cb_map_get(&streams->sums, object, location);
    if (!owner && object != CB_OBJECT_PROFILER) {
        CB_TRY_ALLOC((owner = cb_arena_new(&streams->arena, struct cb_stream_tally)) &&
                     cb_map_put(&streams->sums, object, location, owner));
        *owner = (struct cb_stream_tally){
            .object = object, .location = location, .size = cb_access_size(access->info)};
    }
    open->owner = owner;
    open->key = key;
    return NULL;
}

/** Makes the access's object and location the owner, and ends the piece if that was another. */
CB_FAST_PATH struct cb_error *find_owner(struct cb_streams *streams,
                                         const struct cb_stretch *stretch,
                                         const struct cb_access *access, size_t index,
                                         struct cb_index_entry *ret)
{
    uint32_t id = cb_access_point(access->info);
    *ret = cb_address_index_find(stretch->index, access->address);
    uint64_t key = (uint64_t)stretch->points[id].location << 32 | ret->number;
    if (cb_likely(key == streams->open.items[id].key && key && !stretch->points[id].needs_caller))
        return NULL;
    return find_owner_slowly(streams, stretch, access, index, ret);
}

/** Whether some of the stretch's records were left out, or do not count. */
CB_FAST_PATH bool is_selected(const struct cb_stretch *stretch)
{
    return stretch->accesses != stretch->records;
}

CB_FAST_PATH bool counts(const struct cb_stretch *stretch, size_t index)
{
    uint32_t id = cb_access_point(stretch->records[index].info);
    if (cb_unlikely(is_selected(stretch)))
        id = index < stretch->count ? cb_access_point(stretch->accesses[index].info)
                                    : CB_UNCOUNTED_POINT;
    return id != CB_UNCOUNTED_POINT && id < stretch->point_count;
}

/** For the accesses at which no section begins. */
static struct cb_error *follow(struct cb_streams *streams, const struct cb_stretch *stretch,
                               size_t index, size_t end)
{
    const struct cb_access *accesses = stretch->records;
    struct cb_open_section *all = streams->open.items;
    const size_t known = streams->open.count;
    const bool selects = is_selected(stretch);
    for (; index < end; index++) {
        uint32_t id = cb_access_point(accesses[index].info);
        if (cb_unlikely(id >= known))
            continue;
        struct cb_open_section *open = &all[id];
        if (cb_likely(!open->left)) {
            if (cb_unlikely(selects) && open->pending && !counts(stretch, index))
                open->pending--;
            continue;
        }
        if (counts(stretch, index)) {
            struct cb_index_entry entry;
            CB_TRY(find_owner(streams, stretch, &accesses[index], index, &entry));
            open->pending++;
        }
        streams->followed -= !--open->left;
    }
    return NULL;
}

CB_FAST_PATH bool stays_in(struct cb_extent block, uint64_t address,
                           const struct cb_section *section)
{
    int64_t distance;
    return !__builtin_mul_overflow(section->stride, section->length - 1, &distance) &&
           (!distance || address + distance - block.start < block.end - block.start);
}

CB_FAST_PATH struct cb_error *begin(struct cb_streams *streams, const struct cb_stretch *stretch,
                                    const struct cb_section *section, size_t index)
{
    const struct cb_access *access = &stretch->records[index];
    uint32_t id = cb_access_point(access->info);
    if (cb_unlikely(id >= streams->open.count || !section->length))
        return NULL;
    struct cb_open_section *open = &streams->open.items[id];
    CB_TRY(settle(streams, open));
    streams->followed -= open->left != 0;
    open->stride = section->stride;
    open->length = section->length;
    if (counts(stretch, index)) {
        struct cb_index_entry entry;
        CB_TRY(find_owner(streams, stretch, access, index, &entry));
        bool whole =
            section->length == 1 ||
            (!stretch->may_end && stays_in(cb_index_block(stretch->index, entry, access->address),
                                           access->address, section));
        open->pending = whole ? section->length : 1;
        open->left = section->length - open->pending;
    } else {
        open->left = section->length - 1;
    }
    streams->followed += open->left != 0;
    return NULL;
}

/** The owner's `pending` accesses are the latest of the point's progression. */
static struct cb_error *detect(struct cb_streams *streams, const struct cb_stretch *stretch)
{
    CB_TRY_ALLOC(cb_vector_reserve(&streams->progressions, stretch->point_count));
    while (streams->progressions.count < stretch->point_count)
        streams->progressions.items[streams->progressions.count++] = (struct cb_progression){0};
    const struct cb_access *access = stretch->accesses, *end = access + stretch->count;
    for (; access < end; access++) {
        uint32_t id = cb_access_point(access->info);
        if (id == CB_UNCOUNTED_POINT || cb_unlikely(id >= stretch->point_count))
            continue;
        struct cb_open_section *open = &streams->open.items[id];
        struct cb_progression *progression = &streams->progressions.items[id];
        if (cb_unlikely(progression->length == UINT32_MAX) ||
            !cb_progression_extend(progression, access->address)) {
            cb_progression_turn(progression, access->address);
            uint32_t kept = CB_MIN(open->pending, progression->length - 1);
            open->pending -= kept;
            CB_TRY(settle(streams, open));
            open->pending = kept;
            open->stride = (int64_t)progression->stride;
        }
        struct cb_index_entry entry;
        CB_TRY(find_owner(streams, stretch, access, access - stretch->accesses, &entry));
        open->pending++;
    }
    return NULL;
}

static void start_batch(void *context, const struct cb_batch *batch)
{
    struct cb_streams *streams = context;
    streams->next = batch->sections;
    streams->end = batch->sections ? batch->sections + batch->section_count : NULL;
}

static struct cb_error *take(void *context, const struct cb_stretch *stretch)
{
    struct cb_streams *streams = context;
    if (!streams->detects && !streams->open.count && streams->next == streams->end)
        return NULL;
    CB_TRY_ALLOC(cb_vector_reserve(&streams->open, stretch->point_count));
    while (streams->open.count < stretch->point_count)
        streams->open.items[streams->open.count++] = (struct cb_open_section){0};
    if (streams->detects)
        return detect(streams, stretch);
    size_t start = stretch->records - stretch->batch->accesses, done = 0;
    const struct cb_section *section = streams->next, *end = streams->end;
    for (; section != end && section->access < start + stretch->record_count; section++) {
        /* The accesses of a thread that the collector does not know come in no stretch. */
        if (cb_unlikely(section->access < start + done))
            continue;
        size_t index = section->access - start;
        if ((streams->followed || is_selected(stretch)) && done < index)
            CB_TRY(follow(streams, stretch, done, index));
        CB_TRY(begin(streams, stretch, section, index));
        done = index + 1;
    }
    streams->next = section;
    return streams->followed || is_selected(stretch)
               ? follow(streams, stretch, done, stretch->record_count)
               : NULL;
}

static struct cb_error *publish_owner(const struct cb_stream_tally *owner, struct cb_tally *tally)
{
    if (!owner->sums.accesses)
        return NULL;
    struct cb_stream_counts counts = {
        .object = owner->object, .location = owner->location, owner->size, owner->sums};
    for (int i = 0; owner->commonest && i < CB_STREAM_PROPERTIES; i++)
        memcpy(counts.values[i], owner->commonest[i].values, sizeof(counts.values[i]));
    CB_TRY_ALLOC(cb_vector_push(&tally->streams, counts));
    return NULL;
}

/** Sections that are still open count with the accesses that they have so far. */
static struct cb_error *publish(void *context, struct cb_tally *tally)
{
    const struct cb_streams *streams = context;
    cb_map_for_each (entry, &streams->sums)
        CB_TRY(publish_owner(entry->value, tally));
    cb_vector_for_each (open, &streams->open) {
        if (!open->owner)
            continue;
        struct commonest commonest[CB_STREAM_PROPERTIES] = {0};
        struct cb_stream_tally piece = *open->owner;
        piece.sums = (struct cb_stream_sums){0};
        piece.commonest = commonest;
        add_piece(&piece, open->pending, open->stride);
        CB_TRY(publish_owner(&piece, tally));
    }
    return NULL;
}

struct cb_error *cb_add_stream_sink(const struct cb_sim_options *options,
                                    struct cb_follower *follower)
{
    struct cb_streams *streams = calloc(1, sizeof(*streams));
    CB_TRY_ALLOC(streams);
    streams->detects = options->streams;
    streams->counter = (struct cb_counter){streams, .reset = reset, .publish = publish};
    struct cb_sink sink = {streams, .take = take, .start_batch = start_batch, .destroy = destroy,
                           .warm_up = 1};
    return cb_follower_add_sink(follower, sink, &streams->counter);
}
