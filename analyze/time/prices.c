/* SPDX-License-Identifier: MIT */
/*
 * Each excerpt is scheduled three times: with all going well, with its mispredictions, and with its
 * misses too. What each adds is shared among its causes, so a cause costs what its end would gain.
 */
#include <math.h>

#include "analyze/time/pipeline.h"

/** The window and the queues fill during the first part of an excerpt, which is not measured. */
#define WARM_UP_PARTS 4
/** Without excerpts, independent misses are taken to overlap at most this much. */
#define USUAL_OVERLAP 4

struct sample {
    double cycles, count;
};

/** The guess stands in for a sample of one. */
static double mean_of(struct sample sample, double guess)
{
    return (sample.cycles + guess) / (sample.count + 1);
}

static size_t first_measured_step(const struct cb_excerpt *excerpt)
{
    return excerpt->steps.count / WARM_UP_PARTS + 1;
}

static double measure(const struct cb_excerpt *excerpt, const double *ends)
{
    size_t first = first_measured_step(excerpt);
    return first < excerpt->steps.count ? ends[excerpt->steps.count - 1] - ends[first - 1] : 0;
}

struct block_samples {
    struct sample executions, mispredictions;
};

static void sample_code(struct cb_time_model *model, struct cb_timed_excerpt *timed,
                        struct block_samples *samples)
{
    const struct cb_excerpt *excerpt = &timed->excerpt;
    const double *ends = cb_schedule_excerpt(model->pipeline, timed, (struct cb_scenario){0});
    timed->with_branches = timed->ideal = measure(excerpt, ends);
    size_t first = first_measured_step(excerpt), mispredictions = 0;
    for (size_t i = first; i < excerpt->steps.count; i++) {
        struct sample *sample = &samples[timed->blocks[i] - model->blocks.items].executions;
        sample->cycles += ends[i] - ends[i - 1];
        sample->count++;
        mispredictions += excerpt->steps.items[i - 1].is_mispredicted != 0;
    }
    if (!mispredictions)
        return;
    ends = cb_schedule_excerpt(model->pipeline, timed, (struct cb_scenario){.mispredicts = true});
    timed->with_branches = CB_MAX(measure(excerpt, ends), timed->ideal);
    for (size_t i = first - 1; i + 1 < excerpt->steps.count; i++) {
        if (!excerpt->steps.items[i].is_mispredicted)
            continue;
        struct sample *sample = &samples[timed->blocks[i] - model->blocks.items].mispredictions;
        sample->cycles += (timed->with_branches - timed->ideal) / (double)mispredictions;
        sample->count++;
    }
}

struct cb_error *cb_price_code(struct cb_time_model *model)
{
    CB_AUTO_FREE struct block_samples *samples = calloc(model->blocks.count + 1, sizeof(*samples));
    CB_TRY_ALLOC(samples);
    cb_vector_for_each (timed, &model->excerpts)
        sample_code(model, timed, samples);
    struct sample all = {0};
    for (size_t i = 0; i < model->blocks.count; i++) {
        all.cycles += samples[i].mispredictions.cycles;
        all.count += samples[i].mispredictions.count;
    }
    for (size_t i = 0; i < model->blocks.count; i++) {
        struct cb_timed_block *block = &model->blocks.items[i];
        struct sample executions = samples[i].executions;
        block->is_priced = executions.count > 0;
        block->price = block->is_priced ? executions.cycles / executions.count : 0;
        block->misprediction_price =
            mean_of(samples[i].mispredictions, mean_of(all, model->machine->misprediction));
    }
    return NULL;
}

/** When a load begins or ends to wait for a miss. */
struct wait_bound {
    double time;
    uint32_t index;
    int32_t change;
};

static int compare_bounds(const void *left, const void *right)
{
    const struct wait_bound *a = left, *b = right;
    return CB_COMPARE(a->time, b->time) ?: CB_COMPARE(a->index, b->index);
}

struct pricing {
    struct cb_drawn_miss misses[CB_MOST_EXCERPT_ACCESSES];
    double weights[CB_MOST_EXCERPT_ACCESSES];
    struct wait_bound bounds[2 * CB_MOST_EXCERPT_ACCESSES];
};

/**
 * Each cycle is divided among the loads that wait in it. A miss that no load waits for weighs the
 * time for which it holds up others. Returns the sum of the weights from @p first on.
 */
static double weigh_misses(struct pricing *pricing, size_t first, size_t count)
{
    size_t bound_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct cb_drawn_miss *miss = &pricing->misses[i];
        bool is_awaited = miss->until > miss->from;
        pricing->weights[i] = is_awaited ? 0 : CB_MAX(miss->occupancy, miss->spacing);
        if (!is_awaited)
            continue;
        pricing->bounds[bound_count++] = (struct wait_bound){miss->from, i, 1};
        pricing->bounds[bound_count++] = (struct wait_bound){miss->until, i, -1};
    }
    qsort(pricing->bounds, bound_count, sizeof(struct wait_bound), compare_bounds);
    double shares = 0, waiting = 0, sum = 0;
    for (const struct wait_bound *bound = pricing->bounds; bound < pricing->bounds + bound_count;
         bound++) {
        shares += waiting > 0 ? (bound->time - bound[-1].time) / waiting : 0;
        pricing->weights[bound->index] -= bound->change * shares;
        waiting += bound->change;
    }
    for (size_t i = first; i < count; i++)
        sum += pricing->weights[i];
    return sum;
}

/** Non-temporal stores are in no count, so their cost goes with the executions of their code. */
static void charge_block(const struct cb_timed_excerpt *timed, size_t index, double cycles)
{
    size_t step = 0;
    for (size_t end = 0; (end += timed->excerpt.steps.items[step].access_count) <= index;)
        step++;
    struct cb_timed_block *block = timed->blocks[step];
    block->bypass_price += cycles / block->steps * WARM_UP_PARTS / (WARM_UP_PARTS - 1);
}

static void sample_misses(struct cb_time_model *model, const struct cb_timed_excerpt *timed,
                          struct pricing *pricing)
{
    const struct cb_excerpt *excerpt = &timed->excerpt;
    cb_draw_misses(model, timed, pricing->misses);
    size_t first = 0, count = excerpt->accesses.count;
    for (size_t i = 0; i < CB_MIN(first_measured_step(excerpt), excerpt->steps.count); i++)
        first += excerpt->steps.items[i].access_count;
    bool any = false;
    double transfers = 0;
    for (size_t i = first; i < count; i++) {
        any |= pricing->misses[i].misses;
        transfers += pricing->misses[i].occupancy;
    }
    if (!any)
        return;
    struct cb_scenario scenario = {true, pricing->misses};
    double added = measure(excerpt, cb_schedule_excerpt(model->pipeline, timed, scenario)) -
                   timed->with_branches;
    /* No prefetcher or window hides the transfers perfectly, least of all when they take as long as
     * the code. */
    added = CB_MAX(added,
                   cbrt(pow(timed->with_branches, 3) + pow(transfers, 3)) - timed->with_branches);
    double sum = weigh_misses(pricing, first, count);
    for (size_t i = first; i < count; i++) {
        const struct cb_drawn_miss *miss = &pricing->misses[i];
        struct cb_accessor *accessor = miss->accessor;
        double cycles = added > 0 && sum > 0 ? added * pricing->weights[i] / sum : 0;
        if (miss->misses && !accessor)
            charge_block(timed, i, cycles);
        if (!miss->misses || !accessor)
            continue;
        double walking = cycles * miss->walk / (miss->walk + miss->latency);
        accessor->prices[miss->supplier] += cycles - walking;
        accessor->drawn[miss->supplier]++;
        accessor->prices[CB_PAGE_TABLE] += walking;
        accessor->drawn[CB_PAGE_TABLE] += miss->walks;
    }
}

/** A chain pays the latency, a stream the bandwidth, and other misses overlap a little. */
static double guess_price(const struct cb_time_model *model, const struct cb_accessor *accessor,
                          unsigned supplier)
{
    const struct cb_machine *machine = model->machine;
    bool streams = accessor->accesses > 0 ? accessor->stream_chance > 0.5 : accessor->is_regular;
    streams |= accessor->fetching == CB_FETCHED_IN_ORDER;
    double overlap = accessor->fetching == CB_PREFETCHED ? CB_MAX_WINDOW
                     : accessor->chases                  ? 1
                                                         : USUAL_OVERLAP;
    if (supplier == CB_PAGE_TABLE)
        return streams ? 0
                       : cb_walk_latency(machine, accessor->object_bytes) /
                             CB_MIN(overlap, machine->walk_overlap);
    const struct cb_supply_cost *cost = &model->costs[supplier];
    if (streams && supplier != CB_OTHER_CORE)
        return accessor->writes ? cost->written : cost->read;
    return CB_MAX((cost->latency - machine->classes[CB_CLASS_LOAD].latency) / overlap,
                  cost->loaded);
}

struct cb_error *cb_price_misses(struct cb_time_model *model)
{
    CB_AUTO_FREE struct pricing *pricing = malloc(sizeof(*pricing));
    CB_TRY_ALLOC(pricing);
    cb_map_for_each (entry, &model->accessors) {
        struct cb_accessor *accessor = entry->value;
        memset(accessor->prices, 0, sizeof(accessor->prices));
        memset(accessor->drawn, 0, sizeof(accessor->drawn));
    }
    cb_vector_for_each (block, &model->blocks)
        block->bypass_price = 0;
    cb_vector_for_each (timed, &model->excerpts)
        sample_misses(model, timed, pricing);
    cb_map_for_each (entry, &model->accessors) {
        struct cb_accessor *accessor = entry->value;
        for (unsigned i = 0; i < CB_SUPPLIERS; i++)
            accessor->prices[i] = mean_of((struct sample){accessor->prices[i], accessor->drawn[i]},
                                          guess_price(model, accessor, i));
    }
    return NULL;
}
