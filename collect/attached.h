/* SPDX-License-Identifier: MIT */
/** @file Learns from outside what the interposer would have said, in a process that has none. */
#ifndef CB_COLLECT_ATTACHED_H
#define CB_COLLECT_ATTACHED_H

#include "collect/state.h"

/** Looks for the thread's stack and TLS, once. @p stack_pointer is 0 if there is no sample yet. */
struct cb_error *cb_explore_thread(struct cb_collector *collector, struct cb_thread *thread,
                                   uint64_t stack_pointer);

/** Narrows @p block, an anonymous mapping, to its new part, and gives it an object if it is large.
 */
struct cb_error *cb_single_out_anonymous(struct cb_process *process, struct cb_block *block);

#endif
