/* SPDX-License-Identifier: MIT */
/** @file The reuse patterns of each row of a ranking by loop, summed over its objects. */
#ifndef CB_ANALYZE_REUSE_LOOPS_H
#define CB_ANALYZE_REUSE_LOOPS_H

#include "analyze/reuse/patterns.h"
#include "profile/views/ranking.h"

struct cb_object_misses {
    uint32_t object;
    const char *name;
    double misses;
};

/** Most misses first. */
typedef CB_VECTOR(struct cb_object_misses) cb_missing_objects;

struct cb_summed_pattern {
    /** Its `object` and `group` are those of only one of the objects. */
    struct cb_reuse_pattern sum;
    cb_missing_objects objects;
};

struct cb_loop_patterns {
    struct cb_pattern_misses misses;
    cb_missing_objects objects;
    /** Most misses first. */
    CB_VECTOR(struct cb_summed_pattern) patterns;
};

/** One for each row of the ranking. */
typedef CB_VECTOR(struct cb_loop_patterns) cb_patterns_by_loop;

/**
 * A pattern counts for the loop that misses. As in the ranking, a library's code counts for the
 * loop that calls it. @p ret must be zeroed, and is to be deinitialised even after an error.
 */
struct cb_error *cb_sum_patterns_by_loop(struct cb_profile *profile, const struct cb_ranking *loops,
                                         const struct cb_reuse_tables *tables,
                                         const struct cb_reuse_patterns *found,
                                         cb_patterns_by_loop *ret);
void cb_patterns_by_loop_deinit(cb_patterns_by_loop *loops);

#endif
