/* SPDX-License-Identifier: MIT */
/** @file The collector's parts, for the .c files of collect/ alone. */
#ifndef CB_COLLECT_STATE_H
#define CB_COLLECT_STATE_H

#include "collect/collector.h"
#include "collect/contention.h"
#include "collect/objects/objects.h"
#include "collect/process/mappings.h"
#include "collect/process/tasks.h"
#include "collect/results/tally.h"

/** How far cb_collector_transcribe has come. */
struct cb_transcribed {
    size_t objects, locations;
    /** The first and the second path with large blocks, by the hash of their site's name. */
    struct cb_map large_paths;
};

struct cb_collector {
    struct cb_collector_options options;
    struct cb_namer *namer;
    struct cb_tasks tasks;
    struct cb_modules modules;
    struct cb_objects objects;
    struct cb_tally tally;
    struct cb_line_watch line_watch;
    CB_VECTOR(const struct cb_counter *) counters;
    /** The counter that takes samples, which is `sample_counter` unless another was added. */
    const struct cb_counter *sample_taker;
    struct cb_counter sample_counter;
    /** All samples, and those that are in no row. */
    uint64_t samples, samples_without_address, samples_in_profiler;
    uint64_t throttled;
    bool lacks_unwinder;
    bool hears_no_exits;
    /** The sum of the samples' weights. */
    uint64_t sampled_weight;
    /** Some process has passed a mark; and the first was a start, so that others do not count. */
    bool marked, needs_start;
    /** From the number of a CB_ALIAS to the ids of the thread that took it last. */
    struct cb_map aliases;
    /** What has been learned of stack frames, by the module and address of an instruction. */
    struct cb_map frame_variables, stack_moves, unwind_steps;
    /** For cb_guess_caller, by a library's routine and an object. */
    struct cb_map recent_callers;
    /** When the mappings were last read again after a loss, in nanoseconds. */
    uint64_t last_recovery;
    struct cb_transcribed transcribed;
};

#endif
