/* SPDX-License-Identifier: MIT */
/** @file What `predict --size` adds to a prediction: its inputs, formulas and warnings. */
#ifndef CB_REPORT_PREDICT_SIZE_H
#define CB_REPORT_PREDICT_SIZE_H

#include "report/predict/withheld.h"

/** At first it has only its `frontend`. */
struct cb_size_prediction {
    const struct cb_frontend *frontend;
    struct cb_scale_input inputs[CB_MAX_SIZES];
    struct cb_scale_request request;
    /** As --term gave them, or null. */
    const char *terms;
    /** A line of SIZE:PROFILE for each input, with an absolute path. */
    const char *files;
    struct cb_forecast forecast;
    struct cb_withholding withholding;
    /** The levels that are kept, with their misses, and the ids of the objects that are not. */
    struct cb_predicted_level levels[CB_MAX_FORECAST_LEVELS];
    double *misses[CB_MAX_FORECAST_LEVELS];
    CB_VECTOR(uint32_t) withheld;
    CB_VECTOR(struct cb_object_size) sizes;
    struct cb_run_description run;
    cb_sentences warnings;
    /** Lines of text. */
    const char *formulas;
};

void cb_size_prediction_deinit(struct cb_size_prediction *sized);

/** @p terms is null, or separated by commas. The inputs end up in order of size. */
struct cb_error *cb_size_prediction_open(struct cb_size_prediction *sized, const char *size,
                                         const char *terms, char **operands, size_t count);
/** The same with the size and the inputs that an earlier prediction was made from. */
struct cb_error *cb_size_prediction_reopen(struct cb_size_prediction *sized,
                                           const struct cb_profile *earlier);
/**
 * Fits the models, and gives them to a prediction that has its caches. Leaves it only the levels
 * that pass their checks, which may be none.
 */
struct cb_error *cb_size_prediction_run(struct cb_size_prediction *sized,
                                        struct cb_prediction *prediction);

#endif
