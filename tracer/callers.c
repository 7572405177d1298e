/* SPDX-License-Identifier: MIT */
#include "tracer/callers.h"

#include "collect/callers.h"
#include "collect/results/tally.h"
#include "tracer/call_stack.h"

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

struct cb_error *cb_locate_at_caller(const struct cb_stretch *stretch, size_t index,
                                     struct cb_access_location *location)
{
    size_t end;
    uint32_t call = cb_call_at(stretch->calls, index, &end);
    location->until = stretch->time + CB_MIN(end, stretch->count);
    for (unsigned depth = 0; call && depth < CB_MOST_SEEN_CALLS; depth++) {
        const struct cb_point *point;
        CB_TRY(next_call(stretch, &call, &point));
        if (!point->needs_caller)
            return cb_tally_add_caller(cb_collector_tally(stretch->collector), point->location - 1,
                                       &location->id);
    }
    return NULL;
}

struct cb_error *cb_weigh_stack(const struct cb_stretch *stretch, size_t index, uint32_t object,
                                uint64_t weight)
{
    size_t end;
    uint32_t call = cb_call_at(stretch->calls, index, &end);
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
