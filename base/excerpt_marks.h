/* SPDX-License-Identifier: MIT */
/**
 * @file When a thread's excerpts are taken, and the marks that a tracer gives them. Needs no libc.
 *
 * A thread's run is measured in strokes: one for each access, and one for a basic block without
 * any. It is cut into ever longer strata, each with one excerpt at a random place. So the number of
 * excerpts grows with the root of the run's length.
 */
#ifndef CB_BASE_EXCERPT_MARKS_H
#define CB_BASE_EXCERPT_MARKS_H

#include "base/batch.h"
#include "base/hash.h"

#define CB_EXCERPT_STROKES 2048
/** Each stratum is longer than the last by this many strokes. */
#define CB_STRATUM_GROWTH 1024

/** Which entries to basic blocks a tracer marks. */
enum cb_marking {
    CB_MARKS_NOTHING,
    CB_MARKS_EXCERPTS,
    CB_MARKS_ALL
};

/** The `info` of a mark without a point. */
enum cb_excerpt_mark {
    /** The address is the stratum's length. */
    CB_EXCERPT_BEGINS = 1,
    /** The address is that of a basic block, with the offset of its last instruction on top. */
    CB_EXCERPT_ENTERS,
    CB_EXCERPT_ENDS
};

#define CB_LAST_OFFSET_SHIFT 48

/** In strokes. A zeroed one has yet to plan its first excerpt. */
struct cb_excerpt_plan {
    uint64_t now, start, stratum_end, stratum_length;
};

/** Moves on to the next stratum. Threads that do the same work must not have the same errors. */
static inline void cb_plan_excerpt(struct cb_excerpt_plan *plan, uint64_t thread_number)
{
    plan->stratum_length =
        plan->stratum_length ? plan->stratum_length + CB_STRATUM_GROWTH : CB_EXCERPT_STROKES;
    uint64_t seed = cb_hash_add(plan->stratum_length, thread_number);
    plan->start =
        plan->stratum_end + cb_random_below(&seed, plan->stratum_length - CB_EXCERPT_STROKES + 1);
    plan->stratum_end += plan->stratum_length;
}

static inline bool cb_excerpt_has_begun(const struct cb_excerpt_plan *plan)
{
    return plan->now > plan->start;
}

static inline bool cb_excerpt_is_over(const struct cb_excerpt_plan *plan)
{
    return plan->now > plan->start + CB_EXCERPT_STROKES;
}

#endif
