/* SPDX-License-Identifier: MIT */
/**
 * @file How much of their pages the lines between two uses fill, judged from the reuse distances
 * of both.
 */
#ifndef CB_ANALYZE_DENSITY_H
#define CB_ANALYZE_DENSITY_H

#include "analyze/miss_model.h"

/**
 * Takes a larger block size of the tables for the page. @p ret has a zeroed place for each bin.
 * Those of the size @p line get a density of at most 1, unless there is no such page.
 */
struct cb_error *cb_find_densities(const struct cb_reuse_tables *tables, uint64_t line,
                                   double *ret);

/**
 * The misses of each bin, or 0 if it has another block size. Without @p by_density, lines fall in
 * sets at random. Free @p ret after an error too.
 */
struct cb_error *cb_find_bin_misses(const struct cb_reuse_tables *tables,
                                    struct cb_cache_shape cache, bool by_density, double **ret);

#endif
