/* SPDX-License-Identifier: MIT */
/**
 * @file Decides whether code runs within a function: in its body, an inlined copy, or a callee.
 *
 * When control passes from the function's code to another function other than by returning, the
 * thread is within it until the stack pointer rises above where it was then. That covers tail
 * calls, longjmp and exceptions without a shadow stack.
 */
#ifndef CB_TRACER_WITHIN_H
#define CB_TRACER_WITHIN_H

#include "symbolize/naming/namer.h"

/** What this needs to know of a basic block. */
struct cb_block_facts {
    /** Tells its function from all others. */
    uint64_t function;
    /** Its last instruction is the function's code, and no return. */
    bool may_call_from_inside;
    bool calls;
    /** How far its last instruction is from its first. */
    uint16_t last_offset;
};

/** One thread's state. A zeroed one is outside. */
struct cb_within_state {
    /** In a callee while the stack pointer is at most this, or 0. */
    uint64_t callee_stack;
    uint64_t caller;
    struct cb_block_facts previous;
};

static inline void cb_within_enter_block(struct cb_within_state *state, struct cb_block_facts block,
                                         uint64_t stack_pointer)
{
    /* The cold part of a function is a function of its own, which jumps back. */
    if (stack_pointer > state->callee_stack ||
        (stack_pointer == state->callee_stack && block.function == state->caller))
        state->callee_stack = 0;
    if (!state->callee_stack && state->previous.may_call_from_inside &&
        (block.function != state->previous.function || state->previous.calls)) {
        state->callee_stack = stack_pointer;
        state->caller = state->previous.calls ? 0 : state->previous.function;
    }
    state->previous = block;
}

/** Whether the instruction belongs to a function that @p pattern names, inlined or not. */
struct cb_error *cb_code_is_within(struct cb_namer *namer, struct cb_frame frame,
                                   const char *pattern, bool *ret);

#endif
