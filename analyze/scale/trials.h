/* SPDX-License-Identifier: MIT */
/** @file Tries the model out, by leaving each input out in turn. */
#ifndef CB_ANALYZE_SCALE_TRIALS_H
#define CB_ANALYZE_SCALE_TRIALS_H

#include "analyze/scale/model.h"

/** The worst trial of one object, where that went badly. */
struct cb_doubt {
    /** Of the largest input, or null for the whole program. */
    const struct cb_keyed_object *object;
    const struct cb_scale_input *left_out;
    /**
     * What was predicted is the input that was left out. Otherwise it is the wanted size, and the
     * model of all inputs gave what is expected.
     */
    bool against_run;
    /** The bytes of the fully associative cache whose misses these are, or 0 for accesses. */
    uint64_t capacity;
    double predicted, expected;
    /** The error as a multiple of what is tolerated, and as a share of all objects. */
    double severity, share;
};

typedef CB_VECTOR(struct cb_doubt) cb_doubts;

/**
 * Needs three inputs, and what they give. The doubt that matters most comes first. Free @p ret even
 * after an error.
 */
struct cb_error *cb_try_model(const struct cb_scale_request *request,
                              const struct cb_scaled *scaled, cb_doubts *ret);

#endif
