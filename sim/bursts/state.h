/* SPDX-License-Identifier: MIT */
/** @file The counter of bursts, for the files that make it up. */
#ifndef CB_SIM_BURSTS_STATE_H
#define CB_SIM_BURSTS_STATE_H

#include "collect/counting.h"
#include "sim/bursts/counter.h"
#include "sim/bursts/depths.h"
#include "sim/bursts/digest.h"
#include "sim/bursts/sharers.h"
#include "sim/counts/glimpses.h"

#define CB_BURST_MEMO_BITS 10

enum cb_burst_quantity {
    CB_L1_MISSES,
    CB_L2_MISSES,
    CB_L3_MISSES,
    CB_TLB_MISSES,
    CB_L2_PREFETCHED,
    CB_L3_PREFETCHED,
    CB_WALK_TIME,
    CB_TRUE_SHARING,
    CB_FALSE_SHARING,
    CB_CONFLICTS,
    CB_BYTES_FETCHED,
    CB_BYTES_USED,
    CB_GLIMPSED_ACCESSES,
    CB_BURST_QUANTITIES
};

/** What bursts have shown of one object. */
struct cb_object_evidence {
    /** Of its timed misses, and of the lines ahead of its streams. */
    struct cb_depth_sums timed, ahead;
    /** How many of those there have been, and in how many bursts it has missed. */
    uint64_t timings, bursts;
    /** The latest such burst, and what that adds to each quantity. */
    uint64_t burst;
    double sums[CB_BURST_QUANTITIES];
    /** How many bursts have looked ahead of its streams, and the latest that did. */
    uint64_t looking_bursts, looking_burst;
    /** Its estimated L1 misses in streams: of all bursts so far, and of the latest. */
    double streamed, lately_streamed;
};

struct cb_recent_mean {
    double value;
    uint32_t count;
};

/** What bursts have shown of one instruction's misses in one object. */
struct cb_point_evidence {
    struct cb_depth_sums timed;
    /** Of the misses of bursts with detail: the part that were conflicts, and the bytes used. */
    struct cb_recent_mean conflicts, used;
};

/** One instruction's accesses to one field of one object in one thread. */
struct cb_burst_cell {
    struct cb_field_counter *counter;
    struct cb_object_evidence *object;
    struct cb_point_evidence *point;
    /** The latest burst in which it missed, and what that adds to each quantity. */
    uint64_t burst, misses;
    double sums[CB_BURST_QUANTITIES];
};

/** A miss of the burst under way. */
struct cb_placed_miss {
    struct cb_burst_cell *cell;
    struct cb_spot spot;
    struct cb_burst_finding finding;
    /** Not CB_NOT_SHARED if the model took it for a hit. */
    enum cb_sharing sharing;
};

struct cb_burst_counter {
    struct cb_counter counter;
    struct cb_collector *collector;
    const struct cb_latencies *latencies;
    /** The id of each quantity's metric, or 0 if the clock cannot tell it. */
    uint32_t metrics[CB_BURST_QUANTITIES];
    struct cb_arena arena;
    struct cb_map cells, objects, points, bursts_by_process;
    struct cb_depth_sums all_timed;
    struct cb_glimpses glimpses;
    struct cb_sharers sharers;
    /** Counts from 1, and is that of the burst under way. */
    uint64_t burst, random_state;
    CB_VECTOR(struct cb_placed_miss) misses;
    CB_VECTOR(struct cb_burst_cell *) missed_cells;
    /** By a hash of the instruction: what its latest access counted for. */
    struct cb_burst_memo {
        uint64_t code, changes;
        uint32_t tid, serial;
        struct cb_attribution found;
        /** Each burst guesses the caller of a library's instruction anew. */
        uint64_t burst;
        struct cb_burst_cell *cell;
    } memos[1 << CB_BURST_MEMO_BITS];
};

/* estimates.c */

void cb_choose_burst_metrics(struct cb_burst_counter *counter);
/** Adds what the misses of the burst that ends with @p event stand for to the tally. */
struct cb_error *cb_estimate_misses(struct cb_burst_counter *counter,
                                    const struct cb_burst_event *event);
/** The counter's `write`. */
struct cb_error *cb_write_burst_metrics(void *context, const struct cb_tally *tally,
                                        struct cb_writer *writer);

#endif
