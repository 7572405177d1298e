/* SPDX-License-Identifier: MIT */
/** @file Functions of the problem size, fitted to a few measurements. */
#ifndef CB_ANALYZE_SCALE_FORMULA_H
#define CB_ANALYZE_SCALE_FORMULA_H

#include "analyze/scale/size.h"

#define CB_MAX_POWERS 12
#define CB_MAX_PRODUCTS 400
#define CB_MAX_TERMS 4

/** A parameter to a power, times a power of its logarithm to base 2. */
struct cb_power {
    double power;
    unsigned logs;
};

/** The product of a power of each parameter. Zeroed, it is the constant. */
struct cb_term {
    struct cb_power of[CB_MAX_PARAMETERS];
};

/** The powers that one parameter may have, the slowest to grow first. The first is the constant. */
struct cb_powers {
    struct cb_power items[CB_MAX_POWERS];
    size_t count;
    /** So many at the start and at the end lead a formula only on strong evidence. */
    size_t too_slow, too_fast;
};

/** The terms that formulas may have. */
struct cb_basis {
    struct cb_parameters parameters;
    struct cb_powers of[CB_MAX_PARAMETERS];
    /** The highest sum of the powers of a term. */
    double most_degree;
};

/** A term of a basis, as an index into each parameter's powers. */
struct cb_product {
    uint8_t of[CB_MAX_PARAMETERS];
};

/** The leading term is first. Zeroed, it is 0. */
struct cb_formula {
    struct cb_term terms[CB_MAX_TERMS];
    double factors[CB_MAX_TERMS];
    size_t count;
    /** The terms are of the size plus this, as where a grid has a halo. */
    struct cb_size shift;
    /** The typical relative error at a point that is left out of the fit. */
    double error;
};

/** The sizes that were run, in rising order, and what may be fitted to them. */
struct cb_sizes {
    struct cb_size values[CB_MAX_SIZES];
    size_t count;
    struct cb_basis basis;
};

/** Each parameter's powers up to the fourth, and their products up to the fifth degree. */
struct cb_basis cb_default_basis(struct cb_parameters parameters);
/**
 * Takes such terms as "n log n", "n^2*log(m)", "log n", "n^1.5", "n^(2/3)" and "sqrt(n)". Each
 * parameter's part of the term may then be multiplied by any powers of the others.
 */
struct cb_error *cb_basis_add(struct cb_basis *basis, const char *text);
/** Returns their number, though @p ret gets at most CB_MAX_PRODUCTS. The constant is first. */
size_t cb_list_products(const struct cb_basis *basis, struct cb_product ret[CB_MAX_PRODUCTS]);
struct cb_term cb_term_of(const struct cb_basis *basis, struct cb_product product);
/** Doubts the terms that grow faster than @p formula, unless that fits too badly to tell. */
void cb_basis_limit(struct cb_basis *basis, const struct cb_formula *formula);
/** The same for those that grow more slowly. Its own degree is then not too fast. */
void cb_basis_demand(struct cb_basis *basis, const struct cb_formula *formula);

/**
 * The simplest formula that predicts each value well from the others. From the smallest size on it
 * is not negative, and in each parameter it does not fall, and is convex unless it is sublinear.
 * Errors count relative to @p scales, or to the values if that is null.
 */
struct cb_formula cb_fit(const struct cb_sizes *sizes, const double *values, const double *scales);

bool cb_have_same_terms(const struct cb_formula *first, const struct cb_formula *second);

/** The parameter's fastest power in the formula. */
struct cb_power cb_top_power(const struct cb_formula *formula, size_t parameter);
/** The sum of its powers. */
double cb_degree_of(const struct cb_term *term);

double cb_power_at(struct cb_power power, double value);
double cb_term_at(const struct cb_term *term, struct cb_size size);
/** Never negative. */
double cb_formula_at(const struct cb_formula *formula, struct cb_size size);

/** As in "0.125 n^2 steps + 1.1 n". */
const char *cb_format_formula(const struct cb_parameters *parameters, struct cb_formula formula);

#endif
