/* SPDX-License-Identifier: MIT */
/**
 * @file The misses that reuse distances predict for one cache, by the loops that cause them.
 *
 * A miss that is no first use is a reuse that came too late. Its pattern is the scope that touched
 * the block before, the one that misses, and the innermost that was active from one to the other.
 */
#ifndef CB_ANALYZE_REUSE_PATTERNS_H
#define CB_ANALYZE_REUSE_PATTERNS_H

#include "analyze/reuse/miss_model.h"

struct cb_pattern_misses {
    double all;
    /**
     * Parts of `all`. Fragmentation is known only at the least block size. It overlaps with first
     * uses.
     */
    double first_uses, fragmentation, irregular;
};

struct cb_reuse_pattern {
    uint32_t object;
    /** Ids of scopes, or 0 if unknown. First uses have only a destination. */
    uint32_t source, destination, carrier;
    /** Its misses are either all first uses, or none. */
    bool first_use;
    struct cb_pattern_misses misses;
    /** The mean over its misses, in blocks. 0 for first uses. */
    double distance;
    /** The id of the group that has most of them. */
    uint32_t group;
};

struct cb_object_patterns {
    uint32_t object;
    struct cb_pattern_misses misses;
    /** Most misses first. */
    const struct cb_reuse_pattern *patterns;
    size_t count;
};

struct cb_scope_misses {
    /** Of all objects: the misses that it carries, and those of its own instructions. */
    double carried, own;
    /**
     * The mean bytes of lines touched from an entry to the exit. 0 for a routine, or if unknown.
     */
    double footprint;
};

struct cb_reuse_patterns {
    struct cb_pattern_misses misses;
    /** Those that miss, most misses first. */
    CB_VECTOR(struct cb_object_patterns) objects;
    /** All scopes, by id. */
    CB_VECTOR(struct cb_scope_misses) scopes;
    /** For each of the bins. */
    double *bin_misses;
    /** What `objects` point into. */
    CB_VECTOR(struct cb_reuse_pattern) patterns;
};

/**
 * Finds none unless the cache's line size was collected. @p ret must be zeroed, and is to be
 * deinitialised even after an error.
 */
struct cb_error *cb_find_reuse_patterns(const struct cb_reuse_tables *tables,
                                        struct cb_cache_shape cache, struct cb_reuse_patterns *ret);
void cb_reuse_patterns_deinit(struct cb_reuse_patterns *patterns);

void cb_add_pattern_misses(struct cb_pattern_misses *sum, const struct cb_pattern_misses *more);
/** Adds the misses of @p more, and takes the mean of the distances. */
void cb_join_patterns(struct cb_reuse_pattern *pattern, const struct cb_reuse_pattern *more);

/** Never null, but empty for an object without misses. */
const struct cb_object_patterns *cb_patterns_of(const struct cb_reuse_patterns *patterns,
                                                uint32_t object);

#endif
