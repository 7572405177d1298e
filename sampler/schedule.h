/* SPDX-License-Identifier: MIT */
/** @file Which thread ran on one processor when, for SPE, whose records do not say. */
#ifndef CB_SAMPLER_SCHEDULE_H
#define CB_SAMPLER_SCHEDULE_H

#include "base/event.h"
#include "base/vector.h"

struct cb_turn {
    uint64_t start;
    uint32_t pid, tid;
};

/** A zeroed schedule is empty. Free it with cb_vector_deinit. */
typedef CB_VECTOR(struct cb_turn) cb_schedule;

/** Adds a CB_EVENT_SWITCH. They come in time order. False if memory ran out. */
CB_MUST_CHECK bool cb_schedule_add(cb_schedule *schedule, const struct cb_task_event *event);

/**
 * Gives the sample the ids of the thread that ran at its `nanoseconds`, and forgets earlier turns.
 * False if no turn is known.
 */
bool cb_schedule_assign(cb_schedule *schedule, struct cb_sample_event *sample);

#endif
