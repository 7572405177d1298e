/* SPDX-License-Identifier: MIT */
/** @file What to simulate, and the sinks that do it. */
#ifndef CB_SIM_OPTIONS_H
#define CB_SIM_OPTIONS_H

#include "machine/description.h"
#include "tracer/follower.h"

#define CB_MAX_MOVES 64
/** The furthest move, and the most that a padding may multiply a row by. */
#define CB_MAX_MOVE_BYTES (1LL << 40)
#define CB_MAX_PADDING_FACTOR 1024
#define CB_MAX_BLOCK_SIZES 4

/** Moves the objects that match `object` by `bytes`; or with a `row`, pads each row by that. */
struct cb_move {
    const char *object;
    int64_t bytes;
    /** In bytes, or 0. */
    uint64_t row;
};

struct cb_move_list {
    struct cb_move items[CB_MAX_MOVES];
    size_t count;
};

struct cb_reuse_options {
    /** log2 of the sizes of lines and pages, ascending. None turns the analysis off. */
    unsigned block_bits[CB_MAX_BLOCK_SIZES];
    unsigned size_count;
    /** The distances are estimated, and scopes cannot be followed. */
    bool sampled;
    /** The tracer marks basic blocks, so that the active loops and routines can be followed. */
    bool follows_scopes;
};

/** Is shown each miss of the last level, as it is counted. */
struct cb_miss_observer {
    void *context;
    /** @p time is in accesses. */
    struct cb_error *(*observe)(void *context, struct cb_thread *thread, uint64_t address,
                                uint64_t weight, uint64_t time);
    /** Its estimates of the last level's misses are the profile's only counts. */
    bool replaces_counts;
    /** May be null. Not with `detail`. */
    struct cb_shadows *shadows;
};

struct cb_sim_options {
    struct cb_geometry geometry;
    struct cb_machine machine;
    /** Also follow the marks of basic blocks, for the time model. */
    bool follows_flow;
    /** The batches are a filtered trace's, and the first level is the one that they missed. */
    bool behind_filter;
    bool detail;
    /** Count streams even if the batches have no sections. */
    bool streams;
    struct cb_move_list moves;
    struct cb_reuse_options reuse;
    /** May be null. */
    const struct cb_miss_observer *observer;
};

/** Adds one sink to the follower, if the options ask for it. They must outlive the follower. */
typedef struct cb_error *cb_sink_maker(const struct cb_sim_options *options,
                                       struct cb_follower *follower);

cb_sink_maker cb_add_cache_sink, cb_add_flow_sink, cb_add_stream_sink;
/** Adds every sink that the options ask for. */
cb_sink_maker cb_add_sim_sinks;

/** The id of the metric for a unit's misses. */
static inline uint32_t cb_miss_metric(const struct cb_geometry *geometry, unsigned unit)
{
    return (geometry->level_count > 1) + unit;
}

#endif
