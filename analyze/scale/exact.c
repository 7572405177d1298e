/* SPDX-License-Identifier: MIT */
#include "analyze/scale/exact.h"

#include <math.h>

#define MOST_DEGREE 4
/** Beyond this a double does not hold every byte's address. */
#define LARGEST_VALUE 0x1p52L
#define ROUNDING_ERROR 1e-3L

/** The inputs as points of a function of one term. Those with equal arguments are one point. */
struct points {
    long double arguments[CB_MAX_SIZES], values[CB_MAX_SIZES], wanted;
    size_t count;
};

static long double argument_at(struct cb_product powers, struct cb_size size)
{
    long double product = 1;
    for (size_t p = 0; p < CB_MAX_PARAMETERS; p++)
        product *= powers.of[p] ? powl(size.of[p], powers.of[p]) : 1;
    return product;
}

/** False if the values are no function of the term that has these whole @p powers. */
static bool list_points(const struct cb_scale_request *request, const double *values,
                        struct cb_product powers, struct points *ret)
{
    ret->count = 0;
    ret->wanted = argument_at(powers, request->size);
    for (size_t i = 0; i < request->count; i++) {
        long double argument = argument_at(powers, request->inputs[i]->size);
        size_t same = 0;
        while (same < ret->count && ret->arguments[same] != argument)
            same++;
        if (same < ret->count && ret->values[same] != values[i])
            return false;
        ret->arguments[same] = argument;
        ret->values[same] = values[i];
        ret->count += same == ret->count;
    }
    return ret->count > 1;
}

/** The polynomial through the last @p used points, by Lagrange's formula. */
static long double interpolate(const struct points *points, size_t used, long double argument)
{
    long double sum = 0;
    for (size_t i = points->count - used; i < points->count; i++) {
        long double term = points->values[i], own = points->arguments[i];
        for (size_t j = points->count - used; j < points->count; j++)
            term *= j == i ? 1 : (argument - points->arguments[j]) / (own - points->arguments[j]);
        sum += term;
    }
    return sum;
}

static bool try_polynomial(const struct points *points, size_t used, double *ret)
{
    for (size_t i = 0; i + used < points->count; i++) {
        if (fabsl(interpolate(points, used, points->arguments[i]) - points->values[i]) >
            ROUNDING_ERROR)
            return false;
    }
    long double value = interpolate(points, used, points->wanted);
    *ret = (double)roundl(value);
    return fabsl(value) < LARGEST_VALUE && fabsl(value - *ret) <= ROUNDING_ERROR;
}

bool cb_scale_exactly(const struct cb_scale_request *request, const double *values, double *ret)
{
    /* In the default basis, the index of a power is its exponent. */
    struct cb_basis basis = cb_default_basis(request->basis.parameters);
    struct cb_product products[CB_MAX_PRODUCTS];
    size_t count = cb_list_products(&basis, products);
    struct points points;
    /* One term and a constant need only three inputs. */
    for (size_t i = 1; i < count; i++) {
        if (list_points(request, values, products[i], &points) &&
            try_polynomial(&points, CB_MIN(2, points.count - 1), ret))
            return true;
    }
    for (size_t p = 0; p < basis.parameters.count; p++) {
        struct cb_product linear = {0};
        linear.of[p] = 1;
        if (!list_points(request, values, linear, &points))
            continue;
        for (size_t used = 3; used <= MOST_DEGREE + 1 && used < points.count; used++) {
            if (try_polynomial(&points, used, ret))
                return true;
        }
    }
    return false;
}
