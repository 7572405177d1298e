/* SPDX-License-Identifier: MIT */
/** @file Reads the sizes of `predict --size`: the wanted one, and each SIZE:PROFILE. */
#ifndef CB_REPORT_PREDICT_OPERANDS_H
#define CB_REPORT_PREDICT_OPERANDS_H

#include "analyze/scale/size.h"

struct cb_sized_operand {
    struct cb_size size;
    const char *path;
};

struct cb_sized_operands {
    struct cb_parameters parameters;
    struct cb_size wanted;
    /** In the order of their sizes. */
    struct cb_sized_operand items[CB_MAX_SIZES];
};

/** Whether it has the form SIZE:PROFILE, and is not the name of a file. */
bool cb_is_sized_operand(const char *operand);
/** Fails too unless the sizes are enough for a fit. @p ret must be zeroed. */
struct cb_error *cb_parse_sized_operands(const char *wanted, char **operands, size_t count,
                                         struct cb_sized_operands *ret);
/** "n, steps" */
const char *cb_list_parameters(const struct cb_parameters *parameters);

#endif
