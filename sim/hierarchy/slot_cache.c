/* SPDX-License-Identifier: MIT */
#include "sim/hierarchy/slot_cache.h"

#include "base/pages.h"

#define WAY_BITS 5
#define MAX_SEARCHED_WAYS (1 << WAY_BITS)
/** Slot 0 lies this far into its array, so that the first set begins a cache line of the host's. */
#define SLOT_OFFSET 7

static size_t words_size(const struct cb_slot_cache *cache)
{
    return (SLOT_OFFSET + 1 + cb_shape_lines(&cache->shape)) * sizeof(uint64_t);
}

static size_t links_size(const struct cb_slot_cache *cache)
{
    return (1 + cb_shape_lines(&cache->shape) + cache->shape.sets) * sizeof(*cache->links);
}

static size_t trees_size(const struct cb_slot_cache *cache)
{
    return (size_t)cache->shape.sets * cache->leaves;
}

static uint64_t *allocate_words(const struct cb_slot_cache *cache)
{
    uint64_t *words = cb_pages_alloc(words_size(cache));
    return words ? words + SLOT_OFFSET : NULL;
}

static void free_words(const struct cb_slot_cache *cache, uint64_t *words)
{
    cb_pages_free(words ? words - SLOT_OFFSET : NULL, words_size(cache));
}

bool cb_slot_cache_init(struct cb_slot_cache *cache, const struct cb_shape *shape, uint64_t seed)
{
    *cache = (struct cb_slot_cache){.shape = *shape, .random_state = seed, .leaves = 1};
    while (cache->leaves < shape->ways)
        cache->leaves *= 2;
    if (!(cache->keys = allocate_words(cache)) ||
        (shape->policy == CB_PLRU && !(cache->trees = cb_pages_alloc(trees_size(cache)))))
        return false;
    if (shape->ways <= MAX_SEARCHED_WAYS)
        return (cache->stamps = allocate_words(cache));
    cache->bucket_bits = 65 - __builtin_clzll(cb_shape_lines(shape));
    cache->links = cb_pages_alloc(links_size(cache));
    cache->buckets = cb_pages_alloc(sizeof(*cache->buckets) << cache->bucket_bits);
    cache->uses = cb_pages_alloc(shape->sets * sizeof(*cache->uses));
    return cache->links && cache->buckets && cache->uses;
}

void cb_slot_cache_deinit(struct cb_slot_cache *cache)
{
    free_words(cache, cache->keys);
    free_words(cache, cache->stamps);
    cb_pages_free(cache->links, links_size(cache));
    cb_pages_free(cache->buckets, sizeof(*cache->buckets) << cache->bucket_bits);
    cb_pages_free(cache->uses, cache->shape.sets * sizeof(*cache->uses));
    cb_pages_free(cache->trees, trees_size(cache));
    *cache = (struct cb_slot_cache){0};
}

static void point_away(struct cb_slot_cache *cache, uint32_t set, uint32_t slot)
{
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

static uint32_t head_of(const struct cb_slot_cache *cache, uint32_t set)
{
    return 1 + cb_shape_lines(&cache->shape) + set;
}

static void unlink_slot(struct cb_slot_links *links, uint32_t slot)
{
    links[links[slot].newer].older = links[slot].older;
    links[links[slot].older].newer = links[slot].newer;
}

static void link_first(struct cb_slot_links *links, uint32_t head, uint32_t slot)
{
    links[slot].newer = head;
    links[slot].older = links[head].older;
    links[links[head].older].newer = slot;
    links[head].older = slot;
}

void cb_slot_cache_touch_slowly(struct cb_slot_cache *cache, uint32_t slot)
{
    uint32_t set = cb_slot_cache_set(cache, ~cache->keys[slot]);
    if (cache->shape.policy == CB_PLRU) {
        point_away(cache, set, slot);
    } else if (cache->shape.policy == CB_LRU) {
        unlink_slot(cache->links, slot);
        link_first(cache->links, head_of(cache, set), slot);
    }
}

static void take_out_of_large_set(struct cb_slot_cache *cache, uint32_t slot)
{
    uint32_t *link = &cache->buckets[cb_hash_slot(~cache->keys[slot], cache->bucket_bits)];
    while (*link != slot)
        link = &cache->links[*link].chain;
    *link = cache->links[slot].chain;
    unlink_slot(cache->links, slot);
}

CB_FAST_PATH uint32_t oldest_way(uint32_t ways, const uint64_t *stamps)
{
    uint64_t least = UINT64_MAX;
#pragma GCC unroll 16
    for (uint32_t way = 0; way < ways; way++) {
        uint64_t rank = stamps[way] << WAY_BITS | way;
        least = CB_MIN(least, rank);
    }
    return least % MAX_SEARCHED_WAYS;
}

/** The set's lowest empty slot, or else its oldest. */
static uint32_t find_oldest(struct cb_slot_cache *cache, uint32_t set)
{
    uint32_t first = 1 + set * cache->shape.ways;
    if (cache->stamps)
        return first + CB_WITH_USUAL_WAYS(oldest_way, cache->shape.ways, cache->stamps + first);
    struct cb_set_use *use = &cache->uses[set];
    uint32_t head = head_of(cache, set);
    if (use->holes) {
        use->holes--;
        while (cache->keys[first])
            first++;
        return first;
    }
    if (!use->filled)
        cache->links[head].newer = cache->links[head].older = head;
    return use->filled < cache->shape.ways ? first + use->filled++ : cache->links[head].newer;
}

uint32_t cb_slot_cache_fill(struct cb_slot_cache *cache, uint64_t line, uint64_t *evicted_ret)
{
    uint32_t set = cb_slot_cache_set(cache, line), slot = find_oldest(cache, set),
             ways = cache->shape.ways;
    if (cache->shape.policy == CB_PLRU && cache->keys[slot])
        slot = 1 + set * ways + follow_tree(cache, set);
    else if (cache->shape.policy == CB_RANDOM && cache->keys[slot])
        slot = 1 + set * ways + cb_random_below(&cache->random_state, ways);
    *evicted_ret = ~cache->keys[slot];
    if (cache->stamps) {
        cache->stamps[slot] = ++cache->clock;
    } else {
        if (cache->keys[slot])
            take_out_of_large_set(cache, slot);
        uint32_t *bucket = &cache->buckets[cb_hash_slot(line, cache->bucket_bits)];
        cache->links[slot].chain = *bucket;
        *bucket = slot;
        link_first(cache->links, head_of(cache, set), slot);
    }
    cache->keys[slot] = ~line;
    if (cache->shape.policy == CB_PLRU)
        point_away(cache, set, slot);
    return slot;
}

uint32_t cb_slot_cache_remove(struct cb_slot_cache *cache, uint64_t line)
{
    uint32_t slot = cb_slot_cache_find(cache, line);
    if (!slot)
        return 0;
    if (cache->stamps) {
        cache->stamps[slot] = 0;
    } else {
        take_out_of_large_set(cache, slot);
        cache->uses[cb_slot_cache_set(cache, line)].holes++;
    }
    cache->keys[slot] = 0;
    return slot;
}
