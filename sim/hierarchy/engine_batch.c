/* SPDX-License-Identifier: MIT */
/* The accesses go through the first level, and its misses through one level after another. */
#include "sim/hierarchy/core.h"

/** Stamps shrink at this time. The clock starts just short of it, so that every run tries that. */
#define LATEST_STAMP (1u << 31)
#define FIRST_STAMP (LATEST_STAMP - 1000)

/** Has room for the worst batch, so that the loops need no checks. Little is ever touched. */
static bool make_scratch(struct cb_hierarchy_setup *setup)
{
    const struct cb_geometry *geometry = &setup->geometry;
    unsigned bits =
        CB_MIN(geometry->units[0].line_bits, geometry->units[geometry->unit_count - 1].line_bits);
    size_t capacity = CB_MAX_BATCH_ACCESSES * (2 + ((size_t)CB_MAX_ACCESS_SIZE >> bits));
    struct cb_engine_scratch *scratch = &setup->scratch;
    scratch->lines = scratch->lines ?: calloc(capacity, sizeof(*scratch->lines));
    scratch->list = scratch->list ?: calloc(capacity, sizeof(*scratch->list));
    return scratch->lines && scratch->list && cb_vector_reserve(&setup->findings, 2 * capacity);
}

static bool init_unit(struct cb_hierarchy_setup *setup, unsigned index, struct cb_unit *unit)
{
    unit->clock = FIRST_STAMP;
    return make_scratch(setup) && (cb_unit_sees_all(&setup->geometry, index)
                                       ? cb_stamped_sets_init(&unit->stamped, unit->shape)
                                       : cb_lru_sets_init(&unit->sets, unit->shape, setup->kernel));
}

static void deinit_unit(struct cb_core *core, unsigned index, struct cb_unit *unit)
{
    (void)core, (void)index;
    cb_stamped_sets_deinit(&unit->stamped);
    cb_lru_sets_deinit(&unit->sets);
}

static bool invalidate(struct cb_core *core, unsigned index, uint64_t line)
{
    struct cb_unit *unit = core->units[index];
    if (index)
        return cb_lru_sets_remove(&unit->sets, line);
    uint64_t start = line << unit->shape->line_bits;
    uint32_t slot = cb_stamped_find(&unit->stamped, cb_stamped_set(&unit->stamped, start), start);
    if (slot != CB_NO_SLOT)
        cb_stamped_sets_empty(&unit->stamped, slot);
    return slot != CB_NO_SLOT;
}

/** Returns how many of the next few accesses were hits in the slots that were guessed for them. */
CB_FAST_PATH size_t hit_quickly(const struct cb_stamped_sets *cache,
                                const struct cb_access *accesses, uint32_t clock)
{
    size_t slots[CB_GUESSES_AT_ONCE];
#pragma GCC unroll 8
    for (size_t i = 0; i < CB_GUESSES_AT_ONCE; i++)
        slots[i] = *cb_slot_guess(cache, accesses[i].address);
#pragma GCC unroll 8
    for (size_t i = 0; i < CB_GUESSES_AT_ONCE; i++) {
        if (cb_unlikely(!cb_slot_holds(cache, slots[i], &accesses[i])))
            return i;
        cache->stamps[slots[i]] = clock + i;
    }
    return CB_GUESSES_AT_ONCE;
}

/** Returns whether the line missed. */
CB_FAST_PATH bool take_line(const struct cb_stamped_sets *cache, uint64_t start, uint32_t clock)
{
    uint32_t *guess = cb_slot_guess(cache, start), slot = *guess;
    bool missed = false;
    if (cache->starts[slot] != start) {
        uint32_t set = cb_stamped_set(cache, start);
        if (cb_likely(missed = (slot = cb_stamped_find(cache, set, start)) == CB_NO_SLOT)) {
            slot = cb_stamped_victim(cache, set);
            cb_stamped_fill(cache, slot, start);
        }
        *guess = slot;
    }
    cache->stamps[slot] = clock;
    return missed;
}

/** @p usual_stride is 0, or that of CB_USUAL_SETS sets of 64-byte lines. */
CB_FAST_PATH size_t take_accesses(struct cb_unit *unit, const struct cb_access *accesses,
                                  size_t count, uint64_t *lines, struct cb_finding *findings,
                                  const uint32_t usual_stride)
{
    const struct cb_stamped_sets cache = usual_stride
                                             ? cb_lay_out_sets(unit->stamped.guesses, CB_USUAL_SETS,
                                                               unit->stamped.ways, usual_stride, 6)
                                             : unit->stamped;
    const uint64_t line_size = 1ULL << cache.line_bits;
    uint32_t clock = unit->clock;
    size_t missed = 0;
    for (const struct cb_access *access = accesses, *end = accesses + count;; access++) {
        while (cb_likely(access + CB_GUESSES_AT_ONCE <= end)) {
            __builtin_prefetch((const char *)access + CB_ACCESS_PREFETCH_BYTES);
            size_t hits = hit_quickly(&cache, access, clock);
            access += hits;
            clock += hits;
            if (cb_unlikely(hits < CB_GUESSES_AT_ONCE))
                break;
        }
        if (cb_unlikely(access == end))
            break;
        const struct cb_access copy = *access;
        for (uint64_t start = copy.address & -line_size, last = cb_access_last(&copy);;
             start += line_size) {
            if (take_line(&cache, start, clock++)) {
                lines[missed] = start >> cache.line_bits;
                findings[missed++].access = access - accesses;
            }
            if (cb_likely(last - start < line_size))
                break;
        }
    }
    unit->clock = clock;
    return missed;
}

/** Runs the first level or the TLB. Counts its misses, and gives the line and access of each. */
__attribute__((noinline)) static size_t find_misses(struct cb_unit *unit,
                                                    const struct cb_access *accesses, size_t count,
                                                    uint64_t *lines, struct cb_finding *findings)
{
    if (cb_unlikely(unit->clock > LATEST_STAMP)) {
        cb_stamped_sets_shrink_stamps(&unit->stamped, UINT32_MAX);
        unit->clock = CB_MAX_STAMPED_WAYS + 1;
    }
    const struct cb_stamped_sets *cache = &unit->stamped;
    uint32_t stride = cache->line_bits == 6 && cache->sets == CB_USUAL_SETS ? cache->stride : 0;
    return stride == 8    ? take_accesses(unit, accesses, count, lines, findings, 8)
           : stride == 16 ? take_accesses(unit, accesses, count, lines, findings, 16)
                          : take_accesses(unit, accesses, count, lines, findings, 0);
}

/** Starts the outcomes of the first level's misses, and lists them. Returns their lines, ORed. */
__attribute__((noinline)) static uint64_t start_outcomes(struct cb_core *core, unsigned line_bits,
                                                         const struct cb_lru_lookups *misses,
                                                         struct cb_finding *restrict findings)
{
    const uint64_t *lines = misses->lines;
    uint32_t *list = misses->list;
    const struct cb_tlb_reach tlb = core->setup->tlb;
    uint64_t all = 0;
    for (size_t i = 0, count = misses->count; i < count; i++) {
        all |= lines[i];
        findings[i].outcome =
            cb_outcome_at(0, CB_MISS) + cb_visit_page(&core->pages, tlb, lines[i] << line_bits);
        list[i] = i;
    }
    return all;
}

/** Turns the listed misses at @p level that another thread's write caused into sharing misses. */
static void explain_misses(struct cb_core *core, unsigned level, const struct cb_access *accesses,
                           const struct cb_lru_lookups *misses)
{
    struct cb_unit *unit = core->units[level];
    unsigned first_bits = core->units[0]->shape->line_bits;
    size_t i = 0;
    for (; i < misses->count && cb_unlikely(unit->lost.lines.count); i++) {
        struct cb_finding *finding = &core->setup->findings.items[misses->list[i]];
        const struct cb_access *access = &accesses[finding->access];
        /* Only the part of the access that is in its first-level line has come this far. */
        uint64_t start = misses->lines[misses->list[i]] << first_bits,
                 line = start >> unit->shape->line_bits;
        uint64_t wanted =
            cb_line_mask(line, unit->shape->line_bits, CB_MAX(access->address, start),
                         CB_MIN(cb_access_last(access), start + ((1ULL << first_bits) - 1)));
        finding->outcome ^= cb_outcome_at(
            level, CB_MISS ^ cb_lost_lines_explain(&unit->lost, unit->shape, line, wanted, true));
        unit->lost.fills++;
    }
    unit->lost.fills += misses->count - i;
}

static struct cb_error *run_caches(struct cb_core *core, const struct cb_access *accesses,
                                   size_t count)
{
    struct cb_hierarchy_setup *setup = core->setup;
    const struct cb_engine_scratch scratch = setup->scratch;
    struct cb_finding *findings = setup->findings.items;
    const struct cb_scouted_piece *scouted = cb_scout_take(&setup->scout);
    if (scouted)
        memcpy(findings, scouted->findings, scouted->missed * sizeof(*findings));
    setup->findings.count =
        scouted ? scouted->missed
                : find_misses(core->units[0], accesses, count, scratch.lines, findings);
    cb_scout_note_work(&setup->scout, count, setup->findings.count);
    if (!setup->findings.count)
        return NULL;
    unsigned bits = core->units[0]->shape->line_bits;
    struct cb_lru_lookups misses = {scouted ? scouted->lines : scratch.lines, 0, scratch.list,
                                    setup->findings.count};
    uint64_t highest = start_outcomes(core, bits, &misses, findings);
    explain_misses(core, 0, accesses, &misses);
    for (unsigned level = 1; level < setup->geometry.level_count && misses.count; level++) {
        misses.shift = core->units[level]->shape->line_bits - bits;
        CB_TRY_ALLOC(cb_lru_sets_run(&core->units[level]->sets, &misses, highest));
        for (size_t i = 0, left = misses.count; i < left; i++)
            findings[scratch.list[i]].outcome |= cb_outcome_at(level, CB_MISS);
        explain_misses(core, level, accesses, &misses);
    }
    return NULL;
}

static struct cb_error *run(struct cb_core *core, const struct cb_access *accesses, size_t count,
                            struct cb_cell *const *cells)
{
    (void)cells;
    CB_TRY(run_caches(core, accesses, count));
    struct cb_hierarchy_setup *setup = core->setup;
    unsigned tlb = setup->geometry.level_count;
    if (tlb == setup->geometry.unit_count)
        return NULL;
    struct cb_finding *findings = setup->findings.items + setup->findings.count;
    size_t missed = find_misses(core->units[tlb], accesses, count, setup->scratch.lines, findings);
    for (size_t i = 0; i < missed; i++)
        findings[i].outcome = cb_outcome_at(tlb, CB_MISS);
    setup->findings.count += missed;
    return NULL;
}

static struct cb_error *scout(void *context, void *item)
{
    (void)context;
    struct cb_scouted_piece *piece = item;
    piece->missed =
        find_misses(piece->unit, piece->accesses, piece->count, piece->lines, piece->findings);
    return NULL;
}

const struct cb_engine cb_batch_engine = {init_unit, deinit_unit, run, invalidate, NULL, scout};
