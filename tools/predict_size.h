/* SPDX-License-Identifier: MIT */
/** @file What `predict --size` adds to a prediction: its inputs, formulas and warnings. */
#ifndef CB_TOOLS_PREDICT_SIZE_H
#define CB_TOOLS_PREDICT_SIZE_H

#include "analyze/predict.h"
#include "analyze/scale/model.h"

/** Zeroed at first. */
struct cb_size_study {
    struct cb_scale_input inputs[CB_MAX_SIZES];
    struct cb_scale_request request;
    struct cb_scaled scaled;
    CB_VECTOR(struct cb_object_size) sizes;
    CB_VECTOR(struct cb_meta_entry) meta;
    CB_VECTOR(const char *) warnings;
    /** Lines of text. */
    const char *formulas;
};

void cb_size_study_deinit(struct cb_size_study *study);

/** Whether it has the form SIZE:PROFILE, and is not the name of a file. */
bool cb_is_sized_operand(const char *operand);

/** @p terms is null, or separated by commas. The prediction gets its base. */
struct cb_error *cb_size_study_open(struct cb_size_study *study, const char *size,
                                    const char *terms, char **operands, size_t count,
                                    struct cb_prediction *prediction);
/** Fits the models, and gives them to a prediction that has its caches. */
struct cb_error *cb_size_study_run(struct cb_size_study *study, struct cb_prediction *prediction);

#endif
