/* SPDX-License-Identifier: MIT */
/** @file A problem size: a value for each of the parameters that the work depends on. */
#ifndef CB_ANALYZE_SCALE_SIZE_H
#define CB_ANALYZE_SCALE_SIZE_H

#include "base/error.h"

#define CB_MAX_PARAMETERS 4
#define CB_MAX_SIZES 32
/** The name of a size that is given as one plain number. */
#define CB_PLAIN_PARAMETER "n"

struct cb_parameters {
    const char *names[CB_MAX_PARAMETERS];
    size_t count;
};

/** The values beyond the count of parameters are 0. */
struct cb_size {
    double of[CB_MAX_PARAMETERS];
};

/** "300", or "n=300,steps=1000". */
const char *cb_format_size(const struct cb_parameters *parameters, struct cb_size size);
/** Orders by the product of the values. 0 only if all values are equal. */
int cb_compare_sizes(struct cb_size a, struct cb_size b);
/** Whether no value of @p a is above that of @p b. */
bool cb_size_is_within(struct cb_size a, struct cb_size b);

struct cb_size_range {
    struct cb_size least, most;
    /** How many different values each parameter has. */
    size_t distinct[CB_MAX_PARAMETERS];
};

struct cb_size_range cb_range_of_sizes(const struct cb_size *sizes, size_t count);

#endif
