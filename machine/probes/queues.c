/* SPDX-License-Identifier: MIT */
/*
 * The sizes of the core's queues. Two misses overlap only while the fillers between them fit in
 * the queue, so the time of a miss doubles at its size.
 */
#include <math.h>

#include "base/hash.h"
#include "machine/probes/kernels.h"
#include "machine/probes/sets.h"

#define WARMING_MISSES 16
#define TIMED_MISSES 128
#define FEWEST_FILLERS 16
/** Of the time with few fillers: halfway to twice that. */
#define STEP_HEIGHT 1.5
/** Low, as a busy hyperthread takes half of each queue. The least would be a lucky run of hits. */
#define QUANTILE 0.05

static const size_t most_fillers[CB_FILLER_KINDS] = {CB_MAX_FILLERS, 320, 200};

static double time_miss(struct cb_bench *bench, unsigned filler, size_t fillers)
{
    struct cb_test_memory *memory = &bench->memory;
    for (size_t i = 0; i < WARMING_MISSES + TIMED_MISSES; i++)
        memory->offsets[i] =
            cb_random_below(&bench->random, memory->size / CB_PROBE_LINE) * CB_PROBE_LINE;
    cb_queue_kernel *kernel = cb_find_queue_kernel(filler);
    kernel(memory->start, memory->offsets, WARMING_MISSES, fillers);
    double start = cb_wall_ns();
    kernel(memory->start, memory->offsets + WARMING_MISSES, TIMED_MISSES, fillers);
    return (cb_wall_ns() - start) / TIMED_MISSES;
}

static void plan(struct cb_bench *bench)
{
    for (unsigned filler = 0; filler < CB_FILLER_KINDS && cb_find_queue_kernel(filler); filler++) {
        for (size_t count = FEWEST_FILLERS; count <= most_fillers[filler]; count += 4 + count / 24)
            cb_add_probe(bench, CB_SHORT_TRIAL, time_miss, filler, count);
    }
}

static void conclude(const struct cb_bench *bench, struct cb_machine *machine)
{
    static const char *const keys[CB_FILLER_KINDS] = {"window_slots", "waiting_instructions",
                                                      "stores_in_flight"};
    unsigned *sizes[CB_FILLER_KINDS] = {&machine->window, &machine->waiting, &machine->stores};
    for (unsigned filler = 0; filler < CB_FILLER_KINDS && cb_find_queue_kernel(filler); filler++) {
        struct cb_probe_curve curve = cb_read_curve(bench, time_miss, filler, QUANTILE);
        double size = cb_curve_crossing(&curve, STEP_HEIGHT * curve.ns[0]);
        if (size > 0)
            *sizes[filler] = 8 * (unsigned)round(size / 8);
        else
            cb_add_source(machine, "The trials did not show %s, so that is the preset's.",
                          keys[filler]);
    }
}

const struct cb_probe_set cb_queue_probes = {plan, conclude};
