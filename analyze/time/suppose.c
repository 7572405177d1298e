/* SPDX-License-Identifier: MIT */
#include "analyze/time/suppose.h"

/** Of the whole time. Scheduling the excerpts again takes some 20 ms. */
#define SMALL_CHANGE 0.01
/** A loop that sums several things has a recurrence for each. */
#define MOST_BROKEN_RECURRENCES 16

/** Gives the cycles of all regions. */
static struct cb_error *price(struct cb_time_analysis *analysis, bool supposes_code, double *ret)
{
    struct cb_time_model *model = &analysis->model;
    if (supposes_code || analysis->has_supposed_code)
        CB_TRY(cb_price_code(model));
    analysis->has_supposed_code = supposes_code;
    CB_TRY(cb_price_misses(model));
    cb_sum_regions(model);
    *ret = 0;
    cb_map_for_each (entry, &model->regions)
        *ret += cb_region_cycles(entry->value);
    return NULL;
}

/** False if the misses that change cost too much for their old prices to hold. */
static bool price_small_change(const struct cb_time_analysis *analysis,
                               const cb_accessor_changes *changes, double *ret)
{
    *ret = 0;
    cb_vector_for_each (change, changes) {
        if (change->fetching)
            return false;
        for (unsigned i = 0; i < CB_SUPPLIERS; i++)
            *ret -= change->served[i] * change->accessor->real_prices[i];
    }
    return *ret < SMALL_CHANGE * analysis->cycles;
}

struct cb_error *cb_suppose_misses(struct cb_time_analysis *analysis,
                                   const cb_accessor_changes *changes, double *ret)
{
    if (price_small_change(analysis, changes, ret))
        return NULL;
    CB_AUTO_FREE struct cb_accessor *saved = calloc(changes->count + 1, sizeof(*saved));
    CB_TRY_ALLOC(saved);
    for (size_t i = 0; i < changes->count; i++) {
        const struct cb_accessor_change *change = &changes->items[i];
        struct cb_accessor *accessor = change->accessor;
        saved[i] = *accessor;
        for (unsigned j = 0; j < CB_SUPPLIERS; j++)
            accessor->served[j] = CB_MAX(accessor->served[j] + change->served[j], 0);
        accessor->fetching = change->fetching ?: accessor->fetching;
    }
    double cycles = 0;
    struct cb_error *error = price(analysis, false, &cycles);
    for (size_t i = changes->count; i--;)
        *changes->items[i].accessor = saved[i];
    *ret = analysis->region_cycles - cycles;
    return error;
}

struct cb_error *cb_suppose_machine(struct cb_time_analysis *analysis,
                                    const struct cb_hot_loop *loop,
                                    const struct cb_machine *machine, double *ret)
{
    struct cb_machine saved = *analysis->model.machine;
    *analysis->model.machine = *machine;
    double cycles;
    struct cb_error *error = price(analysis, true, &cycles);
    *analysis->model.machine = saved;
    *ret = cb_region_cycles(&loop->region) - cb_region_cycles(loop->modelled);
    return error;
}

/** Takes the carried dependences of a cycle out of the graph, and out of the model. */
static void break_cycle(const struct cb_round_bounds *bounds, struct cb_round *round)
{
    cb_vector_for_each (dependence, &round->dependences) {
        bool is_in_cycle = false;
        cb_vector_for_each (item, &bounds->cycle)
            is_in_cycle |= *item == dependence;
        if (!is_in_cycle || !dependence->distance)
            continue;
        struct cb_timed_instruction *timed = round->instructions.items[dependence->to].timed;
        timed->generic.reads &= ~dependence->register_bit;
        timed->generic.addressing &= ~dependence->register_bit;
        timed->ignores_stores |= dependence->kind == CB_ON_STORE;
        dependence->distance = UINT16_MAX;
    }
}

static struct cb_error *break_recurrences(const struct cb_machine *machine,
                                          const struct cb_hot_loop *loop)
{
    struct cb_round round = {.instructions = loop->round.instructions, .work = loop->round.work};
    CB_TRY_ALLOC(cb_vector_append_all(&round.dependences, &loop->round.dependences));
    struct cb_error *error = NULL;
    bool limits = true;
    for (int i = 0; !error && limits && i < MOST_BROKEN_RECURRENCES; i++) {
        struct cb_round_bounds bounds = {0};
        error = cb_find_bounds(machine, &round, &bounds);
        limits = bounds.recurrence > bounds.resource;
        if (limits)
            break_cycle(&bounds, &round);
        cb_vector_deinit(&bounds.cycle);
    }
    cb_vector_deinit(&round.dependences);
    return error;
}

struct cb_error *cb_suppose_no_recurrence(struct cb_time_analysis *analysis,
                                          const struct cb_hot_loop *loop, double *ret)
{
    const struct cb_round *round = &loop->round;
    CB_AUTO_FREE struct cb_timed_instruction *saved =
        calloc(round->instructions.count + 1, sizeof(*saved));
    CB_TRY_ALLOC(saved);
    for (size_t i = 0; i < round->instructions.count; i++)
        saved[i] = *round->instructions.items[i].timed;
    double cycles = 0;
    struct cb_error *error =
        break_recurrences(analysis->model.machine, loop) ?: price(analysis, true, &cycles);
    for (size_t i = 0; i < round->instructions.count; i++)
        *round->instructions.items[i].timed = saved[i];
    *ret = analysis->region_cycles - cycles;
    return error;
}
