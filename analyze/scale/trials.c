/* SPDX-License-Identifier: MIT */
#include "analyze/scale/trials.h"

#include <math.h>

#include "analyze/scale/pages.h"

/** Runs are compared in caches of so many lines or pages, and of every double of that. */
#define LEAST_LINES 64
#define LEAST_PAGES 16
#define CAPACITIES 24
/** A cliff may be off by this factor, or every cache right at one would show a large error. */
#define LEEWAY 1.25
/** How far the distances of a good fit are taken to be off. */
#define NEAR_CLIFF 1.05
/** An input between the others says less of how the fit extrapolates than the largest does. */
#define INNER_WEIGHT 0.5

/** One for each object of the largest input, and last one for all. */
static size_t count_sums(const struct cb_forecast *forecast)
{
    return cb_largest_input(forecast)->objects.count + 1;
}

/** Tables with the objects of some input. */
struct outcome {
    const struct cb_scale_input *input;
    const struct cb_reuse_tables *tables;
};

/** The misses in a fully associative cache. With no blocks, those are the accesses. */
static void sum_misses(const struct cb_forecast *forecast, struct outcome outcome, uint32_t block,
                       double blocks, double *ret)
{
    const struct cb_scale_input *largest = cb_largest_input(forecast);
    struct cb_cache_shape cache = {1, cb_whole_number(blocks), block};
    memset(ret, 0, count_sums(forecast) * sizeof(*ret));
    const struct cb_keyed_object *object = NULL;
    uint32_t group = UINT32_MAX;
    cb_vector_for_each (bin, &outcome.tables->bins) {
        if (bin->block != block)
            continue;
        if (bin->group != group)
            object = cb_map_get(&largest->objects_by_key,
                                cb_object_of_group(outcome.input, group = bin->group)->key, 0);
        double misses = cb_bin_misses(bin->distances, cache);
        ret[largest->objects.count] += misses;
        if (object)
            ret[object - largest->objects.items] += misses;
    }
}

/** Two outcomes in one cache. Each array has a value for each of count_sums(). */
struct comparison {
    double *found, *expected, *in_smaller, *in_larger;
};

static void compare(const struct cb_forecast *forecast, struct outcome found,
                    struct outcome expected, uint32_t block, double blocks, double leeway,
                    const struct comparison *ret)
{
    sum_misses(forecast, found, block, blocks, ret->found);
    sum_misses(forecast, expected, block, blocks, ret->expected);
    sum_misses(forecast, expected, block, blocks / leeway, ret->in_smaller);
    sum_misses(forecast, expected, block, blocks * leeway, ret->in_larger);
}

/** What lies between the misses of a smaller and a larger cache is right. */
static double error_of(const struct comparison *comparison, size_t index)
{
    return fmax(0, fmax(comparison->found[index] - comparison->in_smaller[index],
                        comparison->in_larger[index] - comparison->found[index]));
}

static double blocks_of(struct cb_cache_shape cache)
{
    return (double)cache.sets * (double)cache.ways;
}

static double first_uses(const struct cb_reuse_tables *tables, uint32_t block)
{
    double sum = 0;
    cb_vector_for_each (bin, &tables->bins)
        sum += bin->block == block && bin->distances.least == CB_COLD ? (double)bin->distances.count
                                                                      : 0;
    return sum;
}

/**
 * Whether a cache at the size of an input tests what decides a level at the wanted size. Distances
 * are constant at least, and at most grow with the data, which is @p growth times larger there.
 */
static bool bears_on(const struct cb_forecast *forecast, struct cb_cache_shape level,
                     uint32_t block, double blocks, double growth)
{
    const struct cb_scale_input *largest = cb_largest_input(forecast);
    /* The distances of pages are derived from those of lines. */
    bool is_derived = cb_is_input_page(largest, level.block) && block == largest->line;
    double bytes = blocks * block, wanted = blocks_of(level) * (double)level.block;
    if (block != level.block && !is_derived)
        return false;
    double least = is_derived ? blocks_of(level) * block : wanted;
    return 2 * bytes > least / fmax(growth, 1) && bytes < 2 * wanted / fmin(growth, 1);
}

/** Inputs that a fit goes without. */
struct held_out {
    /** A bit for each, by its index. */
    uint64_t inputs;
    /** The largest of them. */
    const struct cb_scale_input *largest;
    /** How much an error in predicting that one counts. */
    double weight;
};

/** Carries the relative errors of one cache at the size left out over to the wanted size. */
static void judge_cache(struct cb_forecast *forecast, const struct comparison *comparison,
                        struct held_out held_out, uint32_t block, double blocks, double growth)
{
    size_t last = count_sums(forecast) - 1;
    const struct cb_scale_input *left_out = held_out.largest;
    for (size_t i = 0; i <= last; i++) {
        double error = held_out.weight * error_of(comparison, i),
               expected = comparison->expected[i];
        if (blocks && error > CB_TOLERANCE * cb_yardstick(expected, comparison->expected[last]))
            forecast->poor_curves[i] |= block;
        double of_own = error / cb_yardstick(expected, 0);
        /* A fit that fails may be far too low, so its error also keeps its share of the total. */
        double of_all =
            of_own > CB_TOLERANCE ? error / cb_yardstick(comparison->expected[last], 0) : 0;
        for (size_t level = 0; level < forecast->level_count; level++) {
            struct cb_figure *figure = &forecast->figures[level][i];
            if (blocks && !bears_on(forecast, forecast->levels[level].shape, block, blocks, growth))
                continue;
            const struct cb_figure *all = &forecast->figures[level][last];
            error = blocks ? fmax(of_own * (figure->misses - figure->colliding),
                                  of_all * (all->misses - all->colliding))
                           : of_own * figure->colliding;
            cb_raise_doubt(figure, (struct cb_doubt){CB_DOUBT_POOR, error, left_out,
                                                     (uint64_t)blocks * block, comparison->found[i],
                                                     comparison->expected[i]});
        }
    }
}

static struct cb_scale_request without(const struct cb_scale_request *all, struct held_out held_out)
{
    struct cb_scale_request request = *all;
    request.without_footprints = true;
    request.count = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (!(held_out.inputs >> i & 1))
            request.inputs[request.count++] = all->inputs[i];
    }
    return request;
}

static struct cb_error *predict_left_out(struct cb_forecast *forecast, struct held_out held_out,
                                         const struct comparison *comparison)
{
    const struct cb_scale_input *left_out = held_out.largest;
    struct cb_scale_request request = without(forecast->request, held_out);
    request.size = left_out->size;
    CB_CLEANUP(cb_scaled_deinit) struct cb_scaled scaled = {0};
    CB_TRY(cb_scale(&request, &scaled));
    struct outcome found = {request.inputs[request.count - 1], &scaled.tables};
    struct outcome measured = {left_out, &left_out->tables};
    double growth = first_uses(&forecast->scaled.tables, left_out->line) /
                    fmax(first_uses(&left_out->tables, left_out->line), 1);
    compare(forecast, found, measured, left_out->line, 0, 1, comparison);
    judge_cache(forecast, comparison, held_out, left_out->line, 0, growth);
    for (uint32_t left = request.blocks | left_out->line; left; left &= left - 1) {
        uint32_t block = left & -left;
        for (int i = 0; i < CAPACITIES; i++) {
            double blocks = ldexp(cb_is_input_page(left_out, block) ? LEAST_PAGES : LEAST_LINES, i);
            compare(forecast, found, measured, block, blocks, LEEWAY, comparison);
            judge_cache(forecast, comparison, held_out, block, blocks, growth);
        }
    }
    return NULL;
}

/** A wrong degree hardly shows between the inputs, but it does at the wanted size. */
static struct cb_error *predict_without(struct cb_forecast *forecast, struct held_out held_out,
                                        const struct comparison *comparison)
{
    struct cb_scale_request request = without(forecast->request, held_out);
    CB_CLEANUP(cb_scaled_deinit) struct cb_scaled scaled = {0};
    CB_TRY(cb_scale(&request, &scaled));
    struct outcome found = {request.inputs[request.count - 1], &scaled.tables};
    struct outcome of_all = {cb_largest_input(forecast), &forecast->scaled.tables};
    struct cb_doubt doubt = {CB_DOUBT_UNSTEADY, .left_out = held_out.largest};
    size_t last = count_sums(forecast) - 1;
    for (size_t level = 0; level < forecast->level_count; level++) {
        struct cb_cache_shape cache = forecast->levels[level].shape;
        struct cb_figure *figures = forecast->figures[level];
        compare(forecast, found, of_all, cache.block, blocks_of(cache), 1, comparison);
        for (size_t i = 0; i <= last; i++) {
            doubt.error = error_of(comparison, i);
            cb_raise_doubt(&figures[i], doubt);
            if (doubt.error >
                CB_TOLERANCE * cb_yardstick(comparison->expected[i], comparison->expected[last]))
                forecast->poor_curves[i] |= cache.block;
        }
        compare(forecast, found, of_all, cache.block, 0, 1, comparison);
        for (size_t i = 0; i <= last; i++) {
            doubt.error =
                figures[i].colliding * error_of(comparison, i) / fmax(comparison->expected[i], 1);
            cb_raise_doubt(&figures[i], doubt);
        }
    }
    return NULL;
}

static void find_cliffs(struct cb_forecast *forecast, const struct comparison *comparison)
{
    struct outcome outcome = {cb_largest_input(forecast), &forecast->scaled.tables};
    for (size_t level = 0; level < forecast->level_count; level++) {
        struct cb_cache_shape cache = forecast->levels[level].shape;
        compare(forecast, outcome, outcome, cache.block, blocks_of(cache), NEAR_CLIFF, comparison);
        for (size_t i = 0; i < count_sums(forecast); i++) {
            double error = (comparison->in_smaller[i] - comparison->in_larger[i]) / 2;
            cb_raise_doubt(&forecast->figures[level][i],
                           (struct cb_doubt){CB_DOUBT_CLIFF, .error = error});
        }
    }
}

static struct held_out one_input(const struct cb_scale_request *request, size_t index)
{
    return (struct held_out){1ULL << index, request->inputs[index], INNER_WEIGHT};
}

/**
 * All inputs with the greatest value of a parameter. If one of them stayed, a fit would not have to
 * extrapolate in that parameter. None if they all have one value.
 */
static struct held_out greatest_in(const struct cb_scale_request *request, size_t parameter)
{
    struct cb_sizes sizes = cb_sizes_of(request);
    struct cb_size_range range = cb_range_of_sizes(sizes.values, sizes.count);
    struct held_out held_out = {.weight = 1};
    for (size_t i = 0; range.distinct[parameter] > 1 && i < request->count; i++) {
        if (sizes.values[i].of[parameter] == range.most.of[parameter]) {
            held_out.inputs |= 1ULL << i;
            held_out.largest = request->inputs[i];
        }
    }
    return held_out;
}

struct cb_error *cb_try_forecast(struct cb_forecast *forecast)
{
    const struct cb_scale_request *request = forecast->request;
    size_t count = count_sums(forecast);
    CB_AUTO_FREE double *values = calloc(4 * count, sizeof(*values));
    CB_TRY_ALLOC(values);
    struct comparison comparison = {values, values + count, values + 2 * count, values + 3 * count};
    find_cliffs(forecast, &comparison);
    CB_TRY(predict_without(forecast, one_input(request, 0), &comparison));
    uint64_t inner = UINT64_MAX;
    struct held_out greatest[CB_MAX_PARAMETERS];
    for (size_t p = 0; p < CB_MAX_PARAMETERS; p++) {
        greatest[p] = greatest_in(request, p);
        if (greatest[p].inputs)
            CB_TRY(predict_without(forecast, greatest[p], &comparison));
        inner &= ~greatest[p].inputs;
    }
    /* Without the smallest, the model would be asked about a size below its inputs. */
    for (size_t i = 1; i < request->count; i++) {
        if (inner >> i & 1)
            CB_TRY(predict_left_out(forecast, one_input(request, i), &comparison));
    }
    for (size_t p = 0; p < CB_MAX_PARAMETERS; p++) {
        if (greatest[p].inputs)
            CB_TRY(predict_left_out(forecast, greatest[p], &comparison));
    }
    return NULL;
}
