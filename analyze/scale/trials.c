/* SPDX-License-Identifier: MIT */
#include "analyze/scale/trials.h"

#include <math.h>

#include "analyze/miss_model.h"

/** Runs are compared in caches of this many lines, and of every double of that. */
#define LEAST_LINES 64
/** A cliff may be off by this factor, or every cache right at one would show a large error. */
#define LEEWAY 1.25
/** A cache is at a cliff if this factor in its size matters much. */
#define NEAR_CLIFF 1.1

/** The largest input is the one that shows how well the model extrapolates. */
#define TOLERANCE_OF_LARGEST 0.15
#define TOLERANCE 0.3
/** An error counts relative to at least this share of all objects, and this many. */
#define LEAST_SHARE 0.05
#define LEAST_COUNT 1000

struct curve {
    double misses[CB_MAX_CAPACITIES];
};

struct trial {
    const struct cb_scale_input *largest;
    struct cb_capacities capacities;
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
        for (size_t i = 0; i < trial->capacities.count; i++) {
            uint64_t lines = cb_whole_number((double)trial->capacities.lines[i] * factor);
            double misses =
                cb_bin_misses(bin->distances, (struct cb_cache_shape){1, lines, bin->block});
            ret[largest->objects.count].misses[i] += misses;
            if (object)
                ret[object - largest->objects.items].misses[i] += misses;
        }
    }
}

/** What lies between the misses in caches that are smaller and larger by @p leeway is right. */
static void expect(struct trial *trial, const struct cb_scale_input *input,
                   const struct cb_reuse_tables *tables, double factor, double leeway)
{
    find_curves(trial, input, tables, factor, trial->expected);
    find_curves(trial, input, tables, factor / leeway, trial->in_smaller);
    find_curves(trial, input, tables, factor * leeway, trial->in_larger);
}

static void judge(struct trial *trial, enum cb_doubt_kind kind,
                  const struct cb_scale_input *left_out)
{
    size_t objects = trial->largest->objects.count;
    double tolerance =
        kind == CB_DOUBT_POOR && left_out == trial->largest ? TOLERANCE_OF_LARGEST : TOLERANCE;
    for (size_t i = 0; i < trial->capacities.count; i++) {
        double all = trial->expected[objects].misses[i];
        for (size_t object = 0; object <= objects; object++) {
            struct cb_doubt doubt = {object < objects ? &trial->largest->objects.items[object]
                                                      : NULL,
                                     kind,
                                     left_out,
                                     trial->capacities.lines[i] * trial->largest->line,
                                     trial->predicted[object].misses[i],
                                     .expected = trial->expected[object].misses[i]};
            double error = fmax(doubt.predicted - trial->in_smaller[object].misses[i],
                                trial->in_larger[object].misses[i] - doubt.predicted);
            doubt.severity =
                error / fmax(doubt.expected, fmax(all * LEAST_SHARE, LEAST_COUNT)) / tolerance;
            doubt.share = error / fmax(all, 1);
            struct cb_doubt *worst = &trial->doubts[object];
            if (doubt.severity > (kind > worst->kind ? 1 : fmax(worst->severity, 1)))
                *worst = doubt;
        }
    }
}

static struct cb_error *leave_out(struct trial *trial, struct cb_scale_request request,
                                  size_t index, enum cb_doubt_kind kind)
{
    const struct cb_scale_input *left_out = request.inputs[index];
    request.only_lines = true;
    request.count--;
    for (size_t i = index; i < request.count; i++)
        request.inputs[i] = request.inputs[i + 1];
    if (kind == CB_DOUBT_POOR) {
        request.size = left_out->size;
        expect(trial, left_out, &left_out->tables, 1, LEEWAY);
    }
    CB_CLEANUP(cb_scaled_deinit) struct cb_scaled scaled = {0};
    CB_TRY(cb_scale(&request, &scaled));
    find_curves(trial, request.inputs[request.count - 1], &scaled.tables, 1, trial->predicted);
    judge(trial, kind, left_out);
    return NULL;
}

static int compare_doubts(const void *left, const void *right)
{
    const struct cb_doubt *a = left, *b = right;
    return CB_COMPARE(!b->object, !a->object) ?: CB_COMPARE(b->share, a->share) ?: CB_COMPARE(a->object, b->object);
}

struct cb_error *cb_try_model(const struct cb_scale_request *request,
                              const struct cb_scaled *scaled, struct cb_capacities wanted,
                              cb_doubts *ret)
{
    const struct cb_scale_input *largest = request->inputs[request->count - 1];
    size_t count = largest->objects.count + 1;
    CB_AUTO_FREE struct curve *curves = calloc(4 * count, sizeof(*curves));
    CB_AUTO_FREE struct cb_doubt *doubts = calloc(count, sizeof(*doubts));
    CB_TRY_ALLOC(curves && doubts);
    struct trial trial = {
        largest, wanted, curves, curves + count, curves + 2 * count, curves + 3 * count, doubts};
    /* The kinds come in their order, so that better evidence takes the place of worse. */
    expect(&trial, largest, &scaled->tables, NEAR_CLIFF, 1);
    find_curves(&trial, largest, &scaled->tables, 1 / NEAR_CLIFF, trial.predicted);
    judge(&trial, CB_DOUBT_CLIFF, NULL);
    /* A wrong degree hardly shows between the inputs, but it does at the wanted size. */
    expect(&trial, largest, &scaled->tables, 1, LEEWAY);
    CB_TRY(leave_out(&trial, *request, 0, CB_DOUBT_UNSTEADY));
    CB_TRY(leave_out(&trial, *request, request->count - 1, CB_DOUBT_UNSTEADY));
    trial.capacities.count = CB_MAX_CAPACITIES;
    for (size_t i = 0; i < CB_MAX_CAPACITIES; i++)
        trial.capacities.lines[i] = (uint64_t)LEAST_LINES << i;
    /* Without the smallest, the model would be asked about a size below its inputs. */
    for (size_t i = 1; i < request->count; i++)
        CB_TRY(leave_out(&trial, *request, i, CB_DOUBT_POOR));
    for (size_t i = 0; i < count; i++)
        CB_TRY_ALLOC(!doubts[i].severity || cb_vector_push(ret, doubts[i]));
    cb_vector_sort(ret, compare_doubts);
    return NULL;
}
