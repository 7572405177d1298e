/* SPDX-License-Identifier: MIT */
#include "profile/schema.h"

const char *const cb_state_names[] = {"running", "following", "complete", NULL};
const char *const cb_slice_unit_names[] = {"", "ns", "accesses", NULL};
const char *const cb_reuse_mode_names[] = {"", "exact", "sampled", NULL};
const char *const cb_method_kind_names[] = {"sampled", "search", "recorded", NULL};
const char *const cb_stream_property_names[] = {"length", "stride", NULL};
const char *const cb_flow_mode_names[] = {"", "exact", "sampled", NULL};
const char *const cb_cause_names[CB_TIME_CAUSES + 1] = {"dependences", "unit",    "branches",
                                                        "unseen",      "faults",  "non_temporal",
                                                        "level",       "sharing", "walks"};

const char *const cb_unit_names[CB_METRIC_UNITS + 1] = {
    [CB_NO_UNIT] = "",
    [CB_UNIT_MISSES] = "misses",
    [CB_UNIT_FAULTS] = "faults",
    [CB_UNIT_STALLS] = "stalls",
    [CB_UNIT_CYCLES] = "cycles",
    [CB_UNIT_TRUE_SHARING] = "true_sharing",
    [CB_UNIT_FALSE_SHARING] = "false_sharing",
    [CB_UNIT_SOFTWARE_PREFETCHES] = "software_prefetches",
    [CB_UNIT_WALKS] = "walks",
    [CB_UNIT_COMPULSORY] = "compulsory",
    [CB_UNIT_CAPACITY] = "capacity",
    [CB_UNIT_CONFLICT] = "conflict",
    [CB_UNIT_TEMPORAL_HITS] = "temporal_hits",
    [CB_UNIT_SPATIAL_HITS] = "spatial_hits",
    [CB_UNIT_BYTES_FETCHED] = "bytes_fetched",
    [CB_UNIT_BYTES_USED] = "bytes_used",
    [CB_UNIT_WRITE_BACKS] = "write_backs",
    [CB_UNIT_ACCESSES] = "accesses",
    [CB_UNIT_PREFETCHED] = "prefetched",
    [CB_UNIT_WALK_TIME] = "walk_ns",
    [CB_UNIT_EVENTS] = "events",
    [CB_UNIT_MISS_SAMPLES] = "miss_samples",
    [CB_UNIT_LOADS] = "loads",
    [CB_UNIT_FROM_L1] = "from_l1",
    [CB_UNIT_FROM_FILL_BUFFER] = "from_fill_buffer",
    [CB_UNIT_FROM_L2] = "from_l2",
    [CB_UNIT_FROM_L3] = "from_l3",
    [CB_UNIT_FROM_PEER] = "from_peer",
    [CB_UNIT_FROM_MEMORY] = "from_memory",
    [CB_UNIT_REMOTE] = "remote",
    [CB_UNIT_HITM] = "hitm",
    [CB_UNIT_PAGE_WALKS] = "page_walks",
    [CB_UNIT_TIMED] = "timed",
    [CB_UNIT_LATENCY] = "latency",
    [CB_UNIT_STORES] = "stores",
    [CB_UNIT_STORE_MISSES] = "store_misses",
};
