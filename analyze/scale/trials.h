/* SPDX-License-Identifier: MIT */
/** @file Tries the model out, by predicting each input from the others. */
#ifndef CB_ANALYZE_SCALE_TRIALS_H
#define CB_ANALYZE_SCALE_TRIALS_H

#include "analyze/scale/model.h"

/** The worst prediction for one object, where that is poor. */
struct cb_doubt {
    /** Of the largest input. */
    const struct cb_keyed_object *object;
    const struct cb_scale_input *left_out;
    /** The bytes of the fully associative cache whose misses these are, or 0 for accesses. */
    uint64_t capacity;
    double predicted, measured;
    /** The error, as a multiple of what is tolerated. */
    double severity;
};

typedef CB_VECTOR(struct cb_doubt) cb_doubts;

/** Needs three inputs. The worst comes first. Free @p ret even after an error. */
struct cb_error *cb_try_model(const struct cb_scale_request *request, cb_doubts *ret);

#endif
