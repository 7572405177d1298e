/* SPDX-License-Identifier: MIT */
/**
 * @file Follows a thread's calls and returns, which are accesses to their return addresses.
 *
 * A call lasts until some call or return uses its return address or one further up the stack. That
 * covers tail calls, longjmp and exceptions, although a jump is noticed only at the next of those.
 * The stack is worked out only where it is asked for, and at the end of each stretch.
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

/** By point, whether it is a call or a return. The size is a power of two, and 0 until there is
 * one. */
struct cb_transfer_table {
    /** 0, or the negative of CB_HINT_CALL or CB_HINT_RETURN, which is a mask for an aligned
     * address. */
    int8_t *hints;
    size_t size;
};

/** At the access with this index, the innermost call is `top`. */
struct cb_call_checkpoint {
    uint32_t index, top;
};

/** The stack at each access of one stretch. */
struct cb_call_history {
    /** For tracer/callers.h: `length` accesses from `first` on have the same caller. */
    struct cb_caller_span {
        uint32_t first, length, caller;
    } span;
    struct cb_call_stack *stack;
    struct cb_transfer_table table;
    /** The stretch's accesses. Null if there is a checkpoint after each call and return. */
    const struct cb_access *accesses;
    bool lacked_memory;
    /** The latest answer, and the last checkpoint before it. */
    struct cb_call_checkpoint cursor;
    size_t nearest;
    size_t checkpoint_count;
    struct cb_call_checkpoint checkpoints[CB_MAX_BATCH_ACCESSES + 1];
};

struct cb_error *cb_transfer_table_set(struct cb_transfer_table *table, uint32_t point,
                                       uint64_t hint);

/** Starts a stretch of the thread that has this stack. Then set `accesses`, or follow each
 * transfer. */
struct cb_error *cb_call_history_start(struct cb_call_history *history, struct cb_call_stack *stack,
                                       struct cb_transfer_table table);
/** Takes a call or a return, whose effect starts at the access with the index @p next. */
void cb_follow_transfer(struct cb_call_history *history, const struct cb_access *access,
                        size_t next);
/** Leaves the stack as it is after the stretch's @p count accesses. */
struct cb_error *cb_call_history_end(struct cb_call_history *history, size_t count);

/** The innermost call at the access with this index. */
uint32_t cb_call_at(struct cb_call_history *history, size_t index);
/** The index from which the latest answer of cb_call_at may no longer hold, of @p count accesses.
 */
size_t cb_next_call_change(struct cb_call_history *history, size_t count);

#endif
