/* SPDX-License-Identifier: MIT */
/**
 * @file Makes of a thread's stack the caller of a library's instruction, and a place in the tree.
 *
 * Only the program's own calls are kept. Those inside libraries are passed over.
 */
#ifndef CB_COLLECT_CALLERS_H
#define CB_COLLECT_CALLERS_H

#include "collect/process/tasks.h"

/** A deeper stack is cut short. */
#define CB_MOST_SEEN_CALLS 128

/** The calls that a thread was in, as far as its source could tell. */
struct cb_seen_stack {
    /** From `timely` on, the calls were read after the sample. */
    size_t count, timely;
    /** The source found nothing beyond the last call, although it could look. */
    bool reaches_end;
    /** The locations of the calling instructions, innermost first. */
    uint32_t calls[CB_MOST_SEEN_CALLS];
};

struct cb_error *cb_is_in_library(struct cb_collector *collector, uint32_t location, bool *ret);

/**
 * For the instruction at @p location, gives the stack's id in the tally's tree. If the instruction
 * is a library's and the stack shows the program's call, @p location gets that as its caller.
 */
struct cb_error *cb_place_in_stack(struct cb_collector *collector,
                                   const struct cb_seen_stack *stack, uint32_t *location,
                                   uint32_t *call_ret);

/** The stack of the thread's latest sample. @p skids as in a cb_observation. */
struct cb_error *cb_unwind_sample(struct cb_collector *collector, struct cb_thread *thread,
                                  bool skids, struct cb_seen_stack *ret);

/** Remembers the caller of a sample's location, if it has one, for cb_guess_caller. */
struct cb_error *cb_note_caller(struct cb_collector *collector, uint32_t object, uint32_t location);

/**
 * For a source without stacks: gives @p location the caller of one of the latest samples in the
 * same routine and object, if there were any. @p choice picks the sample.
 */
struct cb_error *cb_guess_caller(struct cb_collector *collector, uint32_t object, uint64_t choice,
                                 uint32_t *location);

#endif
