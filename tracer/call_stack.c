/* SPDX-License-Identifier: MIT */
#include "tracer/call_stack.h"

/** Calls that have returned are dropped once they outnumber the others by this many. */
#define SPARE_CALLS 1024
/** A deeper stack is forgotten. It bounds what a damaged trace can claim. */
#define DEEPEST_STACK (1 << 18)
#define SCAN_GROUP 32

struct cb_error *cb_transfer_table_set(struct cb_transfer_table *table, uint32_t point,
                                       uint64_t hint)
{
    bool is_transfer = hint == CB_HINT_CALL || hint == CB_HINT_RETURN;
    if (!is_transfer && !table->size)
        return NULL;
    if (point >= table->size) {
        size_t size = (size_t)2 << (31 - __builtin_clz(point | 1));
        uint8_t *grown = realloc(table->hints, size);
        CB_TRY_ALLOC(grown);
        memset(grown + table->size, 0, size - table->size);
        *table = (struct cb_transfer_table){grown, size};
    }
    table->hints[point] = is_transfer ? hint : CB_HINT_NONE;
    return NULL;
}

static void drop_returned_calls(struct cb_call_stack *stack)
{
    /* The links are turned round, so that the calls can move down from the outermost on. */
    struct cb_open_call *calls = stack->calls.items;
    uint32_t next = 0;
    for (uint32_t at = stack->top, outer; at; next = at, at = outer) {
        outer = calls[at].outer;
        calls[at].outer = next;
    }
    uint32_t count = 1;
    for (; next; count++) {
        calls[count] = calls[next];
        next = calls[count].outer;
        calls[count].outer = count - 1;
    }
    stack->calls.count = stack->kept = count > DEEPEST_STACK ? 1 : count;
    stack->top = stack->kept - 1;
}

struct cb_error *cb_call_history_start(struct cb_call_history *history, struct cb_call_stack *stack)
{
    CB_TRY_ALLOC(stack->calls.count || cb_vector_push(&stack->calls, (struct cb_open_call){0}));
    if (stack->calls.count > 2 * (size_t)stack->kept + SPARE_CALLS)
        drop_returned_calls(stack);
    history->stack = stack;
    history->changes[0] = (struct cb_call_change){0, stack->top};
    history->count = 1;
    history->cursor = 0;
    return NULL;
}

void cb_follow_transfers(struct cb_call_history *history, const struct cb_transfer_table *table,
                         const struct cb_access *accesses, size_t count)
{
    const uint8_t *hints = table->hints;
    const uint32_t mask = table->size - 1;
    for (size_t start = 0; start < count; start += SCAN_GROUP) {
        const struct cb_access *group = accesses + start;
        /* A bit for each access, so that the others cost no branch. */
        uint32_t found = 0;
        if (cb_likely(count - start >= SCAN_GROUP)) {
#pragma GCC unroll 32
            for (size_t i = SCAN_GROUP; i--;) {
                if (i % 4 == 0)
                    __builtin_prefetch((const char *)&group[i] + CB_ACCESS_PREFETCH_BYTES);
                found = 2 * found + (hints[cb_access_point(group[i].info) & mask] != 0);
            }
        } else {
            for (size_t i = count - start; i--;)
                found = 2 * found + (hints[cb_access_point(group[i].info) & mask] != 0);
        }
        for (; found; found &= found - 1) {
            size_t i = __builtin_ctz(found);
            uint32_t point = cb_access_point(group[i].info);
            if (cb_likely(point <= mask))
                cb_follow_transfer(history, hints[point], group[i], start + i + 1);
        }
    }
}

uint32_t cb_call_at(struct cb_call_history *history, size_t index, size_t *end_ret)
{
    const struct cb_call_change *changes = history->changes;
    size_t at = history->cursor;
    while (changes[at].first > index)
        at--;
    while (at + 1 < history->count && changes[at + 1].first <= index)
        at++;
    history->cursor = at;
    *end_ret = at + 1 < history->count ? changes[at + 1].first : SIZE_MAX;
    return changes[at].top;
}
