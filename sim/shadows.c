/* SPDX-License-Identifier: MIT */
/* Copies of a process's caches that also see a profiler's own accesses. */
#include "sim/state.h"

void cb_simulation_disturb(struct cb_simulation *simulation, unsigned index, uint64_t address)
{
    struct cb_shadow *shadow = &simulation->shadows[index];
    if (shadow->count < CB_ARRAY_SIZE(shadow->accesses))
        shadow->accesses[shadow->count++] = (struct cb_access){address, CB_ACCESS_READS};
}

int64_t cb_simulation_extra_misses(const struct cb_simulation *simulation, unsigned index)
{
    return simulation->shadows[index].extra_misses;
}

static int64_t last_level_misses(const struct cb_machine_setup *setup)
{
    int64_t misses = 0;
    uint32_t counted = UINT32_MAX;
    cb_vector_for_each (finding, &setup->findings) {
        if (cb_result_at(finding->outcome, setup->geometry.level_count - 1) < CB_MISS)
            continue;
        misses += finding->access != counted;
        counted = finding->access;
    }
    return misses;
}

struct cb_error *cb_run_shadows(struct cb_simulation *simulation, struct cb_sim_process *process,
                                const struct cb_access *accesses, size_t count)
{
    struct cb_machine_setup *setup = &simulation->setup;
    int64_t undisturbed = simulation->options.shadows ? last_level_misses(setup) : 0;
    for (unsigned i = 0; i < simulation->options.shadows; i++) {
        struct cb_shadow *shadow = &simulation->shadows[i];
        CB_TRY_ALLOC(process->shadows[i] || (process->shadows[i] = cb_machine_create(setup)));
        CB_TRY(cb_machine_run(process->shadows[i], process->tid, accesses, count, NULL));
        shadow->extra_misses += last_level_misses(setup) - undisturbed;
        CB_TRY(cb_machine_run(process->shadows[i], process->tid, shadow->accesses, shadow->count,
                              NULL));
        shadow->extra_misses += last_level_misses(setup);
        shadow->count = 0;
    }
    return NULL;
}
