/* SPDX-License-Identifier: MIT */
/** @file Lists a process's objects by address, with adjacent blocks of one site as one. */
#ifndef CB_COLLECT_RUNS_H
#define CB_COLLECT_RUNS_H

#include "collect/state.h"

typedef CB_VECTOR(struct cb_block) cb_run_list;

/** Replaces the content of @p runs. The id of each is an object's. */
struct cb_error *cb_list_runs(struct cb_collector *collector, struct cb_process *process,
                              cb_run_list *runs);

/** A short name for messages. The profile's may say more. */
const char *cb_object_label(const struct cb_object *object);

#endif
