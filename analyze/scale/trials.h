/* SPDX-License-Identifier: MIT */
/** @file Tries the model out, by leaving each input out in turn. */
#ifndef CB_ANALYZE_SCALE_TRIALS_H
#define CB_ANALYZE_SCALE_TRIALS_H

#include "analyze/scale/model.h"

enum cb_doubt_kind {
    /** A little more room, against a little less. */
    CB_DOUBT_CLIFF,
    /** The wanted size without an input, against the model of all inputs. */
    CB_DOUBT_UNSTEADY,
    /** The size of the input that was left out, against its run. It is the best evidence. */
    CB_DOUBT_POOR
};

/** The worst trial of one object, where that went badly. */
struct cb_doubt {
    /** Of the largest input, or null for the whole program. */
    const struct cb_keyed_object *object;
    enum cb_doubt_kind kind;
    /** Null for a cliff. */
    const struct cb_scale_input *left_out;
    /** The bytes of the fully associative cache whose misses these are. */
    uint64_t capacity;
    double predicted, expected;
    /** The error as a multiple of what is tolerated, and as a share of all objects. */
    double severity, share;
};

typedef CB_VECTOR(struct cb_doubt) cb_doubts;

#define CB_MAX_CAPACITIES 24

/** Of fully associative caches, in lines. */
struct cb_capacities {
    uint64_t lines[CB_MAX_CAPACITIES];
    size_t count;
};

/**
 * Needs three inputs, what they give, and the caches that are asked about. The doubt that matters
 * most comes first. Free @p ret even after an error.
 */
struct cb_error *cb_try_model(const struct cb_scale_request *request,
                              const struct cb_scaled *scaled, struct cb_capacities wanted,
                              cb_doubts *ret);

#endif
