/* SPDX-License-Identifier: MIT */
/**
 * @file Guesses the next basic block from the path so far, after Seznec's TAGE.
 *
 * The guess of the longest path that has been seen before holds. Zeroed, it knows nothing.
 */
#ifndef CB_SIM_FLOW_PREDICTOR_H
#define CB_SIM_FLOW_PREDICTOR_H

#include "sim/flow/blocks.h"

#define CB_PATH_LENGTHS 5
#define CB_GUESS_TABLE_BITS 13
/** More than the longest path, and a power of two. */
#define CB_PATH_RING 128

struct cb_branch_predictor {
    struct cb_branch_guess guesses[CB_PATH_LENGTHS][1 << CB_GUESS_TABLE_BITS];
};

/** One thread's latest basic blocks. */
struct cb_branch_path {
    /** A rolling hash after each of them. */
    uint64_t hashes[CB_PATH_RING];
    size_t length;
};

/** Learns from an edge that was taken, and returns whether it would have guessed another. */
bool cb_mispredicts(struct cb_branch_predictor *predictor, struct cb_branch_path *path,
                    const struct cb_run_edge *edge);

#endif
