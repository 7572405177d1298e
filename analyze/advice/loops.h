/* SPDX-License-Identifier: MIT */
/** @file Advice for each loop, summed over the objects that one change of it would help. */
#ifndef CB_ANALYZE_ADVICE_LOOPS_H
#define CB_ANALYZE_ADVICE_LOOPS_H

#include "analyze/advice/advice.h"

struct cb_loop_piece {
    /**
     * Its counts, `points` and `moves` are those of all the objects, and its `total` is the loop's.
     * The rest is borrowed from the part of `leader`, the object that saves most.
     */
    struct cb_advice sum;
    const struct cb_row *leader;
    /** Of the objects, the one that saves most first. */
    cb_advice_names names;
};

/** Zeroed, it is empty. */
struct cb_loop_advice {
    /** Each has its loop in `sum.loop_row`. The most valuable first. */
    CB_VECTOR(struct cb_loop_piece) pieces;
    /** What the pieces borrow from. */
    struct cb_ranking objects;
    cb_advice_list of_objects;
};

/**
 * Gives nothing unless the ranking is by loop, and there is no selection. @p ret must be zeroed,
 * and is to be deinitialised even after an error.
 */
struct cb_error *cb_advise_loops(struct cb_profile *profile, struct cb_time_analysis *time,
                                 const struct cb_ranking *loops, struct cb_loop_advice *ret);
void cb_loop_advice_deinit(struct cb_loop_advice *advice);

#endif
