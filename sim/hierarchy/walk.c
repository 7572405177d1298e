/* SPDX-License-Identifier: MIT */
#include "sim/hierarchy/walk.h"

/** What is known of a request's line before its turn. */
struct foresight {
    /** The slot that had the line then, or 0. */
    uint32_t slot;
    uint32_t *mark;
};

static struct cb_error *drain(struct cb_walk *walk, unsigned level);

CB_FAST_PATH struct cb_error *send_outwards(struct cb_walk *walk, unsigned index,
                                            const struct cb_line_request *request, uint32_t kind)
{
    unsigned level = index + 1;
    if (level >= walk->core->setup->geometry.level_count || !walk->core->units[level])
        return NULL;
    const struct cb_slot_cache *cache = &walk->core->units[level]->slots;
    uint32_t first =
        1 + cb_slot_cache_set(cache, request->first >> cache->shape.line_bits) * cache->shape.ways;
    for (uint32_t slot = first; cache->stamps && slot < first + cache->shape.ways; slot += 8) {
        __builtin_prefetch(&cache->keys[slot]);
        if (!(kind & CB_REQUEST_NEWS))
            __builtin_prefetch(&cache->stamps[slot]);
    }
    /* Member by member: a wide copy of members that were just stored would stall. */
    struct cb_line_request *queued = &walk->queues[level][walk->queued[level]++];
    queued->first = request->first;
    queued->last = request->last;
    queued->cell = request->cell;
    queued->finding = request->finding;
    queued->kind = kind;
    return walk->queued[level] < CB_QUEUE_LENGTH ? NULL : drain(walk, level);
}

/** Counts a line that leaves, and tells the next level which bytes were used, and if dirty. */
CB_FAST_PATH struct cb_error *retire(struct cb_walk *walk, unsigned index, struct cb_unit *unit,
                                     uint64_t line, const struct cb_line_state *state, bool dirty)
{
    size_t words = cb_used_words(unit);
    uint64_t used = 0;
    for (size_t word = 0; word < words; word++) {
        used += __builtin_popcountll(state->used[word]);
        struct cb_line_request news = {.first = (line << unit->shape->line_bits) + word * 64,
                                       .used = state->used[word]};
        if (walk)
            CB_TRY(send_outwards(walk, index, &news, CB_REQUEST_NEWS | dirty * CB_ACCESS_WRITES));
    }
    if (words && state->owner) {
        struct cb_unit_counts *counts = &state->owner->units[index];
        counts->bytes_fetched += 1ULL << unit->shape->line_bits;
        counts->bytes_used += used;
        counts->write_backs += dirty;
    }
    return NULL;
}

void cb_walk_drop_line(struct cb_walk *walk, unsigned index, struct cb_unit *unit, uint64_t line,
                       uint32_t slot)
{
    cb_error_destroy(retire(walk, index, unit, line, cb_line_state(unit, slot), false));
}

CB_FAST_PATH struct cb_error *take_news(struct cb_walk *walk, unsigned level,
                                        const struct cb_line_request *news, uint32_t slot)
{
    const struct cb_unit *unit = walk->core->units[level];
    bool dirty = news->kind & CB_ACCESS_WRITES;
    if (slot) {
        struct cb_line_state *copy = cb_line_state(unit, slot);
        uint64_t offset = news->first & ((1ULL << unit->shape->line_bits) - 1);
        copy->used[offset / 64] |= news->used << offset % 64;
        copy->dirty |= dirty & !unit->shape->write_through;
    }
    return !slot || (unit->shape->write_through && dirty)
               ? send_outwards(walk, level, news, news->kind)
               : NULL;
}

/** Marks the request's bytes as used, and says whether any had been. */
CB_FAST_PATH bool use_bytes(const struct cb_unit *unit, struct cb_line_state *state,
                            const struct cb_line_request *request)
{
    uint64_t inside = (1ULL << unit->shape->line_bits) - 1;
    uint64_t first = request->first & inside, last = request->last & inside, reused = 0;
    for (uint64_t word = first / 64; word <= last / 64; word++) {
        uint64_t bytes = cb_line_mask(word, 6, first, last);
        reused |= state->used[word] & bytes;
        state->used[word] |= bytes;
    }
    return reused;
}

CB_FAST_PATH struct cb_error *fill(struct cb_walk *walk, unsigned index, uint64_t line,
                                   const struct cb_line_request *request, uint32_t *slot_ret)
{
    struct cb_unit *unit = walk->core->units[index];
    uint64_t evicted;
    *slot_ret = cb_slot_cache_fill(&unit->slots, line, &evicted);
    unit->lost.fills++;
    struct cb_line_state *state = cb_line_state(unit, *slot_ret);
    if (evicted != CB_NO_LINE) {
        if (state->owner && request->cell)
            CB_TRY_ALLOC(cb_count_eviction(walk->core->setup, index, state->owner, request->cell));
        CB_TRY(retire(walk, index, unit, evicted, state, state->dirty));
    }
    *state = (struct cb_line_state){.owner = request->cell,
                                    .prefetched = request->kind & CB_REQUEST_PREFETCH};
    /* Not a loop for the usual single word, which the compiler would make a call. */
    if (cb_used_words(unit) == 1)
        state->used[0] = 0;
    else if (cb_used_words(unit))
        memset(state->used, 0, cb_used_words(unit) * sizeof(*state->used));
    return NULL;
}

CB_FAST_PATH enum cb_access_result explain_miss(struct cb_unit *unit, uint64_t line,
                                                const struct cb_line_request *request,
                                                bool allocate, const uint32_t *mark)
{
    enum cb_access_result result = CB_MISS;
    if (unit->lost.lines.count)
        result = cb_lost_lines_explain(
            &unit->lost, unit->shape, line,
            cb_line_mask(line, unit->shape->line_bits, request->first, request->last), allocate);
    return mark && result == CB_MISS ? cb_twin_explain(&unit->twin, *mark) : result;
}

/** @p line_is must have the line's current slot, or 0. A fill sets the slot. */
CB_FAST_PATH struct cb_error *take_request(struct cb_walk *walk, unsigned index,
                                           const struct cb_line_request *request,
                                           struct foresight *line_is)
{
    struct cb_unit *unit = walk->core->units[index];
    const struct cb_shape *shape = unit->shape;
    uint64_t line = request->first >> shape->line_bits;
    uint32_t *mark = line_is->mark;
    bool hit = line_is->slot, writes = request->kind & CB_ACCESS_WRITES;
    bool allocate = (request->kind & CB_ACCESS_READS) || !shape->write_through;
    if (!hit && !mark && walk->core->setup->detail)
        CB_TRY_ALLOC(mark = cb_twin_mark(&unit->twin, line));
    enum cb_access_result result =
        hit ? CB_NOTHING : explain_miss(unit, line, request, allocate, mark);
    if (hit)
        cb_slot_cache_touch(&unit->slots, line_is->slot);
    else if (allocate)
        CB_TRY(fill(walk, index, line, request, &line_is->slot));
    struct cb_line_state *state = cb_line_state(unit, line_is->slot);
    if (!hit && allocate)
        state->mark = mark;
    mark = state->mark ?: mark;
    if (mark && (allocate || cb_twin_has(&unit->twin, *mark))) {
        CB_TRY_ALLOC(cb_twin_lasts(&unit->twin, 1) || cb_twin_renumber(&unit->twin, 1, NULL, 0));
        *mark = cb_twin_use(&unit->twin, *mark);
    }
    if (state->mark) {
        state->dirty |= writes & !shape->write_through;
        bool reused = !cb_used_words(unit) ||
                      (!(request->kind & CB_REQUEST_PREFETCH) && use_bytes(unit, state, request));
        result = !hit ? result : reused ? CB_TEMPORAL_HIT : CB_SPATIAL_HIT;
    }
    if (request->finding != CB_NO_FINDING)
        walk->core->setup->findings.items[request->finding].outcome |= cb_outcome_at(index, result);
    uint32_t onward = (!hit && allocate ? CB_ACCESS_READS : 0) |
                      (shape->write_through && writes ? CB_ACCESS_WRITES : 0);
    return onward
               ? send_outwards(walk, index, request, onward | (request->kind & CB_REQUEST_PREFETCH))
               : NULL;
}

CB_FAST_PATH struct cb_error *look_ahead(const struct cb_walk *walk, struct cb_unit *unit,
                                         const struct cb_line_request *request,
                                         struct foresight *ret)
{
    uint64_t line = request->first >> unit->shape->line_bits;
    *ret = (struct foresight){cb_slot_cache_find(&unit->slots, line), NULL};
    __builtin_prefetch(cb_line_state(unit, ret->slot), 1);
    if (walk->core->setup->detail && !ret->slot && !(request->kind & CB_REQUEST_NEWS)) {
        CB_TRY_ALLOC(ret->mark = cb_twin_mark(&unit->twin, line));
        __builtin_prefetch(ret->mark, 1);
    }
    return NULL;
}

static struct cb_error *drain(struct cb_walk *walk, unsigned level)
{
    struct cb_unit *unit = walk->core->units[level];
    const struct cb_line_request *queue = walk->queues[level];
    size_t count = walk->queued[level];
    walk->queued[level] = 0;
    struct foresight foreseen[CB_QUEUE_LENGTH];
    for (size_t i = 0; i < count; i++)
        CB_TRY(look_ahead(walk, unit, &queue[i], &foreseen[i]));
    /* What was foreseen holds, unless this loop has since filled or evicted the line. */
    uint64_t maybe_filled[4] = {0};
    for (size_t i = 0; i < count; i++) {
        uint64_t line = queue[i].first >> unit->shape->line_bits;
        uint64_t *word = &maybe_filled[line / 64 % CB_ARRAY_SIZE(maybe_filled)],
                 bit = 1ULL << line % 64;
        uint32_t slot = foreseen[i].slot;
        if ((slot && unit->slots.keys[slot] != ~line) | ((*word & bit) != 0))
            foreseen[i].slot = cb_slot_cache_find(&unit->slots, line);
        *word |= foreseen[i].slot ? 0 : bit;
        CB_TRY(queue[i].kind & CB_REQUEST_NEWS
                   ? take_news(walk, level, &queue[i], foreseen[i].slot)
                   : take_request(walk, level, &queue[i], &foreseen[i]));
    }
    return NULL;
}

struct cb_error *cb_walk_request(struct cb_walk *walk, unsigned index,
                                 const struct cb_line_request *request, uint32_t *slot_ret)
{
    struct foresight line_is;
    CB_TRY(look_ahead(walk, walk->core->units[index], request, &line_is));
    CB_TRY(take_request(walk, index, request, &line_is));
    *slot_ret = line_is.slot;
    return NULL;
}

struct cb_error *cb_walk_finish(struct cb_walk *walk)
{
    for (unsigned level = 1; level < CB_MAX_CACHE_LEVELS; level++) {
        if (walk->queued[level])
            CB_TRY(drain(walk, level));
    }
    return NULL;
}
