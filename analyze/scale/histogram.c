/* SPDX-License-Identifier: MIT */
#include "analyze/scale/histogram.h"

#include <math.h>

/** Distances are alike if they differ by at most this part, or by SLACK blocks. */
#define CLOSE 0.04
#define SLACK 2.0
/** Clusters are apart if nothing lies between a distance and this multiple of it. */
#define GAP 1.3
/** A bin with less than this part of its histogram is only split at gaps. */
#define LEAST_PART 0.01
#define MOST_DEPTH 10

/** In each input, a range of the accesses in the order of their distances. */
struct slice {
    double from[CB_MAX_SIZES], to[CB_MAX_SIZES];
    struct cb_formula count;
};

struct division {
    struct cb_scaling *scaling;
    const struct cb_series *series;
    size_t inputs;
    CB_VECTOR(struct slice) slices;
};

void cb_series_deinit(struct cb_series *series)
{
    for (size_t i = 0; i < CB_MAX_SIZES; i++)
        cb_vector_deinit(&series->at[i]);
}

void cb_scaling_deinit(struct cb_scaling *scaling)
{
    cb_vector_deinit(&scaling->models);
    cb_vector_deinit(&scaling->pieces);
}

double cb_pieces_count(const cb_pieces *pieces)
{
    double sum = 0;
    cb_vector_for_each (piece, pieces)
        sum += piece->count;
    return sum;
}

/** Goes through the pieces of one input that lie in a range, cut to it. */
struct walk {
    const cb_pieces *pieces;
    double from, to, passed;
    size_t next;
    struct cb_piece piece;
};

/** The distance at a part of a piece, which is taken to be as wide as its mean allows. */
static double distance_at(const struct cb_piece *piece, double part)
{
    double reach = fmin(piece->mean - piece->least, piece->most - piece->mean);
    return piece->mean + reach * (2 * part - 1);
}

static bool step(struct walk *walk)
{
    while (walk->next < walk->pieces->count && walk->passed < walk->to) {
        const struct cb_piece *whole = &walk->pieces->items[walk->next++];
        double from = fmax(walk->from - walk->passed, 0) / whole->count;
        double to = fmin((walk->to - walk->passed) / whole->count, 1);
        walk->passed += whole->count;
        if (to - from < 1e-9)
            continue;
        walk->piece = (struct cb_piece){from > 0 ? distance_at(whole, from) : whole->least,
                                        to < 1 ? distance_at(whole, to) : whole->most,
                                        distance_at(whole, (from + to) / 2),
                                        whole->count * (to - from), whole->row};
        return true;
    }
    return false;
}

static struct walk walk_of(const struct division *division, const struct slice *slice, size_t input)
{
    return (struct walk){&division->series->at[input], slice->from[input], .to = slice->to[input]};
}

static struct cb_piece summarise(struct walk walk)
{
    struct cb_piece sum = {0};
    double largest = 0;
    while (step(&walk)) {
        sum.row = walk.piece.count > largest ? walk.piece.row : sum.row;
        largest = fmax(largest, walk.piece.count);
        sum.least = sum.count ? fmin(sum.least, walk.piece.least) : walk.piece.least;
        sum.most = fmax(sum.most, walk.piece.most);
        sum.count += walk.piece.count;
        sum.mean += (walk.piece.mean - sum.mean) * walk.piece.count / sum.count;
    }
    return sum;
}

static double count_below(struct walk walk, double distance)
{
    double count = 0;
    while (step(&walk)) {
        double low = distance_at(&walk.piece, 0), high = distance_at(&walk.piece, 1);
        if (low < distance)
            count += walk.piece.count * (high <= distance ? 1 : (distance - low) / (high - low));
    }
    return count;
}

/** The count below the gap that best separates the logarithms of the distances, or 0. */
static double count_below_gap(struct walk walk)
{
    double all = 0, all_logs = 0;
    for (struct walk ahead = walk; step(&ahead); all += ahead.piece.count)
        all_logs += ahead.piece.count * log(ahead.piece.mean + SLACK);
    double below = 0, logs = 0, reached = 0, best = 0, best_variance = 0;
    while (step(&walk)) {
        if (below && walk.piece.least > reached * GAP + SLACK) {
            double apart = (all_logs - logs) / (all - below) - logs / below;
            double variance = below * (all - below) * apart * apart;
            best = variance > best_variance ? below : best;
            best_variance = fmax(variance, best_variance);
        }
        below += walk.piece.count;
        logs += walk.piece.count * log(walk.piece.mean + SLACK);
        reached = fmax(reached, walk.piece.most);
    }
    return best;
}

static int compare_numbers(const void *left, const void *right)
{
    return CB_COMPARE(*(const double *)left, *(const double *)right);
}

static double median(double *numbers, size_t count)
{
    qsort(numbers, count, sizeof(*numbers), compare_numbers);
    return (numbers[count / 2] + numbers[(count - 1) / 2]) / 2;
}

/** An input that has none is weighed as the others are, as far as its size tells. */
static struct cb_formula fit_counts(const struct cb_sizes *sizes, const struct slice *slice)
{
    double counts[CB_MAX_SIZES], scales[CB_MAX_SIZES], most = 0;
    for (size_t i = 0; i < sizes->count; i++) {
        counts[i] = slice->to[i] - slice->from[i];
        most = fmax(most, counts[i]);
    }
    for (size_t i = 0; i < sizes->count; i++)
        scales[i] = counts[i] >= 1 ? counts[i] : most;
    return cb_fit(sizes, counts, scales);
}

static struct cb_formula fit_distances(const struct division *division, const struct slice *slice)
{
    struct cb_sizes sizes = division->scaling->for_distances;
    double means[CB_MAX_SIZES] = {0}, scales[CB_MAX_SIZES];
    sizes.count = 0;
    for (size_t i = 0; i < division->inputs; i++) {
        struct cb_piece sum = summarise(walk_of(division, slice, i));
        if (!sum.count)
            continue;
        sizes.values[sizes.count] = sizes.values[i];
        scales[sizes.count] = sum.mean + SLACK;
        means[sizes.count++] = sum.mean;
    }
    return cb_fit(&sizes, means, scales);
}

static struct cb_formula times(struct cb_formula formula, double factor)
{
    for (size_t i = 0; i < formula.count; i++)
        formula.factors[i] *= factor;
    return formula;
}

/**
 * Clusters of distances come from different kinds of reuse, whose shares may drift, as that of the
 * ends of rows does. So each gets a count of its own. False unless most inputs have a gap.
 */
static bool split_at_gap(const struct division *division, struct slice *low, struct slice *high)
{
    double below[CB_MAX_SIZES], ratios[CB_MAX_SIZES];
    size_t gaps = 0;
    for (size_t i = 0; i < division->inputs; i++) {
        below[i] = count_below_gap(walk_of(division, low, i));
        if (below[i])
            ratios[gaps++] = below[i] / (low->to[i] - low->from[i]);
    }
    if (gaps * 2 <= division->inputs)
        return false;
    double ratio = median(ratios, gaps);
    for (size_t i = 0; i < division->inputs; i++) {
        struct cb_piece sum = summarise(walk_of(division, low, i));
        /* With another alignment to lines, the smaller cluster may be missing. */
        bool is_one_cluster = sum.most <= sum.least * GAP + SLACK;
        if (!below[i])
            below[i] = sum.count * (is_one_cluster ? round(ratio) : ratio);
        low->to[i] = high->from[i] = low->from[i] + below[i];
    }
    low->count = fit_counts(&division->scaling->for_counts, low);
    high->count = fit_counts(&division->scaling->for_counts, high);
    return true;
}

/** Splits every input in the median of the ratios that the middles of their ranges give. */
static bool split_at_median(const struct division *division, struct slice *low, struct slice *high)
{
    size_t last = division->inputs - 1, count = 0;
    if (low->to[last] - low->from[last] < LEAST_PART * cb_pieces_count(&division->series->at[last]))
        return false;
    double ratios[CB_MAX_SIZES];
    for (size_t i = 0; i < division->inputs; i++) {
        struct walk walk = walk_of(division, low, i);
        struct cb_piece sum = summarise(walk);
        if (sum.most - sum.least > 2 * CLOSE * sum.mean + SLACK)
            ratios[count++] = count_below(walk, (sum.least + sum.most) / 2) / sum.count;
    }
    double ratio = count * 2 >= division->inputs ? median(ratios, count) : 0;
    if (ratio < 1e-6 || ratio > 1 - 1e-6)
        return false;
    for (size_t i = 0; i < division->inputs; i++)
        low->to[i] = high->from[i] = low->from[i] + (low->to[i] - low->from[i]) * ratio;
    low->count = times(low->count, ratio);
    high->count = times(high->count, 1 - ratio);
    return true;
}

static bool are_alike(const struct division *division, const struct slice *a, const struct slice *b)
{
    for (size_t i = 0; i < division->inputs; i++) {
        struct cb_piece first = summarise(walk_of(division, a, i));
        struct cb_piece second = summarise(walk_of(division, b, i));
        if (first.count && second.count && second.mean - first.mean > CLOSE * second.mean + SLACK)
            return false;
    }
    return true;
}

/** Appends the bins in the order of their distances, and coalesces neighbours that are alike. */
static struct cb_error *divide(struct division *division, const struct slice *slice, unsigned depth)
{
    struct slice low = *slice, high = *slice;
    if (depth < MOST_DEPTH &&
        (split_at_gap(division, &low, &high) || split_at_median(division, &low, &high))) {
        CB_TRY(divide(division, &low, depth + 1));
        return divide(division, &high, depth + 1);
    }
    size_t count = division->slices.count;
    struct slice *previous = count ? &division->slices.items[count - 1] : NULL;
    if (!previous || !cb_have_same_terms(&previous->count, &slice->count) ||
        !are_alike(division, previous, slice)) {
        CB_TRY_ALLOC(cb_vector_push(&division->slices, *slice));
        return NULL;
    }
    memcpy(previous->to, slice->to, sizeof(slice->to));
    for (size_t i = 0; i < slice->count.count; i++)
        previous->count.factors[i] += slice->count.factors[i];
    return NULL;
}

static struct cb_error *evaluate(const struct division *division, const struct slice *slice,
                                 bool stretches)
{
    struct cb_scaling *scaling = division->scaling;
    struct walk walk = walk_of(division, slice, division->inputs - 1);
    struct cb_piece sum = summarise(walk);
    if (!sum.count)
        return NULL;
    struct cb_bin_model model = {slice->count, {.factors = {sum.mean}, .count = 1}, sum.row};
    if (stretches)
        model.distance = fit_distances(division, slice);
    CB_TRY_ALLOC(cb_vector_push(&scaling->models, model));
    double growth = cb_formula_at(&model.count, scaling->size) / sum.count;
    double stretch = sum.mean ? cb_formula_at(&model.distance, scaling->size) / sum.mean : 1;
    while (step(&walk)) {
        struct cb_piece piece = walk.piece;
        CB_TRY_ALLOC(cb_vector_push(&scaling->pieces,
                                    (struct cb_piece){piece.least * stretch, piece.most * stretch,
                                                      piece.mean * stretch, piece.count * growth,
                                                      piece.row}));
    }
    return NULL;
}

static struct slice whole_of(const struct division *division)
{
    struct slice slice = {0};
    for (size_t i = 0; i < division->inputs; i++)
        slice.to[i] = cb_pieces_count(&division->series->at[i]);
    slice.count = fit_counts(&division->scaling->for_counts, &slice);
    return slice;
}

struct cb_error *cb_scale_counts(struct cb_scaling *scaling, const struct cb_series *series)
{
    struct division division = {scaling, series, .inputs = scaling->for_counts.count};
    if (!series->at[division.inputs - 1].count)
        return NULL;
    struct slice whole = whole_of(&division);
    return evaluate(&division, &whole, false);
}

static int compare_pieces(const void *left, const void *right)
{
    const struct cb_piece *a = left, *b = right;
    return CB_COMPARE(a->mean, b->mean) ?: CB_COMPARE(a->row, b->row);
}

struct cb_error *cb_scale_histogram(struct cb_scaling *scaling, struct cb_series *series)
{
    struct division division = {scaling, series, .inputs = scaling->for_counts.count};
    if (!series->at[division.inputs - 1].count)
        return NULL;
    for (size_t i = 0; i < division.inputs; i++)
        cb_vector_sort(&series->at[i], compare_pieces);
    struct slice whole = whole_of(&division);
    struct cb_error *error = divide(&division, &whole, 0);
    for (size_t i = 0; !error && i < division.slices.count; i++)
        error = evaluate(&division, &division.slices.items[i], true);
    cb_vector_deinit(&division.slices);
    return error;
}
