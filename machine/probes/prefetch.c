/* SPDX-License-Identifier: MIT */
/*
 * What the prefetchers follow. Each load waits for the one before, so only a prefetcher can make it
 * faster than memory's latency.
 */
#include <math.h>

#include "base/hash.h"
#include "machine/probes/sets.h"

#define STREAM_LOADS 32768
#define STRIDE_LOADS 768
#define SHORTEST_STRIDE 256
#define LONGEST_STRIDE 65536

static const unsigned stream_counts[] = {1, 2, 4, 8, 12, 16, 20, 24, 28, 32, 40, 48, 64, 96, 128};

static double time_offsets(struct cb_test_memory *memory, size_t count, size_t size)
{
    char *base = cb_take_cold_memory(memory, size);
    double start = cb_thread_ns();
    cb_access_offsets(base, memory->offsets, count, CB_DEPENDENT_LOADS);
    return (cb_thread_ns() - start) / (double)count;
}

static double time_interleaved(struct cb_bench *bench, unsigned variant, size_t streams)
{
    (void)variant;
    /* Streams at even distances could share sets, and the step between them would be a stride. */
    size_t lines = STREAM_LOADS / streams, room = 2 * lines * CB_PROBE_LINE;
    uint32_t *offsets = bench->memory.offsets;
    cb_shuffle_offsets(&bench->memory, streams, room, &bench->random);
    for (size_t i = 0; i < streams; i++)
        offsets[i] += cb_random_below(&bench->random, lines) * CB_PROBE_LINE;
    for (size_t i = streams; i < lines * streams; i++)
        offsets[i] = offsets[i - streams] + CB_PROBE_LINE;
    return time_offsets(&bench->memory, lines * streams, streams * room);
}

/** Steps by a line less than @p stride, since a power of two would use few sets. */
static double time_stride(struct cb_bench *bench, unsigned variant, size_t stride)
{
    (void)variant;
    for (size_t i = 0; i < STRIDE_LOADS; i++)
        bench->memory.offsets[i] = i * (stride - CB_PROBE_LINE);
    return time_offsets(&bench->memory, STRIDE_LOADS, STRIDE_LOADS * stride);
}

static void plan(struct cb_bench *bench)
{
    for (size_t i = 0; i < CB_ARRAY_SIZE(stream_counts); i++)
        cb_add_probe(bench, CB_LONG_TRIAL, time_interleaved, 0, stream_counts[i]);
    for (size_t stride = SHORTEST_STRIDE; stride <= LONGEST_STRIDE; stride *= 2)
        cb_add_probe(bench, CB_LONG_TRIAL, time_stride, 0, stride);
}

/** The last `x` at which the curve is below @p ns, or 0. A prefetcher may fail at a single one. */
static unsigned last_below(const struct cb_probe_curve *curve, double ns)
{
    unsigned last = 0;
    for (size_t i = 0; i < curve->count; i++)
        last = curve->ns[i] < ns ? (unsigned)curve->x[i] : last;
    return last;
}

static void conclude(const struct cb_bench *bench, struct cb_machine *machine)
{
    double memory_ns = machine->levels[machine->level_count - 1].latency_ns;
    /* Other prefetchers still help beyond the knee, so the time may stay far below memory's. */
    struct cb_probe_curve curve = cb_read_curve(bench, time_interleaved, 0, CB_MEDIAN);
    double best_ns = memory_ns;
    for (size_t i = 0; i < curve.count; i++)
        best_ns = fmin(best_ns, curve.ns[i]);
    machine->streams = last_below(&curve, fmin(sqrt(best_ns * memory_ns), memory_ns / 2));

    curve = cb_read_curve(bench, time_stride, 0, CB_MEDIAN);
    machine->longest_stride = last_below(&curve, memory_ns / 2);
    if (machine->longest_stride == LONGEST_STRIDE)
        cb_add_source(machine, "No stride longer than longest_stride_bytes was tried.");
    if (!machine->longest_stride && machine->streams)
        machine->longest_stride = CB_PROBE_LINE;
}

const struct cb_probe_set cb_prefetch_probes = {plan, conclude};
