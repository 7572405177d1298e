/* SPDX-License-Identifier: MIT */
/** @file The simulator's side of exact mode, which fills pieces for the worker. */
#ifndef CB_SIM_REUSE_FEED_H
#define CB_SIM_REUSE_FEED_H

#include "sim/reuse/pending.h"

/** Null if memory ran out. */
struct cb_feed *cb_feed_create(void);
/** Accepts null, as does the next. */
void cb_feed_destroy(struct cb_feed *feed);
/** Waits until the worker has done everything so far. */
void cb_feed_drain(struct cb_feed *feed);
struct cb_error *cb_feed_failure(const struct cb_feed *feed);

struct cb_error *cb_feed_accesses(const struct cb_reuse_run *part,
                                  const struct cb_stretch *stretch);
struct cb_error *cb_feed_move(struct cb_feed *feed, struct cb_reuse_thread *thread,
                              const struct cb_pending_move *move);

#endif
