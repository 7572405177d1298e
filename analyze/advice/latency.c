/* SPDX-License-Identifier: MIT */
/* Advice that makes misses cheaper, and not fewer: software prefetches, and huge pages. */
#include <math.h>

#include "analyze/advice/gains.h"
#include "analyze/advice/rules.h"
#include "analyze/time/faults.h"
#include "analyze/time/misses.h"

/** A prefetch that is early does no harm, and memory is often slower than measured. */
#define DISTANCE_MARGIN 1.5
#define LONGEST_DISTANCE 64
/** With fewer rounds, most prefetches of a loop with computed addresses would be past its end. */
#define FEWEST_ROUNDS 32

static const struct cb_accessor *accessor_of(const struct cb_evidence *evidence,
                                             const struct cb_access_point *point)
{
    return cb_map_get(&evidence->time->model.accessors, point->instruction, 0);
}

/** Null unless the point's loop could prefetch for it. */
static const struct cb_hot_loop *prefetching_loop(const struct cb_evidence *evidence,
                                                  const struct cb_access_point *point)
{
    const struct cb_accessor *accessor = accessor_of(evidence, point);
    if (!accessor || point->callee || point->chases ||
        (point->walk != CB_WALK_IRREGULAR && point->walk != CB_WALK_STRIDED))
        return NULL;
    const struct cb_hot_loop *loop = cb_hot_loop_of(evidence->time, accessor);
    enum cb_foresight foresight = loop ? cb_foresight_of(&loop->round, accessor) : CB_UNFORESEEABLE;
    return foresight == CB_LOOKED_UP ||
                   (foresight == CB_COMPUTED && loop->rounds_per_entry >= FEWEST_ROUNDS)
               ? loop
               : NULL;
}

/** The point with most waiting, among those that a prefetch could help if @p to_prefetch. */
static const struct cb_access_point *find_leader(const struct cb_evidence *evidence, size_t metric,
                                                 bool to_prefetch)
{
    const struct cb_access_point *leader = NULL;
    cb_vector_for_each (point, &evidence->points) {
        if (point->values[metric] > (leader ? leader->values[metric] : 0) &&
            (!to_prefetch || prefetching_loop(evidence, point)))
            leader = point;
    }
    return leader;
}

static void start_piece(const struct cb_evidence *evidence, const struct cb_access_point *leader,
                        size_t metric, struct cb_advice *piece)
{
    piece->metric = metric;
    piece->unit = evidence->profile->metrics.items[metric].unit;
    piece->total = evidence->row->values[metric];
    piece->place = leader->place;
    piece->loop = leader->loop;
    piece->callee = leader->callee;
}

static uint64_t find_distance(const struct cb_time_analysis *time, const struct cb_hot_loop *loop,
                              const struct cb_accessor *accessor, double gain)
{
    const struct cb_time_model *model = &time->model;
    unsigned supplier = cb_memory_supplier(model);
    while (supplier && 10 * accessor->served[supplier] < accessor->served[supplier - 1])
        supplier--;
    double latency = model->costs[supplier].latency;
    if (10 * accessor->served[CB_PAGE_TABLE] > accessor->served[supplier])
        latency += cb_walk_latency(model->machine, accessor->object_bytes);
    double round = (cb_region_cycles(&loop->region) - gain) / loop->region.executions;
    double rounds = DISTANCE_MARGIN * latency / fmax(round, loop->bounds.schedule);
    return (uint64_t)fmin(exp2(ceil(log2(fmax(rounds, 1)))), LONGEST_DISTANCE);
}

struct cb_error *cb_find_prefetch(const struct cb_evidence *evidence, struct cb_advice *ret)
{
    struct cb_time_analysis *time = evidence->time;
    int64_t cycles = cb_find_unit(evidence->profile, CB_UNIT_CYCLES);
    const struct cb_access_point *leader = cycles < 0 ? NULL : find_leader(evidence, cycles, true);
    if (!leader)
        return NULL;
    start_piece(evidence, leader, cycles, ret);
    ret->loop_row = leader->loop_row;
    ret->hot_loop = prefetching_loop(evidence, leader);
    cb_vector_for_each (point, &evidence->points) {
        if (!point->values[cycles] || prefetching_loop(evidence, point) != ret->hot_loop)
            continue;
        ret->explained += point->values[cycles];
        CB_TRY(cb_add_advised_point(evidence, point, 1, ret));
    }
    if ((double)ret->explained >= CB_NOTABLE_GAIN * time->cycles)
        CB_TRY(cb_find_gain(evidence->profile, time, &ret, 1));
    if (ret->gain.share < CB_NOTABLE_GAIN)
        ret->gain.kind = CB_NO_GAIN;
    ret->distance = find_distance(time, ret->hot_loop, accessor_of(evidence, leader),
                                  ret->gain.share * time->cycles);
    return NULL;
}

struct cb_error *cb_find_huge_pages(const struct cb_evidence *evidence, struct cb_advice *ret)
{
    struct cb_time_analysis *time = evidence->time;
    const struct cb_machine *machine = time->model.machine;
    const struct cb_row *row = evidence->row;
    int64_t walks = cb_find_unit(evidence->profile, CB_UNIT_WALKS);
    /* The pages of a file are the page cache's. */
    if (walks < 0 || row->bytes < CB_LEAST_HUGE_PAGED ||
        (row->kind == CB_KIND_MMAP && !row->blocks))
        return NULL;
    struct cb_page_faults faults;
    CB_TRY(cb_count_faults(&time->model, row->object, &faults));
    const struct cb_access_point *leader = find_leader(evidence, walks, false);
    if (faults.has_huge_pages || !leader)
        return NULL;
    start_piece(evidence, leader, walks, ret);
    ret->explained = ret->total;
    ret->pages = (uint64_t)faults.small;
    cb_vector_for_each (point, &evidence->points)
        CB_TRY(cb_add_advised_point(evidence, point, point->values[walks] > 0, ret));
    CB_TRY(cb_find_gain(evidence->profile, time, &ret, 1));
    double cycles =
        ret->gain.share * time->cycles +
        (double)ret->pages * (cb_fault_cycles(machine, false) - cb_fault_cycles(machine, true));
    /* A hypervisor may still map the memory in small pages. */
    cb_set_gain(time, cycles >= CB_NOTABLE_GAIN * time->cycles ? CB_GAIN_AT_MOST : CB_NO_GAIN,
                cycles, ret);
    return NULL;
}
