/* SPDX-License-Identifier: MIT */
/**
 * @file Estimates reuse distances from samples.
 *
 * The run is cut into windows. An access that is the first to its block in a window is an *entry*.
 * Entries have the long distances, and are measured all the time, on a sample of the blocks. The
 * other accesses have the short ones, which such a sample cannot resolve. They are measured on all
 * blocks, in a sample of the windows: the *bursts*, which so need no warming up. A third sample,
 * spread over the whole run, counts each cell's accesses, and the other two are scaled to that.
 */
#ifndef CB_SIM_REUSE_SAMPLED_H
#define CB_SIM_REUSE_SAMPLED_H

#include "sim/reuse/state.h"

/** Accepts null. */
void cb_windows_destroy(struct cb_windows *windows);

/** Takes the piece's accesses, however many. */
struct cb_error *cb_take_sampled(struct cb_reuse_piece *piece);

/** Adds to @p cell what @p pending stands for. */
struct cb_error *cb_count_sampled(struct cb_reuse *reuse, struct cb_reuse_cell *cell,
                                  const struct cb_pending_reuse *pending, int64_t amount);

/** Makes the histograms that exact mode would have afresh, from the samples so far. */
struct cb_error *cb_scale_samples(struct cb_reuse *reuse);

#endif
