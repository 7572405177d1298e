/* SPDX-License-Identifier: MIT */
/* The time of a load of a line that another core has just written. */
#include <math.h>
#include <stdatomic.h>

#include "base/process.h"
#include "base/thread.h"
#include "machine/probes/sets.h"

/** Few enough to stay in the writer's first level, and too far apart to be fetched together. */
#define LINES 128
#define SPACING (16 * CB_PROBE_LINE)

struct writer {
    const struct cb_test_memory *memory;
    int cpu;
    bool is_pinned;
    atomic_bool has_written, may_end;
};

static void *write_lines(void *argument)
{
    struct writer *writer = argument;
    writer->is_pinned = cb_pin_thread(writer->cpu);
    for (size_t i = 0; i < LINES; i++)
        ((uint64_t *)(writer->memory->start + writer->memory->offsets[i]))[1]++;
    writer->has_written = true;
    /* A core that sleeps may empty its caches. */
    while (!writer->may_end) {
        if (!writer->is_pinned)
            sched_yield();
    }
    return NULL;
}

static double time_shared_line(struct cb_bench *bench, unsigned cpu, size_t lines)
{
    struct cb_test_memory *memory = &bench->memory;
    cb_scatter_offsets(memory, lines, SPACING, &bench->random);
    struct writer writer = {.memory = memory, .cpu = (int)cpu};
    pthread_t thread;
    struct cb_error *error = cb_thread_start(write_lines, &writer, &thread);
    if (error) {
        cb_error_destroy(error);
        return NAN;
    }
    /* The writer starts on this CPU, and needs it in order to leave. */
    while (!writer.has_written)
        sched_yield();
    double start = cb_wall_ns();
    cb_access_offsets(memory->start, memory->offsets, lines, CB_DEPENDENT_LOADS);
    double ns = (cb_wall_ns() - start) / (double)lines;
    writer.may_end = true;
    pthread_join(thread, NULL);
    return writer.is_pinned ? ns : NAN;
}

/** False if the kernel does not say. */
static bool have_same(const char *topology, int cpu, int other)
{
    char texts[2][256];
    for (int i = 0; i < 2; i++)
        cb_read_small_file(texts[i], sizeof(texts[i]), "/sys/devices/system/cpu/cpu%d/topology/%s",
                           i ? other : cpu, topology);
    return *texts[0] && strcmp(texts[0], texts[1]) == 0;
}

/** The nearest CPU of another core, if possible in the same package. -1 if there is none. */
static int find_other_core(const struct cb_bench *bench)
{
    int best = -1, best_distance = INT32_MAX;
    for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
        if (cpu == bench->cpu || !CPU_ISSET(cpu, &bench->allowed_cpus) ||
            have_same("thread_siblings_list", bench->cpu, cpu))
            continue;
        int distance = abs(cpu - bench->cpu) +
                       (have_same("physical_package_id", bench->cpu, cpu) ? 0 : CPU_SETSIZE);
        if (distance < best_distance) {
            best = cpu;
            best_distance = distance;
        }
    }
    return best;
}

static void plan(struct cb_bench *bench)
{
    int cpu = find_other_core(bench);
    if (cpu >= 0)
        cb_add_probe(bench, CB_LONG_TRIAL, time_shared_line, cpu, LINES);
}

static void conclude(const struct cb_bench *bench, struct cb_machine *machine)
{
    double ns = cb_probe_ns(bench, time_shared_line, find_other_core(bench), CB_MEDIAN);
    if (isnan(ns))
        cb_add_source(machine, "No thread could run on a second core, so shared_line_ns is the "
                               "preset's.");
    else
        machine->shared_line_ns = ns;
}

const struct cb_probe_set cb_sharing_probes = {plan, conclude};
