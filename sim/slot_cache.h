/* SPDX-License-Identifier: MIT */
/**
 * @file A cache of any shape and policy, in which a line keeps its slot until it is evicted.
 *
 * A hash table finds a line and a list for each set orders it, so neither a hit nor a miss takes
 * longer with more ways. Slots count from 1, and 0 is none. An empty way is filled before any line
 * is evicted, the lowest first.
 */
#ifndef CB_SIM_SLOT_CACHE_H
#define CB_SIM_SLOT_CACHE_H

#include "base/hash.h"
#include "sim/geometry.h"

#define CB_NO_LINE UINT64_MAX

struct cb_slot {
    /** The complement of the line number, so that a zeroed slot is empty. */
    uint64_t key;
    /** The next slot in its hash chain. */
    uint32_t chain;
    /** The node that heads its set's ring; after that come the lines, newest first. */
    uint32_t head, newer, older;
};

struct cb_slot_cache {
    struct cb_shape shape;
    uint64_t random_state;
    /** The slots, and then a head for each set. */
    struct cb_slot *slots;
    uint32_t *buckets;
    uint64_t bucket_mask;
    /** For each set: how many ways have ever been filled, and how many of those are empty again. */
    struct cb_set_use {
        uint32_t filled, holes;
    } * uses;
    /** For tree-PLRU: `leaves` bytes for each set, a heap whose nodes point away from recent ways.
     */
    uint8_t *trees;
    uint32_t leaves;
};

/** Call cb_slot_cache_deinit even after a failure. */
CB_MUST_CHECK bool cb_slot_cache_init(struct cb_slot_cache *cache, const struct cb_shape *shape,
                                      uint64_t seed);
/** Accepts a zeroed cache. */
void cb_slot_cache_deinit(struct cb_slot_cache *cache);

/** Neighbouring lines get neighbouring buckets, which this machine's own caches like. */
CB_FAST_PATH uint32_t *cb_slot_bucket(const struct cb_slot_cache *cache, uint64_t line)
{
    uint64_t scatter = (line >> 8) * CB_GOLDEN >> 32;
    return &cache->buckets[(line + scatter) & cache->bucket_mask];
}

CB_FAST_PATH uint32_t cb_slot_cache_find(const struct cb_slot_cache *cache, uint64_t line)
{
    uint32_t slot = *cb_slot_bucket(cache, line);
    while (cb_unlikely(cache->slots[slot].key != ~line) && slot)
        slot = cache->slots[slot].chain;
    return slot;
}

CB_FAST_PATH void cb_slot_unlink(struct cb_slot *slots, uint32_t slot)
{
    uint32_t newer = slots[slot].newer, older = slots[slot].older;
    slots[newer].older = older;
    slots[older].newer = newer;
}

CB_FAST_PATH void cb_slot_link_first(struct cb_slot *slots, uint32_t slot)
{
    uint32_t head = slots[slot].head, first = slots[head].older;
    slots[slot].newer = head;
    slots[slot].older = first;
    slots[first].newer = slot;
    slots[head].older = slot;
}

void cb_slot_cache_point_away(struct cb_slot_cache *cache, uint32_t slot);

/** Tells the policy of a hit. */
CB_FAST_PATH void cb_slot_cache_touch(struct cb_slot_cache *cache, uint32_t slot)
{
    if (cb_likely(cache->shape.policy == CB_LRU)) {
        cb_slot_unlink(cache->slots, slot);
        cb_slot_link_first(cache->slots, slot);
    } else if (cache->shape.policy == CB_PLRU) {
        cb_slot_cache_point_away(cache, slot);
    }
}

/** Adds a line that is not there. Gives the line that it evicted, or CB_NO_LINE. */
uint32_t cb_slot_cache_fill(struct cb_slot_cache *cache, uint64_t line, uint64_t *evicted_ret);

/** Returns the slot that the line had, or 0. */
uint32_t cb_slot_cache_remove(struct cb_slot_cache *cache, uint64_t line);

#endif
