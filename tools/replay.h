/* SPDX-License-Identifier: MIT */
/** @file `--trace FILE`: a trace takes the program's place in `sim`, `search` and `compare`. */
#ifndef CB_TOOLS_REPLAY_H
#define CB_TOOLS_REPLAY_H

#include "tools/replay_input.h"
#include "tools/simulated_run.h"

struct cb_trace_replay {
    /** As messages have it. */
    const char *name;
    struct cb_replay_input *input;
    /** Its facts are the decoding thread's while the replay runs. */
    struct cb_trace_source *source;
    /** Copies of those that it had at first. */
    struct cb_trace_facts facts;
    /** One for each simulation that it feeds. */
    CB_VECTOR(struct cb_replay_target) targets;
    /** How many accesses have been read. */
    uint64_t accesses;
    bool has_ended;
    /** Why it ended early: 0 or a signal, and null or what is wrong with the trace. */
    int stop_signal;
    struct cb_error *damage;
};

/**
 * The last step of parsing the options. Settles the run's geometry; and with --trace, opens the
 * trace and has the measurement replay it.
 */
struct cb_error *cb_settle_simulated_run(const struct cb_cache_settings *settings,
                                         char *const *command, struct cb_simulated_run *run);

/** The value of --loop. */
struct cb_error *cb_parse_loop(const char *text, uint32_t *ret);

/* Its parts, for a sweep. */
struct cb_error *cb_trace_replay_open(const struct cb_cache_settings *settings,
                                      char *const *command, struct cb_simulated_run *run);
/** Settles the geometry of a run whose replay is open, and checks that the trace suits it. */
struct cb_error *cb_trace_replay_settle(const struct cb_cache_settings *settings,
                                        struct cb_simulated_run *run);
/** Feeds all the runs in one pass, and saves their profiles. A trace that ends early is no error.
 */
struct cb_error *cb_trace_replay_run(struct cb_trace_replay *replay, struct cb_simulated_run *runs,
                                     size_t count);
/** Null, or the error with which to end after the results have been shown. */
struct cb_error *cb_trace_replay_verdict(const struct cb_trace_replay *replay);

/** Accepts null. Call after the runs' collectors have gone. */
void cb_trace_replay_destroy(struct cb_trace_replay *replay);

/** Says in the profile what the trace is and lacks. Call after the metrics have been written. */
void cb_trace_replay_write(const struct cb_trace_replay *replay, struct cb_writer *writer);

#endif
