/* SPDX-License-Identifier: MIT */
/* The choice among formulas. */
#include <math.h>

#include "analyze/scale/least_squares.h"

/** The shape of a formula is checked at so many sizes, each this part larger than the last. */
#define CHECKED_STEPS 24
#define CHECKED_STEP 0.3

/** Relative errors below this are all equally good. */
#define NEGLIGIBLE_ERROR 0.001
/** By how much a formula must be better for each higher degree, and for each further term. */
#define DEGREE_PENALTY 1.5
#define TERM_PENALTY 1.5
/** The same for lower terms as large as the leading one, which are a sign of a wrong degree. */
#define IMBALANCE_PENALTY 30.0
/** The same for a degree that the basis doubts. */
#define SURPRISE_PENALTY 5.0
/** A positive constant is to be expected, and counts as at most this part of the leading term. */
#define START_UP_IMBALANCE 0.1
/**
 * A shifted power is preferred by this much to two terms, whose leading factor a third distorts.
 */
#define SHIFT_ADVANTAGE 0.7
/** With a smaller shift, two terms fit as well and read better. */
#define LEAST_SHIFT 0.5

/** So many terms are tried as the leading one. That is all of them if there is one parameter. */
#define MOST_LEADING CB_MAX_POWERS
/** Of each number of terms, so many of the closest sums are tried with an unrelated term more. */
#define SUMS_KEPT 6
/** Each is tried with so many of the most promising terms. */
#define TERMS_TRIED 3

struct close_sum {
    struct cb_fit_candidate candidate;
    double error;
};

struct choice {
    const struct cb_sizes *sizes;
    const struct cb_fit_problem *problem;
    /** By the number of terms less one, the closest first. */
    struct close_sum closest[CB_MAX_TERMS][SUMS_KEPT];
    struct cb_formula formula;
    double score;
};

static struct cb_term term_at(const struct choice *choice, size_t index)
{
    return cb_term_of(&choice->sizes->basis, choice->problem->products[index]);
}

static struct cb_formula formula_of(const struct choice *choice,
                                    const struct cb_fit_candidate *candidate)
{
    struct cb_formula formula = {.count = candidate->count};
    for (size_t i = 0; i < candidate->count; i++) {
        formula.terms[i] = term_at(choice, candidate->terms[i]);
        formula.factors[i] = candidate->factors[i] / choice->problem->norms[candidate->terms[i]];
    }
    return formula;
}

static bool keeps_its_shape_in(const struct cb_formula *formula, size_t parameter,
                               struct cb_size size)
{
    double value = cb_formula_at(formula, size), least_slope = 0;
    bool is_sublinear = cb_top_power(formula, parameter).power < 1;
    for (int i = 0; i < CHECKED_STEPS; i++) {
        double step = size.of[parameter] * CHECKED_STEP;
        size.of[parameter] += step;
        double next = cb_formula_at(formula, size);
        if (next < (value + least_slope * step) * (1 - 1e-3))
            return false;
        least_slope = is_sublinear ? 0 : (next - value) / step;
        value = next;
    }
    return true;
}

/**
 * Whether it rises and stays convex. The constraints ensure that for cubics, not for every basis.
 */
static bool keeps_its_shape(const struct choice *choice, const struct cb_formula *formula)
{
    bool keeps = true;
    for (size_t p = 0; keeps && p < choice->sizes->basis.parameters.count; p++)
        keeps = keeps_its_shape_in(formula, p, choice->problem->range.least);
    return keeps;
}

/**
 * @p imbalance is the size of the lower terms, as a part of the leading one at the largest size.
 */
static double penalty_of(const struct choice *choice, const struct cb_fit_candidate *candidate,
                         double imbalance)
{
    const struct cb_basis *basis = &choice->sizes->basis;
    const struct cb_fit_problem *problem = choice->problem;
    bool is_expected = true;
    double degree = 0;
    for (size_t p = 0; p < basis->parameters.count; p++) {
        const struct cb_powers *powers = &basis->of[p];
        size_t top = 0;
        for (size_t i = 0; i < candidate->count; i++)
            top = CB_MAX(top, problem->products[candidate->terms[i]].of[p]);
        is_expected &= top >= powers->too_slow && top < powers->count - powers->too_fast;
        /* A logarithm is a small power. */
        degree += powers->items[top].power + powers->items[top].logs / 4.0;
    }
    double penalty = (is_expected ? 1 : SURPRISE_PENALTY) * pow(DEGREE_PENALTY, degree) *
                     pow(TERM_PENALTY, (double)candidate->count) *
                     pow(IMBALANCE_PENALTY, fmin(imbalance, 1));
    /* The best of many terms lowers the error by chance, the more so with few spare points. */
    for (size_t i = 0; i < candidate->unrelated; i++)
        penalty *= pow((double)problem->terms, 1 / (double)(problem->points - candidate->count));
    return penalty;
}

static bool differ_only_in(struct cb_product a, struct cb_product b, size_t parameter)
{
    a.of[parameter] = b.of[parameter];
    return memcmp(&a, &b, sizeof(a)) == 0;
}

/** One point, and one value of each parameter, is always spare, or nothing would show a bad fit. */
static bool can_be_tested(const struct choice *choice, const struct cb_fit_candidate *candidate)
{
    const struct cb_fit_problem *problem = choice->problem;
    for (size_t p = 0; p < choice->sizes->basis.parameters.count; p++) {
        for (size_t i = 0; candidate->count >= problem->range.distinct[p] && i < candidate->count;
             i++) {
            struct cb_product product = problem->products[candidate->terms[i]];
            size_t alike = 0;
            for (size_t j = 0; j < candidate->count; j++)
                alike += differ_only_in(product, problem->products[candidate->terms[j]], p);
            if (product.of[p] && alike >= problem->range.distinct[p])
                return false;
        }
    }
    return candidate->count < problem->points;
}

static void keep_if_close(struct choice *choice, const struct cb_fit_candidate *candidate,
                          double error)
{
    struct close_sum *sums = choice->closest[candidate->count - 1];
    size_t place = 0;
    for (; place < SUMS_KEPT && sums[place].candidate.count; place++) {
        /* The same terms may come again in another order. */
        if (fabs(sums[place].error - error) < 1e-9)
            return;
        if (sums[place].error > error)
            break;
    }
    if (place == SUMS_KEPT)
        return;
    memmove(sums + place + 1, sums + place, (SUMS_KEPT - place - 1) * sizeof(*sums));
    sums[place] = (struct close_sum){*candidate, error};
}

static bool has_likely_signs(const struct choice *choice, const struct cb_fit_candidate *candidate)
{
    size_t last = candidate->count - candidate->unrelated - 1;
    for (size_t i = last + 1; i < candidate->count; i++) {
        if (candidate->factors[i] <= 0)
            return false;
    }
    /* A constant is for start-up work. A negative one would only imitate the terms in between. */
    if (last && !candidate->terms[last] && candidate->factors[last] < 0) {
        struct cb_term before = term_at(choice, candidate->terms[last - 1]);
        if (cb_degree_of(&before) > 1)
            return false;
    }
    return candidate->factors[0] > 0;
}

static void consider(struct choice *choice, struct cb_fit_candidate candidate)
{
    const struct cb_fit_problem *problem = choice->problem;
    struct cb_term leading = term_at(choice, candidate.terms[0]);
    candidate.constraints = CB_FIT_CONSTRAINTS - (cb_degree_of(&leading) < 1);
    if (!can_be_tested(choice, &candidate) ||
        NEGLIGIBLE_ERROR * penalty_of(choice, &candidate, 0) >= choice->score ||
        !cb_solve_fit(problem, &candidate, SIZE_MAX) || !has_likely_signs(choice, &candidate))
        return;
    double lower = 0;
    for (size_t i = 1; i < candidate.count - candidate.unrelated; i++) {
        bool is_start_up = !candidate.terms[i] && candidate.factors[i] > 0;
        lower += fmin(fabs(candidate.factors[i]) / candidate.factors[0],
                      is_start_up ? START_UP_IMBALANCE : 1);
    }
    double penalty = penalty_of(choice, &candidate, lower);
    double allowed = choice->score / penalty - NEGLIGIBLE_ERROR;
    /* The error of the fit itself is a cheap lower bound. */
    double error = cb_fit_error(problem, candidate, false);
    keep_if_close(choice, &candidate, error);
    if (error >= allowed)
        return;
    struct cb_formula formula = formula_of(choice, &candidate);
    formula.error = cb_fit_error(problem, candidate, true);
    if (formula.error < allowed && keeps_its_shape(choice, &formula)) {
        choice->formula = formula;
        choice->score = (formula.error + NEGLIGIBLE_ERROR) * penalty;
    }
}

/** The roots of a (n + s)^p lie on a line, whose points are @p roots. Empty unless that rises. */
static struct cb_formula fit_shifted(const struct cb_sizes *sizes, const double *roots,
                                     struct cb_term term, size_t parameter, size_t left_out)
{
    double weights = 0, x = 0, y = 0, xx = 0, xy = 0;
    for (size_t i = 0; i < sizes->count; i++) {
        double size = sizes->values[i].of[parameter], root = roots[i];
        double weight = i == left_out ? 0 : 1 / (root * root);
        weights += weight;
        x += weight * size;
        y += weight * root;
        xx += weight * size * size;
        xy += weight * size * root;
    }
    double slope = (weights * xy - x * y) / (weights * xx - x * x);
    if (!(slope > 0))
        return (struct cb_formula){0};
    struct cb_formula formula = {{term}, {pow(slope, term.of[parameter].power)}, .count = 1};
    formula.shift.of[parameter] = (y / slope - x) / weights;
    return formula;
}

/** a (n + s)^p gives all the lower terms of a grid with a halo, with only one more unknown. */
static void consider_shifted(struct choice *choice, const double *values, size_t leading,
                             size_t parameter)
{
    const struct cb_sizes *sizes = choice->sizes;
    const struct cb_size_range *range = &choice->problem->range;
    struct cb_term term = term_at(choice, leading), others = term;
    struct cb_power power = term.of[parameter];
    if (power.logs || power.power <= 1 || range->distinct[parameter] < 3 ||
        !can_be_tested(choice, &(struct cb_fit_candidate){{leading}, .count = 1}))
        return;
    others.of[parameter] = (struct cb_power){0};
    double roots[CB_MAX_SIZES], squares = 0;
    for (size_t i = 0; i < sizes->count; i++) {
        if (values[i] < 1)
            return;
        roots[i] = pow(values[i] / cb_term_at(&others, sizes->values[i]), 1 / power.power);
    }
    for (size_t i = 0; i < sizes->count; i++) {
        struct cb_formula without = fit_shifted(sizes, roots, term, parameter, i);
        squares += cb_square_of_error(cb_formula_at(&without, sizes->values[i]) / values[i] - 1);
    }
    struct cb_formula formula = fit_shifted(sizes, roots, term, parameter, SIZE_MAX);
    formula.error = sqrt(squares / (double)sizes->count);
    double shift = fabs(formula.shift.of[parameter]);
    struct cb_fit_candidate as_two_terms = {{leading}, .count = 2};
    double score =
        (formula.error + NEGLIGIBLE_ERROR) *
        penalty_of(choice, &as_two_terms, power.power * shift / range->most.of[parameter]) *
        SHIFT_ADVANTAGE;
    if (shift >= LEAST_SHIFT && score < choice->score) {
        choice->formula = formula;
        choice->score = score;
    }
}

/** A term comes with the next lower powers of a parameter, and perhaps a constant for start-up. */
static void consider_lower_powers(struct choice *choice, size_t leading, size_t parameter)
{
    const struct cb_product *products = choice->problem->products;
    struct cb_fit_candidate candidate = {.terms = {leading}, .count = 1};
    for (size_t next = leading; next-- > 0 && candidate.count < CB_MAX_TERMS;) {
        if (!differ_only_in(products[leading], products[next], parameter))
            continue;
        candidate.terms[candidate.count++] = 0;
        consider(choice, candidate);
        candidate.terms[candidate.count - 1] = next;
        if (next)
            consider(choice, candidate);
        /* An added term must not keep the monomials below it from being tried without it. */
        struct cb_power power = term_at(choice, next).of[parameter];
        candidate.count -= power.logs || power.power != floor(power.power);
    }
}

/** Whether the candidate has the term, or with it would be a sum of one parameter's powers. */
static bool was_tried(const struct choice *choice, const struct cb_fit_candidate *candidate,
                      size_t term)
{
    const struct cb_product *products = choice->problem->products;
    bool was = !candidate->terms[0];
    for (size_t p = 0; p < CB_MAX_PARAMETERS; p++) {
        bool all_in_one = differ_only_in(products[0], products[term], p);
        for (size_t i = 0; i < candidate->count; i++) {
            all_in_one &= differ_only_in(products[0], products[candidate->terms[i]], p);
            was |= candidate->terms[i] == term;
        }
        was |= all_in_one;
    }
    return was;
}

static void consider_longer(struct choice *choice, const struct cb_fit_candidate *shorter)
{
    double gains[CB_MAX_PRODUCTS];
    cb_estimate_gains(choice->problem, shorter, gains);
    struct cb_fit_candidate candidate = *shorter;
    candidate.count++;
    candidate.unrelated++;
    for (size_t tried = 0; tried < TERMS_TRIED;) {
        size_t best = 0;
        for (size_t term = 1; term < choice->problem->terms; term++)
            best = gains[term] > gains[best] ? term : best;
        if (!(gains[best] > 0))
            return;
        gains[best] = 0;
        candidate.terms[shorter->count] = best;
        if (!was_tried(choice, shorter, best)) {
            consider(choice, candidate);
            tried++;
        }
    }
}

/** With several parameters, no term need lead the others, as in n m + m k + n k. */
static void consider_unrelated_terms(struct choice *choice)
{
    for (size_t count = 1; count < CB_MAX_TERMS; count++) {
        const struct close_sum *sums = choice->closest[count - 1];
        for (size_t i = 0; i < SUMS_KEPT && sums[i].candidate.count; i++)
            consider_longer(choice, &sums[i].candidate);
    }
}

static int compare_errors(const void *left, const void *right)
{
    return CB_COMPARE(*(const double *)left, *(const double *)right);
}

/** Gives each term's error beside a constant, and returns the most that a leading term may have. */
static double screen_terms(const struct cb_fit_problem *problem, double *errors_ret)
{
    if (problem->terms <= MOST_LEADING)
        return INFINITY;
    for (size_t term = 1; term < problem->terms; term++) {
        struct cb_fit_candidate candidate = {{term}, 1 + (problem->points > 2), .constraints = 2};
        errors_ret[term] = cb_solve_fit(problem, &candidate, SIZE_MAX)
                               ? cb_fit_error(problem, candidate, false)
                               : INFINITY;
    }
    double sorted[CB_MAX_PRODUCTS];
    memcpy(sorted, errors_ret, problem->terms * sizeof(*sorted));
    qsort(sorted, problem->terms, sizeof(*sorted), compare_errors);
    return sorted[MOST_LEADING - 1];
}

struct cb_formula cb_fit(const struct cb_sizes *sizes, const double *values, const double *scales)
{
    size_t same = 1;
    while (same < sizes->count && values[same] == values[0])
        same++;
    if (same >= sizes->count)
        return (struct cb_formula){.factors = {values[0]}, .count = 1};
    struct cb_fit_problem problem;
    cb_pose_fit(sizes, values, scales, &problem);
    struct choice choice = {sizes, &problem, .score = INFINITY};
    double errors[CB_MAX_PRODUCTS] = {0}, most_error = screen_terms(&problem, errors);
    for (size_t leading = 0; leading < problem.terms; leading++) {
        consider(&choice, (struct cb_fit_candidate){.terms = {leading}, .count = 1});
        for (size_t p = 0; errors[leading] <= most_error && p < sizes->basis.parameters.count;
             p++) {
            consider_shifted(&choice, values, leading, p);
            consider_lower_powers(&choice, leading, p);
        }
    }
    if (sizes->basis.parameters.count > 1)
        consider_unrelated_terms(&choice);
    return choice.formula;
}
