/* SPDX-License-Identifier: MIT */
/** @file A window in which the sampled mode measures every access. */
#ifndef CB_SIM_REUSE_BURST_H
#define CB_SIM_REUSE_BURST_H

#include "sim/reuse/sampled.h"

/** What it has touched, at one block size. */
struct cb_burst;

/** Makes @p kept empty, after creating it if it is null. */
struct cb_error *cb_start_burst(struct cb_burst **kept);
/** Accepts null. */
void cb_burst_destroy(struct cb_burst *burst);

/** @p bursts has one for each block size. The window stands for @p weight. */
struct cb_error *cb_take_burst(const struct cb_reuse_run *piece, struct cb_burst *const *bursts,
                               uint32_t weight);

#endif
