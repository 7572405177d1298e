/* SPDX-License-Identifier: MIT */
/** @file The basic blocks that have run, and the edges between them. A zeroed graph is empty. */
#ifndef CB_SIM_FLOW_BLOCKS_H
#define CB_SIM_FLOW_BLOCKS_H

#include "base/map.h"
#include "symbolize/code/generic.h"

struct cb_run_edge {
    struct cb_run_block *source, *target;
    double executions, mispredictions;
};

/** What a branch predictor expects after a basic block. */
struct cb_branch_guess {
    /** The key of a basic block. */
    uint32_t target;
    uint16_t tag;
    uint8_t confidence;
};

struct cb_run_block {
    struct cb_frame start;
    uint32_t key;
    /** As base/excerpt_marks.h counts them. */
    uint32_t strokes;
    struct cb_generic_block shape;
    const struct cb_generic_instruction *instructions;
    double executions;
    /** The last two that have been taken from it, which spares most look-ups. */
    struct cb_run_edge *edges[2];
    /** Whatever came before it. */
    struct cb_branch_guess guess;
    /** While a profile is written: one more than its id there, or 0; and its location. */
    uint32_t number, location;
    bool is_in_excerpt;
};

struct cb_run_graph {
    struct cb_arena arena;
    /** By module and extent, by key, and by the two basic blocks. */
    struct cb_map blocks, keys, edges;
};

void cb_run_graph_deinit(struct cb_run_graph *graph);

/** Finds or makes a basic block. Null if memory ran out. */
struct cb_run_block *cb_run_block_at(struct cb_run_graph *graph, struct cb_frame start,
                                     uint32_t last_offset);

struct cb_run_edge *cb_find_run_edge(struct cb_run_graph *graph, struct cb_run_block *source,
                                     struct cb_run_block *target);

/** Finds or makes an edge. Null if memory ran out. */
CB_FAST_PATH struct cb_run_edge *
cb_run_edge(struct cb_run_graph *graph, struct cb_run_block *source, struct cb_run_block *target)
{
    struct cb_run_edge *edge =
        source->edges[source->edges[0] && source->edges[0]->target != target];
    return edge && edge->target == target ? edge : cb_find_run_edge(graph, source, target);
}

#endif
