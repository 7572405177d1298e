/* SPDX-License-Identifier: MIT */
/**
 * @file A cache of any shape and policy, in which a line keeps its slot until it is evicted.
 *
 * Small sets are searched, and ordered by time stamps. Large ones have a hash table and a list, so
 * that nothing takes longer with more ways. Slots count from 1, and 0 is none. An empty way is
 * filled before any line is evicted, the lowest first.
 */
#ifndef CB_SIM_HIERARCHY_SLOT_CACHE_H
#define CB_SIM_HIERARCHY_SLOT_CACHE_H

#include "base/caches/geometry.h"
#include "base/hash.h"

#define CB_NO_LINE UINT64_MAX

struct cb_slot_cache {
    struct cb_shape shape;
    uint64_t random_state;
    /** For each slot, the complement of its line's number, so that a zeroed slot is empty. */
    uint64_t *keys;

    /* For small sets. */
    /** When each slot was filled, or under LRU last used. 0 while it is empty. */
    uint64_t *stamps;
    uint64_t clock;

    /* For large sets. */
    /** The slots, and then the head of each set's circular list of lines, newest first. */
    struct cb_slot_links {
        uint32_t chain, newer, older;
    } *links;
    uint32_t *buckets;
    unsigned bucket_bits;
    /** For each set: how many ways have ever been filled, and how many of those are empty again. */
    struct cb_set_use {
        uint32_t filled, holes;
    } *uses;

    /** For tree-PLRU: `leaves` bytes a set, a binary tree that points away from recent ways. */
    uint8_t *trees;
    uint32_t leaves;
};

/** Call cb_slot_cache_deinit even after a failure. */
CB_MUST_CHECK bool cb_slot_cache_init(struct cb_slot_cache *cache, const struct cb_shape *shape,
                                      uint64_t seed);
/** Accepts a zeroed cache. */
void cb_slot_cache_deinit(struct cb_slot_cache *cache);

CB_FAST_PATH uint32_t cb_slot_cache_set(const struct cb_slot_cache *cache, uint64_t line)
{
    return cb_set_of(line, cache->shape.sets);
}

/** Calls an inline @p function, which is unrolled whole for the commonest numbers of ways. */
#define CB_WITH_USUAL_WAYS(function, ways, ...)                                                    \
    ((ways) == 8    ? function(8, __VA_ARGS__)                                                     \
     : (ways) == 16 ? function(16, __VA_ARGS__)                                                    \
                    : function((ways), __VA_ARGS__))

/** One more than the way, or 0. It tries all ways, since an early exit would be mispredicted. */
CB_FAST_PATH uint32_t cb_search_set(uint32_t ways, const uint64_t *keys, uint64_t key)
{
    uint32_t matches = 0;
#pragma GCC unroll 16
    for (uint32_t way = 0; way < ways; way++)
        matches = 2 * matches + ((keys[way] ^ key) < 1);
    return matches ? ways - __builtin_ctz(matches) : 0;
}

CB_FAST_PATH uint32_t cb_slot_cache_find(const struct cb_slot_cache *cache, uint64_t line)
{
    uint32_t slot = 0;
    if (cb_unlikely(!cache->stamps)) {
        slot = cache->buckets[cb_hash_slot(line, cache->bucket_bits)];
        while (slot && cache->keys[slot] != ~line)
            slot = cache->links[slot].chain;
        return slot;
    }
    uint32_t ways = cache->shape.ways, first = 1 + cb_slot_cache_set(cache, line) * ways;
    uint32_t way = CB_WITH_USUAL_WAYS(cb_search_set, ways, cache->keys + first, ~line);
    return way ? first + way - 1 : 0;
}

/** Whether a hit needs nothing but a new stamp. */
static inline bool cb_slot_cache_is_stamped_lru(const struct cb_slot_cache *cache)
{
    return cache->stamps && cache->shape.policy == CB_LRU;
}

void cb_slot_cache_touch_slowly(struct cb_slot_cache *cache, uint32_t slot);

/** Tells the policy of a hit. */
CB_FAST_PATH void cb_slot_cache_touch(struct cb_slot_cache *cache, uint32_t slot)
{
    if (cb_likely(cb_slot_cache_is_stamped_lru(cache)))
        cache->stamps[slot] = ++cache->clock;
    else
        cb_slot_cache_touch_slowly(cache, slot);
}

/** Adds a line that is not there. Gives the line that it evicted, or CB_NO_LINE. */
uint32_t cb_slot_cache_fill(struct cb_slot_cache *cache, uint64_t line, uint64_t *evicted_ret);

/** Returns the slot that the line had, or 0. */
uint32_t cb_slot_cache_remove(struct cb_slot_cache *cache, uint64_t line);

#endif
