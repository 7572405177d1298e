/* SPDX-License-Identifier: MIT */
/* Turns the misses of one burst into estimates for the time that it stands for. */
#include <math.h>

#include "base/text.h"
#include "sim/bursts/state.h"

/** An object's level with few timings counts as at most this many times as uncertain. */
#define MOST_WIDENING 20
#define REMEMBERED_MISSES 64

static const struct cb_metric metrics[CB_BURST_QUANTITIES] = {
    [CB_L1_MISSES] = {.level = "L1", .unit = CB_UNIT_MISSES},
    [CB_L2_MISSES] = {.level = "L2", .unit = CB_UNIT_MISSES},
    [CB_L3_MISSES] = {.level = "L3", .unit = CB_UNIT_MISSES},
    [CB_TLB_MISSES] = {.level = "TLB", .unit = CB_UNIT_MISSES},
    [CB_L2_PREFETCHED] = {.level = "L2", .unit = CB_UNIT_PREFETCHED},
    [CB_L3_PREFETCHED] = {.level = "L3", .unit = CB_UNIT_PREFETCHED},
    [CB_WALK_TIME] = {.level = "TLB", .unit = CB_UNIT_WALK_TIME},
    [CB_TRUE_SHARING] = {.level = "L1", .unit = CB_UNIT_TRUE_SHARING},
    [CB_FALSE_SHARING] = {.level = "L1", .unit = CB_UNIT_FALSE_SHARING},
    [CB_CONFLICTS] = {.level = "L1", .unit = CB_UNIT_CONFLICT},
    [CB_BYTES_FETCHED] = {.level = "L1", .unit = CB_UNIT_BYTES_FETCHED},
    [CB_BYTES_USED] = {.level = "L1", .unit = CB_UNIT_BYTES_USED},
    [CB_GLIMPSED_ACCESSES] = {.level = NULL, .unit = CB_UNIT_ACCESSES},
};

static bool is_told(const struct cb_latencies *latencies, const char *level)
{
    if (!level || strcmp(level, "L1") == 0)
        return true;
    return *level == 'T'     ? latencies->tells_tlb
           : level[1] == '2' ? latencies->tells_l2
                             : latencies->tells_l3;
}

void cb_choose_burst_metrics(struct cb_burst_counter *counter)
{
    uint32_t id = 0;
    for (int quantity = 0; quantity < CB_BURST_QUANTITIES; quantity++)
        counter->metrics[quantity] =
            is_told(counter->latencies, metrics[quantity].level) ? ++id : 0;
}

struct cb_error *cb_write_burst_metrics(void *context, const struct cb_tally *tally,
                                        struct cb_writer *writer)
{
    (void)tally;
    const struct cb_burst_counter *counter = context;
    for (int quantity = 0; quantity < CB_BURST_QUANTITIES; quantity++) {
        if (counter->metrics[quantity])
            cb_write_row_with_id(writer, counter->metrics[quantity], &metrics[quantity]);
    }
    const struct cb_host_cache *caches = counter->latencies->caches;
    const char *spec = "";
    for (int i = 0; i < CB_TIMED_LEVELS && caches[i].size; i++)
        spec = cb_format("%s%sL%d=%ju:%u:%d", spec, i ? "," : "", i + 1, (uintmax_t)caches[i].size,
                         caches[i].ways, CB_BURST_LINE);
    cb_writer_run(writer)->host_cache = cb_writer_keep(writer, spec);
    return NULL;
}

/**
 * A timed thread is slow, so others take its line at nearly every access. At full speed it cannot
 * have waited for longer than it ran.
 */
static double weigh_sharing(const struct cb_burst_counter *counter,
                            const struct cb_burst_event *event)
{
    double waits_ns = 0;
    cb_vector_for_each (miss, &counter->misses)
        waits_ns += miss->sharing ? miss->finding.excess / counter->latencies->ticks_per_ns : 0;
    return waits_ns > 0 ? fmin(event->timed_weight, (double)event->cpu_ns / waits_ns) : 0;
}

static void follow(struct cb_recent_mean *mean, double value)
{
    mean->count += mean->count < REMEMBERED_MISSES;
    mean->value += (value - mean->value) / mean->count;
}

/** A miss without detail takes after the recent ones of its instruction. */
static void judge_detail(const struct cb_placed_miss *miss, double ret[CB_BURST_QUANTITIES])
{
    struct cb_point_evidence *point = miss->cell->point;
    double conflict = point->conflicts.value, used = miss->finding.used;
    if (miss->finding.flags & CB_FOUND_IN_DETAIL)
        follow(&point->conflicts, conflict = (miss->finding.flags & CB_FOUND_CONFLICT) != 0);
    if (used > 0)
        follow(&point->used, used);
    else
        used = point->used.value;
    ret[CB_CONFLICTS] = conflict;
    ret[CB_BYTES_FETCHED] = used > 0 ? CB_BURST_LINE : 0;
    ret[CB_BYTES_USED] = used;
}

/** What one miss of the model adds to each quantity, for a weight of 1. */
static void judge(const struct cb_burst_counter *counter, const struct cb_placed_miss *miss,
                  double ret[CB_BURST_QUANTITIES])
{
    const struct cb_object_evidence *object = miss->cell->object;
    bool is_in_stream = miss->finding.flags & CB_FOUND_IN_STREAM;
    struct cb_depth_sums none = {0};
    /* Other objects are a guide only to one of which nothing at all is known. */
    bool is_known = object->timed.count > 0 || object->ahead.count > 0;
    struct cb_depth_sums waited = cb_without_noise(
        cb_mean_depths(&miss->cell->point->timed,
                       cb_mean_depths(is_known ? &object->timed : &counter->all_timed, none)));
    struct cb_depth_sums ahead =
        is_in_stream ? cb_without_noise(cb_mean_depths(&object->ahead, none)) : none;
    for (int level = CB_PAST_L2; level <= CB_PAST_L3; level++) {
        ret[CB_L2_MISSES + level] = fmax(waited.of[level], ahead.of[level]);
        ret[CB_L2_PREFETCHED + level] = ret[CB_L2_MISSES + level] - waited.of[level];
    }
    ret[CB_TLB_MISSES] = waited.of[CB_PAST_TLB];
    ret[CB_WALK_TIME] = waited.of[CB_WALK_NS];
    judge_detail(miss, ret);
}

/** Rounds up or down at random, so that sums of small values stay true. */
static uint64_t round_fairly(struct cb_burst_counter *counter, double value)
{
    return (uint64_t)(value + (double)cb_random_below(&counter->random_state, 1024) / 1024);
}

static struct cb_error *add_to_sums(struct cb_burst_counter *counter,
                                    const struct cb_placed_miss *miss, double weight)
{
    double values[CB_BURST_QUANTITIES] = {[CB_L1_MISSES] = 1};
    if (miss->sharing)
        values[miss->sharing == CB_TRULY_SHARED ? CB_TRUE_SHARING : CB_FALSE_SHARING] = 1;
    else
        judge(counter, miss, values);
    struct cb_burst_cell *cell = miss->cell;
    struct cb_object_evidence *object = cell->object;
    if (cell->burst != counter->burst) {
        *cell =
            (struct cb_burst_cell){.counter = cell->counter, object, cell->point, counter->burst};
        CB_TRY_ALLOC(cb_vector_push(&counter->missed_cells, cell));
    }
    if (object->burst != counter->burst) {
        memset(object->sums, 0, sizeof(object->sums));
        object->burst = counter->burst;
        object->bursts++;
        object->lately_streamed = 0;
    }
    double streamed = !miss->sharing && miss->finding.flags & CB_FOUND_IN_STREAM ? weight : 0;
    object->streamed += streamed;
    object->lately_streamed += streamed;
    cell->misses++;
    for (int quantity = 0; quantity < CB_BURST_QUANTITIES; quantity++) {
        cell->sums[quantity] += weight * values[quantity];
        object->sums[quantity] += weight * values[quantity];
    }
    struct cb_tally *tally = cb_collector_tally(counter->collector);
    for (int level = CB_L1_MISSES; level <= CB_TLB_MISSES && miss->spot.offset < miss->spot.size;
         level++) {
        uint64_t value =
            counter->metrics[level] ? round_fairly(counter, weight * values[level]) : 0;
        uint64_t *positions =
            value ? cb_tally_positions(tally, counter->metrics[level], cell->counter->object)
                  : NULL;
        CB_TRY_ALLOC(positions || !value);
        if (value)
            positions[cb_position_in(miss->spot.offset, miss->spot.size)] += value;
    }
    return NULL;
}

/**
 * Where a stream's lines come from is known only from the bursts that looked ahead. That error is
 * common to all bursts, so this is what the latest adds to the variance of their whole sum.
 */
static double doubt_of_streams(const struct cb_object_evidence *object, int depth)
{
    double looks = (double)object->looking_bursts;
    double seen =
        cb_without_noise(cb_mean_depths(&object->ahead, (struct cb_depth_sums){0})).of[depth];
    double chance = (looks * seen + 1) / (looks + 2);
    double before = object->streamed - object->lately_streamed;
    return chance * (1 - chance) / (looks + 2) * (pow(object->streamed, 2) - pow(before, 2));
}

/**
 * A burst's misses are no independent samples. With this factor for each cell's value, an object's
 * squares add up to the square of all that the burst gave it, and to more for few timings.
 */
static double square_factor(const struct cb_object_evidence *object, int quantity)
{
    double sum = object->sums[quantity], chance = sum / object->sums[CB_L1_MISSES];
    if (quantity == CB_L1_MISSES || quantity > CB_TLB_MISSES)
        return sum;
    double timings = (double)object->timings / (double)object->bursts;
    double doubt =
        quantity == CB_TLB_MISSES ? 0 : doubt_of_streams(object, quantity - CB_L2_MISSES);
    return sum * (1 + fmin(fmax(1 - chance, 0) / fmax(chance * timings, 1e-9), MOST_WIDENING)) +
           doubt / sum;
}

static double find_waits_ns(const struct cb_latencies *latencies, const double *sums)
{
    return (sums[CB_L1_MISSES] * latencies->from_l2 +
            (sums[CB_L2_MISSES] + sums[CB_TRUE_SHARING] + sums[CB_FALSE_SHARING]) *
                latencies->from_l3 +
            sums[CB_L3_MISSES] * latencies->from_memory) /
           latencies->ticks_per_ns;
}

static struct cb_error *add_to_tally(struct cb_burst_counter *counter,
                                     const struct cb_burst_cell *cell, uint32_t slice)
{
    struct cb_tally *tally = cb_collector_tally(counter->collector);
    const struct cb_field_counter *place = cell->counter;
    struct cb_object *object = tally->objects->all.items[place->object];
    object->sampled = true;
    object->footprint.waits_ns += find_waits_ns(counter->latencies, cell->sums);
    for (int quantity = 0; quantity < CB_BURST_QUANTITIES; quantity++) {
        uint64_t value =
            counter->metrics[quantity] ? round_fairly(counter, cell->sums[quantity]) : 0;
        if (!value)
            continue;
        /* As in a simulation, detail is not kept by field or time. */
        bool is_detail = quantity >= CB_CONFLICTS;
        struct cb_amount *amount = cb_tally_amount(
            tally, (struct cb_count_key){counter->metrics[quantity], place->object, place->location,
                                         place->thread, is_detail ? 0 : place->field,
                                         is_detail ? 0 : slice});
        CB_TRY_ALLOC(amount);
        cb_amount_add(amount,
                      (struct cb_amount){value, cell->misses,
                                         (double)value * square_factor(cell->object, quantity)});
    }
    return NULL;
}

struct cb_error *cb_estimate_misses(struct cb_burst_counter *counter,
                                    const struct cb_burst_event *event)
{
    double sharing_weight = weigh_sharing(counter, event);
    counter->missed_cells.count = 0;
    cb_vector_for_each (miss, &counter->misses)
        CB_TRY(add_to_sums(counter, miss, miss->sharing ? sharing_weight : event->miss_weight));
    struct cb_tally *tally = cb_collector_tally(counter->collector);
    CB_TRY(cb_tally_reach(tally, event->nanoseconds));
    cb_vector_for_each (cell, &counter->missed_cells)
        CB_TRY(add_to_tally(counter, *cell, cb_tally_slice(tally, event->nanoseconds)));
    return NULL;
}
