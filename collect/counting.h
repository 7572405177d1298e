/* SPDX-License-Identifier: MIT */
/**
 * @file The one interface through which anything counts by object.
 *
 * An address in no block may be the allocator's work on a block that it is about to return. A
 * counter keeps such an observation pending, and the collector settles it at the thread's next
 * allocation.
 */
#ifndef CB_COLLECT_COUNTING_H
#define CB_COLLECT_COUNTING_H

#include "collect/collector.h"
#include "collect/objects/objects.h"

struct cb_tally;

/** A sample, or an access that a sink has picked out. */
struct cb_observation {
    uint64_t address, weight;
    /** In nanoseconds for a sample, and in accesses otherwise. */
    uint64_t time;

    /* Only for samples. */
    struct cb_frame code;
    struct cb_score score;
    /** As in cb_address_guess. */
    bool precise;
    uint16_t reach;
    /** What cb_watch_access said of it. */
    bool is_contended;
    /** A page fault in the code of an allocator library. */
    bool allocator_fault;
    /** Its registers may be those of a later instruction. */
    bool skids;
    /** The id of its innermost call in the tally, once a counter has looked. */
    uint32_t call;
};

struct cb_pending {
    const struct cb_counter *counter;
    struct cb_observation observation;
    /** The object that it counts for unless a block claims it. */
    uint32_t object;
    /* The counter's own. */
    uint32_t tag;
    void *cell;
};

/** The new block, and the one that it replaces. */
#define CB_MAX_CLAIMS 2
/** Covers a chunk header before a block, and padding and the next header after it. */
#define CB_CLAIM_REACH 40

/** A block of an object and the bytes beside it, where the allocator works. It may wrap around. */
struct cb_claim {
    uint64_t start, size;
    uint32_t object;
};

struct cb_claims {
    struct cb_claim items[CB_MAX_CLAIMS];
    size_t count;
};

static inline bool cb_claim_has(const struct cb_claim *claim, uint64_t address)
{
    return address - claim->start < claim->size;
}

static inline struct cb_extent cb_claimed_block(const struct cb_claim *claim)
{
    return (struct cb_extent){claim->start + CB_CLAIM_REACH,
                              claim->start + claim->size - CB_CLAIM_REACH};
}

/** The last of the claims that has the address, or null. */
const struct cb_claim *cb_claim_at(const struct cb_claims *claims, uint64_t address);

/** Any function may be null. */
struct cb_counter {
    void *context;
    /** Takes every sample that has an object, in place of the collector's own counting. */
    struct cb_error *(*take_sample)(void *context, struct cb_thread *thread,
                                    const struct cb_observation *sample,
                                    const struct cb_attribution *found);
    /** Gets back what it kept pending. There are no claims if the thread allocated nothing. */
    struct cb_error *(*settle)(void *context, struct cb_thread *thread,
                               const struct cb_pending *pending, const struct cb_claims *claims);
    /** Drops everything counted so far, at the program's first start mark. */
    void (*reset)(void *context);
    /** At a save, adds all its counts to a tally that starts empty. */
    struct cb_error *(*publish)(void *context, struct cb_tally *tally);
    /** Then writes its metrics, notes and other tables. The tally has each object's row. */
    struct cb_error *(*write)(void *context, const struct cb_tally *tally,
                              struct cb_writer *writer);
    /** Takes every CB_EVENT_BURST. */
    struct cb_error *(*take_burst)(void *context, struct cb_thread *thread,
                                   const struct cb_event *event);
    /** In place of `publish`, for one that counts straight into the tally: adds what it has kept
     * back. */
    struct cb_error *(*complete)(void *context, struct cb_tally *tally);
};

/** Counters are called in the order in which they were added. Each must stay where it is. */
struct cb_error *cb_collector_add_counter(struct cb_collector *collector,
                                          const struct cb_counter *counter);

/** Whether the marks of cacheblame.h let the process count at present. */
bool cb_is_counting(const struct cb_collector *collector, const struct cb_process *process);

/** The profile's id for an instruction of the process. @p info is as in a cb_access, or 0. */
struct cb_error *cb_locate_code(struct cb_collector *collector, const struct cb_process *process,
                                uint64_t code, uint32_t info, uint32_t *ret);

struct cb_error *cb_keep_pending(struct cb_thread *thread, const struct cb_pending *pending);

/* For collect/ itself. */

/** Settles all that the thread has pending, with a claim for each of up to CB_MAX_CLAIMS blocks. */
struct cb_error *cb_settle_pending(struct cb_thread *thread, const struct cb_block *blocks,
                                   size_t block_count);

/** Starts or stops counting in a process. A start as the first mark drops earlier counts. */
void cb_apply_mark(struct cb_collector *collector, struct cb_process *process, bool start);

#endif
