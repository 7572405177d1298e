/* SPDX-License-Identifier: MIT */
/**
 * @file The copy that only counts its work, and so runs at nearly the program's own speed.
 *
 * One counter for all blocks would chain them together. So each block with work has its own, to
 * which it adds that. That carries once in CB_TICK_WORK on average, and only then is the runtime
 * called.
 */
#ifndef CB_TRACER_X86_64_BURSTS_COUNTING_H
#define CB_TRACER_X86_64_BURSTS_COUNTING_H

#include "tracer/x86_64/code/block.h"
#include "tracer/x86_64/runtime/burst_protocol.h"

#define CB_LONGEST_CHAIN 8
/** A short loop is copied up to this many times. */
#define CB_MOST_UNROLLED 4

/** Basic blocks of which each falls into the next. */
struct cb_block_chain {
    struct cb_copied_block blocks[CB_LONGEST_CHAIN];
    unsigned count;
};

/** About the accesses that the block stands for. 0 for most, since counters slow the copy. */
unsigned cb_work_of(const struct cb_copied_block *block);

/** Emits and installs the blocks, and changes them. It takes counters from @p next_counter on. */
void cb_translate_for_counting(struct cb_code_cache *cache, struct cb_block_chain *chain,
                               uint32_t *next_counter);

#endif
