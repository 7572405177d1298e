/* SPDX-License-Identifier: MIT */
/** @file The follower's parts, for the files that make it up. */
#ifndef CB_TRACER_STATE_H
#define CB_TRACER_STATE_H

#include "tracer/call_stack.h"
#include "tracer/follower.h"

struct cb_traced_thread {
    unsigned pauses;
    struct cb_within_state within;
    struct cb_call_stack stack;
};

struct cb_traced_process {
    uint32_t pid;
    /** Indexed by id. */
    CB_VECTOR(struct cb_point) points;
    /** The first and last of them that have had a hint, or 0. */
    uint32_t first_hinted, last_hinted;
    /** Empty unless calls are followed. */
    struct cb_transfer_table transfers;
    /** For each sink, room for the memos of this many points. */
    char *memos[CB_MAX_SINKS];
    size_t memo_capacity;
    /** From thread id to cb_traced_thread. */
    struct cb_map threads;
    /** Whose accesses come next. It is null once that thread has exited. */
    uint32_t tid;
    struct cb_traced_thread *running;
};

struct cb_follower {
    struct cb_follower_options options;
    struct cb_collector *collector;
    struct cb_counter counter;
    struct cb_sink sinks[CB_MAX_SINKS];
    size_t sink_count;
    /** The most skipped accesses that any sink needs. */
    uint64_t warm_up;
    struct cb_follower_status status;
    /** From pid to cb_traced_process: those that run, and those forked but not yet heard from. */
    struct cb_map processes, heirs;
    struct cb_call_history calls;
    /* What a stretch points to. */
    struct cb_access selected[CB_MAX_BATCH_ACCESSES], counted[CB_MAX_BATCH_ACCESSES];
    uint32_t prefetch_points[CB_MAX_BATCH_ACCESSES];
};

/** Calls a function of each sink that has it, and returns from the caller if one fails. */
#define CB_TELL_SINKS(follower, function, ...)                                                     \
    for (const struct cb_sink *sink_ = (follower)->sinks;                                          \
         sink_ < (follower)->sinks + (follower)->sink_count; sink_++)                              \
    CB_TRY(sink_->function ? sink_->function(sink_->context, __VA_ARGS__) : NULL)

/** Gives the sinks the batch's records from @p first up to @p end. */
struct cb_error *cb_hand_on(struct cb_follower *follower, struct cb_traced_process *process,
                            struct cb_thread *thread, const struct cb_batch *batch, size_t first,
                            size_t end);

/** Notes where the tracer first failed to run an instruction. */
struct cb_error *cb_note_undecoded(struct cb_follower *follower, struct cb_frame frame,
                                   const struct cb_undecoded_event *event);

#endif
