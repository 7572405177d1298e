/* SPDX-License-Identifier: MIT */
#include "sim/slot_cache.h"

#include "base/pages.h"

/** Small caches are looked in most often, and can afford chains that are nearly always short. */
#define SMALL_CACHE_LINES 4096

static size_t slots_size(const struct cb_slot_cache *cache)
{
    return (1 + cb_shape_lines(&cache->shape) + cache->shape.sets) * sizeof(*cache->slots);
}

static size_t buckets_size(const struct cb_slot_cache *cache)
{
    return (cache->bucket_mask + 1) * sizeof(*cache->buckets);
}

static size_t trees_size(const struct cb_slot_cache *cache)
{
    return (size_t)cache->shape.sets * cache->leaves;
}

bool cb_slot_cache_init(struct cb_slot_cache *cache, const struct cb_shape *shape, uint64_t seed)
{
    *cache = (struct cb_slot_cache){.shape = *shape, .random_state = seed, .leaves = 1};
    uint64_t lines = cb_shape_lines(shape);
    cache->bucket_mask =
        UINT64_MAX >> (__builtin_clzll(lines) - (lines <= SMALL_CACHE_LINES ? 3 : 1));
    while (cache->leaves < shape->ways)
        cache->leaves *= 2;
    cache->slots = cb_pages_alloc(slots_size(cache));
    cache->buckets = cb_pages_alloc(buckets_size(cache));
    cache->uses = cb_pages_alloc(shape->sets * sizeof(*cache->uses));
    return cache->slots && cache->buckets && cache->uses &&
           (shape->policy != CB_PLRU || (cache->trees = cb_pages_alloc(trees_size(cache))));
}

void cb_slot_cache_deinit(struct cb_slot_cache *cache)
{
    cb_pages_free(cache->slots, slots_size(cache));
    cb_pages_free(cache->buckets, buckets_size(cache));
    cb_pages_free(cache->uses, cache->shape.sets * sizeof(*cache->uses));
    cb_pages_free(cache->trees, trees_size(cache));
    *cache = (struct cb_slot_cache){0};
}

static uint32_t first_head(const struct cb_slot_cache *cache)
{
    return 1 + cb_shape_lines(&cache->shape);
}

void cb_slot_cache_point_away(struct cb_slot_cache *cache, uint32_t slot)
{
    uint32_t set = cache->slots[slot].head - first_head(cache);
    uint8_t *tree = cache->trees + (size_t)set * cache->leaves;
    for (uint32_t node = cache->leaves + slot - 1 - set * cache->shape.ways; node > 1; node /= 2)
        tree[node / 2] = !(node & 1);
}

/** With a way count that is no power of two, the walk never turns towards ways that are missing. */
static uint32_t follow_tree(const struct cb_slot_cache *cache, uint32_t set)
{
    const uint8_t *tree = cache->trees + (size_t)set * cache->leaves;
    uint32_t node = 1, way = 0;
    for (uint32_t half = cache->leaves / 2; half; half /= 2) {
        bool right = tree[node] && way + half < cache->shape.ways;
        way += right ? half : 0;
        node = 2 * node + right;
    }
    return way;
}

static void take_out(struct cb_slot_cache *cache, uint32_t slot)
{
    struct cb_slot *slots = cache->slots;
    uint32_t *link = cb_slot_bucket(cache, ~slots[slot].key);
    while (*link != slot)
        link = &slots[*link].chain;
    *link = slots[slot].chain;
    cb_slot_unlink(slots, slot);
    slots[slot].key = 0;
}

static uint32_t choose_slot(struct cb_slot_cache *cache, uint32_t set, uint32_t head)
{
    uint32_t first = 1 + set * cache->shape.ways;
    struct cb_set_use *use = &cache->uses[set];
    if (cb_unlikely(use->holes)) {
        use->holes--;
        while (cache->slots[first].key)
            first++;
        return first;
    }
    if (cb_unlikely(use->filled < cache->shape.ways)) {
        if (!use->filled)
            cache->slots[head].newer = cache->slots[head].older = head;
        return first + use->filled++;
    }
    switch (cache->shape.policy) {
    case CB_PLRU:
        return first + follow_tree(cache, set);
    case CB_RANDOM:
        return first + cb_random_below(&cache->random_state, cache->shape.ways);
    default:
        return cache->slots[head].newer;
    }
}

uint32_t cb_slot_cache_fill(struct cb_slot_cache *cache, uint64_t line, uint64_t *evicted_ret)
{
    uint32_t sets = cache->shape.sets;
    uint32_t set = sets & (sets - 1) ? line % sets : line & (sets - 1);
    uint32_t head = first_head(cache) + set, slot = choose_slot(cache, set, head);
    struct cb_slot *chosen = &cache->slots[slot];
    *evicted_ret = ~chosen->key;
    if (chosen->key)
        take_out(cache, slot);
    uint32_t *bucket = cb_slot_bucket(cache, line);
    *chosen = (struct cb_slot){.key = ~line, .chain = *bucket, .head = head};
    *bucket = slot;
    cb_slot_link_first(cache->slots, slot);
    if (cache->shape.policy == CB_PLRU)
        cb_slot_cache_point_away(cache, slot);
    /* In a single set the next victim is known, and will be wanted at the very next miss. */
    if (sets == 1) {
        const struct cb_slot *oldest = &cache->slots[cache->slots[head].newer];
        __builtin_prefetch(cb_slot_bucket(cache, ~oldest->key), 1);
        __builtin_prefetch(&cache->slots[oldest->newer], 1);
    }
    return slot;
}

uint32_t cb_slot_cache_remove(struct cb_slot_cache *cache, uint64_t line)
{
    uint32_t slot = cb_slot_cache_find(cache, line);
    if (slot) {
        take_out(cache, slot);
        cache->uses[cache->slots[slot].head - first_head(cache)].holes++;
    }
    return slot;
}
