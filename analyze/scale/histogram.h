/* SPDX-License-Identifier: MIT */
/** @file Divides the histograms of several sizes into the same bins, and models each. */
#ifndef CB_ANALYZE_SCALE_HISTOGRAM_H
#define CB_ANALYZE_SCALE_HISTOGRAM_H

#include "analyze/scale/formula.h"
#include "base/vector.h"

/** A bin of one input, or a part of one. */
struct cb_bin_part {
    double least, most, mean, count;
    /** The row of the input's table that it is from. */
    size_t row;
};

typedef CB_VECTOR(struct cb_bin_part) cb_pieces;

/** One histogram for each size. Zeroed, all are empty. */
struct cb_series {
    cb_pieces at[CB_MAX_SIZES];
};

void cb_series_deinit(struct cb_series *series);
double cb_pieces_count(const cb_pieces *pieces);

struct cb_bin_model {
    struct cb_formula count, distance;
    /** The row of its largest piece in the largest input. */
    size_t row;
};

/** What is modelled, and what has come of it so far. */
struct cb_scaling {
    /** The basis for counts may lack the highest terms. */
    struct cb_sizes for_counts, for_distances;
    struct cb_size size;
    CB_VECTOR(struct cb_bin_model) models;
    /** The pieces of the largest input, as they are at `size`. */
    cb_pieces pieces;
};

void cb_scaling_deinit(struct cb_scaling *scaling);

/** For pieces that keep their distances. Adds one model, unless the largest input has none. */
struct cb_error *cb_scale_counts(struct cb_scaling *scaling, const struct cb_series *series);
/** Adds a model for each adaptive bin. Sorts the series. */
struct cb_error *cb_scale_histogram(struct cb_scaling *scaling, struct cb_series *series);

#endif
