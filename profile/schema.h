/* SPDX-License-Identifier: MIT */
/**
 * @file The profile's version, limits and vocabulary. docs/internals/profile-format.md describes
 * them.
 *
 * An enum is stored as its name. Each list of names ends with a null pointer.
 */
#ifndef CB_PROFILE_SCHEMA_H
#define CB_PROFILE_SCHEMA_H

#include "base/file_kind.h"
#include "base/object_kind.h"

/** A new version needs a step in profile/migrations.c. */
#define CB_PROFILE_FORMAT_VERSION 2
#define CB_DEFAULT_PROFILE "cacheblame.db"

#define CB_MAX_SLICES 64
/** The equal parts into which the table `position` divides a block. */
#define CB_POSITIONS 64

/** The `source` of a prediction. */
#define CB_SOURCE_PREDICT "predict"

enum cb_run_state {
    CB_STATE_RUNNING,
    /** The first process has ended, and its descendants are still followed. */
    CB_STATE_FOLLOWING,
    CB_STATE_COMPLETE
};

enum cb_slice_unit {
    CB_NO_SLICES,
    CB_SLICES_OF_NANOSECONDS,
    CB_SLICES_OF_ACCESSES
};

enum cb_reuse_mode {
    CB_NO_REUSE,
    CB_REUSE_EXACT,
    CB_REUSE_SAMPLED
};

enum cb_method_kind {
    CB_METHOD_SAMPLED,
    CB_METHOD_SEARCH,
    CB_METHOD_RECORDED
};

enum cb_stream_property {
    CB_STREAM_LENGTH,
    CB_STREAM_STRIDE,
    CB_STREAM_PROPERTIES
};

/** What the time model says that time is spent on. */
enum cb_time_cause {
    CB_CAUSE_DEPENDENCES,
    CB_CAUSE_UNIT,
    CB_CAUSE_BRANCHES,
    /** Code that is in no excerpt, which is taken to run as fast as the rest. */
    CB_CAUSE_UNSEEN,
    CB_CAUSE_FAULTS,
    /* The rest are waits for memory. All but this, of non-temporal stores, make up `cycles`. */
    CB_CAUSE_BYPASS,
    CB_CAUSE_LEVEL,
    CB_CAUSE_SHARING,
    CB_CAUSE_WALKS,
    CB_TIME_CAUSES
};

static inline bool cb_cause_is_waiting(enum cb_time_cause cause)
{
    return cause >= CB_CAUSE_BYPASS;
}

/** What serves the misses of the last level. */
#define CB_MEMORY_NAME "memory"

/** How the executions of basic blocks were counted. */
enum cb_flow_mode {
    CB_NO_FLOW,
    CB_FLOW_EXACT,
    CB_FLOW_SAMPLED
};

extern const char *const cb_cause_names[CB_TIME_CAUSES + 1];
extern const char *const cb_flow_mode_names[];

enum cb_metric_unit {
    /** A selection has hidden the metric. */
    CB_NO_UNIT,
    CB_UNIT_MISSES,
    CB_UNIT_FAULTS,
    /** In nanoseconds. */
    CB_UNIT_STALLS,
    CB_UNIT_CYCLES,
    CB_UNIT_TRUE_SHARING,
    CB_UNIT_FALSE_SHARING,
    /** Software prefetches that missed a level. They are not among its misses. */
    CB_UNIT_SOFTWARE_PREFETCHES,
    /** First-level misses, also of those, that are estimated to miss the machine's TLB. */
    CB_UNIT_WALKS,
    /* From here to CB_UNIT_WRITE_BACKS, only `sim --detail` counts them. */
    CB_UNIT_COMPULSORY,
    CB_UNIT_CAPACITY,
    CB_UNIT_CONFLICT,
    CB_UNIT_TEMPORAL_HITS,
    CB_UNIT_SPATIAL_HITS,
    CB_UNIT_BYTES_FETCHED,
    CB_UNIT_BYTES_USED,
    CB_UNIT_WRITE_BACKS,
    /** Hits and misses alike, estimated from a part of the run, to tell which fields are used. */
    CB_UNIT_ACCESSES,
    /** From bursts: those of a level's misses that a prefetcher hid, and nanoseconds of page walks.
     */
    CB_UNIT_PREFETCHED,
    CB_UNIT_WALK_TIME,
    /** Occurrences of a hardware event that is known only by its name. */
    CB_UNIT_EVENTS,
    /* The rest are sums over samples, and say nothing of how many accesses there were. */
    CB_UNIT_MISS_SAMPLES,
    CB_UNIT_LOADS,
    /* Sampled loads, by what sampler/access.h says of them. */
    CB_UNIT_FROM_L1,
    CB_UNIT_FROM_FILL_BUFFER,
    CB_UNIT_FROM_L2,
    CB_UNIT_FROM_L3,
    CB_UNIT_FROM_PEER,
    CB_UNIT_FROM_MEMORY,
    CB_UNIT_REMOTE,
    CB_UNIT_HITM,
    CB_UNIT_PAGE_WALKS,
    /** The sampled loads that had a latency, and the sum of those latencies in cycles. */
    CB_UNIT_TIMED,
    CB_UNIT_LATENCY,
    CB_UNIT_STORES,
    /** Sampled stores that missed L1. */
    CB_UNIT_STORE_MISSES,
    CB_METRIC_UNITS
};

extern const char *const cb_state_names[],
    *const cb_slice_unit_names[], *const cb_reuse_mode_names[],
                                      *const cb_method_kind_names[],
                                          *const cb_stream_property_names[],
                                              *const cb_unit_names[CB_METRIC_UNITS + 1];

#endif
