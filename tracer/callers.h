/* SPDX-License-Identifier: MIT */
/** @file For sinks: the callers of a stretch's accesses. */
#ifndef CB_TRACER_CALLERS_H
#define CB_TRACER_CALLERS_H

#include "tracer/sink.h"

/** The location that an access counts for. */
struct cb_access_location {
    uint32_t id;
    /** The point's later accesses have the same before this time, as a stretch counts it. */
    uint64_t until;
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
    *ret = (struct cb_access_location){point->location - 1, UINT64_MAX};
    return cb_unlikely(point->needs_caller) ? cb_locate_at_caller(stretch, index, ret) : NULL;
}

/** Adds @p weight to the stack of that access, in the tally's tree of calls. */
struct cb_error *cb_weigh_stack(const struct cb_stretch *stretch, size_t index, uint32_t object,
                                uint64_t weight);

#endif
