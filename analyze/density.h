/* SPDX-License-Identifier: MIT */
/**
 * @file How much of their pages the lines between two uses fill, judged from the reuse distances
 * of both. Zeroed, nothing is known.
 */
#ifndef CB_ANALYZE_DENSITY_H
#define CB_ANALYZE_DENSITY_H

#include "profile/reuse.h"

/** On average, so many accesses in a row touch so many blocks. */
struct cb_growth_point {
    double blocks, accesses;
};
typedef CB_VECTOR(struct cb_growth_point) cb_growth;

struct cb_density {
    cb_growth lines, pages;
    double lines_per_page;
};

/** Takes a larger block size of the tables for the page. @p ret is to be deinitialised anyway. */
struct cb_error *cb_density_init(const struct cb_reuse_tables *tables, uint64_t line,
                                 struct cb_density *ret);
void cb_density_deinit(struct cb_density *density);

/** At most 1, and 0 if unknown. */
double cb_density_at(const struct cb_density *density, double distance);

#endif
