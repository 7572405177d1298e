/* SPDX-License-Identifier: MIT */
#include "analyze/scale/coverage.h"

#include <math.h>

#include "base/text.h"

/** The least part of the variance of a parameter's logarithm that the others must not explain. */
#define LEAST_OWN_PART 0.05
/** The same for the product of two logarithms, which tells n m from n + m. */
#define LEAST_JOINT_PART 0.005
#define MOST_SUGGESTED 12
#define MOST_RUNS (CB_MAX_SIZES + MOST_SUGGESTED)

struct plan {
    const struct cb_parameters *parameters;
    /** The parameters whose effect has to be found. */
    size_t varied[CB_MAX_PARAMETERS], varied_count;
    struct cb_size sizes[MOST_RUNS];
    size_t count;
};

/** A value for each run. */
struct column {
    double at[MOST_RUNS];
};

static double dot(const struct column *a, const struct column *b, size_t runs)
{
    double sum = 0;
    for (size_t i = 0; i < runs; i++)
        sum += a->at[i] * b->at[i];
    return sum;
}

static void centre(struct column *column, size_t runs)
{
    double sum = 0;
    for (size_t i = 0; i < runs; i++)
        sum += column->at[i];
    for (size_t i = 0; i < runs; i++)
        column->at[i] -= sum / (double)runs;
}

/** The part of the last column's variance that the others do not explain, by Gram and Schmidt. */
static double unexplained_part(struct column *columns, size_t count, size_t runs)
{
    const double rounding = 1e-18;
    struct column *last = &columns[count - 1];
    for (size_t c = 0; c < count; c++)
        centre(&columns[c], runs);
    double variance = dot(last, last, runs);
    for (size_t c = 0; c + 1 < count; c++) {
        double own = dot(&columns[c], &columns[c], runs);
        for (size_t later = c + 1; own > rounding && later < count; later++) {
            double factor = dot(&columns[later], &columns[c], runs) / own;
            for (size_t i = 0; i < runs; i++)
                columns[later].at[i] -= factor * columns[c].at[i];
        }
    }
    return variance > rounding ? dot(last, last, runs) / variance : 0;
}

static struct column logarithms(const struct plan *plan, size_t varied, size_t left_out)
{
    struct column column = {0};
    for (size_t i = 0, runs = 0; i < plan->count; i++) {
        if (i != left_out)
            column.at[runs++] = log(plan->sizes[i].of[plan->varied[varied]]);
    }
    return column;
}

static double own_part(const struct plan *plan, size_t varied, size_t left_out)
{
    struct column columns[CB_MAX_PARAMETERS];
    for (size_t c = 0; c < plan->varied_count; c++)
        columns[c] = logarithms(plan, (varied + 1 + c) % plan->varied_count, left_out);
    return unexplained_part(columns, plan->varied_count, plan->count - (left_out < plan->count));
}

static double joint_part(const struct plan *plan, size_t first, size_t second)
{
    struct column columns[3] = {logarithms(plan, first, SIZE_MAX),
                                logarithms(plan, second, SIZE_MAX)};
    centre(&columns[0], plan->count);
    centre(&columns[1], plan->count);
    for (size_t i = 0; i < plan->count; i++)
        columns[2].at[i] = columns[0].at[i] * columns[1].at[i];
    return unexplained_part(columns, CB_ARRAY_SIZE(columns), plan->count);
}

enum lack_kind {
    LACKS_VALUES,
    LACKS_OWN_CHANGE,
    LACKS_RUNS,
    LACKS_SECOND_CHANGE,
    LACKS_JOINT_CHANGE
};

/** How far a plan is from being enough, and the first thing that it lacks. */
struct lack {
    double amount;
    enum lack_kind kind;
    size_t parameter, other;
};

static void add_lack(struct lack *lack, double amount, enum lack_kind kind, size_t parameter,
                     size_t other)
{
    if (amount > 0 && (!lack->amount || kind < lack->kind))
        *lack = (struct lack){lack->amount, kind, parameter, other};
    lack->amount += fmax(amount, 0);
}

static size_t least_runs(const struct plan *plan)
{
    return 1 + (CB_LEAST_VALUES - 1) * plan->varied_count;
}

static struct lack find_lack(const struct plan *plan)
{
    struct lack lack = {0};
    struct cb_size_range range = cb_range_of_sizes(plan->sizes, plan->count);
    add_lack(&lack, (double)least_runs(plan) - (double)plan->count, LACKS_RUNS, 0, 0);
    for (size_t v = 0; v < plan->varied_count; v++) {
        size_t p = plan->varied[v];
        add_lack(&lack, CB_LEAST_VALUES - (double)range.distinct[p], LACKS_VALUES, p, 0);
        add_lack(&lack, 1 - own_part(plan, v, SIZE_MAX) / LEAST_OWN_PART, LACKS_OWN_CHANGE, p, 0);
        /* The checks fit without each input in turn. */
        double least = 1;
        for (size_t i = 0; i < plan->count; i++)
            least = fmin(least, own_part(plan, v, i));
        add_lack(&lack, 1 - least / LEAST_OWN_PART, LACKS_SECOND_CHANGE, p, 0);
        for (size_t w = 0; w < v; w++)
            add_lack(&lack, 1 - joint_part(plan, w, v) / LEAST_JOINT_PART, LACKS_JOINT_CHANGE,
                     plan->varied[w], p);
    }
    return lack;
}

static bool has_size(const struct plan *plan, struct cb_size size)
{
    bool found = false;
    for (size_t i = 0; i < plan->count; i++)
        found |= !cb_compare_sizes(plan->sizes[i], size);
    return found;
}

/** Adds the most useful run that differs from an earlier one in one parameter. */
static void add_best_run(struct plan *plan)
{
    struct cb_size_range range = cb_range_of_sizes(plan->sizes, plan->count);
    struct plan longer = *plan;
    struct cb_size *added = &longer.sizes[longer.count++], best = {0};
    double least_lack = INFINITY;
    for (size_t v = 0; v < plan->varied_count; v++) {
        size_t p = plan->varied[v];
        double least = range.least.of[p], most = range.most.of[p];
        const double values[] = {least, most, most + fmin(most - least ?: most, least)};
        for (size_t i = 0; i < plan->count * CB_ARRAY_SIZE(values); i++) {
            *added = plan->sizes[i % plan->count];
            added->of[p] = values[i / plan->count];
            double lack = has_size(plan, *added) ? INFINITY : find_lack(&longer).amount;
            if (lack < least_lack || (lack == least_lack && cb_compare_sizes(*added, best) < 0)) {
                least_lack = lack;
                best = *added;
            }
        }
    }
    plan->sizes[plan->count++] = best;
}

static const char *explain(const struct plan *plan, struct lack lack)
{
    const char *const *names = plan->parameters->names, *name = names[lack.parameter];
    const char *others = plan->varied_count == 2
                             ? names[plan->varied[plan->varied[0] == lack.parameter]]
                             : "the other parameters";
    size_t values = cb_range_of_sizes(plan->sizes, plan->count).distinct[lack.parameter];
    switch (lack.kind) {
    case LACKS_VALUES:
        return cb_format("the inputs have %s of %s, and a formula needs %d",
                         cb_format_plural(values, "value"), name, CB_LEAST_VALUES);
    case LACKS_OWN_CHANGE:
        return cb_format("the inputs vary %s only together with %s, so their effects cannot be "
                         "told apart",
                         name, others);
    case LACKS_RUNS:
        return cb_format("too few sizes: %zu parameters need the profiles of at least %zu, and got "
                         "%zu",
                         plan->varied_count, least_runs(plan), plan->count);
    case LACKS_SECOND_CHANGE:
        return cb_format("only one input tells the effect of %s from that of %s, so it cannot be "
                         "checked",
                         name, others);
    default:
        return cb_format("the inputs vary %s at only one value of %s, so a product of the two "
                         "cannot be told from a sum",
                         name, names[lack.other]);
    }
}

struct cb_error *cb_check_coverage(const struct cb_parameters *parameters,
                                   const struct cb_size *sizes, size_t count, struct cb_size wanted)
{
    struct plan plan = {parameters, .count = count};
    memcpy(plan.sizes, sizes, count * sizeof(*sizes));
    struct cb_size_range range = cb_range_of_sizes(sizes, count);
    for (size_t p = 0; p < parameters->count; p++) {
        if (range.distinct[p] > 1 || range.most.of[p] != wanted.of[p] || count == 1)
            plan.varied[plan.varied_count++] = p;
    }
    struct lack lack = find_lack(&plan);
    if (!lack.amount)
        return NULL;
    const char *reason = explain(&plan, lack), *runs = "";
    while (plan.count < count + MOST_SUGGESTED && find_lack(&plan).amount) {
        add_best_run(&plan);
        runs = cb_format("%s %s", runs, cb_format_size(parameters, plan.sizes[plan.count - 1]));
    }
    return cb_error_create("%s; add %s such as%s", reason,
                           plan.count > count + 1 ? "runs" : "a run", runs);
}
