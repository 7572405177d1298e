/* SPDX-License-Identifier: MIT */
/** @file What became of an access in each cache, and the counters in which that adds up. */
#ifndef CB_SIM_HIERARCHY_OUTCOME_H
#define CB_SIM_HIERARCHY_OUTCOME_H

#include "base/caches/geometry.h"

enum cb_access_result {
    /** The access did not get this far, or it hit and nobody asked how. */
    CB_NOTHING,
    /** A hit on bytes that had been used since the line came, or on bytes that had not. */
    CB_TEMPORAL_HIT,
    CB_SPATIAL_HIT,
    /** All from here on are misses. This one's cause was not asked for. */
    CB_MISS,
    CB_COMPULSORY_MISS,
    CB_CAPACITY_MISS,
    CB_CONFLICT_MISS,
    /** Another thread's write took the line away, and changed these bytes, or only others. */
    CB_TRUE_SHARING_MISS,
    CB_FALSE_SHARING_MISS,
    CB_RESULTS,
};

/* An outcome has these flags in its lowest bits, and then four bits of result for each unit. */
#define CB_OUTCOME_WALKS 1u
#define CB_OUTCOME_OF_PREFETCH 2u
#define CB_OUTCOME_FLAG_BITS 2
#define CB_OUTCOME_FLAGS (CB_OUTCOME_WALKS | CB_OUTCOME_OF_PREFETCH)
#define CB_RESULT_BITS 4

static inline uint32_t cb_outcome_at(unsigned unit, enum cb_access_result result)
{
    return (uint32_t)result << (CB_OUTCOME_FLAG_BITS + unit * CB_RESULT_BITS);
}

static inline enum cb_access_result cb_result_at(uint32_t outcome, unsigned unit)
{
    return outcome >> (CB_OUTCOME_FLAG_BITS + unit * CB_RESULT_BITS) & ((1 << CB_RESULT_BITS) - 1);
}

/** Whether it missed in any unit. */
static inline bool cb_outcome_misses(uint32_t outcome)
{
    /* The addition sets the top bit of each result that is CB_MISS or more. */
    const uint32_t ones = 0x1111111;
    return ((outcome >> CB_OUTCOME_FLAG_BITS) + (8 - CB_MISS) * ones) & 8 * ones;
}

/** The outcome for one line or page of an access. An access that straddles has several. */
struct cb_finding {
    uint32_t access, outcome;
};

struct cb_unit_counts {
    uint64_t results[CB_RESULTS];
    /** For the lines that these accesses brought in, once they have left again. */
    uint64_t bytes_fetched, bytes_used, write_backs;
};

/** The counters of one instruction's accesses to one object in one thread. */
struct cb_cell {
    uint32_t object, location, thread;
    /** Its accesses may yet be given to a block that is being allocated. */
    bool provisional;
    struct cb_unit_counts units[];
};

/** @p amount is 1, or -1 to take the outcome back. */
CB_FAST_PATH void cb_cell_count(struct cb_cell *cell, uint32_t outcome, int amount)
{
    struct cb_unit_counts *counts = cell->units;
    for (outcome >>= CB_OUTCOME_FLAG_BITS; outcome; outcome >>= CB_RESULT_BITS, counts++)
        counts->results[outcome & ((1 << CB_RESULT_BITS) - 1)] += amount;
}

#endif
