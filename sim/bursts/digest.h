/* SPDX-License-Identifier: MIT */
/**
 * @file Boils a burst down to the few accesses that the collector has to look at.
 *
 * They become events, cut where the program's heap may have changed.
 */
#ifndef CB_SIM_BURSTS_DIGEST_H
#define CB_SIM_BURSTS_DIGEST_H

#include "base/caches/latencies.h"
#include "collect/rings/pump.h"
#include "sim/bursts/miss_detail.h"

enum cb_finding_flags {
    /** A miss of the first level that counts; and what cb_burst_miss says of it. */
    CB_FOUND_MISS = 1 << 0,
    CB_FOUND_CONFLICT = 1 << 1,
    CB_FOUND_IN_STREAM = 1 << 2,
    /** One of the burst's last accesses, all of which are there. */
    CB_FOUND_GLIMPSED = 1 << 3,
    /** It has `excess` and `walk`, and the model calls it a hit or a miss. */
    CB_FOUND_TIMED_HIT = 1 << 4,
    CB_FOUND_TIMED_MISS = 1 << 5,
    /** A stream's latest access. `excess` is that of the line `lead` bytes further. */
    CB_FOUND_AHEAD = 1 << 6,
    /** Its burst tells of conflicts and of line use. */
    CB_FOUND_IN_DETAIL = 1 << 7,
};

struct cb_burst_finding {
    uint64_t address, code;
    int32_t lead;
    /** How much longer than for a hit the access and its translation took, in ticks. */
    float excess, walk;
    /** As in cb_access, without the point; and as in cb_burst_miss. */
    uint8_t info, used;
    uint8_t flags;
};

/** `value` is 1 in the last of a burst. */
struct cb_burst_event {
    struct cb_task_event task;
    uint64_t nanoseconds, cpu_ns;
    /** How many of the program's each counted miss, glimpsed access and timed one stands for. */
    double miss_weight, glimpse_weight, timed_weight;
    struct cb_burst_finding findings[];
};

#define CB_DRIFT_BITS 12
#define CB_SIGHTING_BITS 16

/** What the stopwatch has lately read for hits, over what it did at the start. */
struct cb_drift {
    uint64_t code;
    uint32_t hits;
    float excess, walk;
};

/** Zero it, and set `latencies` and the level's shape. */
struct cb_digester {
    const struct cb_latencies *latencies;
    struct cb_first_level level;
    struct cb_miss_detailer detailer;
    /** For all instructions; and for each, by a hash. */
    struct cb_drift drift, drifts[1 << CB_DRIFT_BITS];
    /** By a hash of the process and the instruction. */
    bool has_had_detail[1 << CB_SIGHTING_BITS];
    uint64_t random_state;
};

void cb_digester_deinit(struct cb_digester *digester);

/** Appends events whose times are readings of the cycle counter. */
struct cb_error *cb_digest_burst(struct cb_digester *digester, const struct cb_burst *burst,
                                 cb_event_words *words);

#endif
