/* SPDX-License-Identifier: MIT */
/**
 * @file Merges the feeds of a process's threads, and gives them to the follower.
 *
 * The order is that of the epochs, which protocol.h describes. Within one, threads take turns of
 * equal length, as if each had a core to itself: the real order would only show how they were
 * scheduled.
 */
#ifndef CB_TRACER_X86_64_INTERLEAVE_H
#define CB_TRACER_X86_64_INTERLEAVE_H

#include "tracer/follower.h"
#include "tracer/x86_64/runtime/protocol.h"

#define CB_RECENT_LINE_BITS 10

/** Our end of a thread's ring. */
struct cb_thread_feed {
    struct cb_thread_area *area;
    uint32_t tid;
    /** The chunk that is being read, and how much of it is readable and has been read. */
    uint64_t tail;
    const struct cb_ring_chunk *chunk;
    union cb_chunk_fill readable, taken;
    /** Of what comes next; or if nothing is readable, the earliest that can come. */
    uint64_t epoch;
    /** When the others began to wait for it, or 0. */
    uint64_t awaited_since_ns;
    /** `epoch` is that of something readable, so the area need not be looked at again. */
    bool knows_epoch;
    /** They go on without it until it has something. */
    bool is_excused;
};

struct cb_sampled_line {
    uint64_t line;
    /** The thread that used it last, and whether that one wrote it. */
    uint32_t tid;
    bool is_written, is_contended;
};

/** Zero it, and set the members up to `clock`. */
struct cb_interleaver {
    struct cb_follower *follower;
    uint32_t pid;
    /** Every basic block has its mark. */
    bool marks_blocks;
    uint64_t *clock;

    CB_VECTOR(struct cb_thread_feed *) feeds, active;
    /** A sample of the latest accesses, which shows whether threads share lines that are written.
     */
    struct cb_sampled_line recent[1 << CB_RECENT_LINE_BITS];
    size_t next_sample, samples, contended_samples;
    /** In accesses, or 0 before there is anything to go by. */
    size_t turn;
};

void cb_interleaver_deinit(struct cb_interleaver *interleaver);

/** Hands on some thousands of accesses, or what may be handed on now. Sets @p busy if it was any.
 */
struct cb_error *cb_interleave(struct cb_interleaver *interleaver, bool *busy);

bool cb_feed_is_empty(struct cb_thread_feed *feed);

#endif
