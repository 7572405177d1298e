/* SPDX-License-Identifier: MIT */
/**
 * @file Counts of accesses outside every block, which may be the allocator's work on a block that
 * it is about to return. The collector decides that for each of its pending samples.
 */
#ifndef CB_SIM_REUSE_PENDING_H
#define CB_SIM_REUSE_PENDING_H

#include "sim/reuse/state.h"

struct cb_ticket {
    /** The place of the sample among the thread's. */
    uint32_t number;
    bool is_new;
};

/**
 * Gives the collector a pending sample for the access, unless its last one will do. The sample's
 * `counter` is the thread, its `location` the cell's id, its `weight` the bytes, and its `metric`
 * the ticket's number.
 */
struct cb_error *cb_take_ticket(const struct cb_reuse_run *part, const struct cb_reuse_cell *cell,
                                const struct cb_access *access, struct cb_ticket *ret);

/* The rest is for the thread that counts. */

/** Gives counts to fill in and then to keep, or null if memory ran out. */
struct cb_pending_reuse *cb_open_pending(struct cb_reuse_thread *thread, struct cb_ticket ticket);
void cb_keep_pending(struct cb_reuse_thread *thread);

/** Adds what @p pending stands for to @p cell, @p amount times. */
typedef struct cb_error *cb_pending_counter(struct cb_reuse *reuse, struct cb_reuse_cell *cell,
                                            const struct cb_pending_reuse *pending, int64_t amount);

/** Moves the counts of a ticket to @p cell. The collector settles them in order. */
struct cb_error *cb_move_pending(struct cb_reuse_thread *thread, uint32_t ticket,
                                 struct cb_reuse_cell *cell, cb_pending_counter *count);

CB_FAST_PATH struct cb_error *cb_count_arc(struct cb_histograms *far, struct cb_reuse_cell *cell,
                                           unsigned row, struct cb_reuse_arc arc, int64_t amount)
{
    if (cb_likely(arc.distance < CB_NEAR_DISTANCES)) {
        cell->near[row][arc.distance] += amount;
        return NULL;
    }
    return cb_histograms_add(far, (struct cb_bin_key){cell->id, row, 0, arc.source, arc.carrier},
                             arc.distance, amount);
}

#endif
