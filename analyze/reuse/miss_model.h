/* SPDX-License-Identifier: MIT */
/** @file The misses of an LRU cache, from reuse distances. See docs/internals/prediction.md. */
#ifndef CB_ANALYZE_REUSE_MISS_MODEL_H
#define CB_ANALYZE_REUSE_MISS_MODEL_H

#include "base/caches/geometry.h"
#include "profile/reuse.h"

/** A fully associative cache has one set. The block, a line or a page, is in bytes. */
struct cb_cache_shape {
    uint64_t sets, ways, block;
};

static inline struct cb_cache_shape cb_cache_shape_of(const struct cb_shape *level)
{
    return (struct cb_cache_shape){level->sets, level->ways, 1ULL << level->line_bits};
}

/**
 * How many of the bin's accesses miss, if the blocks between two uses are a random part, of size
 * @p density, of some memory that is spread evenly over the sets. First uses always miss. With one
 * set the result is exact unless the capacity divides the bin.
 */
double cb_dense_bin_misses(struct cb_bin bin, struct cb_cache_shape cache, double density);

/** The binomial model: blocks fall in sets at random. */
static inline double cb_bin_misses(struct cb_bin bin, struct cb_cache_shape cache)
{
    return cb_dense_bin_misses(bin, cache, 0);
}

#endif
