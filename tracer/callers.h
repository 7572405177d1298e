/* SPDX-License-Identifier: MIT */
/** @file For sinks: the callers of a stretch's accesses. */
#ifndef CB_TRACER_CALLERS_H
#define CB_TRACER_CALLERS_H

#include "tracer/call_stack.h"
#include "tracer/sink.h"

/** The location that an access counts for. */
struct cb_access_location {
    uint32_t id;
    /** 0 if the point needs no caller. Otherwise for cb_has_same_caller. */
    uint32_t caller;
};

/** Gives a point its location. @p info is that of one of its accesses. */
struct cb_error *cb_locate_point(const struct cb_stretch *stretch, struct cb_point *point,
                                 uint32_t info);

struct cb_error *cb_locate_at_caller(const struct cb_stretch *stretch, size_t index,
                                     struct cb_access_location *location);

/** For the access with this index in `accesses`, once `identify` has seen its point. */
CB_FAST_PATH struct cb_error *cb_locate_access(const struct cb_stretch *stretch,
                                               const struct cb_point *point, size_t index,
                                               struct cb_access_location *ret)
{
    *ret = (struct cb_access_location){point->location - 1, 0};
    return cb_unlikely(point->needs_caller) ? cb_locate_at_caller(stretch, index, ret) : NULL;
}

/** A quick test of whether a point's earlier location holds at this index. False if in doubt. */
CB_FAST_PATH bool cb_has_same_caller(const struct cb_stretch *stretch, uint32_t caller,
                                     size_t index)
{
    return cb_likely(!caller) ||
           (index - stretch->calls->span.first < stretch->calls->span.length &&
            caller == stretch->calls->span.caller);
}

/** Adds @p weight to the stack of that access, in the tally's tree of calls. */
struct cb_error *cb_weigh_stack(const struct cb_stretch *stretch, size_t index, uint32_t object,
                                uint64_t weight);

#endif
