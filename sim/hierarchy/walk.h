/* SPDX-License-Identifier: MIT */
/**
 * @file What one request does to a unit of the general engine, and to the levels beyond it.
 *
 * No level affects a nearer one. So a request to the next level waits in a short queue, while the
 * host prefetches the parts of that level's tables that it will need.
 */
#ifndef CB_SIM_HIERARCHY_WALK_H
#define CB_SIM_HIERARCHY_WALK_H

#include "sim/hierarchy/core.h"

#define CB_QUEUE_LENGTH 48
#define CB_NO_FINDING UINT32_MAX
#define CB_REQUEST_PREFETCH 1u
#define CB_REQUEST_NEWS 2u

/** The part of an access in one first-level line or page; or news of a line that has left. */
struct cb_line_request {
    uint64_t first;
    union {
        uint64_t last;
        /** For news: a bit for each byte from `first` on that was used. */
        uint64_t used;
    };
    struct cb_cell *cell;
    /** Where its results go. */
    uint32_t finding;
    /** CB_ACCESS_READS and CB_ACCESS_WRITES, which for news means dirty, and the flags above. */
    uint32_t kind;
};

struct cb_walk {
    struct cb_core *core;
    size_t queued[CB_MAX_CACHE_LEVELS];
    struct cb_line_request queues[CB_MAX_CACHE_LEVELS][CB_QUEUE_LENGTH];
};

static inline void cb_walk_init(struct cb_walk *walk, struct cb_core *core)
{
    walk->core = core;
    memset(walk->queued, 0, sizeof(walk->queued));
}

/** Takes a request to the first level or the TLB, and gives the slot that has its line, or 0. */
struct cb_error *cb_walk_request(struct cb_walk *walk, unsigned index,
                                 const struct cb_line_request *request, uint32_t *slot_ret);
/** Counts a line that leaves other than by eviction. @p walk is null for the last level. */
void cb_walk_drop_line(struct cb_walk *walk, unsigned index, struct cb_unit *unit, uint64_t line,
                       uint32_t slot);
/** Empties the queues, after which all results are in. Cannot fail if lines were only dropped. */
struct cb_error *cb_walk_finish(struct cb_walk *walk);

CB_FAST_PATH struct cb_line_state *cb_line_state(const struct cb_unit *unit, uint32_t slot)
{
    return (struct cb_line_state *)(unit->states + slot * unit->state_size);
}

/** 0 without detail, and for a TLB, whose lines hold no data. */
CB_FAST_PATH size_t cb_used_words(const struct cb_unit *unit)
{
    return (unit->state_size - sizeof(struct cb_line_state)) / sizeof(uint64_t);
}

#endif
