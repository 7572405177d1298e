/* SPDX-License-Identifier: MIT */
/**
 * @file The caches of one process: a core for each thread, and the level that they share.
 *
 * No level includes or excludes another. A dirty line that is evicted marks the next copy further
 * out, without moving it, or else goes to memory; so write-backs never change what hits.
 */
#ifndef CB_SIM_HIERARCHY_HIERARCHY_H
#define CB_SIM_HIERARCHY_HIERARCHY_H

#include "base/batch.h"
#include "base/map.h"
#include "base/vector.h"
#include "sim/hierarchy/lru_sets.h"
#include "sim/hierarchy/recent_pages.h"
#include "sim/hierarchy/scout.h"

/** Arrays that the engines use within one run. */
struct cb_engine_scratch {
    /** For the batch engine: each first-level miss's line, and which are still missing. */
    uint64_t *lines;
    uint32_t *list;
    /** For the detail engine: what goes from one level to the next. */
    struct cb_passage *passages;
};

/** What all hierarchies of a run have in common. Zero it, and then set the first four members. */
struct cb_hierarchy_setup {
    struct cb_geometry geometry;
    /** Also classify hits and misses, and follow each line from its fetch to its eviction. */
    bool detail;
    /** Null sends everything through the general engine. */
    cb_lru_kernel *kernel;
    struct cb_tlb_reach tlb;

    /** Who evicted whom: from (victim cell, evictor cell | unit) to a count. Cells are aligned. */
    struct cb_map evictions;
    /** From the latest cb_hierarchy_run, in the accesses' order: the caches', then the TLB's. */
    CB_VECTOR(struct cb_finding) findings;
    struct cb_engine_scratch scratch;
    struct cb_scout scout;
};

void cb_hierarchy_setup_deinit(struct cb_hierarchy_setup *setup);

struct cb_hierarchy;

/** Null if memory ran out. */
struct cb_hierarchy *cb_hierarchy_create(struct cb_hierarchy_setup *setup);
/** Lines that are still cached are counted as they leave. Accepts null. */
void cb_hierarchy_destroy(struct cb_hierarchy *hierarchy);

/**
 * Runs up to CB_MAX_BATCH_ACCESSES accesses of one thread, and leaves a finding for each miss.
 *
 * With detail, @p cells has the cell of each access, or null. There are then findings for hits too,
 * except that a plain first-level hit may be counted in its cell at once unless it is provisional.
 */
struct cb_error *cb_hierarchy_run(struct cb_hierarchy *hierarchy, uint32_t thread,
                                  const struct cb_access *accesses, size_t count,
                                  struct cb_cell *const *cells);

/**
 * May begin on accesses that are about to be run. They must then be run in pieces of the size that
 * this gives, before anything else is; or after an error, cb_scout_recall must be called.
 */
struct cb_error *cb_hierarchy_scout(struct cb_hierarchy *hierarchy, uint32_t thread,
                                    const struct cb_access *accesses, size_t count,
                                    size_t *piece_ret);

/** Takes a thread's non-temporal stores, which remove their lines from every level. */
struct cb_error *cb_hierarchy_bypass(struct cb_hierarchy *hierarchy, uint32_t thread,
                                     const struct cb_access *stores, size_t count);

struct cb_error *cb_hierarchy_end_thread(struct cb_hierarchy *hierarchy, uint32_t thread);

/** Lines that are cached now will not be counted when they leave. */
void cb_hierarchy_disown_lines(struct cb_hierarchy *hierarchy);

/** One hierarchy for each process, and the copies of sim/shadows.h. Zero it, and set `setup`. */
struct cb_hierarchies {
    struct cb_hierarchy_setup setup;
    /** By pid and copy. */
    struct cb_map all;
};

void cb_hierarchies_deinit(struct cb_hierarchies *hierarchies);

/**
 * Finds or makes a process's hierarchy. Copy 0 is its own, and the others have to be asked for in
 * order. Null if memory ran out.
 */
struct cb_hierarchy *cb_hierarchy_of(struct cb_hierarchies *hierarchies, uint32_t pid,
                                     unsigned copy);

/* These are for each of the process's hierarchies. */
struct cb_error *cb_hierarchies_bypass(struct cb_hierarchies *hierarchies, uint32_t pid,
                                       uint32_t tid, const struct cb_access *stores, size_t count);
struct cb_error *cb_hierarchies_end_thread(struct cb_hierarchies *hierarchies, uint32_t pid,
                                           uint32_t tid);
void cb_hierarchies_end_process(struct cb_hierarchies *hierarchies, uint32_t pid);

#endif
