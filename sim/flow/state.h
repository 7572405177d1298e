/* SPDX-License-Identifier: MIT */
/** @file The flow sink's parts, for the files that make it up. */
#ifndef CB_SIM_FLOW_STATE_H
#define CB_SIM_FLOW_STATE_H

#include "base/excerpt_marks.h"
#include "collect/counting.h"
#include "sim/flow/pool.h"
#include "sim/flow/predictor.h"

/** An excerpt that is being taken. */
struct cb_open_excerpt {
    struct cb_excerpt excerpt;
    CB_VECTOR(struct cb_access) accesses;
    struct cb_branch_path path;
    /** Where its latest basic block is in the process, and how far the accesses have got in it. */
    uint64_t code;
    size_t position;
    /** It has all that it has room for, or has come to code that cannot be read. */
    bool is_full;
};

struct cb_flow_thread {
    /** Its latest basic block, or null after a gap. */
    struct cb_run_block *block;
    /** How many of the run's basic blocks each one in its latest excerpt stands for. */
    double weight;
    /** The lengths of its present stratum, and of the latest whose excerpt was counted. */
    uint64_t stratum, counted_stratum;
    /** Only if all basic blocks are marked. Otherwise the tracer has it. */
    struct cb_excerpt_plan plan;
    /** Null between excerpts. */
    struct cb_open_excerpt *open;
};

struct cb_flow_sink {
    struct cb_counter counter;
    enum cb_flow_mode mode;
    unsigned line_bits;
    /** How many strokes the sampled counts stand for, and the variance of that estimate. */
    double strokes, stroke_variance;
    struct cb_run_graph graph;
    struct cb_excerpt_pool pool;
    /** By thread id; and how many of them have an open excerpt. */
    struct cb_map threads;
    size_t open_count;
    /** Those that the profile which is being written gets. */
    const struct cb_excerpt *chosen[CB_MOST_EXCERPTS];
    size_t chosen_count;
    CB_VECTOR(struct cb_run_block *) blocks;
    struct cb_branch_predictor predictor;
};

/* The `publish` and `write` of the sink's counter. */
struct cb_error *cb_publish_flow(void *context, struct cb_tally *tally);
struct cb_error *cb_write_flow(void *context, const struct cb_tally *tally,
                               struct cb_writer *writer);

#endif
