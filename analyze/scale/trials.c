/* SPDX-License-Identifier: MIT */
#include "analyze/scale/trials.h"

#include <math.h>

#include "analyze/miss_model.h"

/** Misses are compared in caches of this many lines, and of every double of that. */
#define LEAST_LINES 64
#define CAPACITIES 24
/** A cliff may be off by this factor, or every cache right at one would show a large error. */
#define LEEWAY 1.25

/** The largest input is the one that shows how well the model extrapolates. */
#define TOLERANCE_OF_LARGEST 0.15
#define TOLERANCE 0.3
/** An error counts relative to at least this share of all objects, and this many. */
#define LEAST_SHARE 0.05
#define LEAST_COUNT 1000
/** Between two models, it also counts relative to at least this share of all accesses. */
#define LEAST_MISS_RATIO 0.003

/** The misses in each cache, and last the accesses. */
struct curve {
    double values[CAPACITIES + 1];
};

struct trial {
    const struct cb_scale_input *largest;
    /** By the index of an object of the largest input, and last for the whole program. */
    struct curve *predicted, *expected, *in_smaller, *in_larger;
    struct cb_doubt *doubts;
};

/** @p input tells whose objects the tables have. Each capacity is multiplied by @p factor. */
static void find_curves(const struct trial *trial, const struct cb_scale_input *input,
                        const struct cb_reuse_tables *tables, double factor, struct curve *ret)
{
    const struct cb_scale_input *largest = trial->largest;
    memset(ret, 0, (largest->objects.count + 1) * sizeof(*ret));
    cb_vector_for_each (bin, &tables->bins) {
        if (bin->block != input->line)
            continue;
        const struct cb_keyed_object *object =
            cb_map_get(&largest->objects_by_key, cb_object_of_group(input, bin->group)->key, 0);
        for (int i = 0; i <= CAPACITIES; i++) {
            struct cb_cache_shape cache = {1, (uint64_t)(LEAST_LINES * factor) << i, bin->block};
            double value = i < CAPACITIES ? cb_bin_misses(bin->distances, cache)
                                          : (double)bin->distances.count;
            ret[largest->objects.count].values[i] += value;
            if (object)
                ret[object - largest->objects.items].values[i] += value;
        }
    }
}

static void expect(struct trial *trial, const struct cb_scale_input *input,
                   const struct cb_reuse_tables *tables)
{
    find_curves(trial, input, tables, 1, trial->expected);
    find_curves(trial, input, tables, 1 / LEEWAY, trial->in_smaller);
    find_curves(trial, input, tables, LEEWAY, trial->in_larger);
}

static void judge(struct trial *trial, const struct cb_scale_input *left_out, bool against_run)
{
    size_t objects = trial->largest->objects.count;
    double tolerance = against_run && left_out == trial->largest ? TOLERANCE_OF_LARGEST : TOLERANCE;
    double accesses = trial->expected[objects].values[CAPACITIES];
    double least = fmax(LEAST_COUNT, against_run ? 0 : accesses * LEAST_MISS_RATIO);
    for (int i = 0; i <= CAPACITIES; i++) {
        double all = trial->expected[objects].values[i];
        for (size_t object = 0; object <= objects; object++) {
            struct cb_doubt doubt = {
                object < objects ? &trial->largest->objects.items[object] : NULL,
                left_out,
                against_run,
                i < CAPACITIES ? (uint64_t)LEAST_LINES * left_out->line << i : 0,
                trial->predicted[object].values[i],
                .expected = trial->expected[object].values[i]};
            double error = fmax(doubt.predicted - trial->in_smaller[object].values[i],
                                trial->in_larger[object].values[i] - doubt.predicted);
            doubt.severity =
                error / fmax(doubt.expected, fmax(all * LEAST_SHARE, least)) / tolerance;
            doubt.share = error / fmax(all, 1);
            /* A run is better evidence than another model. */
            struct cb_doubt *worst = &trial->doubts[object];
            if (doubt.severity > fmax(worst->severity, 1) && against_run >= worst->against_run)
                *worst = doubt;
        }
    }
}

static struct cb_error *leave_out(struct trial *trial, struct cb_scale_request request,
                                  size_t index, bool against_run)
{
    const struct cb_scale_input *left_out = request.inputs[index];
    request.only_lines = true;
    request.count--;
    for (size_t i = index; i < request.count; i++)
        request.inputs[i] = request.inputs[i + 1];
    if (against_run) {
        request.size = left_out->size;
        expect(trial, left_out, &left_out->tables);
    }
    CB_CLEANUP(cb_scaled_deinit) struct cb_scaled scaled = {0};
    CB_TRY(cb_scale(&request, &scaled));
    find_curves(trial, request.inputs[request.count - 1], &scaled.tables, 1, trial->predicted);
    judge(trial, left_out, against_run);
    return NULL;
}

static int compare_doubts(const void *left, const void *right)
{
    const struct cb_doubt *a = left, *b = right;
    return CB_COMPARE(!b->object, !a->object) ?: CB_COMPARE(b->share, a->share) ?: CB_COMPARE(a->object, b->object);
}

struct cb_error *cb_try_model(const struct cb_scale_request *request,
                              const struct cb_scaled *scaled, cb_doubts *ret)
{
    const struct cb_scale_input *largest = request->inputs[request->count - 1];
    size_t count = largest->objects.count + 1;
    CB_AUTO_FREE struct curve *curves = calloc(4 * count, sizeof(*curves));
    CB_AUTO_FREE struct cb_doubt *doubts = calloc(count, sizeof(*doubts));
    CB_TRY_ALLOC(curves && doubts);
    struct trial trial = {largest, curves, curves + count, curves + 2 * count, curves + 3 * count,
                          doubts};
    /* Without the smallest, the model would be asked about a size below its inputs. */
    for (size_t i = 1; i < request->count; i++)
        CB_TRY(leave_out(&trial, *request, i, true));
    /* A wrong degree hardly shows between the inputs, but it does at the wanted size. */
    expect(&trial, largest, &scaled->tables);
    CB_TRY(leave_out(&trial, *request, 0, false));
    CB_TRY(leave_out(&trial, *request, request->count - 1, false));
    for (size_t i = 0; i < count; i++)
        CB_TRY_ALLOC(!doubts[i].left_out || cb_vector_push(ret, doubts[i]));
    cb_vector_sort(ret, compare_doubts);
    return NULL;
}
