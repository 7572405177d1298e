/* SPDX-License-Identifier: MIT */
/** @file The collector's parts, for the files that make it up. */
#ifndef CB_COLLECT_STATE_H
#define CB_COLLECT_STATE_H

#include "collect/collector.h"
#include "collect/mappings.h"
#include "collect/objects.h"
#include "collect/tally.h"
#include "collect/tasks.h"

struct cb_collector {
    struct cb_collector_options options;
    struct cb_namer *namer;
    struct cb_tasks tasks;
    struct cb_modules modules;
    struct cb_objects objects;
    struct cb_tally tally;
    /** All samples, and those that are in no row. */
    uint64_t samples, samples_without_address, samples_in_profiler;
    uint64_t lost, throttled;
    bool lacks_unwinder;
    /** When the mappings were last read again after a loss, in nanoseconds. */
    uint64_t last_recovery;
};

#endif
