/* SPDX-License-Identifier: MIT */
/** @file The PEBS events that give data addresses, for each kind of Intel core. */
#ifndef CB_SAMPLER_HARDWARE_INTEL_CORES_H
#define CB_SAMPLER_HARDWARE_INTEL_CORES_H

#include "sampler/hardware/platform.h"

#define CB_INTEL_AUXILIARY_EVENT 0x8203

struct cb_intel_event {
    uint64_t config;
    /** The levels whose misses it counts. A level's events count no miss twice. */
    uint32_t levels;
    /** As in Intel's lists. */
    const char *name;
};

struct cb_intel_core {
    /** Load misses. The first without a name ends them. */
    struct cb_intel_event misses[5];
    /** Without a name if the core has none, or if only sysfs knows. */
    struct cb_intel_event latency, stores;
    /** Load latency works only in a group that CB_INTEL_AUXILIARY_EVENT leads. */
    bool needs_leader;
};

/** @p pmu is its name in sysfs. A core that is not known has no events. */
const struct cb_intel_core *cb_intel_core(const struct cb_processor *processor, const char *pmu);

#endif
