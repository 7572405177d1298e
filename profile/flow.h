/* SPDX-License-Identifier: MIT */
/** @file The rows of the time model's tables, and the excerpts that one of them holds. */
#ifndef CB_PROFILE_FLOW_H
#define CB_PROFILE_FLOW_H

#include "base/error.h"
#include "base/instruction_class.h"
#include "base/vector.h"
#include "profile/schema.h"

/** In instructions. */
#define CB_LONGEST_BASIC_BLOCK 255
#define CB_MOST_EXCERPTS 48
#define CB_MOST_EXCERPT_STEPS 4096
#define CB_MOST_EXCERPT_ACCESSES 4096

struct cb_profile_basic_block {
    /** A hash of its place in its module, by which excerpts name it. */
    uint32_t key;
    /** One more than the location of its first instruction, or 0 for the sum of all other code. */
    uint32_t location;
    uint32_t instructions;
    double executions;
};

struct cb_profile_edge {
    uint32_t source, target;
    double executions, mispredictions;
};

/** Only the basic blocks of excerpts have these. */
struct cb_profile_instruction {
    uint32_t basic_block;
    struct cb_generic_instruction generic;
};

struct cb_profile_excerpt {
    uint32_t number;
    /** As cb_encode_excerpt gives it. */
    const char *steps;
};

struct cb_profile_time {
    /** One more than a location without a caller, or 0. */
    uint32_t location;
    enum cb_time_cause cause;
    /** Of the unit, or of the level that serves the misses. */
    const char *name;
    double cycles;
};

/** With more of it in code that was not scheduled, such as generated code, a time is a guess. */
#define CB_MOSTLY_UNSEEN 0.5

struct cb_profile;
/**
 * The estimated time of all that was counted, summed over threads and runs. 0 if the profile lacks
 * the code, or a selection has left only misses.
 */
struct cb_error *cb_profile_seconds(struct cb_profile *profile, double *ret);
struct cb_error *cb_count_unseen_cycles(struct cb_profile *profile, int64_t *ret);

/** One execution of a basic block. */
struct cb_excerpt_step {
    uint32_t key;
    uint16_t access_count;
    /** How control left it. */
    uint8_t is_taken, is_mispredicted;
};

enum cb_access_fact {
    /** No earlier access of the excerpt was to its line. */
    CB_FACT_FRESH = 1,
    /** It is fresh, and goes on with a stream. */
    CB_FACT_STREAMS = 2,
    /** The next access to its line writes; or if it is fresh, any later one does. */
    CB_FACT_DIRTIES = 4,
    /** Its instruction has no earlier access in the excerpt, so nothing is known of its steps. */
    CB_FACT_FIRST = 8,
    /** Its instruction has come from nearby, or by the same step as before. */
    CB_FACT_ORDERLY = 16,
    /** It reads more than its `store` wrote. */
    CB_FACT_STRADDLES = 32,
    CB_FACT_WRITES = 64,
    /** It is a non-temporal store. */
    CB_FACT_BYPASSES = 128
};

/** What follows from the addresses alone, and so holds for any caches. Distances are in accesses.
 */
struct cb_excerpt_access {
    /** Of its instruction in the basic block. */
    uint8_t position;
    /** A set of cb_access_fact. */
    uint8_t facts;
    /** If it streams, or repeats its last step: the step in lines, at most UINT16_MAX. */
    uint16_t step;
    /** How far back the last access to its line is; or if it streams, to the stream's last line. */
    uint16_t previous;
    /** How far back the store is whose data it reads, or 0. */
    uint16_t store;
};

/** Some thousands of instructions, in the order in which one thread ran them. */
struct cb_excerpt {
    CB_VECTOR(struct cb_excerpt_step) steps;
    CB_VECTOR(struct cb_excerpt_access) accesses;
};

void cb_excerpt_deinit(struct cb_excerpt *excerpt);

/** The caller frees it. Null if memory ran out. */
char *cb_encode_excerpt(const struct cb_excerpt *excerpt);
/** Checks the counts and distances, but not keys or positions. Deinitialise it even after an error.
 */
struct cb_error *cb_decode_excerpt(const char *text, struct cb_excerpt *ret);

#endif
