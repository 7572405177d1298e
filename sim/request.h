/* SPDX-License-Identifier: MIT */
/** @file From what the user asked of a simulation to its options. */
#ifndef CB_SIM_REQUEST_H
#define CB_SIM_REQUEST_H

#include "sim/options.h"

#define CB_MAX_SWEEP 64

/** Zeros stand for the defaults. */
struct cb_sim_request {
    /** Of --cache, --machine, --level and --reuse-block. */
    const char *spec, *machine, *level, *reuse_sizes;
    /** The SPECs of --sweep, without alternatives. */
    CB_VECTOR(const char *) sweep;
    uint64_t seed;
    bool prefetch, detail, streams, reuse, samples_reuse;
    struct cb_move_list moves;
};

/** Takes a list of OBJECT=BYTES, or with @p pads of OBJECT=ROW+BYTES. */
struct cb_error *cb_add_moves(struct cb_move_list *moves, const char *text, bool pads);
/** Adds each combination of the alternatives in @p spec, as in L1=16K/32K:4/8:64. */
struct cb_error *cb_add_to_sweep(struct cb_sim_request *request, const char *spec);

/** What the batches are like. */
struct cb_batch_traits {
    /** Null, or the SPEC of the filter whose misses they are. */
    const char *filter;
    bool have_block_marks;
    /** They only imitate the program's accesses. */
    bool are_lossy;
};

static inline bool cb_wants_block_marks(const struct cb_sim_request *request)
{
    return request->reuse && !request->samples_reuse;
}

/** @p swept is one of the request's `sweep`, or null. */
struct cb_error *cb_settle_sim_options(const struct cb_sim_request *request, const char *swept,
                                       struct cb_batch_traits traits, struct cb_sim_options *ret);

/** The metric for the misses of the unit with this name. */
struct cb_error *cb_find_level_metric(const struct cb_geometry *geometry, const char *level,
                                      size_t *ret);

#endif
