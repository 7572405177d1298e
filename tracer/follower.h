/* SPDX-License-Identifier: MIT */
/**
 * @file Follows the processes, threads and points of batches, and hands their accesses to sinks.
 *
 * It gives the events to the collector, and decides which accesses count. The others still go to
 * the sinks, so that they warm the caches.
 */
#ifndef CB_TRACER_FOLLOWER_H
#define CB_TRACER_FOLLOWER_H

#include "tracer/sink.h"

#define CB_MAX_SINKS 8

struct cb_follower;

/** The part of a run that counts. Zeroed, it is the whole. */
struct cb_counted_part {
    /** Null, or a pattern for the function within which to count. It needs block marks. */
    const char *within;
    /** How many of the accesses that would count to pass over, and the most to count, or 0. */
    uint64_t skip, limit;
    /** Nothing counts before the program's first start mark, nor need it warm the caches. */
    bool skips_to_start;
};

struct cb_follower_options {
    struct cb_counted_part part;
    /** The sinks get only the accesses that count. */
    bool drops_uncounted;
    /** Accesses count even where the marks of cacheblame.h have stopped counting. */
    bool ignores_marks;
    /** Software prefetches and non-temporal stores go to `take` with their points, as they came. */
    bool keeps_hinted;
    /** Sinks want callers, and the batches have all calls and returns in their true order. */
    bool follows_calls;
};

/** Destroy what it gives even after an error. */
struct cb_error *cb_follower_create(const struct cb_follower_options *options,
                                    struct cb_collector *collector, struct cb_follower **ret);
/** Destroys its sinks too. Accepts null. */
void cb_follower_destroy(struct cb_follower *follower);

/**
 * Call before the first process starts. Sinks are called in the order in which they were added. The
 * follower owns the sink even after an error. @p counter is null, or added to the collector.
 */
struct cb_error *cb_follower_add_sink(struct cb_follower *follower, struct cb_sink sink,
                                      const struct cb_counter *counter);

struct cb_collector *cb_follower_collector(const struct cb_follower *follower);

/** Whether a parent's batches have got as far as the fork that made @p pid. */
bool cb_follower_has_forked(const struct cb_follower *follower, uint32_t pid);
/** Starts a program image, which inherits from that fork if there was one. */
struct cb_error *cb_follower_start_process(struct cb_follower *follower, uint32_t pid);
/* These two are for a process that has started and not ended. */
struct cb_error *cb_follower_apply(struct cb_follower *follower, uint32_t pid,
                                   const struct cb_batch *batch);
struct cb_error *cb_follower_end_process(struct cb_follower *follower, uint32_t pid);

struct cb_follower_status {
    /** All so far, those that count, and those that `skip` has passed over. */
    uint64_t accesses, counted_accesses, skipped;
    /** How many of `accesses` have a hint. They never count. */
    uint64_t hinted;
    uint64_t instructions;
    /** The most threads that a process had at once. */
    size_t most_threads;
    bool reached_limit;
    /** Some process has passed a start mark. */
    bool has_started;
    /** Some code of the `within` function has run. */
    bool entered;
    /** The first instruction that the tracer could not run, as "function (file:line)", or null. */
    const char *undecoded_at;
    bool undecoded_is_avx512;
};

const struct cb_follower_status *cb_follower_status(const struct cb_follower *follower);

#define CB_NEVER_STARTED_NOTE "Nothing was counted: --skip start found no CACHEBLAME_START."
#define CB_NEVER_ENTERED_NOTE                                                                      \
    "No function named %s ran. An inlined one is found only through debug information."

#endif
