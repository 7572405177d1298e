/* SPDX-License-Identifier: MIT */
/** @file The usual round of a loop: its commonest path in the excerpts, as a dependence graph. */
#ifndef CB_ANALYZE_TIME_ROUND_H
#define CB_ANALYZE_TIME_ROUND_H

#include "analyze/time/model.h"

/** In instructions, with those of the routines that it calls. */
#define CB_LONGEST_ROUND 1024

enum cb_dependence_kind {
    CB_ON_OPERAND,
    CB_ON_ADDRESS,
    CB_ON_STORE,
    CB_DEPENDENCE_KINDS
};

extern const char *const cb_dependence_names[CB_DEPENDENCE_KINDS];

/** `to` computes at least `latency` cycles after `from` has begun to, `distance` rounds earlier. */
struct cb_dependence {
    enum cb_dependence_kind kind;
    uint32_t from, to, distance;
    double latency;
    /** The bit of the register, or 0 on a store. */
    uint64_t register_bit;
};

struct cb_round_instruction {
    struct cb_timed_instruction *timed;
    const struct cb_timed_block *block;
};

/** A zeroed one is empty. */
struct cb_round {
    CB_VECTOR(struct cb_round_instruction) instructions;
    /** In the order of `to`. */
    CB_VECTOR(struct cb_dependence) dependences;
    /** Of all its instructions, and its taken branches. */
    struct cb_unit_work work;
    /** The share of the loop's rounds that take this path. */
    double share;
};

/** Leaves @p ret empty if no excerpt has a whole round. Deinitialise it even after an error. */
struct cb_error *cb_round_init(const struct cb_time_model *model,
                               const struct cb_timed_region *loop, struct cb_round *ret);
void cb_round_deinit(struct cb_round *round);

/** What it takes to know the address of an access some rounds ahead. */
enum cb_foresight {
    /** It hangs on a branch, a choice or a chase. */
    CB_UNFORESEEABLE,
    CB_COMPUTED,
    /** As for a[b[i]]. */
    CB_LOOKED_UP
};

/** Gives the first for an accessor that is not in the round. */
enum cb_foresight cb_foresight_of(const struct cb_round *round, const struct cb_accessor *accessor);

#endif
