/* SPDX-License-Identifier: MIT */
#include "tracer/call_stack.h"

/** Calls that have returned are dropped once they outnumber the others by this many. */
#define SPARE_CALLS 1024
/** The outer calls of a deeper stack are forgotten, which bounds what a damaged trace can claim. */
#define DEEPEST_STACK (1 << 18)
#define SCAN_GROUP 8

struct cb_error *cb_transfer_table_set(struct cb_transfer_table *table, uint32_t point,
                                       uint64_t hint)
{
    bool is_transfer = hint == CB_HINT_CALL || hint == CB_HINT_RETURN;
    if (!is_transfer && !table->size)
        return NULL;
    if (point >= table->size) {
        size_t size = (size_t)2 << (31 - __builtin_clz(point | 1));
        int8_t *grown = realloc(table->hints, size);
        CB_TRY_ALLOC(grown);
        memset(grown + table->size, 0, size - table->size);
        *table = (struct cb_transfer_table){grown, size};
    }
    table->hints[point] = (int8_t)(is_transfer ? -(int)hint : 0);
    return NULL;
}

static struct cb_error *drop_returned_calls(struct cb_call_stack *stack)
{
    CB_AUTO_VECTOR(struct cb_open_call) open = {0};
    for (uint32_t at = stack->top; at && open.count < DEEPEST_STACK;
         at = stack->calls.items[at].outer)
        CB_TRY_ALLOC(cb_vector_push(&open, stack->calls.items[at]));
    for (size_t i = 0; i < open.count; i++) {
        stack->calls.items[i + 1] = open.items[open.count - 1 - i];
        stack->calls.items[i + 1].outer = i;
    }
    stack->top = open.count;
    stack->calls.count = stack->kept = open.count + 1;
    return NULL;
}

struct cb_error *cb_call_history_start(struct cb_call_history *history, struct cb_call_stack *stack,
                                       struct cb_transfer_table table)
{
    CB_TRY_ALLOC(stack->calls.count || cb_vector_push(&stack->calls, (struct cb_open_call){0}));
    if (stack->calls.count > 2 * (size_t)stack->kept + SPARE_CALLS)
        CB_TRY(drop_returned_calls(stack));
    history->span.length = 0;
    history->stack = stack;
    history->table = table;
    history->accesses = NULL;
    history->cursor = history->checkpoints[0] = (struct cb_call_checkpoint){0, stack->top};
    history->nearest = 0;
    history->checkpoint_count = 1;
    return NULL;
}

/** A point beyond the table gets another's hint, which is quicker than a test. */
CB_FAST_PATH int64_t rough_hint(struct cb_transfer_table table, const struct cb_access *access)
{
    return table.hints[cb_access_point(access->info) & (table.size - 1)];
}

CB_FAST_PATH bool is_above(struct cb_transfer_table table, const struct cb_access *access,
                           uint64_t floor)
{
    return (access->address & rough_hint(table, access)) > floor;
}

/** The last access from @p first up to @p end that may be a call or return above @p floor, or null.
 */
static const struct cb_access *find_above(struct cb_transfer_table table,
                                          const struct cb_access *first,
                                          const struct cb_access *end, uint64_t floor)
{
    for (; end - first >= SCAN_GROUP; end -= SCAN_GROUP) {
#pragma GCC unroll 8
        for (int i = 1; i <= SCAN_GROUP; i++) {
            if (cb_unlikely(is_above(table, end - i, floor)))
                return end - i;
        }
    }
    while (end > first) {
        if (is_above(table, --end, floor))
            return end;
    }
    return NULL;
}

/**
 * The innermost call after some accesses, given that before them. Going backwards, only a call or
 * return further up the stack than all later ones matters, and those are few.
 */
static uint32_t pass(struct cb_call_history *history, uint32_t top, const struct cb_access *first,
                     const struct cb_access *end)
{
    struct cb_call_stack *stack = history->stack;
    const uint32_t innermost = stack->calls.count;
    uint64_t floor = 0;
    while ((end = find_above(history->table, first, end, floor))) {
        uint32_t point = cb_access_point(end->info);
        bool is_call = rough_hint(history->table, end) == -CB_HINT_CALL;
        /* An indirect call may also read its target. */
        if (point >= history->table.size || (is_call && !(end->info & CB_ACCESS_WRITES)))
            continue;
        floor = end->address;
        struct cb_open_call call = {floor, point, stack->calls.count + 1};
        history->lacked_memory |= is_call && !cb_vector_push(&stack->calls, call);
    }
    while (top && stack->calls.items[top].slot <= floor)
        top = stack->calls.items[top].outer;
    if (stack->calls.count == innermost)
        return top;
    stack->calls.items[stack->calls.count - 1].outer = top;
    return innermost;
}

void cb_follow_transfer(struct cb_call_history *history, const struct cb_access *access,
                        size_t next)
{
    uint32_t top =
        pass(history, history->checkpoints[history->checkpoint_count - 1].top, access, access + 1);
    history->checkpoints[history->checkpoint_count++] = (struct cb_call_checkpoint){next, top};
}

uint32_t cb_call_at(struct cb_call_history *history, size_t index)
{
    struct cb_call_checkpoint *checkpoints = history->checkpoints, from = history->cursor;
    size_t at = history->nearest;
    while (checkpoints[at].index > index)
        at--;
    while (at + 1 < history->checkpoint_count && checkpoints[at + 1].index <= index)
        at++;
    if (from.index > index || from.index <= checkpoints[at].index)
        from = checkpoints[at];
    if (history->accesses)
        from.top =
            pass(history, from.top, history->accesses + from.index, history->accesses + index);
    history->cursor = (struct cb_call_checkpoint){index, from.top};
    if (at + 1 == history->checkpoint_count && history->accesses && checkpoints[at].index < index)
        checkpoints[at = history->checkpoint_count++] = history->cursor;
    history->nearest = at;
    return from.top;
}

size_t cb_next_call_change(struct cb_call_history *history, size_t count)
{
    size_t next = history->nearest + 1;
    if (!history->accesses)
        return next < history->checkpoint_count ? history->checkpoints[next].index : count;
    const struct cb_transfer_table table = history->table;
    size_t index = history->cursor.index;
    while (index < count && !rough_hint(table, &history->accesses[index]))
        index++;
    /* So that no later question goes over these accesses again. */
    history->cursor.index = index;
    return index + 1;
}

struct cb_error *cb_call_history_end(struct cb_call_history *history, size_t count)
{
    history->stack->top = cb_call_at(history, count);
    CB_TRY_ALLOC(!history->lacked_memory);
    return NULL;
}
