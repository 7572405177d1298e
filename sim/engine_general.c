/* SPDX-License-Identifier: MIT */
/* Takes each access through the levels in turn. Any policy, the prefetcher and detail are here. */
#include "base/pages.h"
#include "sim/core.h"

/** How many steps of a stream are fetched ahead. */
#define PREFETCH_DISTANCE 2

/** The part of an access that lies in one first-level line, or in one page. */
struct request {
    uint64_t first, last;
    bool reads, writes, prefetch;
    struct cb_cell *cell;
};

/** Whether a unit follows its lines' bytes. A TLB's lines are too long, and hold no data. */
static bool tracks_bytes(const struct cb_unit *unit)
{
    return unit->state_size > sizeof(struct cb_line_state);
}

CB_FAST_PATH struct cb_line_state *state_of(const struct cb_unit *unit, uint32_t slot)
{
    return (struct cb_line_state *)(unit->states + slot * unit->state_size);
}

static size_t mask_words(const struct cb_unit *unit)
{
    return (unit->state_size - sizeof(struct cb_line_state)) / sizeof(uint64_t);
}

static size_t states_size(const struct cb_unit *unit)
{
    return (cb_shape_lines(unit->shape) + 1) * unit->state_size;
}

static bool init_unit(struct cb_machine_setup *setup, unsigned index, struct cb_unit *unit)
{
    const struct cb_shape *shape = unit->shape;
    unit->state_size = sizeof(struct cb_line_state);
    if (setup->detail && index < setup->geometry.level_count)
        unit->state_size += cb_align_up(1ULL << shape->line_bits, 64) / 8;
    struct cb_shape twin = {.sets = 1, .ways = cb_shape_lines(shape)};
    return cb_slot_cache_init(&unit->slots, shape, setup->geometry.seed + index) &&
           (!setup->detail || cb_slot_cache_init(&unit->twin, &twin, 0)) &&
           (unit->states = cb_pages_alloc(states_size(unit)));
}

/** Tells the nearest copy further out which bytes were used, and whether they were changed. */
static void hand_outwards(struct cb_core *core, unsigned index, uint64_t line,
                          const struct cb_line_state *state)
{
    const struct cb_unit *unit = core->units[index];
    for (unsigned level = index + 1; level < core->setup->geometry.level_count; level++) {
        struct cb_unit *outer = core->units[level];
        if (!outer || !outer->states)
            return;
        unsigned growth = outer->shape->line_bits - unit->shape->line_bits;
        uint32_t slot = cb_slot_cache_find(&outer->slots, line >> growth);
        if (!slot)
            continue;
        struct cb_line_state *copy = state_of(outer, slot);
        uint64_t offset = (line & ((1ULL << growth) - 1)) << unit->shape->line_bits;
        for (size_t word = 0; word < mask_words(unit); word++)
            copy->used[offset / 64 + word] |= state->used[word] << offset % 64;
        copy->dirty |= state->dirty && !outer->shape->write_through;
        if (!state->dirty || !outer->shape->write_through)
            return;
    }
}

/** Counts a line that leaves. A dirty one is written back only if it was @p evicted. */
static void retire_line(struct cb_core *core, unsigned index, struct cb_unit *unit, uint64_t line,
                        struct cb_line_state *state, bool evicted)
{
    if (!tracks_bytes(unit))
        return;
    state->dirty &= evicted;
    if (state->owner) {
        struct cb_unit_counts *counts = &state->owner->units[index];
        counts->bytes_fetched += 1ULL << unit->shape->line_bits;
        for (size_t word = 0; word < mask_words(unit); word++)
            counts->bytes_used += __builtin_popcountll(state->used[word]);
        counts->write_backs += state->dirty;
    }
    if (core)
        hand_outwards(core, index, line, state);
}

static void deinit_unit(struct cb_core *core, unsigned index, struct cb_unit *unit)
{
    for (uint32_t set = 0; unit->states && tracks_bytes(unit) && set < unit->shape->sets; set++) {
        for (uint32_t way = 0; way < unit->slots.uses[set].filled; way++) {
            uint32_t slot = 1 + set * unit->shape->ways + way;
            if (unit->slots.slots[slot].key)
                retire_line(core, index, unit, ~unit->slots.slots[slot].key, state_of(unit, slot),
                            false);
        }
    }
    cb_pages_free(unit->states, states_size(unit));
    cb_slot_cache_deinit(&unit->slots);
    cb_slot_cache_deinit(&unit->twin);
    cb_map_deinit(&unit->seen);
}

static bool invalidate(struct cb_core *core, unsigned index, uint64_t line)
{
    struct cb_unit *unit = core->units[index];
    if (core->setup->detail)
        cb_slot_cache_remove(&unit->twin, line);
    uint32_t slot = cb_slot_cache_remove(&unit->slots, line);
    if (slot)
        retire_line(core, index, unit, line, state_of(unit, slot), false);
    return slot;
}

/** Marks the request's bytes as used, and says whether any had been. */
static bool use_bytes(const struct cb_unit *unit, struct cb_line_state *state,
                      const struct request *request)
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

/** Shows the line to the fully associative twin. Returns its slot there, and whether it hit. */
static uint32_t visit_twin(struct cb_unit *unit, uint64_t line, bool allocate, bool *hit_ret)
{
    uint64_t evicted;
    uint32_t slot = cb_slot_cache_find(&unit->twin, line);
    *hit_ret = slot;
    if (slot)
        cb_slot_cache_touch(&unit->twin, slot);
    return slot || !allocate ? slot : cb_slot_cache_fill(&unit->twin, line, &evicted);
}

static struct cb_error *classify(struct cb_unit *unit, uint64_t line, bool allocate, bool twin_hit,
                                 enum cb_result *ret)
{
    uint64_t seen = (uintptr_t)cb_map_get(&unit->seen, line / 64, 0), bit = 1ULL << line % 64;
    if (*ret == CB_MISS)
        *ret = !(seen & bit) ? CB_COMPULSORY_MISS : twin_hit ? CB_CONFLICT_MISS : CB_CAPACITY_MISS;
    CB_TRY_ALLOC(seen & bit || !allocate ||
                 cb_map_put(&unit->seen, line / 64, 0, (void *)(seen | bit)));
    return NULL;
}

static struct cb_error *count_eviction(struct cb_evictions *evictions, unsigned index,
                                       const struct cb_cell *victim, const struct cb_cell *evictor)
{
    struct cb_map *counts = &evictions->counts;
    uint64_t first = (uintptr_t)victim, second = (uintptr_t)evictor | index;
    struct cb_map_entry *known = counts->capacity ? cb_map_probe(counts, first, second) : NULL;
    if (known && known->value)
        known->value = (void *)((uintptr_t)known->value + 1);
    else
        CB_TRY_ALLOC(cb_map_put(counts, first, second, (void *)1));
    return NULL;
}

static struct cb_error *fill(struct cb_core *core, unsigned index, uint64_t line,
                             const struct request *request, uint32_t *slot_ret)
{
    struct cb_unit *unit = core->units[index];
    uint64_t evicted;
    *slot_ret = cb_slot_cache_fill(&unit->slots, line, &evicted);
    unit->lost.fills++;
    struct cb_line_state *state = state_of(unit, *slot_ret);
    if (evicted != CB_NO_LINE) {
        if (state->owner && request->cell)
            CB_TRY(count_eviction(&core->setup->evictions, index, state->owner, request->cell));
        retire_line(core, index, unit, evicted, state, true);
    }
    *state = (struct cb_line_state){.owner = request->cell, .prefetched = request->prefetch};
    for (size_t word = 0; word < mask_words(unit); word++)
        state->used[word] = 0;
    return NULL;
}

/** Changes @p request into what goes on to the next level. */
static struct cb_error *visit(struct cb_core *core, unsigned index, struct request *request,
                              enum cb_result *ret)
{
    struct cb_unit *unit = core->units[index];
    const struct cb_shape *shape = unit->shape;
    bool detail = core->setup->detail, allocate = request->reads || !shape->write_through,
         twin_hit = false;
    uint64_t line = request->first >> shape->line_bits;
    uint32_t twin_slot = detail ? visit_twin(unit, line, allocate, &twin_hit) : 0;
    uint32_t slot = cb_slot_cache_find(&unit->slots, line);
    bool hit = slot;
    *ret = hit ? CB_NOTHING : CB_MISS;
    if (hit) {
        cb_slot_cache_touch(&unit->slots, slot);
    } else {
        if (unit->lost.lines.count)
            *ret = cb_lost_lines_explain(
                &unit->lost, shape, line,
                cb_line_mask(line, shape->line_bits, request->first, request->last), allocate);
        if (detail)
            CB_TRY(classify(unit, line, allocate, twin_hit, ret));
        if (allocate)
            CB_TRY(fill(core, index, line, request, &slot));
    }
    if (detail && slot) {
        struct cb_line_state *state = state_of(unit, slot);
        state->twin_slot = twin_slot;
        state->dirty |= request->writes && !shape->write_through;
        bool reused =
            !tracks_bytes(unit) || (!request->prefetch && use_bytes(unit, state, request));
        if (hit)
            *ret = reused ? CB_TEMPORAL_HIT : CB_SPATIAL_HIT;
    }
    request->reads = !hit && allocate;
    request->writes &= shape->write_through;
    return NULL;
}

static struct cb_error *walk_levels(struct cb_core *core, struct request request,
                                    uint32_t *outcome_ret)
{
    *outcome_ret = 0;
    unsigned levels = core->setup->geometry.level_count;
    /* The last level's tables are large, so ask for them while the nearer levels are at work. */
    const struct cb_unit *last = core->units[levels - 1];
    uint64_t line = request.first >> last->shape->line_bits;
    __builtin_prefetch(cb_slot_bucket(&last->slots, line));
    if (core->setup->detail)
        __builtin_prefetch(cb_slot_bucket(&last->twin, line));
    for (unsigned level = 0; level < levels && (request.reads || request.writes); level++) {
        enum cb_result result;
        CB_TRY(visit(core, level, &request, &result));
        *outcome_ret |= cb_outcome_at(level, result);
    }
    return NULL;
}

/** Brings the next lines of a stream into every level, as far as the page goes. */
static struct cb_error *prefetch(struct cb_core *core, uint64_t line, int step,
                                 struct cb_cell *cell)
{
    unsigned bits = core->units[0]->shape->line_bits;
    for (int ahead = 1; ahead <= PREFETCH_DISTANCE; ahead++) {
        uint64_t wanted = line + (int64_t)step * ahead, address = wanted << bits;
        if ((address ^ line << bits) >> CB_STREAM_PAGE_BITS)
            break;
        uint32_t outcome;
        struct request request = {address, address, .reads = true, .prefetch = true, .cell = cell};
        if (!cb_slot_cache_find(&core->units[0]->slots, wanted))
            CB_TRY(walk_levels(core, request, &outcome));
    }
    return NULL;
}

static struct cb_error *access_line(struct cb_core *core, struct request request,
                                    uint32_t *outcome_ret)
{
    struct cb_unit *first = core->units[0];
    uint64_t line = request.first >> first->shape->line_bits;
    bool prefetcher = core->setup->geometry.prefetcher, foreseen = false;
    if (prefetcher) {
        /* The first use of a prefetched line keeps its stream going, as a miss would. */
        struct cb_line_state *state = state_of(first, cb_slot_cache_find(&first->slots, line));
        foreseen = state->prefetched;
        state->prefetched = false;
    }
    CB_TRY(walk_levels(core, request, outcome_ret));
    if (!foreseen && cb_result_at(*outcome_ret, 0) < CB_MISS)
        return NULL;
    int step = cb_streams_observe(&core->streams, line, first->shape->line_bits);
    if (step && prefetcher)
        return prefetch(core, line, step, request.cell);
    *outcome_ret |= step ? CB_OUTCOME_STREAMED : 0;
    return NULL;
}

/** Takes an access through the levels, or through the TLB if that is @p index, a line at a time. */
static struct cb_error *access_slowly(struct cb_core *core, unsigned index,
                                      const struct cb_access *access, uint32_t number,
                                      struct cb_cell *cell)
{
    uint64_t inside = (1ULL << core->units[index]->shape->line_bits) - 1,
             last = cb_access_last(access);
    struct request request = {.first = access->address,
                              .reads = access->info & CB_ACCESS_READS,
                              .writes = access->info & CB_ACCESS_WRITES,
                              .cell = cell};
    for (;; request.first = request.last + 1) {
        request.last = CB_MIN(request.first | inside, last);
        uint32_t outcome;
        if (index == 0) {
            CB_TRY(access_line(core, request, &outcome));
        } else {
            enum cb_result result;
            struct request translation = request;
            CB_TRY(visit(core, index, &translation, &result));
            outcome = cb_outcome_at(index, result);
        }
        CB_TRY_ALLOC(!outcome ||
                     cb_vector_push(&core->setup->findings, (struct cb_finding){number, outcome}));
        if (request.last == last)
            return NULL;
    }
}

/** Does what access_slowly would for a plain hit, or else nothing at all. */
CB_FAST_PATH bool hit_quickly(struct cb_unit *unit, unsigned index, const struct cb_access *access,
                              struct cb_cell *cell, const bool detail)
{
    unsigned bits = unit->shape->line_bits, size = cb_access_size(access->info);
    uint64_t address = access->address, line = address >> bits;
    uint32_t slot = cb_slot_cache_find(&unit->slots, line);
    struct cb_line_state *state = state_of(unit, slot);
    bool writes = access->info & CB_ACCESS_WRITES;
    if (cb_unlikely(!slot || (address + size - 1) >> bits != line || state->prefetched ||
                    (unit->shape->write_through && writes)))
        return false;
    if (detail) {
        uint64_t offset = address & ((1ULL << bits) - 1);
        struct cb_slot *twins = unit->twin.slots;
        if (cb_unlikely(twins[state->twin_slot].key != ~line || (cell && cell->provisional) ||
                        offset % 64 + size > 64))
            return false;
        cb_slot_unlink(twins, state->twin_slot);
        cb_slot_link_first(twins, state->twin_slot);
        bool reused = true;
        if (index == 0) {
            uint64_t bytes = UINT64_MAX >> (64 - size) << offset % 64;
            reused = state->used[offset / 64] & bytes;
            state->used[offset / 64] |= bytes;
            state->dirty |= writes;
        }
        if (cell)
            cell->units[index].results[CB_SPATIAL_HIT - reused]++;
    }
    cb_slot_cache_touch(&unit->slots, slot);
    return true;
}

CB_FAST_PATH struct cb_error *run_unit(struct cb_core *core, unsigned index,
                                       const struct cb_access *accesses, size_t count,
                                       struct cb_cell *const *cells, const bool detail)
{
    /* A copy, which the compiler can keep in registers: hits change only what it points to. */
    struct cb_shape shape = *core->units[index]->shape;
    struct cb_unit unit = *core->units[index];
    unit.shape = &shape;
    for (size_t i = 0; i < count; i++) {
        struct cb_cell *cell = detail ? cells[i] : NULL;
        if (cb_unlikely(!hit_quickly(&unit, index, &accesses[i], cell, detail)))
            CB_TRY(access_slowly(core, index, &accesses[i], i, cell));
    }
    return NULL;
}

static struct cb_error *run(struct cb_core *core, const struct cb_access *accesses, size_t count,
                            struct cb_cell *const *cells)
{
    const struct cb_geometry *geometry = &core->setup->geometry;
    bool detail = core->setup->detail;
    CB_TRY(detail ? run_unit(core, 0, accesses, count, cells, true)
                  : run_unit(core, 0, accesses, count, cells, false));
    if (geometry->unit_count == geometry->level_count)
        return NULL;
    return run_unit(core, geometry->level_count, accesses, count, cells, detail);
}

const struct cb_engine cb_general_engine = {init_unit, deinit_unit, run, invalidate};
