/* SPDX-License-Identifier: MIT */
/** @file Finds the factors of a few terms, so that their sum is positive, rising and convex. */
#ifndef CB_ANALYZE_SCALE_LEAST_SQUARES_H
#define CB_ANALYZE_SCALE_LEAST_SQUARES_H

#include "analyze/scale/formula.h"

/** The value, the slope and the curvature at the smallest size, as all parameters grow alike. */
#define CB_FIT_CONSTRAINTS 3

/** Each term of the basis, divided by its value at the largest size to keep the systems sound. */
struct cb_fit_problem {
    size_t points, terms;
    struct cb_size_range range;
    struct cb_product products[CB_MAX_PRODUCTS];
    double norms[CB_MAX_PRODUCTS];
    /** Both are divided by the point's scale. */
    double rows[CB_MAX_SIZES][CB_MAX_PRODUCTS], targets[CB_MAX_SIZES];
    double constraints[CB_FIT_CONSTRAINTS][CB_MAX_PRODUCTS];
};

struct cb_fit_candidate {
    /** Indices of the problem's terms, the leading one first. */
    size_t terms[CB_MAX_TERMS], count;
    /** So many of the last terms are other work, and no lower powers of the leading term. */
    size_t unrelated;
    size_t constraints;
    double factors[CB_MAX_TERMS];
};

/** The arguments are those of cb_fit. */
void cb_pose_fit(const struct cb_sizes *sizes, const double *values, const double *scales,
                 struct cb_fit_problem *ret);
/** Sets the factors, from all points but @p left_out. False if there are none. */
bool cb_solve_fit(const struct cb_fit_problem *problem, struct cb_fit_candidate *candidate,
                  size_t left_out);
/** The root mean square of the errors, each from a fit without its point if @p leave_out. */
double cb_fit_error(const struct cb_fit_problem *problem, struct cb_fit_candidate candidate,
                    bool leave_out);
/**
 * For each term, by how much it would lower the candidate's squared error without constraints; or 0
 * if its factor would be negative. That takes far less time than solving with each.
 */
void cb_estimate_gains(const struct cb_fit_problem *problem,
                       const struct cb_fit_candidate *candidate, double ret[CB_MAX_PRODUCTS]);
/** Half the value is as wrong as twice the value. */
double cb_square_of_error(double relative_error);

#endif
