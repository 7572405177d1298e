/* SPDX-License-Identifier: MIT */
/**
 * @file The tree of routines and loops, with each one's own and inclusive value.
 *
 * A profile's counts have no stacks. Its table `stack` says how each instruction's cost was divided
 * among stacks, and the tree divides any value of that instruction alike.
 */
#ifndef CB_PROFILE_VIEWS_TREE_H
#define CB_PROFILE_VIEWS_TREE_H

#include "profile/reader.h"

enum cb_tree_kind {
    CB_TREE_ROUTINE,
    CB_TREE_INLINED,
    CB_TREE_LOOP,
    /** A library routine that the node above it calls. */
    CB_TREE_CALLEE,
    /** The root of the stacks that were cut short. */
    CB_TREE_UNSEEN,
    /** Time that is of no instruction in the profile. */
    CB_TREE_UNPLACED,
    CB_TREE_KINDS
};

extern const char *const cb_tree_kind_names[CB_TREE_KINDS];

struct cb_tree_sum {
    uint64_t value;
    /** The part of it that is at this place in the tree by an estimate. */
    uint64_t estimated;
};

struct cb_tree_node {
    enum cb_tree_kind kind;
    const char *name;
    /** The line and the text are only a loop's. */
    struct cb_source_place place;
    const char *text;
    struct cb_tree_sum own, inclusive;
    /** Null, or the inclusive value by the tree's causes. */
    uint64_t *by_cause;
    /** 0 at the top, where the parent is null. */
    unsigned depth;
    struct cb_tree_node *parent;
};

/** As in a row of the table `time`. */
struct cb_tree_cause {
    enum cb_time_cause cause;
    const char *name;
};

#define CB_MOST_TREE_CAUSES 64

struct cb_tree {
    /** Those with a value. Each is followed by all that are below it, and larger siblings are
     * first. */
    CB_VECTOR(struct cb_tree_node *) nodes;
    uint64_t total;
    /** If not, every routine is at the top. */
    bool has_stacks;
    /* Only in a tree of time. */
    struct cb_tree_cause causes[CB_MOST_TREE_CAUSES];
    size_t cause_count;
    uint64_t by_cause[CB_MOST_TREE_CAUSES];
};

/** The nodes live as long as the profile. Free `nodes` even after an error. */
struct cb_error *cb_tree_init(struct cb_profile *profile, size_t metric, struct cb_tree *ret);
/** The same for the cycles of the time model, with those of the code itself. */
struct cb_error *cb_time_tree_init(struct cb_profile *profile, struct cb_tree *ret);

#endif
