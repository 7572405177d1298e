/* SPDX-License-Identifier: MIT */
/**
 * @file Follows a thread's calls and returns, which are accesses to their return addresses.
 *
 * A call lasts until some call or return uses its return address or one further up the stack. That
 * covers tail calls, longjmp and exceptions, although a jump is noticed only at the next of those.
 */
#ifndef CB_TRACER_CALL_STACK_H
#define CB_TRACER_CALL_STACK_H

#include "base/batch.h"
#include "base/error.h"
#include "base/vector.h"

struct cb_open_call {
    /** Where its return address is. */
    uint64_t slot;
    /** The calling instruction's point, and the index of the call around it. */
    uint32_t point, outer;
};

/** A zeroed one is empty. */
struct cb_call_stack {
    /** The first stands for no call. Those that have returned stay for the rest of the stretch. */
    CB_VECTOR(struct cb_open_call) calls;
    /** The index of the innermost, and how many were kept when those others were last dropped. */
    uint32_t top, kept;
};

/** The stack at each access of one stretch. */
struct cb_call_history {
    struct cb_call_stack *stack;
    /** How many changes there are, and the one that was looked up last. */
    size_t count, cursor;
    bool lacked_memory;
    /** From the access with the index `first` on, the innermost call is `top`. */
    struct cb_call_change {
        uint32_t first, top;
    } changes[CB_MAX_BATCH_ACCESSES + 1];
};

/** By point, whether it is a call or a return. The size is a power of two, and 0 until there is
 * one. */
struct cb_transfer_table {
    /** 0, CB_HINT_CALL or CB_HINT_RETURN. */
    uint8_t *hints;
    size_t size;
};

struct cb_error *cb_transfer_table_set(struct cb_transfer_table *table, uint32_t point,
                                       uint64_t hint);

/** Starts a stretch of the thread that has this stack. */
struct cb_error *cb_call_history_start(struct cb_call_history *history,
                                       struct cb_call_stack *stack);

/** Takes an access whose point has this hint. The change holds from the index @p first on. */
CB_FAST_PATH void cb_follow_transfer(struct cb_call_history *history, enum cb_access_hint hint,
                                     struct cb_access access, size_t first)
{
    /* An indirect call may also read its target. */
    if (hint == CB_HINT_CALL && !(access.info & CB_ACCESS_WRITES))
        return;
    struct cb_call_stack *stack = history->stack;
    uint32_t top = stack->top;
    while (top && stack->calls.items[top].slot <= access.address)
        top = stack->calls.items[top].outer;
    if (hint == CB_HINT_CALL) {
        struct cb_open_call call = {access.address, cb_access_point(access.info), top};
        history->lacked_memory |= !cb_vector_push(&stack->calls, call);
        top = stack->calls.count - 1;
    }
    stack->top = top;
    history->changes[history->count++] = (struct cb_call_change){first, top};
}

/** Takes all the accesses of a stretch. */
void cb_follow_transfers(struct cb_call_history *history, const struct cb_transfer_table *table,
                         const struct cb_access *accesses, size_t count);

/**
 * The innermost call at the access with this index. @p end_ret gets the index at which that next
 * changes, or SIZE_MAX.
 */
uint32_t cb_call_at(struct cb_call_history *history, size_t index, size_t *end_ret);

#endif
