/* SPDX-License-Identifier: MIT */
/* What pages cost: the TLB, walks and faults. */
#include <math.h>
#include <sys/mman.h>

#include "base/hash.h"
#include "base/process.h"
#include "machine/probes/sets.h"

#define FEWEST_PAGES 256
#define MOST_PAGES 16384
/** Of the whole rise. It is under a half, as walks also get slower with the number of pages. */
#define KNEE_HEIGHT 0.4
#define LEAST_WALK_NS 2
#define TIMED_LOADS 16384
#define FAULTED_BYTES ((size_t)8 << 20)
#define HUGE_PAGE_SETTINGS "/sys/kernel/mm/transparent_hugepage"
/** Lines this far apart need few pages, and are not fetched with each other. */
#define DENSE_SPACING (4 * CB_PROBE_LINE)

static double time_lines(struct cb_bench *bench, size_t count, size_t spacing,
                         enum cb_probe_access order)
{
    struct cb_test_memory *memory = &bench->memory;
    cb_scatter_offsets(memory, count, spacing, &bench->random);
    for (int i = 0; i < 3; i++)
        cb_access_offsets(memory->start, memory->offsets, count, CB_INDEPENDENT_LOADS);
    size_t loads = 0;
    double start = cb_thread_ns();
    for (; loads < TIMED_LOADS; loads += count)
        cb_access_offsets(memory->start, memory->offsets, count, order);
    return (cb_thread_ns() - start) / (double)loads;
}

static double time_line_per_page(struct cb_bench *bench, unsigned order, size_t count)
{
    return time_lines(bench, count, bench->memory.page_size, order);
}

/** As many lines, and so the same cache misses, without the walks. */
static double time_dense_lines(struct cb_bench *bench, unsigned order, size_t count)
{
    return time_lines(bench, count, DENSE_SPACING, order);
}

/** The loads that are not timed bring the page tables into the caches, as in a long run. */
static double time_anywhere(struct cb_bench *bench, unsigned order, size_t timed)
{
    struct cb_test_memory *memory = &bench->memory;
    for (size_t i = 0; i < CB_MAX_PROBE_OFFSETS; i++)
        memory->offsets[i] =
            cb_random_below(&bench->random, memory->size / CB_PROBE_LINE) * CB_PROBE_LINE;
    size_t warming = CB_MAX_PROBE_OFFSETS - timed;
    cb_access_offsets(memory->start, memory->offsets, warming, CB_INDEPENDENT_LOADS);
    double start = cb_thread_ns();
    cb_access_offsets(memory->start, memory->offsets + warming, timed, order);
    return (cb_thread_ns() - start) / (double)timed;
}

/** The pages have been in use before, so a hypervisor has no faults of its own for them. */
static double time_faults(struct cb_bench *bench, unsigned variant, size_t size)
{
    (void)variant;
    char *memory = cb_take_cold_memory(&bench->memory, size);
    double start = cb_thread_ns();
    madvise(memory, size, MADV_DONTNEED);
    for (size_t at = 0; at < size; at += bench->memory.page_size)
        ((volatile uintptr_t *)(memory + at))[1] = (uintptr_t)memory + at;
    return (cb_thread_ns() - start) * (double)bench->memory.page_size / (double)size;
}

/** Powers of two, and the numbers halfway between them. */
static size_t next_count(size_t count)
{
    return count & (count - 1) ? count / 3 * 4 : count / 2 * 3;
}

static void plan(struct cb_bench *bench)
{
    size_t most = CB_MIN(MOST_PAGES, bench->memory.size / bench->memory.page_size);
    for (size_t count = FEWEST_PAGES; count <= most; count = next_count(count)) {
        cb_add_probe(bench, CB_LONG_TRIAL, time_dense_lines, CB_DEPENDENT_LOADS, count);
        cb_add_probe(bench, CB_LONG_TRIAL, time_line_per_page, CB_DEPENDENT_LOADS, count);
    }
    cb_add_probe(bench, CB_LONG_TRIAL, time_anywhere, CB_DEPENDENT_LOADS, TIMED_LOADS);
    cb_add_probe(bench, CB_LONG_TRIAL, time_anywhere, CB_INDEPENDENT_LOADS, TIMED_LOADS);
    cb_add_probe(bench, CB_LONG_TRIAL, time_faults, 0, FAULTED_BYTES);
}

/** What a page of its own adds to a load, by the number of pages. */
static struct cb_probe_curve read_walks(const struct cb_bench *bench, double quantile)
{
    struct cb_probe_curve walks =
        cb_read_curve(bench, time_line_per_page, CB_DEPENDENT_LOADS, quantile);
    struct cb_probe_curve dense =
        cb_read_curve(bench, time_dense_lines, CB_DEPENDENT_LOADS, quantile);
    for (size_t i = 0; i < walks.count; i++)
        walks.ns[i] -= cb_curve_at(&dense, walks.x[i]);
    return walks;
}

static void conclude(const struct cb_bench *bench, struct cb_machine *machine)
{
    machine->page_size = bench->memory.page_size;
    machine->page_fault_ns = cb_probe_ns(bench, time_faults, 0, CB_MEDIAN);

    /* The fewest pages miss only the first level of the TLB. */
    struct cb_probe_curve walks = read_walks(bench, CB_LEAST);
    double rise_ns = cb_curve_at(&walks, 4.0 * machine->tlb_entries) - walks.ns[0];
    double crossing = cb_curve_crossing(&walks, walks.ns[0] + KNEE_HEIGHT * rise_ns);
    if (crossing > 0 && rise_ns > LEAST_WALK_NS) {
        machine->tlb_entries = FEWEST_PAGES;
        while ((double)next_count(machine->tlb_entries) <= crossing)
            machine->tlb_entries = next_count(machine->tlb_entries);
    } else {
        cb_add_source(machine, "The trials did not show tlb_entries, so that is the preset's.");
    }

    walks = read_walks(bench, CB_MEDIAN);
    machine->near_walk_ns = cb_curve_at(&walks, 4.0 * machine->tlb_entries);
    machine->far_walk_ns = fmax(cb_probe_ns(bench, time_anywhere, CB_DEPENDENT_LOADS, CB_MEDIAN) -
                                    machine->levels[machine->level_count - 1].latency_ns,
                                machine->near_walk_ns);
    machine->walk_overlap =
        machine->far_walk_ns / cb_probe_ns(bench, time_anywhere, CB_INDEPENDENT_LOADS, CB_MEDIAN);

    if (bench->memory.size < CB_MOST_TEST_MEMORY)
        cb_add_source(machine, "With under %zu MB to measure in, far_walk_ns may be too low.",
                      CB_MOST_TEST_MEMORY >> 20);
    char setting[64];
    cb_read_small_file(setting, sizeof(setting), HUGE_PAGE_SETTINGS "/enabled");
    if (strstr(setting, "[always]")) {
        cb_read_small_file(setting, sizeof(setting), HUGE_PAGE_SETTINGS "/hpage_pmd_size");
        machine->huge_page_size = strtoul(setting, NULL, 10);
    }
}

const struct cb_probe_set cb_tlb_probes = {plan, conclude};
