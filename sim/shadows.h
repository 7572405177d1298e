/* SPDX-License-Identifier: MIT */
/** @file Copies of each process's caches that also see a profiler's own accesses. */
#ifndef CB_SIM_SHADOWS_H
#define CB_SIM_SHADOWS_H

#include "sim/hierarchy/hierarchy.h"

#define CB_MAX_SHADOWS 12

struct cb_shadow {
    /** How many more last-level misses it has had than the process's own caches. */
    int64_t extra_misses;
    size_t count;
    struct cb_access accesses[CB_MAX_BATCH_ACCESSES];
};

struct cb_shadows {
    unsigned count;
    struct cb_shadow items[CB_MAX_SHADOWS];
};

/** Adds an access that only this shadow sees, after the program's next few. */
static inline void cb_shadow_disturb(struct cb_shadow *shadow, uint64_t address)
{
    if (shadow->count < CB_ARRAY_SIZE(shadow->accesses))
        shadow->accesses[shadow->count++] = (struct cb_access){address, CB_ACCESS_READS};
}

/** Call while the findings are those of the same accesses on the process's own hierarchy. */
struct cb_error *cb_run_shadows(struct cb_shadows *shadows, struct cb_hierarchies *hierarchies,
                                uint32_t pid, uint32_t tid, const struct cb_access *accesses,
                                size_t count);

#endif
