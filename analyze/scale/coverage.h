/* SPDX-License-Identifier: MIT */
/** @file Whether the sizes that were run can tell the effects of several parameters apart. */
#ifndef CB_ANALYZE_SCALE_COVERAGE_H
#define CB_ANALYZE_SCALE_COVERAGE_H

#include "analyze/scale/size.h"

/** Of a parameter: two give a formula, and the third tests it. */
#define CB_LEAST_VALUES 3

/**
 * The error names what is lacking, and runs that would supply it. A parameter that has its
 * @p wanted value in every input needs nothing.
 */
struct cb_error *cb_check_coverage(const struct cb_parameters *parameters,
                                   const struct cb_size *sizes, size_t count,
                                   struct cb_size wanted);

#endif
