/* SPDX-License-Identifier: MIT */
/** @file The cache sink's parts, for the files that make it up. */
#ifndef CB_SIM_COUNTS_STATE_H
#define CB_SIM_COUNTS_STATE_H

#include "sim/counts/cells.h"
#include "sim/counts/glimpses.h"
#include "sim/moves.h"
#include "tracer/callers.h"

/** What the sink remembers of a point. */
struct cb_count_memo {
    /** The counter of its latest miss or glimpsed access, and that counter's thread and object. */
    struct cb_field_counter *counter;
    uint64_t counter_key;
    /** With detail, the cell of its latest counted access, and that cell's thread and object. */
    struct cb_cell *cell;
    uint64_t cell_key;
    /** Those of the two, as in a cb_access_location. */
    uint32_t counter_caller, cell_caller;
};

/** For a memo. @p number is as in a cb_index_entry, and no key is 0 as in a new memo. */
CB_FAST_PATH uint64_t cb_memo_key(uint32_t thread_row, uint32_t number)
{
    return ((uint64_t)thread_row + 1) << 32 | number;
}

struct cb_caches {
    const struct cb_sim_options *options;
    struct cb_counter counter;
    struct cb_objects *objects;
    struct cb_hierarchies hierarchies;
    struct cb_counts counts;
    struct cb_fields fields;
    struct cb_glimpses glimpses;
    struct cb_moves moves;
    /** How many accesses came before the first that counted, and from there to the latest. */
    uint64_t origin, span;
    /** For the sample of stacks: the findings so far, and the next one to take. */
    uint64_t findings, next_sampled, random_state;

    /** Null, or a function that puts the accesses that the caches are to see into `rewritten`. */
    struct cb_error *(*rewrite)(struct cb_caches *caches, const struct cb_stretch *stretch,
                                const struct cb_access *accesses, size_t count);
    /** Misses count by field, and glimpses are taken. */
    bool by_field;
    /** In a smaller block, the place of a miss is not known. */
    uint64_t least_placed_size;
    /** What an access to the profiler's own memory counts for. */
    uint32_t profiler_object;

    struct cb_access rewritten[CB_MAX_BATCH_ACCESSES];
    struct cb_cell *cells[CB_MAX_BATCH_ACCESSES];
};

/** Gives null for an access that does not count. */
struct cb_error *cb_find_counter(struct cb_caches *caches, const struct cb_stretch *stretch,
                                 const struct cb_access *access, struct cb_field_counter **ret);
/** Counts what the hierarchy has just found for @p accesses, which are among the stretch's. */
struct cb_error *cb_count_findings(struct cb_caches *caches, const struct cb_stretch *stretch,
                                   const struct cb_access *accesses);

/** The `settle` of the sink's counter: moves a pending access to the block that claims it. */
struct cb_error *cb_move_count(void *context, struct cb_thread *thread,
                               const struct cb_pending *pending, const struct cb_claims *claims);
/** The sink's counter, which puts the results into the profile. */
struct cb_counter cb_cache_counter(struct cb_caches *caches);

#endif
