/* SPDX-License-Identifier: MIT */
/** @file Reuse distances at a problem size never run. See docs/internals/prediction.md. */
#ifndef CB_ANALYZE_SCALE_MODEL_H
#define CB_ANALYZE_SCALE_MODEL_H

#include "analyze/scale/histogram.h"
#include "analyze/scale/input.h"

/** At least two inputs, in the order of their sizes. Ids in results are those of the last. */
struct cb_scale_request {
    const struct cb_scale_input *inputs[CB_MAX_SIZES];
    size_t count;
    struct cb_basis basis;
    struct cb_size size;
    /** A bit for each block size that is wanted besides the least. */
    uint32_t blocks;
    bool without_footprints;
};

/** One bin of the model, in lines. */
struct cb_object_bin {
    /** Those of the group that has its largest piece. */
    uint32_t object, scope;
    struct cb_bin_model model;
};

struct cb_scaled {
    struct cb_reuse_tables tables;
    /** Without first uses. */
    CB_VECTOR(struct cb_object_bin) bins;
    /** By the id of a group: its stride fits the inputs only roughly. */
    bool *has_rough_stride;
};

/** @p ret must be zeroed, and is to be deinitialised even after an error. */
struct cb_error *cb_scale(const struct cb_scale_request *request, struct cb_scaled *ret);
void cb_scaled_deinit(struct cb_scaled *scaled);

/** The sizes of the inputs, with the request's basis. */
struct cb_sizes cb_sizes_of(const struct cb_scale_request *request);
/** Takes a count for each input, and gives it at the wanted size by the best formula. */
double cb_scale_count(const struct cb_scale_request *request, const double *counts);

/** Whole numbers of a profile are below this. */
#define CB_MOST_SCALED 1e18

/** The nearest that a profile can hold. */
uint64_t cb_whole_number(double value);

#endif
