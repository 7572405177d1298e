/* SPDX-License-Identifier: MIT */
#include "analyze/scale/least_squares.h"

#include <math.h>

#define UNKNOWNS (CB_MAX_TERMS + CB_FIT_CONSTRAINTS)
/** The step of the differences that stand for derivatives, as a part of the size. */
#define STEP 0.05

/** Each power is worked out once, since many terms share it. */
static void evaluate_terms(const struct cb_basis *basis, const struct cb_fit_problem *problem,
                           struct cb_size size, double factor, double *ret)
{
    for (size_t t = 0; t < problem->terms; t++)
        ret[t] = 1;
    for (size_t p = 0; p < basis->parameters.count; p++) {
        double powers[CB_MAX_POWERS];
        for (size_t i = 0; i < basis->of[p].count; i++)
            powers[i] = cb_power_at(basis->of[p].items[i], size.of[p] * factor);
        for (size_t t = 0; t < problem->terms; t++)
            ret[t] *= powers[problem->products[t].of[p]];
    }
}

void cb_pose_fit(const struct cb_sizes *sizes, const double *values, const double *scales,
                 struct cb_fit_problem *ret)
{
    const struct cb_basis *basis = &sizes->basis;
    ret->points = sizes->count;
    ret->terms = cb_list_products(basis, ret->products);
    ret->range = cb_range_of_sizes(sizes->values, sizes->count);
    evaluate_terms(basis, ret, ret->range.most, 1, ret->norms);
    for (int i = 0; i < CB_FIT_CONSTRAINTS; i++)
        evaluate_terms(basis, ret, ret->range.least, 1 + i * STEP, ret->constraints[i]);
    for (size_t t = 0; t < ret->terms; t++) {
        ret->norms[t] = fabs(ret->norms[t]) ?: 1;
        double near[CB_FIT_CONSTRAINTS];
        for (int i = 0; i < CB_FIT_CONSTRAINTS; i++)
            near[i] = ret->constraints[i][t] / ret->norms[t];
        ret->constraints[0][t] = near[0];
        ret->constraints[1][t] = (near[1] - near[0]) / STEP;
        ret->constraints[2][t] = (near[2] - 2 * near[1] + near[0]) / (STEP * STEP);
    }
    for (size_t i = 0; i < sizes->count; i++) {
        double scale = fmax((scales ?: values)[i], 1);
        evaluate_terms(basis, ret, sizes->values[i], 1, ret->rows[i]);
        for (size_t t = 0; t < ret->terms; t++)
            ret->rows[i][t] = ret->rows[i][t] / ret->norms[t] / scale;
        ret->targets[i] = values[i] / scale;
    }
}

static double apply(const struct cb_fit_candidate *candidate, const double *factors,
                    const double *row)
{
    double sum = 0;
    for (size_t i = 0; i < candidate->count; i++)
        sum += factors[i] * row[candidate->terms[i]];
    return sum;
}

/** Gaussian elimination. The right side is column @p count. False if it is singular. */
static bool eliminate(double system[UNKNOWNS][UNKNOWNS + 1], size_t count, double *ret)
{
    for (size_t column = 0; column < count; column++) {
        size_t pivot = column;
        for (size_t row = column + 1; row < count; row++)
            pivot = fabs(system[row][column]) > fabs(system[pivot][column]) ? row : pivot;
        if (fabs(system[pivot][column]) < 1e-13)
            return false;
        for (size_t i = column; i <= count; i++) {
            double kept = system[pivot][i];
            system[pivot][i] = system[column][i];
            system[column][i] = kept;
        }
        for (size_t row = 0; row < count; row++) {
            double factor = row == column ? 0 : system[row][column] / system[column][column];
            for (size_t i = column; i <= count; i++)
                system[row][i] -= factor * system[column][i];
        }
    }
    for (size_t i = 0; i < count; i++)
        ret[i] = system[i][count] / system[i][i];
    return true;
}

/**
 * Minimises with the constraints in the mask @p active as equalities. True if that is the optimum:
 * the others hold, and no multiplier is negative.
 */
static bool solve_with(const struct cb_fit_problem *problem, struct cb_fit_candidate *candidate,
                       size_t left_out, unsigned active)
{
    double system[UNKNOWNS][UNKNOWNS + 1] = {0}, solution[UNKNOWNS] = {0}, weight = 0;
    size_t terms = candidate->count, count = terms;
    for (size_t c = 0; c < candidate->constraints; c++) {
        for (size_t i = 0; active >> c & 1 && i < terms; i++)
            system[count][i] = system[i][count] = -problem->constraints[c][candidate->terms[i]];
        count += active >> c & 1;
    }
    for (size_t point = 0; point < problem->points; point++)
        weight = fmax(weight, fabs(problem->rows[point][candidate->terms[0]]));
    for (size_t point = 0; point < problem->points; point++) {
        const double *row = problem->rows[point];
        for (size_t i = 0; point != left_out && i < terms; i++) {
            double part = row[candidate->terms[i]] / weight;
            for (size_t j = 0; j < terms; j++)
                system[i][j] += part * row[candidate->terms[j]] / weight;
            system[i][count] += part * problem->targets[point];
        }
    }
    if (!eliminate(system, count, solution))
        return false;
    for (size_t i = terms; i < count; i++) {
        if (solution[i] < -1e-9)
            return false;
    }
    for (size_t c = 0; c < candidate->constraints; c++) {
        if (apply(candidate, solution, problem->constraints[c]) < -1e-9)
            return false;
    }
    for (size_t i = 0; i < terms; i++)
        candidate->factors[i] = solution[i] / weight;
    return true;
}

/* There are so few constraints that every active set can be tried. */
bool cb_solve_fit(const struct cb_fit_problem *problem, struct cb_fit_candidate *candidate,
                  size_t left_out)
{
    for (unsigned active = 0; active < 1u << candidate->constraints; active++) {
        if (solve_with(problem, candidate, left_out, active))
            return true;
    }
    return false;
}

double cb_square_of_error(double relative_error)
{
    double error = relative_error / (1 + fmax(fmin(relative_error, 0), -0.9));
    return error * error;
}

double cb_fit_error(const struct cb_fit_problem *problem, struct cb_fit_candidate candidate,
                    bool leave_out)
{
    double squares = 0;
    for (size_t point = 0; point < problem->points; point++) {
        if (leave_out && !cb_solve_fit(problem, &candidate, point))
            return INFINITY;
        squares += cb_square_of_error(apply(&candidate, candidate.factors, problem->rows[point]) -
                                      problem->targets[point]);
    }
    return sqrt(squares / (double)problem->points);
}

/** A value for each point. */
struct column {
    double at[CB_MAX_SIZES];
};

static double dot(const struct column *a, const struct column *b, size_t points)
{
    double sum = 0;
    for (size_t i = 0; i < points; i++)
        sum += a->at[i] * b->at[i];
    return sum;
}

/** Leaves what the @p units, which are orthogonal, do not explain, and scales it to length 1. */
static void orthonormalise(const struct column *units, size_t count, size_t points,
                           struct column *column)
{
    double before = dot(column, column, points);
    for (const struct column *unit = units; unit < units + count; unit++) {
        double part = dot(column, unit, points);
        for (size_t i = 0; i < points; i++)
            column->at[i] -= part * unit->at[i];
    }
    double left = dot(column, column, points), factor = left > 1e-18 * before ? 1 / sqrt(left) : 0;
    for (size_t i = 0; i < points; i++)
        column->at[i] *= factor;
}

void cb_estimate_gains(const struct cb_fit_problem *problem,
                       const struct cb_fit_candidate *candidate, double ret[CB_MAX_PRODUCTS])
{
    size_t points = problem->points, count = candidate->count;
    struct column units[CB_MAX_TERMS] = {0}, targets = {0}, column = {0};
    memcpy(targets.at, problem->targets, points * sizeof(double));
    for (size_t t = 0; t < count; t++) {
        for (size_t i = 0; i < points; i++)
            units[t].at[i] = problem->rows[i][candidate->terms[t]];
        orthonormalise(units, t, points, &units[t]);
    }
    for (size_t term = 0; term < problem->terms; term++) {
        for (size_t i = 0; i < points; i++)
            column.at[i] = problem->rows[i][term];
        orthonormalise(units, count, points, &column);
        double part = dot(&column, &targets, points);
        ret[term] = part > 0 ? part * part : 0;
    }
}
