/* SPDX-License-Identifier: MIT */
#include "analyze/scale/trials.h"

#include <math.h>

#include "analyze/miss_model.h"

/** Misses are compared in caches of this many lines, and of every double of that. */
#define LEAST_LINES 64
#define CAPACITIES 24
/** A cliff may be off by this factor, or every cache right at one would show a large error. */
#define LEEWAY 1.15

/** The largest input is the one that shows how well the model extrapolates. */
#define TOLERANCE_OF_LARGEST 0.15
#define TOLERANCE 0.3
/** An error counts relative to at least this share of all objects, and this many. */
#define LEAST_SHARE 0.1
#define LEAST_COUNT 2000

/** The misses in each cache, and last the accesses. */
struct curve {
    double values[CAPACITIES + 1];
};

struct trial {
    const struct cb_scale_input *largest;
    /** By the index of an object of the largest input, and last for those that it lacks. */
    struct curve *predicted, *measured, *in_smaller, *in_larger;
    struct cb_doubt *doubts;
};

/** @p input tells whose objects the tables have. Each capacity is multiplied by @p factor. */
static void add_curves(const struct trial *trial, const struct cb_scale_input *input,
                       const struct cb_reuse_tables *tables, double factor, struct curve *ret)
{
    const struct cb_scale_input *largest = trial->largest;
    memset(ret, 0, (largest->objects.count + 1) * sizeof(*ret));
    cb_vector_for_each (bin, &tables->bins) {
        if (bin->block != input->line)
            continue;
        const struct cb_keyed_object *object =
            cb_map_get(&largest->objects_by_key, cb_object_of_group(input, bin->group)->key, 0);
        double *values =
            ret[object ? (size_t)(object - largest->objects.items) : largest->objects.count].values;
        values[CAPACITIES] += (double)bin->distances.count;
        for (int i = 0; i < CAPACITIES; i++) {
            struct cb_cache_shape cache = {1, (uint64_t)ldexp(LEAST_LINES * factor, i), bin->block};
            values[i] += cb_bin_misses(bin->distances, cache);
        }
    }
}

static void judge(struct trial *trial, const struct cb_scale_input *left_out)
{
    size_t objects = trial->largest->objects.count;
    double tolerance = left_out == trial->largest ? TOLERANCE_OF_LARGEST : TOLERANCE;
    for (int i = 0; i <= CAPACITIES; i++) {
        double all = 0;
        for (size_t object = 0; object <= objects; object++)
            all += trial->measured[object].values[i];
        for (size_t object = 0; object < objects; object++) {
            double predicted = trial->predicted[object].values[i];
            double measured = trial->measured[object].values[i];
            double error = fmax(predicted - trial->in_smaller[object].values[i],
                                trial->in_larger[object].values[i] - predicted);
            double severity =
                error / fmax(measured, fmax(all * LEAST_SHARE, LEAST_COUNT)) / tolerance;
            if (severity > trial->doubts[object].severity)
                trial->doubts[object] = (struct cb_doubt){
                    &trial->largest->objects.items[object],
                    left_out,
                    i < CAPACITIES ? (uint64_t)LEAST_LINES * left_out->line << i : 0,
                    predicted,
                    measured,
                    severity};
        }
    }
}

static struct cb_error *leave_out(struct trial *trial, struct cb_scale_request request,
                                  size_t index)
{
    const struct cb_scale_input *left_out = request.inputs[index];
    request.size = left_out->size;
    request.count--;
    for (size_t i = index; i < request.count; i++)
        request.inputs[i] = request.inputs[i + 1];
    CB_CLEANUP(cb_scaled_deinit) struct cb_scaled scaled = {0};
    CB_TRY(cb_scale(&request, &scaled));
    add_curves(trial, request.inputs[request.count - 1], &scaled.tables, 1, trial->predicted);
    add_curves(trial, left_out, &left_out->tables, 1, trial->measured);
    add_curves(trial, left_out, &left_out->tables, 1 / LEEWAY, trial->in_smaller);
    add_curves(trial, left_out, &left_out->tables, LEEWAY, trial->in_larger);
    judge(trial, left_out);
    return NULL;
}

static int compare_doubts(const void *left, const void *right)
{
    const struct cb_doubt *a = left, *b = right;
    return CB_COMPARE(b->severity, a->severity) ?: CB_COMPARE(a->object->id, b->object->id);
}

struct cb_error *cb_try_model(const struct cb_scale_request *request, cb_doubts *ret)
{
    const struct cb_scale_input *largest = request->inputs[request->count - 1];
    size_t count = largest->objects.count + 1;
    CB_AUTO_FREE struct curve *curves = calloc(4 * count, sizeof(*curves));
    CB_AUTO_FREE struct cb_doubt *doubts = calloc(count, sizeof(*doubts));
    CB_TRY_ALLOC(curves && doubts);
    struct trial trial = {largest, curves, curves + count, curves + 2 * count, curves + 3 * count,
                          doubts};
    /* Without the smallest, the model would be asked about sizes below its inputs. */
    for (size_t i = 1; i < request->count; i++)
        CB_TRY(leave_out(&trial, *request, i));
    for (size_t i = 0; i < count; i++)
        CB_TRY_ALLOC(doubts[i].severity <= 1 || cb_vector_push(ret, doubts[i]));
    cb_vector_sort(ret, compare_doubts);
    return NULL;
}
