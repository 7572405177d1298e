/* SPDX-License-Identifier: MIT */
/** @file Plays a perf.data file back as the events that live sampling would have given. */
#ifndef CB_SAMPLER_IMPORT_REPLAY_H
#define CB_SAMPLER_IMPORT_REPLAY_H

#include "sampler/import/perf_file.h"
#include "sampler/import/window.h"

/** About a million samples. */
#define CB_REPLAY_WINDOW (128 << 20)

/** How the ticks of SPE's timer become the kernel's time. Unknown while `multiplier` is 0. */
struct cb_time_conversion {
    uint64_t shift, multiplier, zero, cycles, mask;
};

/** Zero it, and set `receive` and `window.capacity`. */
struct cb_replay {
    struct cb_window window;
    /** Gets each event in time order. A sample has its weight and its thread, and no score. */
    struct cb_error *(*receive)(struct cb_replay *replay, const struct cb_recorded_event *origin,
                                struct cb_event *event);
    struct cb_description description;
    struct cb_perf_file *file;

    /** Records that made no sense, and samples that came after the window had moved on. */
    uint64_t malformed, late;
    /** The kernel reports lost records as they go, and newer perf lost samples at the end. */
    uint64_t lost_records, lost_samples;
    /** SPE: pauses for a full buffer, samples of no known thread, and of a guessed one. */
    uint64_t truncations, threadless, guessed;

    /** The event that writes SPE's trace, if there is one. */
    const struct cb_recorded_event *tracer;
    struct cb_time_conversion conversion;
    /** The latest time read, and that of the last change to threads or mappings passed on. */
    uint64_t latest, last_change;
    /** To a process id and to a thread id, each plus one. */
    struct cb_map pids_by_tid, tids_by_cpu;
};

/** Damage after the header ends the replay without an error: ask cb_perf_file_damage. */
struct cb_error *cb_replay_run(struct cb_replay *replay, FILE *stream);
void cb_replay_deinit(struct cb_replay *replay);

#endif
