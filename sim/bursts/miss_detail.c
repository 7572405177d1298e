/* SPDX-License-Identifier: MIT */
#include "sim/bursts/miss_detail.h"

#include "base/hash.h"

/** Neighbouring lines have neighbouring entries, in runs of this many. */
#define RUN 8

struct run {
    struct cb_miss_detailer *detailer;
    uint32_t sets, ways, capacity, uses;
    /** A fully associative cache has the lines whose latest use is from this one on; so many. */
    uint32_t horizon, held;
    /** The misses that have yet to come. This model starts empty, and so has some others. */
    struct cb_burst_miss *next_miss, *misses_end, other_miss;
};

void cb_miss_detailer_deinit(struct cb_miss_detailer *detailer)
{
    cb_vector_deinit(&detailer->lines);
    cb_vector_deinit(&detailer->ways);
    cb_vector_deinit(&detailer->is_latest);
}

/** The line's entry, or the free one where it would go. */
CB_FAST_PATH struct cb_known_line *find_line(const struct cb_miss_detailer *detailer,
                                             uint64_t number)
{
    for (size_t i = cb_hash_slot(number / RUN, 32) * RUN + number % RUN;; i += RUN + 1) {
        struct cb_known_line *line = &detailer->lines.items[i & (detailer->lines.count - 1)];
        if (line->serial != detailer->serial || line->number == number)
            return line;
    }
}

static struct cb_burst_miss *find_miss(struct run *run, uint32_t index)
{
    while (run->next_miss < run->misses_end && run->next_miss->access < index)
        run->next_miss++;
    return run->next_miss < run->misses_end && run->next_miss->access == index ? run->next_miss++
                                                                               : &run->other_miss;
}

static void bring(struct run *run, struct cb_known_line *line, struct cb_burst_miss *miss)
{
    struct cb_known_line *lines = run->detailer->lines.items;
    uint32_t *set =
        &run->detailer->ways.items[(size_t)cb_set_of(line->number, run->sets) * run->ways];
    uint32_t *victim = set;
    for (uint32_t *way = set + 1; way < set + run->ways && *victim; way++)
        victim = !*way || lines[*way - 1].last_use < lines[*victim - 1].last_use ? way : victim;
    if (*victim) {
        struct cb_known_line *old = &lines[*victim - 1];
        old->miss->used = __builtin_popcountll(old->used);
        old->miss = NULL;
    }
    *victim = line - lines + 1;
    line->miss = miss;
    line->used = 0;
}

CB_FAST_PATH void use(struct run *run, uint32_t index, uint64_t number, uint64_t bytes)
{
    struct cb_miss_detailer *detailer = run->detailer;
    struct cb_known_line *line = find_line(detailer, number);
    if (line->serial != detailer->serial)
        *line = (struct cb_known_line){number, .serial = detailer->serial};
    bool is_held = line->last_use >= run->horizon;
    if (cb_unlikely(!line->miss)) {
        bring(run, line, find_miss(run, index));
        line->miss->is_conflict = is_held;
    }
    line->used |= bytes;
    bool *is_latest = detailer->is_latest.items;
    is_latest[line->last_use] = false;
    is_latest[line->last_use = ++run->uses] = true;
    if (!is_held && ++run->held > run->capacity) {
        while (!is_latest[run->horizon++])
            continue;
        run->held--;
    }
}

static struct cb_error *make_room(struct cb_miss_detailer *detailer, size_t uses, size_t capacity)
{
    size_t entries = 1ULL << (64 - __builtin_clzll(uses + 1));
    CB_TRY_ALLOC(cb_vector_reserve(&detailer->lines, entries) &&
                 cb_vector_reserve(&detailer->is_latest, uses + 1) &&
                 cb_vector_reserve(&detailer->ways, capacity));
    if (detailer->lines.count < entries) {
        memset(detailer->lines.items, 0, entries * sizeof(*detailer->lines.items));
        detailer->lines.count = entries;
    }
    memset(detailer->ways.items, 0, capacity * sizeof(*detailer->ways.items));
    detailer->serial++;
    return NULL;
}

struct cb_error *cb_add_miss_detail(struct cb_miss_detailer *detailer, struct cb_first_level *level,
                                    const struct cb_burst *burst)
{
    struct run run = {detailer,
                      level->sets.sets,
                      level->sets.ways,
                      level->sets.sets * level->sets.ways,
                      .horizon = 1,
                      .next_miss = level->misses.items,
                      level->misses.items + level->misses.count};
    /* An access counts for two lines at most. */
    CB_TRY(make_room(detailer, 2 * burst->access_count, run.capacity));
    for (uint32_t i = 0; i < burst->access_count; i++) {
        struct cb_access access = burst->accesses[i];
        if (!cb_uses_cache(burst, access))
            continue;
        uint64_t number = access.address / CB_BURST_LINE, last = cb_access_last(&access);
        use(&run, i, number, cb_bytes_covered(access.address, access.info));
        if (cb_unlikely(last / CB_BURST_LINE != number))
            use(&run, i, number + 1, (2ULL << last % CB_BURST_LINE) - 1);
    }
    return NULL;
}
