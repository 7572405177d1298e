/* SPDX-License-Identifier: MIT */
/** @file From what the user asked of `predict` to its profile and its ranking. */
#ifndef CB_REPORT_PREDICT_REQUEST_H
#define CB_REPORT_PREDICT_REQUEST_H

#include <stdio.h>

#include "analyze/reuse/predict.h"
#include "base/frontend.h"

struct cb_predict_request {
    const struct cb_frontend *frontend;
    /** None, a PROFILE, or with `size` several SIZE:PROFILE. */
    char **operands;
    size_t operand_count;
    /** As typed, or null. Repeated --cache and --term are joined by commas. */
    const char *spec, *machine, *level, *output, *size, *terms;
    /** An enum cb_set_model. */
    int model;
    /** Takes the formulas and the ranking. Null to print none. */
    FILE *out;
};

/** @p withheld_all_ret tells that no level passed its checks, so that no profile was written. */
struct cb_error *cb_write_prediction(const struct cb_predict_request *request,
                                     bool *withheld_all_ret);

#endif
