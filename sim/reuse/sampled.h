/* SPDX-License-Identifier: MIT */
/**
 * @file Estimates reuse distances from two samples.
 *
 * The run is cut into windows. An access that is the first to its block in a window is an *entry*.
 * Entries have the long distances, and are measured all the time, on a sample of the blocks. The
 * other accesses have the short ones, which such a sample cannot resolve. They are measured on all
 * blocks, in a sample of the windows: the *bursts*, which so need no warming up. Every access is
 * counted, and each cell's samples are scaled to its count.
 */
#ifndef CB_SIM_REUSE_SAMPLED_H
#define CB_SIM_REUSE_SAMPLED_H

#include "sim/reuse/state.h"

/** Accepts null. */
void cb_windows_destroy(struct cb_windows *windows);

/** Takes accesses without block marks. Those that do not count have no point. */
struct cb_error *cb_take_sampled(struct cb_reuse_process *process, struct cb_reuse_thread *thread,
                                 const struct cb_run *run, const struct cb_access *accesses,
                                 size_t count);

/** Adds to @p cell what @p pending stands for. */
struct cb_error *cb_count_sampled(struct cb_reuse *reuse, struct cb_reuse_cell *cell,
                                  const struct cb_pending_reuse *pending, int64_t amount);

/** Makes the histograms that exact mode would have afresh, from the samples so far. */
struct cb_error *cb_scale_samples(struct cb_reuse *reuse);

#endif
