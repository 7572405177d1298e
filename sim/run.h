/* SPDX-License-Identifier: MIT */
/** @file A run of one thread's accesses among which there are no events. */
#ifndef CB_SIM_RUN_H
#define CB_SIM_RUN_H

#include "sim/state.h"

struct cb_run {
    struct cb_simulation *simulation;
    struct cb_thread *thread;
    const struct cb_address_index *index;
    struct cb_point *points;
    size_t point_count;
    /** The thread's row, placed as in a point's `cell_key`. */
    uint64_t thread_key;
};

/** Finds the access's entry in the index, and gives its point a location. @p context is the run. */
struct cb_error *cb_identify(const void *context, struct cb_point *point,
                             const struct cb_access *access, struct cb_index_entry *ret);

/** Gives null for an access that does not count. */
struct cb_error *cb_find_counter(const struct cb_run *run, const struct cb_access *access,
                                 struct cb_field_counter **ret);
/** Counts what the machine has just found for @p accesses, the first of which is at @p time. */
struct cb_error *cb_count_findings(const struct cb_run *run, const struct cb_access *accesses,
                                   uint64_t time);

/* Each takes accesses without block marks. Those that do not count have no point. */
struct cb_error *cb_simulate_accesses(const struct cb_run *run, struct cb_sim_process *process,
                                      const struct cb_access *accesses, size_t count);
/** Makes the collector meet each access's object and code location, as any miss would. */
struct cb_error *cb_record_accesses(const struct cb_run *run, uint32_t pid,
                                    const struct cb_access *accesses, size_t count);

#endif
