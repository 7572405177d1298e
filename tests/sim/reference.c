/* SPDX-License-Identifier: MIT */
#include "tests/sim/reference.h"

#include "sim/hierarchy/trails.h"

#define MAX_LINE (1 << REFERENCE_MAX_LINE_BITS)

struct way {
    bool valid, dirty, prefetched;
    unsigned owner;
    uint64_t line, filled_at, used_at;
    bool used[MAX_LINE];
};

struct lost_line {
    uint64_t line, fills;
    bool written[MAX_LINE];
};

struct cache {
    struct cb_shape shape;
    struct way *ways;
    /** For tree-PLRU: whether the node that splits a set before this way points to the right. */
    bool *points_right;
    uint64_t clock, fills, random_state;
    struct cache *fully_associative;
    struct cb_map fetched;
    CB_VECTOR(struct lost_line) lost;
};

struct thread {
    struct cache *units[CB_MAX_UNITS];
    int64_t misses;
    /** Pages share these as they do in the real detector. */
    struct trail {
        int64_t line, step, time;
    } trails[1 << CB_MISS_TRAIL_TABLE_BITS];
};

struct reference {
    struct cb_geometry geometry;
    bool detail;
    struct reference_counts *counts;
    struct cache *shared;
    struct thread *threads[REFERENCE_THREADS];
};

/** Some bytes of one line. */
struct request {
    uint64_t address;
    unsigned size, owner;
    bool reads, writes, prefetch;
};

static void require(bool condition)
{
    if (!condition)
        abort();
}

static void *zeroed(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    require(memory);
    return memory;
}

static struct cache *create_cache(struct cb_shape shape, uint64_t seed)
{
    struct cache *cache = zeroed(1, sizeof(*cache));
    cache->shape = shape;
    cache->random_state = seed;
    cache->ways = zeroed(cb_shape_lines(&shape), sizeof(*cache->ways));
    cache->points_right = zeroed(cb_shape_lines(&shape), sizeof(bool));
    return cache;
}

static struct cache *create_unit(const struct reference *reference, unsigned unit)
{
    struct cb_shape shape = reference->geometry.units[unit];
    struct cache *cache = create_cache(shape, reference->geometry.seed + unit);
    cache->fully_associative =
        create_cache((struct cb_shape){.sets = 1, .ways = cb_shape_lines(&shape)}, 0);
    return cache;
}

static void destroy_cache(struct cache *cache)
{
    if (!cache)
        return;
    destroy_cache(cache->fully_associative);
    cb_map_deinit(&cache->fetched);
    cb_vector_deinit(&cache->lost);
    free(cache->ways);
    free(cache->points_right);
    free(cache);
}

static unsigned line_size(const struct cache *cache)
{
    return 1u << cache->shape.line_bits;
}

static size_t set_start(const struct cache *cache, uint64_t line)
{
    return line % cache->shape.sets * cache->shape.ways;
}

static struct way *find(const struct cache *cache, uint64_t line)
{
    struct way *set = cache->ways + set_start(cache, line);
    for (unsigned i = 0; i < cache->shape.ways; i++) {
        if (set[i].valid && set[i].line == line)
            return &set[i];
    }
    return NULL;
}

static unsigned tree_width(const struct cache *cache)
{
    unsigned width = 1;
    while (width < cache->shape.ways)
        width *= 2;
    return width;
}

static void touch(struct cache *cache, struct way *way)
{
    way->used_at = ++cache->clock;
    size_t start = set_start(cache, way->line), index = way - cache->ways - start;
    for (unsigned low = 0, half = tree_width(cache) / 2; half; half /= 2) {
        if (low + half < cache->shape.ways)
            cache->points_right[start + low + half] = index < low + half;
        if (index >= low + half)
            low += half;
    }
}

static struct way *choose_way(struct cache *cache, uint64_t line)
{
    size_t start = set_start(cache, line);
    struct way *set = cache->ways + start;
    unsigned ways = cache->shape.ways, chosen = 0;
    for (unsigned i = 0; i < ways; i++) {
        if (!set[i].valid)
            return &set[i];
    }
    if (cache->shape.policy == CB_RANDOM)
        return &set[cb_random_below(&cache->random_state, ways)];
    if (cache->shape.policy == CB_PLRU) {
        for (unsigned half = tree_width(cache) / 2; half; half /= 2) {
            if (chosen + half < ways && cache->points_right[start + chosen + half])
                chosen += half;
        }
        return &set[chosen];
    }
    for (unsigned i = 1; i < ways; i++) {
        if (cache->shape.policy == CB_FIFO ? set[i].filled_at < set[chosen].filled_at
                                           : set[i].used_at < set[chosen].used_at)
            chosen = i;
    }
    return &set[chosen];
}

static void install(struct cache *cache, struct way *way, uint64_t line)
{
    *way = (struct way){.valid = true, .line = line, .filled_at = ++cache->clock};
    cache->fills++;
}

/** Counts a line that leaves a level, and tells the next copy further out what happened to it. */
static void leave(struct reference *reference, struct cache **units, unsigned level,
                  struct way *way, bool evicted)
{
    way->valid = false;
    if (!reference->detail || level >= reference->geometry.level_count)
        return;
    unsigned size = line_size(units[level]);
    bool dirty = way->dirty && evicted;
    struct cb_unit_counts *counts = &reference->counts->units[way->owner][level];
    counts->bytes_fetched += size;
    counts->write_backs += dirty;
    for (unsigned i = 0; i < size; i++)
        counts->bytes_used += way->used[i];

    uint64_t address = way->line * size;
    while (++level < reference->geometry.level_count) {
        struct cache *outer = units[level];
        struct way *copy = find(outer, address / line_size(outer));
        if (!copy)
            continue;
        for (unsigned i = 0; i < size; i++)
            copy->used[address % line_size(outer) + i] |= way->used[i];
        if (dirty && outer->shape.write_through)
            continue;
        copy->dirty |= dirty;
        return;
    }
}

static bool hits_if_fully_associative(struct cache *cache, uint64_t line, bool fetches)
{
    struct cache *twin = cache->fully_associative;
    struct way *way = find(twin, line);
    bool hit = way;
    if (!hit && fetches)
        install(twin, way = choose_way(twin, line), line);
    if (way)
        touch(twin, way);
    return hit;
}

static struct lost_line *find_lost(struct cache *cache, uint64_t line)
{
    for (size_t i = 0; i < cache->lost.count;) {
        struct lost_line *lost = &cache->lost.items[i];
        if (cache->fills - lost->fills >= cb_shape_lines(&cache->shape))
            *lost = cache->lost.items[--cache->lost.count];
        else if (lost->line == line)
            return lost;
        else
            i++;
    }
    return NULL;
}

/** Sharing is judged by the byte, or by the 64th of a longer line. */
static unsigned grain_of(const struct cache *cache, uint64_t address)
{
    return address % line_size(cache) / CB_MAX(line_size(cache) / 64, 1);
}

static enum cb_access_result explain_miss(const struct reference *reference, struct cache *cache,
                                          const struct request *request, bool fetches,
                                          bool avoidable)
{
    uint64_t line = request->address >> cache->shape.line_bits;
    bool known = cb_map_get(&cache->fetched, line, 0);
    require(!fetches || cb_map_put(&cache->fetched, line, 0, cache));
    struct lost_line *lost = find_lost(cache, line);
    if (lost) {
        bool written = false;
        for (unsigned i = 0; i < request->size; i++)
            written |= lost->written[grain_of(cache, request->address + i)];
        if (fetches)
            *lost = cache->lost.items[--cache->lost.count];
        return written ? CB_TRUE_SHARING_MISS : CB_FALSE_SHARING_MISS;
    }
    if (!reference->detail)
        return CB_MISS;
    return !known ? CB_COMPULSORY_MISS : avoidable ? CB_CONFLICT_MISS : CB_CAPACITY_MISS;
}

/** Leaves in @p request what the next level is asked for. */
static enum cb_access_result look_up(struct reference *reference, struct cache **units,
                                     unsigned unit, struct request *request)
{
    struct cache *cache = units[unit];
    uint64_t line = request->address >> cache->shape.line_bits;
    bool through = cache->shape.write_through, fetches = request->reads || !through;
    bool avoidable = reference->detail && hits_if_fully_associative(cache, line, fetches);
    struct way *way = find(cache, line);
    bool hit = way, reused = unit == reference->geometry.level_count;
    enum cb_access_result result =
        hit ? CB_NOTHING : explain_miss(reference, cache, request, fetches, avoidable);
    if (!hit && fetches) {
        way = choose_way(cache, line);
        if (way->valid) {
            reference->counts->evictions[unit][way->owner][request->owner]++;
            leave(reference, units, unit, way, true);
        }
        install(cache, way, line);
        way->owner = request->owner;
        way->prefetched = request->prefetch;
    }
    if (way) {
        touch(cache, way);
        way->dirty |= request->writes && !through;
        for (unsigned i = 0;
             i < request->size && !request->prefetch && unit < reference->geometry.level_count;
             i++) {
            bool *used = &way->used[(request->address + i) % line_size(cache)];
            reused |= *used;
            *used = true;
        }
    }
    request->reads = !hit && fetches;
    request->writes &= through;
    return !hit || !reference->detail ? result : reused ? CB_TEMPORAL_HIT : CB_SPATIAL_HIT;
}

static uint32_t descend(struct reference *reference, struct thread *thread, struct request request)
{
    uint32_t outcome = 0;
    for (unsigned level = 0;
         level < reference->geometry.level_count && (request.reads || request.writes); level++)
        outcome |= cb_outcome_at(level, look_up(reference, thread->units, level, &request));
    return outcome;
}

/** The step of the trail that a miss continues, or 0. */
static int64_t follow_stream(struct thread *thread, uint64_t address)
{
    struct trail *trail = &thread->trails[cb_hash_slot(address / 4096, CB_MISS_TRAIL_TABLE_BITS)];
    int64_t line = (int64_t)(address / line_size(thread->units[0])), step = line - trail->line;
    if (++thread->misses - trail->time > 128 || step > 4 || step < -4)
        step = 0;
    bool continues = (step > 0 && trail->step > 0) || (step < 0 && trail->step < 0);
    *trail = (struct trail){line, step, thread->misses};
    return continues ? step : 0;
}

static uint32_t access_line(struct reference *reference, struct thread *thread,
                            struct request request)
{
    struct cache *first = thread->units[0];
    uint64_t size = line_size(first), line = request.address / size;
    struct way *way = find(first, line);
    bool advances = !way || way->prefetched;
    if (way)
        way->prefetched = false;
    uint32_t outcome = descend(reference, thread, request);
    int64_t step = advances ? follow_stream(thread, request.address) : 0;
    if (!reference->geometry.prefetcher)
        return outcome;
    for (int ahead = 1; step && ahead <= 2; ahead++) {
        uint64_t address = (line + ahead * step) * size;
        if (address / 4096 == request.address / 4096 && !find(first, address / size))
            descend(reference, thread,
                    (struct request){address, 1, request.owner, .reads = true, .prefetch = true});
    }
    return outcome;
}

/** Returns whether the level had the line. */
static bool remove_line(struct reference *reference, struct cache **units, unsigned level,
                        uint64_t address)
{
    uint64_t line = address / line_size(units[level]);
    struct way *way = find(units[level], line), *twin = find(units[level]->fully_associative, line);
    if (twin)
        twin->valid = false;
    if (way)
        leave(reference, units, level, way, false);
    return way;
}

static void take_from(struct reference *reference, struct thread *other, struct request write)
{
    for (unsigned level = 0; level + 1 < reference->geometry.level_count; level++) {
        struct cache *cache = other->units[level];
        uint64_t line = write.address / line_size(cache);
        if (remove_line(reference, other->units, level, write.address)) {
            struct lost_line fresh = {.line = line, .fills = cache->fills};
            require(cb_vector_push(&cache->lost, fresh));
        }
        struct lost_line *lost = find_lost(cache, line);
        for (unsigned i = 0; lost && i < write.size; i++)
            lost->written[grain_of(cache, write.address + i)] = true;
    }
}

static uint32_t access_piece(struct reference *reference, struct thread *thread, unsigned unit,
                             struct request request)
{
    if (unit)
        return cb_outcome_at(unit, look_up(reference, thread->units, unit, &request));
    for (unsigned i = 0; request.writes && i < REFERENCE_THREADS; i++) {
        if (reference->threads[i] && reference->threads[i] != thread)
            take_from(reference, reference->threads[i], request);
    }
    return access_line(reference, thread, request);
}

static void count_outcome(struct reference *reference, unsigned owner, uint32_t outcome)
{
    for (unsigned unit = 0; unit < reference->geometry.unit_count; unit++) {
        struct cb_unit_counts *counts = &reference->counts->units[owner][unit];
        enum cb_access_result result = cb_result_at(outcome, unit);
        counts->results[result]++;
    }
}

/** @p unit is the first level or the TLB. */
static void run_unit(struct reference *reference, struct thread *thread, unsigned unit,
                     const struct cb_access *accesses, const unsigned *owners, size_t count,
                     finding_list *findings)
{
    unsigned size = line_size(thread->units[unit]);
    for (size_t i = 0; i < count; i++) {
        struct request request = {.address = accesses[i].address,
                                  .owner = owners[i],
                                  .reads = accesses[i].info & CB_ACCESS_READS,
                                  .writes = accesses[i].info & CB_ACCESS_WRITES};
        for (unsigned left = cb_access_size(accesses[i].info); left; left -= request.size) {
            request.size = CB_MIN(left, size - request.address % size);
            uint32_t outcome = access_piece(reference, thread, unit, request);
            count_outcome(reference, owners[i], outcome);
            require(!outcome || cb_vector_push(findings, (struct cb_finding){i, outcome}));
            request.address += request.size;
            if (!request.address)
                break;
        }
    }
}

static struct thread *start_thread(struct reference *reference, unsigned thread)
{
    const struct cb_geometry *geometry = &reference->geometry;
    struct thread *running = reference->threads[thread];
    if (!running) {
        running = reference->threads[thread] = zeroed(1, sizeof(*running));
        for (unsigned unit = 0; unit < CB_MAX_UNITS; unit++) {
            bool own = unit < geometry->unit_count && unit + 1 != geometry->level_count;
            running->units[unit] = own ? create_unit(reference, unit) : reference->shared;
        }
    }
    return running;
}

void reference_bypass(struct reference *reference, unsigned thread, struct cb_access store)
{
    struct thread *running = start_thread(reference, thread);
    for (uint64_t done = 0; done <= cb_access_last(&store) - store.address; done++) {
        struct request byte = {.address = store.address + done, .size = 1};
        for (unsigned i = 0; i < REFERENCE_THREADS; i++) {
            if (reference->threads[i] && reference->threads[i] != running)
                take_from(reference, reference->threads[i], byte);
        }
    }
    for (unsigned level = 0; level < reference->geometry.level_count; level++) {
        for (uint64_t done = 0; done <= cb_access_last(&store) - store.address; done++)
            remove_line(reference, running->units, level, store.address + done);
    }
}

void reference_run(struct reference *reference, unsigned thread, const struct cb_access *accesses,
                   const unsigned *owners, size_t count, finding_list *ret)
{
    const struct cb_geometry *geometry = &reference->geometry;
    struct thread *running = start_thread(reference, thread);
    ret->count = 0;
    run_unit(reference, running, 0, accesses, owners, count, ret);
    if (geometry->unit_count > geometry->level_count)
        run_unit(reference, running, geometry->level_count, accesses, owners, count, ret);
}

static void empty_unit(struct reference *reference, struct cache **units, unsigned unit)
{
    for (size_t i = 0; i < cb_shape_lines(&units[unit]->shape); i++) {
        if (units[unit]->ways[i].valid)
            leave(reference, units, unit, &units[unit]->ways[i], false);
    }
    destroy_cache(units[unit]);
}

void reference_end_thread(struct reference *reference, unsigned thread)
{
    struct thread *ended = CB_TAKE(reference->threads[thread]);
    for (unsigned unit = 0; ended && unit < reference->geometry.unit_count; unit++) {
        if (ended->units[unit] != reference->shared)
            empty_unit(reference, ended->units, unit);
    }
    free(ended);
}

struct reference *reference_create(const struct cb_geometry *geometry, bool detail,
                                   struct reference_counts *counts)
{
    struct reference *reference = zeroed(1, sizeof(*reference));
    *reference = (struct reference){.geometry = *geometry, .detail = detail, .counts = counts};
    reference->shared = create_unit(reference, geometry->level_count - 1);
    return reference;
}

void reference_destroy(struct reference *reference)
{
    for (unsigned thread = 0; thread < REFERENCE_THREADS; thread++)
        reference_end_thread(reference, thread);
    struct cache *units[CB_MAX_UNITS] = {0};
    unsigned last = reference->geometry.level_count - 1;
    units[last] = reference->shared;
    empty_unit(reference, units, last);
    free(reference);
}
