/* SPDX-License-Identifier: MIT */
#include "machine/measure.h"

#include <math.h>
#include <stdio.h>

#include "machine/keys.h"
#include "machine/probes/sets.h"

/** The share of the time after which the test memory stops growing. */
#define SHARE_FOR_PAGE_FAULTS 0.3

/** In this order, since each may use the figures of those before it. */
static const struct cb_probe_set *const probe_sets[] = {
    &cb_core_probes, &cb_queue_probes,    &cb_level_probes,
    &cb_tlb_probes,  &cb_prefetch_probes, &cb_sharing_probes,
};

/** Keeps three digits, which is more than a trial can tell, and stays within the key's range. */
static void tidy_figure(const struct cb_machine_key *key, void *owner)
{
    char digits[32];
    double value = cb_get_figure(key, owner);
    snprintf(digits, sizeof(digits), "%.3g", value);
    value = key->is_whole ? value : strtod(digits, NULL);
    cb_set_figure(key, owner, fmin(fmax(value, key->least), key->most));
}

static void tidy_figures(const struct cb_machine_key *keys, void *owner)
{
    for (; keys->name; keys++)
        tidy_figure(keys, owner);
}

static void tidy_machine(struct cb_machine *machine)
{
    tidy_figures(cb_machine_keys, machine);
    for (unsigned i = 0; i < machine->level_count; i++)
        tidy_figures(cb_level_keys, &machine->levels[i]);
    for (unsigned i = 0; i < machine->unit_count; i++)
        tidy_figure(&cb_unit_count_key, &machine->units[i]);
    for (unsigned i = 0; i < CB_INSTRUCTION_CLASSES; i++) {
        struct cb_class_cost *cost = &machine->classes[i];
        tidy_figures(cb_class_keys, cost);
        for (unsigned use = 0; use < CB_MAX_CLASS_USES && cost->uses[use].cycles > 0; use++)
            tidy_figure(&cb_unit_cycles_key, &cost->uses[use]);
    }
}

static struct cb_error *measure(struct cb_bench *bench, double seconds, void (*show_progress)(void),
                                struct cb_machine *machine)
{
    double start = cb_wall_ns();
    CB_TRY(cb_load_machine(bench->preset, machine));
    CB_TRY(cb_parse_geometry("host", CB_HOST_CACHE_FOLDER, &bench->caches));
    if (bench->caches.level_count < 2)
        CB_TRY(cb_parse_geometry(bench->preset, CB_HOST_CACHE_FOLDER, &bench->caches));
    CB_TRY(cb_test_memory_init(&bench->memory, start + seconds * 1e9 * SHARE_FOR_PAGE_FAULTS));
    for (size_t i = 0; i < CB_ARRAY_SIZE(probe_sets); i++)
        probe_sets[i]->plan(bench);
    CB_TRY(cb_run_trials(bench, start + seconds * 1e9, show_progress));

    snprintf(machine->name, sizeof(machine->name), "measured %s", bench->preset);
    *machine->sources = '\0';
    cb_add_source(machine,
                  "Measured by `cacheblame machine` in %.3g s with %zu MB, except as noted below.",
                  (cb_wall_ns() - start) / 1e9, bench->memory.size >> 20);
    for (size_t i = 0; i < CB_ARRAY_SIZE(probe_sets); i++)
        probe_sets[i]->conclude(bench, machine);
    tidy_machine(machine);
    return NULL;
}

struct cb_error *cb_measure_machine(double seconds, void (*show_progress)(void),
                                    struct cb_machine *ret)
{
    struct cb_bench bench = {.preset = cb_host_preset(), .cpu = sched_getcpu()};
    /* A move to another core would leave the warmed caches behind. */
    bool is_pinned = sched_getaffinity(0, sizeof(bench.allowed_cpus), &bench.allowed_cpus) == 0 &&
                     cb_pin_thread(bench.cpu);
    if (!is_pinned)
        CPU_ZERO(&bench.allowed_cpus);
    struct cb_error *error = measure(&bench, seconds, show_progress, ret);
    if (is_pinned)
        sched_setaffinity(0, sizeof(bench.allowed_cpus), &bench.allowed_cpus);
    cb_bench_deinit(&bench);
    return error;
}
