/* SPDX-License-Identifier: MIT */
#include "trace/psnap/weights.h"

#include <math.h>

/** Each round settles one more level of loops. Those that enter each other may never settle. */
#define MAX_ROUNDS 64

static double count_exits(const struct cb_term *term)
{
    double exits = term->kind == CB_TERM_SYMBOL && term->value == CB_PSNAP_EXIT;
    for (uint32_t i = 0; i < term->term_count; i++)
        exits += count_exits(&term->terms[i]);
    return exits * (double)term->count;
}

static void add_runs(const struct cb_term *term, double times, double *runs)
{
    times *= (double)term->count;
    if (term->kind == CB_TERM_SYMBOL && term->value != CB_PSNAP_EXIT)
        runs[term->value] += times;
    for (uint32_t i = 0; i < term->term_count; i++)
        add_runs(&term->terms[i], times, runs);
}

/** Works out the runs from the entries, and then the entries from the runs. */
static void weigh_again(const struct cb_psnap_model *model, const double *exits,
                        struct cb_psnap_weights *weights)
{
    memset(weights->runs, 0, model->paths.count * sizeof(double));
    weights->runs[0] = 1;
    for (size_t i = 0; i < model->instructions.count; i++) {
        if (exits[i] > 0)
            add_runs(&model->instructions.items[i].history, weights->entries[i] / exits[i],
                     weights->runs);
        weights->entries[i] = 0;
    }
    weights->total = 0;
    for (size_t i = 0; i < model->paths.count; i++) {
        struct cb_path path = model->paths.items[i];
        weights->total += weights->runs[i] * path.count;
        for (size_t at = path.first; at < (size_t)path.first + path.count; at++) {
            struct cb_path_step step = model->steps.items[at];
            weights->entries[step.instruction] += step.loops ? weights->runs[i] : 0;
        }
    }
}

struct cb_error *cb_psnap_weigh(const struct cb_psnap_model *model,
                                struct cb_psnap_weights *weights)
{
    size_t count = model->instructions.count;
    CB_AUTO_FREE double *exits = calloc(count + 1, sizeof(double));
    CB_AUTO_FREE double *before = calloc(count + 1, sizeof(double));
    weights->runs = calloc(model->paths.count + 1, sizeof(double));
    weights->entries = calloc(count + 1, sizeof(double));
    CB_TRY_ALLOC(exits && before && weights->runs && weights->entries);
    for (size_t i = 0; i < count; i++)
        weights->entries[i] = exits[i] = count_exits(&model->instructions.items[i].history);
    bool has_changed = true;
    for (int round = 0; round < MAX_ROUNDS && has_changed && isfinite(weights->total); round++) {
        memcpy(before, weights->entries, count * sizeof(double));
        weigh_again(model, exits, weights);
        has_changed = false;
        for (size_t i = 0; i < count; i++)
            has_changed |= before[i] != weights->entries[i];
    }
    return NULL;
}

void cb_psnap_weights_deinit(struct cb_psnap_weights *weights)
{
    free(weights->runs);
    free(weights->entries);
}
