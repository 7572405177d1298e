/* SPDX-License-Identifier: MIT */
/** @file The stacks under which counts were seen, as a tree of calls of bounded size. */
#ifndef CB_COLLECT_RESULTS_CALLS_H
#define CB_COLLECT_RESULTS_CALLS_H

#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"
#include "profile/entities.h"

/* The ids of two stacks without calls: that of an outermost routine, and one that was cut short. */
enum {
    CB_NO_CALLER,
    CB_CALLERS_UNSEEN
};

/** A zeroed one is empty. */
struct cb_call_tree {
    /** Indexed by id less 1. */
    CB_VECTOR(struct cb_profile_call) calls;
    /** From a parent and a location to an id; and from a cb_stack_weight's key to its weight. */
    struct cb_map ids, weights;
};

void cb_call_tree_deinit(struct cb_call_tree *tree);

/**
 * Changes @p call to the one that the instruction at @p location makes under it. A recursive call
 * gives the earlier one of that instruction, and a new one in a full tree gives CB_CALLERS_UNSEEN.
 */
struct cb_error *cb_call_tree_descend(struct cb_call_tree *tree, uint32_t location, bool late,
                                      uint32_t *call);

struct cb_error *cb_call_tree_add(struct cb_call_tree *tree, struct cb_stack_weight seen);

#endif
