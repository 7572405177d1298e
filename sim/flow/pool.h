/* SPDX-License-Identifier: MIT */
/**
 * @file Keeps a few excerpts of each part of the program. A zeroed pool is empty.
 *
 * A loop that waits for memory runs few instructions for its time, so a uniform sample would often
 * lack it. Excerpts are therefore grouped by the basic block that does most of their work.
 */
#ifndef CB_SIM_FLOW_POOL_H
#define CB_SIM_FLOW_POOL_H

#include "base/map.h"
#include "profile/flow.h"

#define CB_EXCERPTS_OF_GROUP 12

struct cb_excerpt_group {
    /** Of all that were offered. */
    double weight;
    uint32_t key;
    size_t count;
    struct cb_excerpt excerpts[CB_EXCERPTS_OF_GROUP];
};

struct cb_excerpt_pool {
    /** By key. */
    struct cb_map groups;
    size_t count;
    uint64_t random_state;
};

void cb_excerpt_pool_deinit(struct cb_excerpt_pool *pool);

/** Gives an empty excerpt in which to keep one of this group and weight, or null to drop it. */
struct cb_error *cb_offer_excerpt(struct cb_excerpt_pool *pool, uint32_t key, double weight,
                                  struct cb_excerpt **ret);

/** Chooses those for a profile, and returns how many they are. */
size_t cb_choose_excerpts(const struct cb_excerpt_pool *pool,
                          const struct cb_excerpt *ret[CB_MOST_EXCERPTS]);

#endif
