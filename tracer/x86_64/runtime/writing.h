/* SPDX-License-Identifier: MIT */
/**
 * @file Adds events to a thread's feed. Needs no libc.
 *
 * The runtime does this, and the collector for a thread that has stopped. The program may have
 * overwritten the area, so no index is taken on trust.
 */
#ifndef CB_TRACER_X86_64_RUNTIME_WRITING_H
#define CB_TRACER_X86_64_RUNTIME_WRITING_H

#include "base/util.h"
#include "tracer/x86_64/runtime/lanes.h"
#include "tracer/x86_64/runtime/protocol.h"

static inline struct cb_ring_chunk *cb_head_chunk(struct cb_thread_area *area)
{
    return cb_chunk_at(area, area->ring.head);
}

/** The cursor at the start of the head chunk. */
static inline uint64_t cb_first_cursor(struct cb_thread_area *area)
{
    return area->copy.self + ((char *)cb_head_chunk(area)->accesses - (char *)area);
}

/** It is more than CB_CHUNK_ACCESSES if @p cursor lies outside the head chunk. */
static inline uint64_t cb_accesses_before(struct cb_thread_area *area, uint64_t cursor)
{
    return (cursor - cb_first_cursor(area)) / sizeof(struct cb_access);
}

static inline bool cb_head_chunk_is_full(struct cb_thread_area *area)
{
    return cb_accesses_before(area, area->copy.cursor) >= CB_FULL_CHUNK_ACCESSES / 8 * 7 ||
           cb_head_chunk(area)->fill.event_bytes >= CB_FULL_CHUNK_EVENT_BYTES;
}

/** In a whole trace, a block's work is its instructions. */
static inline uint64_t cb_instructions_run(const struct cb_thread_area *area)
{
    return cb_work_done(&area->copy);
}

/** Adds the strokes since the last call to the plan of excerpts. */
static inline void cb_count_strokes(struct cb_thread_area *area)
{
    if (!area->is_plan_halted)
        area->excerpts.now += (uint16_t)(area->copy.fuel + area->fuel_given);
    area->fuel_given = -area->copy.fuel;
}

/**
 * Gives as much fuel as the head chunk has room for, or else enough for one record. It runs out
 * where an excerpt begins, and at each basic block in one, so that other code pays nothing for
 * them.
 */
static inline void cb_refuel(struct cb_thread_area *area)
{
    uint64_t room = cb_head_chunk_is_full(area)
                        ? 1
                        : CB_FULL_CHUNK_ACCESSES - cb_accesses_before(area, area->copy.cursor);
    cb_count_strokes(area);
    const struct cb_excerpt_plan *plan = &area->excerpts;
    if (area->takes_excerpts && !area->is_plan_halted)
        room = cb_excerpt_has_begun(plan) ? 1 : CB_MIN(room, plan->start - plan->now + 1);
    cb_set_fuel(&area->copy, room);
    area->fuel_given = room;
}

/** Where the next event goes. There is room for any. */
static inline void *cb_next_feed_event(struct cb_thread_area *area)
{
    struct cb_ring_chunk *chunk = cb_head_chunk(area);
    size_t most = CB_CHUNK_EVENT_BYTES - sizeof(struct cb_path_event);
    return &chunk->events[CB_MIN(chunk->fill.event_bytes, most) / sizeof(uint64_t)];
}

/** Makes that event readable, and the accesses up to @p cursor. It gets its time here. */
static inline void cb_publish_feed_event(struct cb_thread_area *area, uint64_t cursor,
                                         uint64_t epoch)
{
    struct cb_ring_chunk *chunk = cb_head_chunk(area);
    struct cb_event *event = cb_next_feed_event(area);
    union cb_chunk_fill fill = {{cb_accesses_before(area, cursor),
                                 chunk->fill.event_bytes + event->size, cb_instructions_run(area)}};
    event->time = epoch << CB_EPOCH_SHIFT | fill.accesses;
    cb_store_relaxed(&chunk->has_hints, area->copy.has_hints);
    cb_store_relaxed(&chunk->has_calls, area->copy.has_calls);
    cb_store_release(&chunk->fill.word, fill.word);
}

static inline void cb_stamp_accesses(struct cb_thread_area *area, uint64_t cursor, uint64_t time)
{
    uint64_t count = cb_accesses_before(area, cursor);
    if (count <= cb_head_chunk(area)->fill.accesses || count > CB_CHUNK_ACCESSES)
        return;
    *(struct cb_event *)cb_next_feed_event(area) =
        (struct cb_event){CB_FEED_STAMP, sizeof(struct cb_event), 0, 0};
    cb_publish_feed_event(area, cursor, 2 * time);
}

/**
 * Call with the clock's time before publishing. What came before the thread last released a lock
 * keeps the earlier time, since the next owner may have freed it.
 */
static inline void cb_see_time(struct cb_thread_area *area, uint64_t now)
{
    if (now + area->minus_seen)
        cb_stamp_accesses(area, area->quiet_cursor, -area->minus_seen);
    area->quiet_cursor = 0;
    area->minus_seen = -now;
}

static inline void cb_publish_accesses(struct cb_thread_area *area, uint64_t now)
{
    cb_see_time(area, now);
    cb_stamp_accesses(area, area->copy.cursor, now);
}

/** Publishes the next event as the outcome of the area's gate. */
static inline void cb_commit_gate_event(struct cb_thread_area *area, uint64_t epoch)
{
    const struct cb_event *event = cb_next_feed_event(area);
    area->copy.commit_mark = cb_head_chunk(area)->fill.event_bytes + event->size;
    cb_publish_feed_event(area, area->copy.cursor, epoch);
}

static inline bool cb_gate_is_committed(struct cb_thread_area *area)
{
    return area->copy.commit_mark &&
           cb_head_chunk(area)->fill.event_bytes >= area->copy.commit_mark;
}

/** Adds the accesses of the area's lane operands, as the outcome of its gate. */
static inline void cb_commit_lanes(struct cb_thread_area *area, struct cb_lanes lanes)
{
    struct cb_access *accesses = cb_head_chunk(area)->accesses;
    uint64_t before = cb_accesses_before(area, area->copy.cursor);
    if (before > CB_CHUNK_ACCESSES)
        return;
    size_t count = cb_write_lanes(accesses + before, lanes, &area->copy.lanes) - accesses;
    area->copy.commit_mark = count;
    cb_store_release(&area->copy.cursor, cb_first_cursor(area) + count * sizeof(*accesses));
}

static inline bool cb_lanes_are_committed(struct cb_thread_area *area)
{
    return area->copy.commit_mark &&
           cb_accesses_before(area, area->copy.cursor) >= area->copy.commit_mark;
}

/** Publishes what the string instruction of @p gate has done, by where rsi and rdi are now. */
static inline void cb_publish_string(struct cb_thread_area *area, const struct cb_gate *gate,
                                     uint64_t rsi, uint64_t rdi, uint64_t now)
{
    cb_see_time(area, now);
    const uint64_t *starts = area->copy.string_starts;
    *(struct cb_string_event *)cb_next_feed_event(area) = (struct cb_string_event){
        {CB_FEED_STRING, sizeof(struct cb_string_event), 0, 0},
        {starts[0], starts[1]},
        {gate->string_infos[0], gate->string_infos[1]},
        (int64_t)(gate->string_infos[0] ? rsi - starts[0] : rdi - starts[1])};
    cb_commit_gate_event(area, 2 * now);
}

/** Advances the clock, so that all that the thread does next comes after what woke it. */
static inline void cb_unpark(struct cb_thread_area *area, uint64_t *clock)
{
    cb_store_relaxed(&area->is_parked, 0);
    area->minus_seen = -__atomic_add_fetch(clock, 1, __ATOMIC_SEQ_CST);
}

#endif
