/* SPDX-License-Identifier: MIT */
/*
 * Detail for the usual caches, a level at a time. A slot's stamp is also its line's mark in the
 * twin, which goes back to its home when the line leaves.
 */
#include "base/pages.h"
#include "sim/hierarchy/core.h"

#define LINE_BITS 6
#define LINE_SIZE 64
/** The accesses that go through the first level before the next takes its turn. */
#define PIECE 512
#define MOST_LINES_OF_ACCESS (1 + CB_MAX_ACCESS_SIZE / LINE_SIZE)
/** Each level but the first and last may pass a line's news on apart from the miss that it was
 * with. */
#define MOST_PASSAGES ((size_t)PIECE * MOST_LINES_OF_ACCESS * (CB_MAX_CACHE_LEVELS - 1))
/** The tables of a level with more slots do not fit in the host's own caches. */
#define MOST_NEAR_SLOTS 16384

_Static_assert(CB_MAX_STAMPED_WAYS < CB_TWIN_FIRST_TIME, "renumbering keeps the order of a set");

struct cb_followed_line {
    /** A bit for each byte that has been used. 0 in an empty slot. */
    uint64_t used;
    /** The cell whose miss brought the line in. */
    struct cb_cell *owner;
    uint32_t *mark_home;
    /** The infos of its accesses, ORed. It is dirty if that has CB_ACCESS_WRITES. */
    uint32_t kinds;
};

/** A line that has left a level, of which the next copy further out has to hear. */
struct news {
    uint64_t start;
    /** As in cb_followed_line. There is no news if it is 0. */
    uint64_t used;
    uint32_t kinds;
};

struct request {
    uint64_t start;
    /** A bit for each byte. There is no request if it is 0. */
    uint64_t wanted;
    struct cb_cell *cell;
    uint32_t *outcome;
};

/** What a miss sends to the next level: news of its victim, and then its own request. */
struct cb_passage {
    struct news news;
    struct request request;
};

static size_t followed_size(const struct cb_unit *unit)
{
    return cb_stamped_slots(&unit->stamped) * sizeof(*unit->followed);
}

static bool init_unit(struct cb_hierarchy_setup *setup, unsigned index, struct cb_unit *unit)
{
    if (index == setup->geometry.level_count)
        return cb_general_engine.init_unit(setup, index, unit);
    struct cb_engine_scratch *scratch = &setup->scratch;
    scratch->passages = scratch->passages ?: calloc(2 * MOST_PASSAGES, sizeof(struct cb_passage));
    return scratch->passages && cb_stamped_sets_init(&unit->stamped, unit->shape) &&
           cb_twin_init(&unit->twin, cb_shape_lines(unit->shape)) &&
           (unit->followed = cb_pages_alloc(followed_size(unit)));
}

/** Counts the line that leaves a slot, which is not empty. */
CB_FAST_PATH struct news retire(const struct cb_stamped_sets *cache,
                                const struct cb_followed_line *line, unsigned level, uint32_t slot)
{
    *line->mark_home = cache->stamps[slot];
    if (line->owner) {
        struct cb_unit_counts *counts = &line->owner->units[level];
        counts->bytes_fetched += LINE_SIZE;
        counts->bytes_used += __builtin_popcountll(line->used);
        counts->write_backs += (line->kinds & CB_ACCESS_WRITES) != 0;
    }
    return (struct news){cache->starts[slot], line->used, line->kinds};
}

/** Returns whether the level has the line. */
CB_FAST_PATH bool take_news(const struct cb_stamped_sets *cache, struct cb_followed_line *followed,
                            const struct news *news)
{
    uint32_t slot = cb_stamped_find(cache, cb_stamped_set(cache, news->start), news->start);
    if (slot == CB_NO_SLOT)
        return false;
    followed[slot].used |= news->used;
    followed[slot].kinds |= news->kinds;
    return true;
}

/** Empties a slot other than by eviction. @p core is null for the last level. */
static void drop_line(struct cb_core *core, unsigned level, struct cb_unit *unit, uint32_t slot)
{
    unit->followed[slot].kinds = 0;
    struct news news = retire(&unit->stamped, &unit->followed[slot], level, slot);
    unit->followed[slot] = (struct cb_followed_line){0};
    cb_stamped_sets_empty(&unit->stamped, slot);
    while (core && ++level < core->setup->geometry.level_count &&
           !take_news(&core->units[level]->stamped, core->units[level]->followed, &news))
        continue;
}

static void deinit_unit(struct cb_core *core, unsigned index, struct cb_unit *unit)
{
    if (core && index == core->setup->geometry.level_count) {
        cb_general_engine.deinit_unit(core, index, unit);
        return;
    }
    for (size_t slot = 0; unit->followed && slot < cb_stamped_slots(&unit->stamped); slot++) {
        if (unit->stamped.fingerprints[slot])
            drop_line(core, index, unit, slot);
    }
    cb_pages_free(unit->followed, followed_size(unit));
    cb_stamped_sets_deinit(&unit->stamped);
    cb_twin_deinit(&unit->twin);
}

static bool invalidate(struct cb_core *core, unsigned index, uint64_t line)
{
    struct cb_unit *unit = core->units[index];
    uint64_t start = line << LINE_BITS;
    uint32_t slot = cb_stamped_find(&unit->stamped, cb_stamped_set(&unit->stamped, start), start);
    if (slot != CB_NO_SLOT)
        drop_line(core, index, unit, slot);
    cb_twin_remove(&unit->twin, line);
    return slot != CB_NO_SLOT;
}

static void disown(struct cb_unit *unit)
{
    if (!unit->followed)
        cb_general_engine.disown(unit);
    for (size_t slot = 0; slot < cb_stamped_slots(&unit->stamped); slot++) {
        if (unit->stamped.fingerprints[slot])
            unit->followed[slot].owner = NULL;
    }
}

static bool reserve_times(struct cb_unit *unit, size_t uses)
{
    if (cb_likely(cb_twin_lasts(&unit->twin, uses)))
        return true;
    cb_stamped_sets_shrink_stamps(&unit->stamped, unit->twin.oldest);
    return cb_twin_renumber(&unit->twin, uses, unit->stamped.stamps,
                            cb_stamped_slots(&unit->stamped));
}

CB_FAST_PATH enum cb_access_result hit(const struct cb_stamped_sets *cache, struct cb_unit *unit,
                                       uint32_t slot, uint64_t wanted)
{
    cache->stamps[slot] = cb_twin_use(&unit->twin, cache->stamps[slot]);
    struct cb_followed_line *line = &unit->followed[slot];
    bool fresh = !(line->used & wanted);
    line->used |= wanted;
    return CB_TEMPORAL_HIT + fresh;
}

/** Puts the request's line into @p slot, and fills in @p onward. False if memory ran out. */
CB_FAST_PATH bool miss(struct cb_hierarchy_setup *setup, const struct cb_stamped_sets *cache,
                       struct cb_unit *unit, unsigned level, uint32_t slot, struct request request,
                       struct cb_passage *onward)
{
    uint32_t *home = cb_twin_mark(&unit->twin, request.start >> LINE_BITS);
    struct cb_followed_line *line = &unit->followed[slot];
    if (cb_unlikely(!home) || (line->owner && request.cell &&
                               !cb_count_eviction(setup, level, line->owner, request.cell)))
        return false;
    onward->news = cb_likely(line->used) ? retire(cache, line, level, slot) : (struct news){0};
    onward->request = request;
    enum cb_access_result result = cb_twin_explain(&unit->twin, *home);
    if (cb_unlikely(unit->lost.lines.count)) {
        enum cb_access_result shared = cb_lost_lines_explain(
            &unit->lost, unit->shape, request.start >> LINE_BITS, request.wanted, true);
        result = shared == CB_MISS ? result : shared;
    }
    unit->lost.fills++;
    *request.outcome |= cb_outcome_at(level, result);
    cb_stamped_fill(cache, slot, request.start);
    cache->stamps[slot] = cb_twin_use(&unit->twin, *home);
    *home = CB_TWIN_EVICTED;
    *line = (struct cb_followed_line){request.wanted, request.cell, home, 0};
    return true;
}

#define FOUR_TIMES(...) __VA_ARGS__, __VA_ARGS__, __VA_ARGS__, __VA_ARGS__
#define MASKS_BY_SIZE 0x1, 0x3, 0xf, 0xff, 0xffff, 0xffffffff, UINT64_MAX, UINT64_MAX
/** By the low byte of an access's info: a bit for each of its bytes. */
static const uint64_t byte_masks[256] = {FOUR_TIMES(FOUR_TIMES(MASKS_BY_SIZE, MASKS_BY_SIZE))};

CB_FAST_PATH struct cb_stamped_sets sets_of(const struct cb_unit *unit, uint32_t sets,
                                            uint32_t stride)
{
    return cb_lay_out_sets(unit->stamped.guesses, sets, unit->stamped.ways, stride, LINE_BITS);
}

/** False, with nothing done, unless the access is a plain hit in the slot that was guessed. */
CB_FAST_PATH bool hit_quickly(const struct cb_stamped_sets *cache,
                              struct cb_followed_line *followed, const struct cb_twin *twin,
                              size_t slot, const struct cb_access *access, struct cb_cell *cell,
                              uint32_t now)
{
    uint32_t mark = cache->stamps[slot], info = (uint8_t)access->info;
    if (cb_unlikely(!cb_slot_holds(cache, slot, access)) || cb_unlikely(!cb_twin_has(twin, mark)))
        return false;
    struct cb_followed_line *line = &followed[slot];
    uint64_t wanted = byte_masks[info] << access->address % LINE_SIZE, used = line->used;
    if (cb_likely(cell)) {
        if (cb_unlikely(cell->provisional))
            return false;
        (&cell->units[0].results[CB_TEMPORAL_HIT])[!(used & wanted)]++;
    }
    line->used = used | wanted;
    line->kinds |= info;
    twin->stale[mark] = 1;
    cache->stamps[slot] = now;
    return true;
}

/** Takes accesses for as long as they are plain hits, and returns where that ends. */
CB_FAST_PATH size_t take_hits(struct cb_unit *unit, const struct cb_stamped_sets cache,
                              const struct cb_access *accesses, size_t first, size_t end,
                              struct cb_cell *const *cells)
{
    struct cb_followed_line *followed = unit->followed;
    const struct cb_twin twin = unit->twin;
    uint32_t now = twin.next;
    const struct cb_access *access = accesses + first;
    cells += first;
    /* Both guesses come first, for the reason that CB_GUESSES_AT_ONCE gives. */
    for (size_t pairs = (end - first) / 2; pairs; pairs--, access += 2, cells += 2) {
        size_t slot = *cb_slot_guess(&cache, access[0].address),
               next = *cb_slot_guess(&cache, access[1].address);
        if (!hit_quickly(&cache, followed, &twin, slot, access, cells[0], now) ||
            !hit_quickly(&cache, followed, &twin, next, access + 1, cells[1], ++now))
            break;
        now++;
    }
    unit->twin.next = now;
    return first + (now - twin.next);
}

/* A function of its own, so that its loop has all the registers. */
__attribute__((noinline)) static size_t take_usual_hits(struct cb_unit *unit,
                                                        const struct cb_access *accesses,
                                                        size_t first, size_t end,
                                                        struct cb_cell *const *cells)
{
    const struct cb_stamped_sets *cache = &unit->stamped;
    return cache->sets == CB_USUAL_SETS && cache->stride == 8
               ? take_hits(unit, sets_of(unit, CB_USUAL_SETS, 8), accesses, first, end, cells)
               : take_hits(unit, sets_of(unit, cache->sets, cache->stride), accesses, first, end,
                           cells);
}

/** Returns the end of the passages that it has added at @p onward, or null if memory ran out. */
CB_FAST_PATH struct cb_passage *take_accesses(struct cb_core *core,
                                              const struct cb_access *accesses, size_t first,
                                              size_t end, struct cb_cell *const *cells,
                                              struct cb_passage *onward, uint32_t stride)
{
    struct cb_hierarchy_setup *setup = core->setup;
    struct cb_unit *unit = core->units[0];
    const struct cb_stamped_sets cache = sets_of(unit, unit->stamped.sets, stride);
    struct cb_finding *finding = setup->findings.items + setup->findings.count;
    for (size_t i = first; (i = take_usual_hits(unit, accesses, i, end, cells)) < end; i++) {
        const struct cb_access access = accesses[i];
        uint64_t last = cb_access_last(&access), start = access.address & -LINE_SIZE;
        for (uint64_t wanted = UINT64_MAX << access.address % LINE_SIZE;; wanted = UINT64_MAX) {
            bool is_last = last - start < LINE_SIZE;
            wanted &= is_last ? UINT64_MAX >> ~last % LINE_SIZE : UINT64_MAX;
            *finding = (struct cb_finding){i, 0};
            uint32_t set = cb_stamped_set(&cache, start);
            uint32_t slot = cb_stamped_find(&cache, set, start);
            if (slot != CB_NO_SLOT) {
                finding->outcome = cb_outcome_at(0, hit(&cache, unit, slot, wanted));
            } else {
                slot = cb_stamped_victim(&cache, set);
                finding->outcome = cb_visit_page(&core->pages, setup->tlb, start);
                struct request request = {start, wanted, cells[i], &finding->outcome};
                if (!miss(setup, &cache, unit, 0, slot, request, onward++))
                    return NULL;
            }
            *cb_slot_guess(&cache, start) = slot;
            unit->followed[slot].kinds |= access.info;
            finding++;
            if (is_last)
                break;
            start += LINE_SIZE;
        }
    }
    setup->findings.count = finding - setup->findings.items;
    return onward;
}

/** Prefetches what a large level will need, in two passes since a slot is found in its set. */
CB_FAST_PATH void prefetch_tables(const struct cb_stamped_sets *cache, struct cb_unit *unit,
                                  const struct cb_passage *passages, const struct cb_passage *end)
{
    for (const struct cb_passage *passage = passages; passage < end; passage++) {
        uint32_t set = cb_stamped_set(cache, passage->request.start);
        __builtin_prefetch(&cache->fingerprints[set]);
        __builtin_prefetch(&cache->stamps[set], 1);
        __builtin_prefetch(&cache->fingerprints[cb_stamped_set(cache, passage->news.start)]);
    }
    for (const struct cb_passage *passage = passages; passage < end; passage++) {
        uint64_t starts[] = {passage->news.start, passage->request.start};
#pragma GCC unroll 2
        for (size_t i = 0; i < CB_ARRAY_SIZE(starts); i++) {
            uint32_t set = cb_stamped_set(cache, starts[i]);
            uint32_t slot =
                set + __builtin_ctzll(cb_stamped_matches(cache, set, starts[i]) | 1ULL << 32) % 32;
            __builtin_prefetch(&cache->starts[slot]);
            __builtin_prefetch(&unit->followed[slot], 1);
        }
    }
}

/** As take_accesses, for an outer level. */
CB_FAST_PATH struct cb_passage *take_passages(struct cb_core *core, unsigned level,
                                              const struct cb_passage *passage,
                                              const struct cb_passage *end,
                                              struct cb_passage *onward, uint32_t stride)
{
    struct cb_unit *unit = core->units[level];
    const struct cb_stamped_sets cache = sets_of(unit, unit->stamped.sets, stride);
    if (cb_stamped_slots(&cache) > MOST_NEAR_SLOTS)
        prefetch_tables(&cache, unit, passage, end);
    bool is_last = level + 1 == core->setup->geometry.level_count;
    for (; passage < end; passage++) {
        if (passage->news.used && !take_news(&cache, unit->followed, &passage->news) && !is_last)
            *onward++ = (struct cb_passage){.news = passage->news};
        const struct request *request = &passage->request;
        if (!request->wanted)
            continue;
        uint32_t set = cb_stamped_set(&cache, request->start),
                 slot = cb_stamped_find(&cache, set, request->start);
        if (slot != CB_NO_SLOT)
            *request->outcome |= cb_outcome_at(level, hit(&cache, unit, slot, request->wanted));
        else if (!miss(core->setup, &cache, unit, level, cb_stamped_victim(&cache, set), *request,
                       onward++))
            return NULL;
    }
    return onward;
}

/** Calls an inline @p function with a level's stride last, as a constant if it is a usual one. */
#define WITH_STRIDE(unit, function, ...)                                                           \
    ((unit)->stamped.stride == 8    ? function(__VA_ARGS__, 8)                                     \
     : (unit)->stamped.stride == 16 ? function(__VA_ARGS__, 16)                                    \
                                    : function(__VA_ARGS__, (unit)->stamped.stride))

static struct cb_error *run_piece(struct cb_core *core, const struct cb_access *accesses,
                                  size_t first, size_t end, struct cb_cell *const *cells)
{
    struct cb_hierarchy_setup *setup = core->setup;
    size_t most_lines = (end - first) * MOST_LINES_OF_ACCESS;
    CB_TRY_ALLOC(cb_vector_reserve(&setup->findings, setup->findings.count + most_lines) &&
                 reserve_times(core->units[0], most_lines));
    struct cb_passage *passages = setup->scratch.passages;
    struct cb_passage *stop =
        WITH_STRIDE(core->units[0], take_accesses, core, accesses, first, end, cells, passages);
    CB_TRY_ALLOC(stop);
    for (unsigned level = 1; level < setup->geometry.level_count && stop > passages; level++) {
        struct cb_passage *onward = setup->scratch.passages + level % 2 * MOST_PASSAGES;
        CB_TRY_ALLOC(reserve_times(core->units[level], stop - passages));
        CB_TRY_ALLOC(stop = WITH_STRIDE(core->units[level], take_passages, core, level, passages,
                                        stop, onward));
        passages = onward;
    }
    return NULL;
}

static struct cb_error *run(struct cb_core *core, const struct cb_access *accesses, size_t count,
                            struct cb_cell *const *cells)
{
    for (size_t first = 0; first < count; first += PIECE)
        CB_TRY(run_piece(core, accesses, first, CB_MIN(first + PIECE, count), cells));
    const struct cb_geometry *geometry = &core->setup->geometry;
    return geometry->unit_count > geometry->level_count
               ? cb_run_general_unit(core, geometry->level_count, accesses, count, cells)
               : NULL;
}

const struct cb_engine cb_detail_engine = {init_unit, deinit_unit, run, invalidate, disown, NULL};
