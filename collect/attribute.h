/* SPDX-License-Identifier: MIT */
/** @file Gives each sample to the object that was at its address at that moment. */
#ifndef CB_COLLECT_ATTRIBUTE_H
#define CB_COLLECT_ATTRIBUTE_H

#include "collect/state.h"

struct cb_attribution {
    struct cb_object *object;
    /** The addresses that have the same object until the process's map changes. */
    struct cb_extent extent;
    /** The whole of the block or variable, or empty if the object has no such bounds. */
    struct cb_extent block;
    /** The address is in no block, but may be in one that the thread is allocating. */
    bool provisional;
};

static inline struct cb_extent cb_extent_within(struct cb_extent extent, struct cb_extent bounds)
{
    return (struct cb_extent){CB_MAX(extent.start, bounds.start), CB_MIN(extent.end, bounds.end)};
}

struct cb_error *cb_attribute(struct cb_collector *collector, struct cb_process *process,
                              uint64_t address, struct cb_attribution *ret);

/** For when the process's index does not have the entry at hand. */
struct cb_error *cb_attribute_and_index(struct cb_collector *collector, struct cb_process *process,
                                        uint64_t address, struct cb_index_entry *ret);

/**
 * Starts or stops counting in a process. A start before any other mark drops all earlier counts.
 */
void cb_apply_mark(struct cb_collector *collector, struct cb_process *process, bool start);

/** Keeps a sample whose attribution was provisional. */
struct cb_error *cb_add_pending(struct cb_collector *collector, struct cb_thread *thread,
                                const struct cb_pending_sample *sample);

struct cb_error *cb_apply_sample(struct cb_collector *collector, struct cb_thread *thread,
                                 const struct cb_sample_event *event);

/**
 * Counts the thread's pending samples. Those in or right beside one of @p blocks were the
 * allocator's work on it: clearing, copying, or writing its header. They go to its object.
 * There are at most CB_MAX_CLAIMS blocks.
 */
struct cb_error *cb_settle_pending(struct cb_collector *collector, struct cb_thread *thread,
                                   const struct cb_block *blocks, size_t block_count);

#endif
