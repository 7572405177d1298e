/* SPDX-License-Identifier: MIT */
#include "tracer/x86_64/interleave.h"

#include "base/bell.h"
#include "collect/preload/protocol.h"

/** A thread that runs has something to say within microseconds, once it has a core. */
#define LONGEST_WAIT_NS 100000000
#define WORK_AT_A_TIME 16384
/** A change of threads takes as long as some dozens of accesses, so turns are seldom short. */
#define LONGEST_TURN 2048
#define SHORTEST_TURN 8
#define SAMPLES_FOR_A_TURN 512
/** A prime, so that it does not keep to one instruction of a loop. */
#define SAMPLING_INTERVAL 29
#define LINE_BITS 6
/** A string instruction is given as accesses of the size of an AVX register. */
#define STRING_PIECE_BITS 5
#define STRING_BATCH 2048
#define NEVER UINT64_MAX

void cb_interleaver_deinit(struct cb_interleaver *interleaver)
{
    cb_vector_deinit(&interleaver->feeds);
    cb_vector_deinit(&interleaver->active);
}

static const struct cb_event *next_event(const struct cb_thread_feed *feed)
{
    return (const struct cb_event *)&feed->chunk
        ->events[feed->taken.event_bytes / sizeof(uint64_t)];
}

bool cb_feed_is_empty(struct cb_thread_feed *feed)
{
    struct cb_ring *ring = &feed->area->ring;
    while (feed->taken.event_bytes >= feed->readable.event_bytes) {
        uint64_t ahead = cb_load_acquire(&ring->head) - feed->tail;
        feed->readable.word = cb_load_acquire(&feed->chunk->fill.word);
        feed->readable.event_bytes = CB_MIN(feed->readable.event_bytes, CB_CHUNK_EVENT_BYTES);
        if (feed->taken.event_bytes < feed->readable.event_bytes)
            break;
        if (!ahead || ahead > CB_RING_CHUNKS)
            return true;
        feed->taken.accesses = feed->taken.event_bytes = feed->readable.event_bytes = 0;
        cb_store_release(&ring->tail, ++feed->tail);
        feed->chunk = cb_chunk_at(feed->area, feed->tail);
        /* Let the thread sleep until there is room for a good stretch. */
        if (ahead <= cb_chunks_in_use(feed->area) / 2)
            cb_bell_wake(&ring->room);
    }
    return false;
}

/** Makes turns so short that few have two accesses to contended lines. They grow back slowly. */
static void choose_turn(struct cb_interleaver *interleaver)
{
    size_t wanted = interleaver->contended_samples
                        ? SAMPLES_FOR_A_TURN / 2 / interleaver->contended_samples
                        : LONGEST_TURN;
    size_t most = interleaver->turn ? 2 * interleaver->turn : LONGEST_TURN;
    interleaver->turn = CB_MAX(CB_MIN(CB_MIN(wanted, most), LONGEST_TURN), SHORTEST_TURN);
    interleaver->samples = interleaver->contended_samples = 0;
    for (size_t i = 0; i < CB_ARRAY_SIZE(interleaver->recent); i++)
        interleaver->recent[i].is_contended = false;
}

static void look_for_sharing(struct cb_interleaver *interleaver, const struct cb_batch *batch)
{
    size_t i = interleaver->next_sample;
    for (; i < batch->access_count; i += SAMPLING_INTERVAL) {
        uint64_t line = batch->accesses[i].address >> LINE_BITS;
        bool writes = batch->accesses[i].info & CB_ACCESS_WRITES;
        struct cb_sampled_line *recent =
            &interleaver->recent[cb_hash_slot(line, CB_RECENT_LINE_BITS)];
        if (recent->line != line)
            *recent = (struct cb_sampled_line){line, batch->tid, false, false};
        bool has_moved = recent->tid != batch->tid;
        recent->is_contended |= has_moved && (writes || recent->is_written);
        recent->is_written = writes || (recent->is_written && !has_moved);
        recent->tid = batch->tid;
        interleaver->contended_samples += recent->is_contended;
        if (++interleaver->samples == SAMPLES_FOR_A_TURN)
            choose_turn(interleaver);
    }
    interleaver->next_sample = i - batch->access_count;
}

static struct cb_error *hand_on_string(const struct cb_interleaver *interleaver, uint32_t tid,
                                       const struct cb_string_event *event)
{
    struct cb_access accesses[STRING_BATCH];
    uint64_t length = event->bytes < 0 ? -(uint64_t)event->bytes : (uint64_t)event->bytes;
    for (uint64_t done = 0; done < length;) {
        struct cb_batch batch = {accesses, .tid = tid, .lacks_hints = true, .lacks_calls = true};
        while (done < length && batch.access_count + 2 <= STRING_BATCH) {
            unsigned bits = CB_MIN(63 - __builtin_clzll(length - done), STRING_PIECE_BITS);
            for (int side = 0; side < 2; side++) {
                uint32_t info = event->infos[side];
                uint64_t offset =
                    event->bytes > 0 ? done : cb_access_size(info) - done - (1u << bits);
                if (info)
                    accesses[batch.access_count++] = (struct cb_access){
                        event->starts[side] + offset, (info & ~CB_ACCESS_SIZE_MASK) | bits};
            }
            done += 1u << bits;
        }
        CB_TRY(cb_follower_apply(interleaver->follower, interleaver->pid, &batch));
    }
    return NULL;
}

/** Hands on what a feed has up to @p last_epoch, with at most @p most accesses. */
static struct cb_error *take_turn(struct cb_interleaver *interleaver, struct cb_thread_feed *feed,
                                  uint64_t last_epoch, size_t most, size_t *work)
{
    /* A copy, which the program cannot change while it is read. */
    uint64_t events[CB_CHUNK_EVENT_BYTES / sizeof(uint64_t)];
    size_t first = feed->taken.accesses;
    struct cb_batch batch = {feed->chunk->accesses + first,
                             .events = events,
                             .instructions = feed->readable.instructions - feed->taken.instructions,
                             .tid = feed->tid,
                             .has_marks = interleaver->marks_blocks ||
                                          cb_load_relaxed(&feed->chunk->has_marks),
                             .lacks_hints = !cb_load_relaxed(&feed->chunk->has_hints),
                             .lacks_calls = !cb_load_relaxed(&feed->chunk->has_calls)};
    feed->taken.instructions = feed->readable.instructions;
    feed->knows_epoch = false;
    const struct cb_string_event *string = NULL;
    while (!string && feed->taken.event_bytes < feed->readable.event_bytes) {
        struct cb_event header = *next_event(feed);
        uint64_t epoch = header.time >> CB_EPOCH_SHIFT;
        size_t index = header.time % (1 << CB_EPOCH_SHIFT);
        if (header.size < sizeof(header) || header.size % sizeof(uint64_t) ||
            header.size > feed->readable.event_bytes - feed->taken.event_bytes ||
            index < feed->taken.accesses || index > CB_CHUNK_ACCESSES)
            return cb_error_create("the program overwrote the tracer's memory");
        if ((epoch & ~1) <= last_epoch)
            feed->taken.accesses = CB_MIN(index, first + most);
        if (feed->taken.accesses < index || epoch > last_epoch)
            break;
        struct cb_event *copy = (struct cb_event *)((char *)events + batch.event_bytes);
        memcpy(copy, next_event(feed), header.size);
        header.time = index - first;
        *copy = header;
        feed->taken.event_bytes += header.size;
        feed->epoch = (epoch + 1) & ~1;
        if (header.type == CB_FEED_STRING && header.size == sizeof(*string))
            string = (const struct cb_string_event *)copy;
        else if (header.type != CB_FEED_STAMP)
            batch.event_bytes += header.size;
    }
    batch.access_count = feed->taken.accesses - first;
    *work += 1 + batch.access_count + batch.event_bytes;
    if (interleaver->active.count > 1)
        look_for_sharing(interleaver, &batch);
    CB_TRY(cb_follower_apply(interleaver->follower, interleaver->pid, &batch));
    return string ? hand_on_string(interleaver, feed->tid, string) : NULL;
}

/** False if it has nothing, and need not be waited for: it will read the clock after we did. */
static bool is_active(struct cb_thread_feed *feed)
{
    bool is_parked = __atomic_load_n(&feed->area->is_parked, __ATOMIC_SEQ_CST);
    bool is_empty = cb_feed_is_empty(feed);
    if (!is_empty) {
        uint64_t time = next_event(feed)->time, epoch = time >> CB_EPOCH_SHIFT;
        feed->epoch = time % (1 << CB_EPOCH_SHIFT) > feed->taken.accesses ? epoch & ~1 : epoch;
    }
    feed->knows_epoch = !is_empty;
    if (!is_empty || is_parked) {
        feed->awaited_since_ns = 0;
        feed->is_excused = false;
    }
    return !is_empty || !(is_parked || feed->is_excused);
}

static bool has_something(const struct cb_thread_feed *feed)
{
    return feed->taken.event_bytes < feed->readable.event_bytes;
}

/** Asks the thread to ring when it has something. Sets @p busy if the wait is over already. */
static void await(struct cb_thread_feed *feed, bool *busy)
{
    uint64_t now = cb_clock_nanoseconds();
    feed->awaited_since_ns = feed->awaited_since_ns ?: now;
    feed->is_excused = now - feed->awaited_since_ns > LONGEST_WAIT_NS;
    __atomic_store_n(&feed->area->is_awaited, 1, __ATOMIC_SEQ_CST);
    *busy |= !is_active(feed) || has_something(feed);
}

/** The feeds that are in the earliest epoch. */
struct round {
    uint64_t epoch, next_epoch;
    size_t feeds;
    /** One of them has nothing yet; and some feed has something. */
    bool must_wait, has_work;
};

static struct round plan_round(struct cb_interleaver *interleaver)
{
    struct round round = {NEVER, NEVER, .feeds = 0};
    size_t kept = 0;
    cb_vector_for_each (item, &interleaver->active) {
        struct cb_thread_feed *feed = *item;
        if (!feed->knows_epoch && !is_active(feed))
            continue;
        interleaver->active.items[kept++] = feed;
        if (feed->epoch < round.epoch)
            round = (struct round){feed->epoch, round.epoch, .has_work = round.has_work};
        if (feed->epoch == round.epoch) {
            round.feeds++;
            round.must_wait |= !has_something(feed);
        } else {
            round.next_epoch = CB_MIN(round.next_epoch, feed->epoch);
        }
        round.has_work |= has_something(feed);
    }
    interleaver->active.count = kept;
    return round;
}

struct cb_error *cb_interleave(struct cb_interleaver *interleaver, bool *busy)
{
    uint64_t horizon = 2 * __atomic_load_n(interleaver->clock, __ATOMIC_SEQ_CST);
    interleaver->active.count = 0;
    CB_TRY_ALLOC(cb_vector_append_all(&interleaver->active, &interleaver->feeds));
    for (size_t work = 0; work < WORK_AT_A_TIME;) {
        struct round round = plan_round(interleaver);
        if (!round.has_work)
            break;
        if (round.epoch > horizon) {
            *busy = true;
            return round.epoch > 2 * cb_load_relaxed(interleaver->clock)
                       ? cb_error_create("the program overwrote the tracer's memory")
                       : NULL;
        }
        uint64_t last_epoch = round.feeds > 1 ? round.epoch : CB_MIN(round.next_epoch - 1, horizon);
        size_t most = round.feeds == 1 ? CB_CHUNK_ACCESSES : interleaver->turn ?: LONGEST_TURN;
        cb_vector_for_each (feed, &interleaver->active) {
            if ((*feed)->epoch != round.epoch)
                continue;
            if (!round.must_wait)
                CB_TRY(take_turn(interleaver, *feed, last_epoch, most, &work));
            else if (!has_something(*feed))
                await(*feed, busy);
        }
        if (round.must_wait)
            break;
        *busy = true;
    }
    return NULL;
}
