/* SPDX-License-Identifier: MIT */
/** @file Measures reuse distances beside a simulation, by object, access point and loop. */
#ifndef CB_SIM_REUSE_REUSE_H
#define CB_SIM_REUSE_REUSE_H

#include "base/batch.h"
#include "collect/collector.h"

#define CB_MAX_BLOCK_SIZES 4

struct cb_reuse;
struct cb_reuse_process;
struct cb_run;
struct cb_stretch;

struct cb_reuse_options {
    /** log2 of the sizes of lines and pages, ascending. None turns the analysis off. */
    unsigned block_bits[CB_MAX_BLOCK_SIZES];
    unsigned size_count;
    /** The distances are estimated, and scopes cannot be followed. */
    bool sampled;
    /** The tracer marks basic blocks, so that the active loops and routines can be followed. */
    bool follows_scopes;
};

/** Null if memory ran out. */
struct cb_reuse *cb_reuse_create(const struct cb_reuse_options *options);
/** Accepts null, as does cb_reuse_process_destroy. */
void cb_reuse_destroy(struct cb_reuse *reuse);
/** Forgets the counts, and not what has been touched. */
void cb_reuse_reset(struct cb_reuse *reuse);

/** Null if memory ran out. */
struct cb_reuse_process *cb_reuse_process_create(struct cb_reuse *reuse);
/** Its threads leave their loops. */
void cb_reuse_process_destroy(struct cb_reuse_process *process);
struct cb_error *cb_reuse_end_thread(struct cb_reuse_process *process, uint32_t tid);
/** Call after cb_reuse_reset. The scopes that its threads are in count as entered. */
void cb_reuse_process_reset(struct cb_reuse_process *process);

struct cb_error *cb_reuse_take(struct cb_reuse_process *process, const struct cb_run *run,
                               const struct cb_stretch *stretch);

/** Gives an allocation the accesses that the thread has made for it, as a cb_own_counts does. */
struct cb_error *cb_reuse_claim(struct cb_reuse_process *process, uint32_t tid,
                                const struct cb_claim *claims, size_t count);

/** Brings the histograms up to date, for the next two. */
struct cb_error *cb_reuse_settle(struct cb_reuse *reuse);
/** Has the collector write the objects, locations and loops that the tables will refer to. */
void cb_reuse_publish(const struct cb_reuse *reuse, struct cb_collector *collector);
/** Call after cb_collector_write. */
struct cb_error *cb_reuse_write(const struct cb_reuse *reuse, const struct cb_collector *collector,
                                struct cb_writer *writer);
/** Says what limits the distances. @p threads is the most that a process had at once. */
void cb_reuse_write_notes(const struct cb_reuse *reuse, size_t threads, struct cb_writer *writer);

#endif
