/* SPDX-License-Identifier: MIT */
/** @file A thread's view of the caches, for the hierarchy and its engines. */
#ifndef CB_SIM_HIERARCHY_CORE_H
#define CB_SIM_HIERARCHY_CORE_H

#include "sim/hierarchy/hierarchy.h"
#include "sim/hierarchy/recent_pages.h"
#include "sim/hierarchy/sharing.h"
#include "sim/hierarchy/slot_cache.h"
#include "sim/hierarchy/stamped_sets.h"
#include "sim/hierarchy/trails.h"
#include "sim/hierarchy/twin.h"

/** What the general engine knows of the line in a slot. */
struct cb_line_state {
    /** The cell whose miss brought the line in. */
    struct cb_cell *owner;
    /** With detail: the line's mark in the twin. */
    uint32_t *mark;
    bool dirty, prefetched;
    /** A bit for each byte that has been used; with detail, as many words as the line needs. */
    uint64_t used[];
};

/** One cache or TLB. */
struct cb_unit {
    const struct cb_shape *shape;
    struct cb_lost_lines lost;

    /* For the batch engine, whose outer levels are `sets`, and for the detail engine. */
    struct cb_stamped_sets stamped;
    uint32_t clock;
    struct cb_lru_sets sets;
    struct cb_followed_line *followed;

    /* For the general engine. */
    struct cb_slot_cache slots;
    char *states;
    size_t state_size;
    /** For the units that see every access: where each line was last found, by a hash of it. */
    uint16_t *guesses;

    /** Only with detail. */
    struct cb_twin twin;
};

struct cb_core {
    struct cb_hierarchy_setup *setup;
    uint32_t thread;
    /** The last level's is shared with the other cores. */
    struct cb_unit *units[CB_MAX_UNITS];
    struct cb_trails trails;
    /** Its place in the directory, or null if it is checked for every write of other threads. */
    struct cb_core **seat;
    struct cb_recent_pages pages;
};

struct cb_engine {
    /** The unit has its shape and is otherwise zeroed. Call deinit even after a failure. */
    bool (*init_unit)(struct cb_hierarchy_setup *setup, unsigned index, struct cb_unit *unit);
    /** @p core is null for the shared level. */
    void (*deinit_unit)(struct cb_core *core, unsigned index, struct cb_unit *unit);
    /** As cb_hierarchy_run. */
    struct cb_error *(*run)(struct cb_core *core, const struct cb_access *accesses, size_t count,
                            struct cb_cell *const *cells);
    /** Returns whether the line was there. */
    bool (*invalidate)(struct cb_core *core, unsigned index, uint64_t line);
    /** As cb_hierarchy_disown_lines. Null if lines have no owners. */
    void (*disown)(struct cb_unit *unit);
    /** Null, or does the first level's part of a cb_scouted_piece. */
    cb_task *scout;
};

/** A level at a time, for write-back LRU caches of few ways. */
extern const struct cb_engine cb_batch_engine;
/** The same with detail, if the lines have 64 bytes. */
extern const struct cb_engine cb_detail_engine;
/** An access at a time, for everything. */
extern const struct cb_engine cb_general_engine;

/** The part of the general engine's `run` for the first level and those beyond, or for the TLB. */
struct cb_error *cb_run_general_unit(struct cb_core *core, unsigned index,
                                     const struct cb_access *accesses, size_t count,
                                     struct cb_cell *const *cells);

/** True of the first level and the TLB. */
static inline bool cb_unit_sees_all(const struct cb_geometry *geometry, unsigned index)
{
    return index == 0 || index == geometry->level_count;
}

/** False if memory ran out. */
CB_FAST_PATH bool cb_count_eviction(struct cb_hierarchy_setup *setup, unsigned index,
                                    const struct cb_cell *victim, const struct cb_cell *evictor)
{
    struct cb_map *counts = &setup->evictions;
    uint64_t first = (uintptr_t)victim, second = (uintptr_t)evictor | index;
    struct cb_map_entry *known = counts->capacity ? cb_map_probe(counts, first, second) : NULL;
    if (cb_unlikely(!known || !known->value))
        return cb_map_put(counts, first, second, (void *)1);
    known->value = (void *)((uintptr_t)known->value + 1);
    return true;
}

#endif
