/* SPDX-License-Identifier: MIT */
/* Takes one access at a time. It serves every policy, the prefetcher and detail. */
#include "base/pages.h"
#include "sim/hierarchy/walk.h"

/** How many steps of a trail are fetched ahead. */
#define PREFETCH_DISTANCE 2
/** The twin is asked for this many times at once. */
#define LONGEST_HIT_RUN 1024

static size_t states_size(const struct cb_unit *unit)
{
    return (cb_shape_lines(unit->shape) + 1) * unit->state_size;
}

static bool init_unit(struct cb_hierarchy_setup *setup, unsigned index, struct cb_unit *unit)
{
    const struct cb_shape *shape = unit->shape;
    unit->state_size = sizeof(struct cb_line_state);
    if (setup->detail && index < setup->geometry.level_count)
        unit->state_size += cb_align_up(1ULL << shape->line_bits, 64) / 8;
    bool sees_all = cb_unit_sees_all(&setup->geometry, index);
    return cb_slot_cache_init(&unit->slots, shape, setup->geometry.seed + index) &&
           (!setup->detail || cb_twin_init(&unit->twin, cb_shape_lines(shape))) &&
           (!sees_all || (unit->guesses = calloc(1 << CB_GUESS_BITS, sizeof(*unit->guesses)))) &&
           (unit->states = cb_pages_alloc(states_size(unit)));
}

static void deinit_unit(struct cb_core *core, unsigned index, struct cb_unit *unit)
{
    struct cb_walk walk;
    cb_walk_init(&walk, core);
    for (uint32_t slot = 1;
         unit->states && cb_used_words(unit) && slot <= cb_shape_lines(unit->shape); slot++) {
        if (unit->slots.keys[slot])
            cb_walk_drop_line(core ? &walk : NULL, index, unit, ~unit->slots.keys[slot], slot);
    }
    cb_error_destroy(cb_walk_finish(&walk));
    cb_pages_free(unit->states, states_size(unit));
    cb_slot_cache_deinit(&unit->slots);
    cb_twin_deinit(&unit->twin);
    free(unit->guesses);
}

static bool invalidate(struct cb_core *core, unsigned index, uint64_t line)
{
    struct cb_unit *unit = core->units[index];
    uint32_t slot = cb_slot_cache_remove(&unit->slots, line);
    struct cb_walk walk;
    cb_walk_init(&walk, core);
    if (slot)
        cb_walk_drop_line(&walk, index, unit, line, slot);
    cb_twin_remove(&unit->twin, line);
    cb_error_destroy(cb_walk_finish(&walk));
    return slot;
}

/** Brings the next lines of a trail into every level, as far as the page goes. */
static struct cb_error *prefetch(struct cb_walk *walk, uint64_t line, int step,
                                 struct cb_cell *cell)
{
    const struct cb_unit *first = walk->core->units[0];
    unsigned bits = first->shape->line_bits;
    for (int ahead = 1; ahead <= PREFETCH_DISTANCE; ahead++) {
        uint64_t wanted = line + (int64_t)step * ahead, address = wanted << bits;
        if ((address ^ line << bits) >> CB_MISS_TRAIL_PAGE_BITS)
            break;
        struct cb_line_request request = {.first = address,
                                          .last = address,
                                          .cell = cell,
                                          .finding = CB_NO_FINDING,
                                          .kind = CB_ACCESS_READS | CB_REQUEST_PREFETCH};
        uint32_t slot;
        if (cb_slot_cache_find(&first->slots, wanted))
            continue;
        CB_TRY(cb_walk_request(walk, 0, &request, &slot));
        /* Its first use has to take the slow way, to keep the trail going. */
        first->guesses[cb_hash_slot(wanted, CB_GUESS_BITS)] = 0;
    }
    return NULL;
}

/** @p slot has the line of a request that the first level has just taken. */
static struct cb_error *follow_miss(struct cb_walk *walk, const struct cb_line_request *request,
                                    uint32_t slot)
{
    struct cb_core *core = walk->core;
    uint32_t *outcome = &core->setup->findings.items[request->finding].outcome;
    struct cb_line_state *state = cb_line_state(core->units[0], slot);
    bool missed = cb_result_at(*outcome, 0) >= CB_MISS;
    if (missed)
        *outcome |= cb_visit_page(&core->pages, core->setup->tlb, request->first);
    /* The first use of a prefetched line keeps its trail going, as a miss would. */
    if (!core->setup->geometry.prefetcher || (!state->prefetched && !missed))
        return NULL;
    state->prefetched = false;
    unsigned bits = core->units[0]->shape->line_bits;
    uint64_t line = request->first >> bits;
    if (!cb_trails_observe(&core->trails, line, bits))
        return NULL;
    return prefetch(walk, line, core->trails.steps[cb_trail_of(line, bits)], request->cell);
}

/** Takes an access to the first level, or to the TLB if that is @p index, a line at a time. */
static struct cb_error *access_slowly(struct cb_walk *walk, unsigned index,
                                      const struct cb_access *access, uint32_t number,
                                      struct cb_cell *cell)
{
    struct cb_hierarchy_setup *setup = walk->core->setup;
    struct cb_unit *unit = walk->core->units[index];
    uint64_t inside = (1ULL << unit->shape->line_bits) - 1, last = cb_access_last(access);
    struct cb_line_request request = {.first = access->address,
                                      .cell = cell,
                                      .kind = access->info & (CB_ACCESS_READS | CB_ACCESS_WRITES)};
    for (;; request.first = request.last + 1) {
        request.last = CB_MIN(request.first | inside, last);
        request.finding = setup->findings.count;
        CB_TRY_ALLOC(cb_vector_push(&setup->findings, (struct cb_finding){number, 0}));
        uint32_t slot;
        CB_TRY(cb_walk_request(walk, index, &request, &slot));
        unit->guesses[cb_hash_slot(request.first >> unit->shape->line_bits, CB_GUESS_BITS)] = slot;
        if (index == 0)
            CB_TRY(follow_miss(walk, &request, slot));
        if (request.last == last)
            return NULL;
    }
}

/**
 * Does what access_slowly would for as long as the accesses are plain hits, and returns where that
 * ends. With @p usual, the unit is a write-back LRU level with small sets and 64-byte lines.
 */
CB_FAST_PATH size_t hit_quickly(struct cb_unit *unit, unsigned index,
                                const struct cb_access *accesses, size_t i, size_t end,
                                struct cb_cell *const *cells, const bool detail, const bool usual)
{
    static const uint64_t byte_masks[] = {0x1,    0x3,        0xf,        0xff,
                                          0xffff, 0xffffffff, UINT64_MAX, UINT64_MAX};
    const unsigned bits = usual ? 6 : unit->shape->line_bits;
    const size_t state_size =
        usual ? sizeof(struct cb_line_state) + detail * sizeof(uint64_t) : unit->state_size;
    const uint32_t slow_kinds = !usual && unit->shape->write_through ? CB_ACCESS_WRITES : 0;
    uint16_t *guesses = unit->guesses;
    const uint64_t *keys = unit->slots.keys;
    uint64_t *stamps = unit->slots.stamps, clock = unit->slots.clock;
    char *states = unit->states;
    struct cb_twin twin = unit->twin;

    for (; i < end; i++) {
        uint64_t address = accesses[i].address, line = address >> bits,
                 offset = address & ((1ULL << bits) - 1);
        uint32_t info = accesses[i].info, slot = guesses[cb_hash_slot(line, CB_GUESS_BITS)];
        if (cb_unlikely(offset + cb_access_size(info) > 1ULL << bits || (info & slow_kinds)))
            break;
        if (cb_unlikely(keys[slot] != ~line)) {
            if (!(slot = cb_slot_cache_find(&unit->slots, line)) ||
                cb_line_state(unit, slot)->prefetched)
                break;
            guesses[cb_hash_slot(line, CB_GUESS_BITS)] = slot;
        }
        if (detail) {
            struct cb_line_state *state = (struct cb_line_state *)(states + slot * state_size);
            struct cb_cell *cell = cells[i];
            if (cb_unlikely(!cb_twin_has(&twin, *state->mark) || (cell && cell->provisional) ||
                            (!usual && offset % 64 + cb_access_size(info) > 64)))
                break;
            *state->mark = cb_twin_use(&twin, *state->mark);
            bool fresh = false;
            if (index == 0) {
                uint64_t bytes = byte_masks[info & CB_ACCESS_SIZE_MASK] << offset % 64,
                         used = state->used[offset / 64];
                fresh = !(used & bytes);
                state->used[offset / 64] = used | bytes;
                state->dirty |= (info & CB_ACCESS_WRITES) != 0;
            }
            if (cell)
                cell->units[index].results[CB_TEMPORAL_HIT + fresh]++;
        }
        if (usual)
            stamps[slot] = ++clock;
        else
            cb_slot_cache_touch(&unit->slots, slot);
    }
    if (usual)
        unit->slots.clock = clock;
    unit->twin.next = twin.next;
    return i;
}

/* Functions of their own, so that each loop has all the registers. */
static __attribute__((noinline)) size_t hit_usual(struct cb_unit *unit,
                                                  const struct cb_access *accesses, size_t i,
                                                  size_t end)
{
    return hit_quickly(unit, 0, accesses, i, end, NULL, false, true);
}

static __attribute__((noinline)) size_t hit_usual_in_detail(struct cb_unit *unit,
                                                            const struct cb_access *accesses,
                                                            size_t i, size_t end,
                                                            struct cb_cell *const *cells)
{
    return hit_quickly(unit, 0, accesses, i, end, cells, true, true);
}

struct cb_error *cb_run_general_unit(struct cb_core *core, unsigned index,
                                     const struct cb_access *accesses, size_t count,
                                     struct cb_cell *const *cells)
{
    struct cb_walk walk;
    cb_walk_init(&walk, core);
    struct cb_unit *unit = core->units[index];
    bool detail = core->setup->detail;
    bool usual = index == 0 && unit->shape->line_bits == 6 && !unit->shape->write_through &&
                 cb_slot_cache_is_stamped_lru(&unit->slots);
    for (size_t i = 0; i < count;) {
        size_t end = CB_MIN(count, i + LONGEST_HIT_RUN);
        CB_TRY_ALLOC(!detail || cb_twin_lasts(&unit->twin, end - i) ||
                     cb_twin_renumber(&unit->twin, end - i, NULL, 0));
        if (!usual)
            i = hit_quickly(unit, index, accesses, i, end, cells, detail, false);
        else
            i = detail ? hit_usual_in_detail(unit, accesses, i, end, cells)
                       : hit_usual(unit, accesses, i, end);
        if (i < end) {
            CB_TRY(access_slowly(&walk, index, &accesses[i], i, detail ? cells[i] : NULL));
            i++;
        }
    }
    return cb_walk_finish(&walk);
}

static struct cb_error *run(struct cb_core *core, const struct cb_access *accesses, size_t count,
                            struct cb_cell *const *cells)
{
    const struct cb_geometry *geometry = &core->setup->geometry;
    CB_TRY(cb_run_general_unit(core, 0, accesses, count, cells));
    if (geometry->unit_count > geometry->level_count)
        CB_TRY(cb_run_general_unit(core, geometry->level_count, accesses, count, cells));
    /* Without detail, a request that hit everywhere has nothing to tell. */
    struct cb_hierarchy_setup *setup = core->setup;
    size_t kept = 0;
    for (size_t i = 0; !setup->detail && i < setup->findings.count; i++) {
        if (setup->findings.items[i].outcome)
            setup->findings.items[kept++] = setup->findings.items[i];
    }
    if (!setup->detail)
        setup->findings.count = kept;
    return NULL;
}

static void disown(struct cb_unit *unit)
{
    for (uint64_t slot = 1; slot <= cb_shape_lines(unit->shape); slot++) {
        /* Pages that were never written stay unallocated. */
        if (cb_line_state(unit, slot)->owner)
            cb_line_state(unit, slot)->owner = NULL;
    }
}

const struct cb_engine cb_general_engine = {init_unit, deinit_unit, run, invalidate, disown, NULL};
