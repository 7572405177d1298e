/* SPDX-License-Identifier: MIT */
#include "sim/shadows.h"

static int64_t last_level_misses(const struct cb_hierarchy_setup *setup)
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

struct cb_error *cb_run_shadows(struct cb_shadows *shadows, struct cb_hierarchies *hierarchies,
                                uint32_t pid, uint32_t tid, const struct cb_access *accesses,
                                size_t count)
{
    int64_t undisturbed = last_level_misses(&hierarchies->setup);
    for (unsigned i = 0; i < shadows->count; i++) {
        struct cb_shadow *shadow = &shadows->items[i];
        struct cb_hierarchy *hierarchy = cb_hierarchy_of(hierarchies, pid, 1 + i);
        CB_TRY_ALLOC(hierarchy);
        CB_TRY(cb_hierarchy_run(hierarchy, tid, accesses, count, NULL));
        shadow->extra_misses += last_level_misses(&hierarchies->setup) - undisturbed;
        CB_TRY(cb_hierarchy_run(hierarchy, tid, shadow->accesses, shadow->count, NULL));
        shadow->extra_misses += last_level_misses(&hierarchies->setup);
        shadow->count = 0;
    }
    return NULL;
}
