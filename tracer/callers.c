/* SPDX-License-Identifier: MIT */
#include "tracer/callers.h"

#include "collect/callers.h"
#include "collect/results/tally.h"

/** The `caller` of a span is one more than a location, or this. */
#define NO_CALLER UINT32_MAX

struct cb_error *cb_locate_point(const struct cb_stretch *stretch, struct cb_point *point,
                                 uint32_t info)
{
    uint32_t location;
    CB_TRY(
        cb_locate_code(stretch->collector, stretch->thread->process, point->code, info, &location));
    point->location = location + 1;
    return stretch->calls ? cb_is_in_library(stretch->collector, location, &point->needs_caller)
                          : NULL;
}

/** Gives the point of the call at the index @p call, with its location, and moves outwards. */
static struct cb_error *next_call(const struct cb_stretch *stretch, uint32_t *call,
                                  const struct cb_point **ret)
{
    const struct cb_open_call *open = &stretch->calls->stack->calls.items[*call];
    struct cb_point *point = &stretch->points[open->point];
    *call = open->outer;
    *ret = point;
    return point->location ? NULL : cb_locate_point(stretch, point, CB_ACCESS_WRITES);
}

static struct cb_error *find_span(const struct cb_stretch *stretch, size_t index,
                                  struct cb_caller_span *ret)
{
    uint32_t call = cb_call_at(stretch->calls, index);
    size_t end = cb_next_call_change(stretch->calls, stretch->count);
    *ret = (struct cb_caller_span){index, end - index, NO_CALLER};
    for (unsigned depth = 0; call && depth < CB_MOST_SEEN_CALLS && ret->caller == NO_CALLER;
         depth++) {
        const struct cb_point *point;
        CB_TRY(next_call(stretch, &call, &point));
        ret->caller = point->needs_caller ? NO_CALLER : point->location;
    }
    return NULL;
}

struct cb_error *cb_locate_at_caller(const struct cb_stretch *stretch, size_t index,
                                     struct cb_access_location *location)
{
    struct cb_caller_span *span = &stretch->calls->span;
    if (index - span->first >= span->length)
        CB_TRY(find_span(stretch, index, span));
    location->caller = span->caller;
    return span->caller == NO_CALLER ? NULL
                                     : cb_tally_add_caller(cb_collector_tally(stretch->collector),
                                                           span->caller - 1, &location->id);
}

struct cb_error *cb_weigh_stack(const struct cb_stretch *stretch, size_t index, uint32_t object,
                                uint64_t weight)
{
    uint32_t call = cb_call_at(stretch->calls, index);
    struct cb_seen_stack stack;
    for (stack.count = 0; call && stack.count < CB_MOST_SEEN_CALLS;) {
        const struct cb_point *point;
        CB_TRY(next_call(stretch, &call, &point));
        stack.calls[stack.count++] = point->location - 1;
    }
    stack.timely = stack.count;
    stack.reaches_end = !call;
    const struct cb_point *own = &stretch->points[cb_access_point(stretch->accesses[index].info)];
    struct cb_stack_weight seen = {object, own->location - 1, .weight = weight};
    CB_TRY(cb_place_in_stack(stretch->collector, &stack, &seen.location, &seen.call));
    return cb_call_tree_add(&cb_collector_tally(stretch->collector)->calls, seen);
}
