/* SPDX-License-Identifier: MIT */
/** @file Learns from outside what the interposer would have said, in a process that has none. */
#ifndef CB_COLLECT_ATTACHED_H
#define CB_COLLECT_ATTACHED_H

#include "collect/state.h"

/** Looks for the thread's stack and TLS, once. @p sample is null if there is none yet. */
struct cb_error *cb_explore_thread(struct cb_collector *collector, struct cb_thread *thread,
                                   const struct cb_sample_event *sample);

/** Narrows @p block, an anonymous mapping, to its new part, and gives it an object if it is large.
 */
struct cb_error *cb_single_out_anonymous(struct cb_process *process, struct cb_block *block);

#endif
