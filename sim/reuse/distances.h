/* SPDX-License-Identifier: MIT */
/**
 * @file Exact reuse distances, in O(log n) an access and memory for the n blocks touched.
 *
 * Each use of a block gets the next stamp. A bitmap has the stamps that are their block's latest,
 * so a distance is the number of bits after the block's stamp. A tree of sums over the bitmap's
 * words gives that with one load for each level. When stamps run out, they are numbered afresh.
 */
#ifndef CB_SIM_REUSE_DISTANCES_H
#define CB_SIM_REUSE_DISTANCES_H

#include "base/arena.h"
#include "base/error.h"
#include "base/map.h"

#define CB_FIRST_USE UINT32_MAX

#define CB_USE_LEAF_BITS 6
#define CB_RECENT_USE_LEAF_BITS 11
#define CB_SUM_FANOUT_BITS 4
#define CB_MAX_SUM_LEVELS 7

/** A block's latest use. */
struct cb_use {
    /** 0 if there was none. */
    uint32_t stamp;
    /** The caller's. */
    uint32_t user;
};

/** Zero it, and then set `block_bits`. */
struct cb_distances {
    unsigned block_bits;
    /** The next stamp, and the first that there is no room for. */
    uint32_t now, end;
    uint64_t *latest;
    /** For each word or group of words, the bits in later ones of the same group. */
    uint32_t *sums[CB_MAX_SUM_LEVELS];
    unsigned levels;
    /** The sums lack the words from this one on. */
    uint32_t open_word;

    struct cb_arena arena;
    /** From the number of a run of blocks to their uses. */
    struct cb_map leaves;
    struct cb_recent_uses {
        /** The complement of the leaf's number. */
        uint64_t key;
        struct cb_use *uses;
    } recent[1 << CB_RECENT_USE_LEAF_BITS];
};

void cb_distances_deinit(struct cb_distances *distances);

/** Is told to pass each stamp that the caller keeps through cb_renumbered. */
struct cb_renumbering;
typedef void cb_stamp_keeper(void *context, const struct cb_renumbering *renumbering);
uint32_t cb_renumbered(const struct cb_renumbering *renumbering, uint32_t stamp);

/** Makes room for @p uses more. @p keeper may be null. */
struct cb_error *cb_distances_reserve(struct cb_distances *distances, uint32_t uses,
                                      cb_stamp_keeper *keeper, void *context);

struct cb_use *cb_find_leaf_slowly(struct cb_distances *distances, uint64_t leaf);

/** Null if memory ran out. */
CB_FAST_PATH struct cb_use *cb_use_of(struct cb_distances *distances, uint64_t block)
{
    uint64_t leaf = block >> CB_USE_LEAF_BITS;
    const struct cb_recent_uses *recent =
        &distances->recent[cb_hash_slot(leaf, CB_RECENT_USE_LEAF_BITS)];
    struct cb_use *uses =
        cb_likely(recent->key == ~leaf) ? recent->uses : cb_find_leaf_slowly(distances, leaf);
    return cb_likely(uses) ? &uses[block % (1 << CB_USE_LEAF_BITS)] : NULL;
}

/** How many different blocks have been used since @p stamp was the next. */
uint32_t cb_blocks_since(const struct cb_distances *distances, uint32_t stamp);

uint32_t cb_take_old_stamp(struct cb_distances *distances, uint32_t stamp);
void cb_close_word(struct cb_distances *distances);

/** Uses the block again, and gives the distance or CB_FIRST_USE. */
CB_FAST_PATH uint32_t cb_reuse(struct cb_distances *distances, struct cb_use *use)
{
    uint32_t stamp = use->stamp, now = distances->now, distance;
    uint64_t *latest = distances->latest;
    if (cb_likely(stamp / 64 >= distances->open_word)) {
        uint64_t word = latest[stamp / 64] &= ~(1ULL << stamp % 64);
        uint64_t newest = stamp / 64 == now / 64 ? 0 : UINT64_MAX;
        distance = __builtin_popcountll(word >> stamp % 64) +
                   __builtin_popcountll(latest[now / 64] & newest);
    } else {
        distance = cb_take_old_stamp(distances, stamp);
    }
    latest[now / 64] |= 1ULL << now % 64;
    use->stamp = now;
    distances->now = now + 1;
    if (cb_unlikely(now % 64 == 63))
        cb_close_word(distances);
    return distance;
}

#endif
