/* SPDX-License-Identifier: MIT */
/** @file The misses of an LRU cache, from reuse distances. docs/predict.md gives the model. */
#ifndef CB_ANALYZE_MISS_MODEL_H
#define CB_ANALYZE_MISS_MODEL_H

#include "profile/reuse.h"

/** A fully associative cache has one set. The block, a line or a page, is in bytes. */
struct cb_cache_shape {
    uint64_t sets, ways, block;
};

/**
 * How many of the bin's accesses miss, if blocks fall in sets at random. First uses always do.
 * With one set that is exact unless the capacity divides the bin.
 */
double cb_bin_misses(struct cb_bin bin, struct cb_cache_shape cache);

#endif
