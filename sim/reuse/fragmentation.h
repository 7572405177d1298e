/* SPDX-License-Identifier: MIT */
/**
 * @file How much of the lines that a scope touches it leaves unused.
 *
 * For a hashed sample of the lines, each object and scope has a mask of the bytes used in one
 * execution of the loop nest. The sample thins out as needed to keep the number of masks bounded.
 */
#ifndef CB_SIM_REUSE_FRAGMENTATION_H
#define CB_SIM_REUSE_FRAGMENTATION_H

#include "base/batch.h"
#include "base/error.h"
#include "base/map.h"
#include "base/vector.h"

/** At first, one line in 2^this is in the sample. */
#define CB_LINE_SAMPLE_BITS 5

struct cb_reuse_cell;
struct cb_reuse_process;
struct cb_reuse_thread;

/** Zero it, and then set `line_bits`. */
struct cb_fragmentation {
    unsigned line_bits;
    /** How often the sample has been halved. */
    unsigned halvings;
    /** Masks by line, object and scope, and what finished ones came to by object and scope. */
    struct cb_map masks, sums;
};

/** Forgets what was measured. It may be used again. */
void cb_fragmentation_deinit(struct cb_fragmentation *fragmentation);

CB_FAST_PATH bool cb_line_is_sampled(const struct cb_fragmentation *fragmentation, uint64_t line)
{
    return line * CB_GOLDEN <= UINT64_MAX >> (CB_LINE_SAMPLE_BITS + fragmentation->halvings);
}

CB_FAST_PATH bool cb_line_or_next_is_sampled(const struct cb_fragmentation *fragmentation,
                                             uint64_t line)
{
    uint64_t hash = line * CB_GOLDEN, next = hash + CB_GOLDEN;
    return CB_MIN(hash, next) <= UINT64_MAX >> (CB_LINE_SAMPLE_BITS + fragmentation->halvings);
}

struct cb_error *cb_mark_used_bytes(const struct cb_reuse_process *process,
                                    const struct cb_reuse_thread *thread,
                                    const struct cb_reuse_cell *cell,
                                    const struct cb_access *access);

/** Whether cb_mark_used_bytes must see the access, if it counts. */
CB_FAST_PATH bool cb_samples_bytes(const struct cb_fragmentation *fragmentation,
                                   const struct cb_access *access)
{
    return cb_line_is_sampled(fragmentation, access->address >> fragmentation->line_bits) ||
           cb_line_is_sampled(fragmentation, cb_access_last(access) >> fragmentation->line_bits);
}

/** Ends the executions that are under way. */
void cb_harvest_masks(const struct cb_fragmentation *fragmentation);
/** The unused part of the lines that have been harvested, or below 0 if they are too few. */
double cb_fragmentation_of(const struct cb_fragmentation *fragmentation, uint32_t object,
                           uint32_t scope);

#endif
