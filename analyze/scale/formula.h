/* SPDX-License-Identifier: MIT */
/** @file Functions of the problem size, fitted to a few measurements. */
#ifndef CB_ANALYZE_SCALE_FORMULA_H
#define CB_ANALYZE_SCALE_FORMULA_H

#include "base/error.h"

#define CB_MAX_SIZES 32
#define CB_MAX_BASIS 12
#define CB_MAX_TERMS 4

/** n to a power, times a power of its logarithm to base 2. */
struct cb_term {
    double power;
    unsigned logs;
};

/** The terms that formulas may have, the slowest to grow first. The first is the constant. */
struct cb_basis {
    struct cb_term terms[CB_MAX_BASIS];
    size_t count;
    /** So many at the start and at the end lead a formula only on strong evidence. */
    size_t too_slow, too_fast;
};

/** The leading term is first. Zeroed, it is 0. */
struct cb_formula {
    struct cb_term terms[CB_MAX_TERMS];
    double factors[CB_MAX_TERMS];
    size_t count;
    /** The terms are of n plus this, as where a grid has a halo. */
    double shift;
    /** The typical relative error at a point that is left out of the fit. */
    double error;
};

/** The sizes that were run, in rising order, and what may be fitted to them. */
struct cb_sizes {
    double values[CB_MAX_SIZES];
    size_t count;
    struct cb_basis basis;
};

/** The monomials up to n^4. */
struct cb_basis cb_default_basis(void);
/** Takes such terms as "n log n", "n^2*log(n)", "log n", "n^1.5", "n^(2/3)" and "sqrt(n)". */
struct cb_error *cb_basis_add(struct cb_basis *basis, const char *text);
/** Doubts the terms that grow faster than @p formula, unless that fits too badly to tell. */
void cb_basis_limit(struct cb_basis *basis, const struct cb_formula *formula);
/** The same for those that grow more slowly. Its own degree is then not too fast. */
void cb_basis_demand(struct cb_basis *basis, const struct cb_formula *formula);

/**
 * The simplest formula that predicts each value well from the others. From the smallest size on it
 * is not negative, does not fall, and is convex unless it grows more slowly than n. Errors count
 * relative to @p scales, or to the values if that is null.
 */
struct cb_formula cb_fit(const struct cb_sizes *sizes, const double *values, const double *scales);

bool cb_have_same_terms(const struct cb_formula *first, const struct cb_formula *second);

double cb_term_at(struct cb_term term, double size);
/** Never negative. */
double cb_formula_at(const struct cb_formula *formula, double size);

#define CB_FORMULA_TEXT 200

/** As in "0.125 n^2 + 1.1 n". */
void cb_formula_print(const struct cb_formula *formula, char text[CB_FORMULA_TEXT]);

#endif
