/* SPDX-License-Identifier: MIT */
/**
 * @file The time model: a profile's code and misses, set on a machine. See
 * docs/internals/time-model.md.
 *
 * Excerpts are scheduled to learn what one execution of a basic block costs, and what one miss of
 * an instruction. Those prices are then multiplied by the counts of the whole run.
 */
#ifndef CB_ANALYZE_TIME_MODEL_H
#define CB_ANALYZE_TIME_MODEL_H

#include "analyze/time/work.h"
#include "base/map.h"
#include "profile/flow.h"
#include "profile/reader.h"

/** The metrics that go into a cb_miss_sums. */
#define CB_SQL_PRICED_METRICS                                                                      \
    "(SELECT id FROM metric WHERE unit IN ('misses', 'true_sharing', 'false_sharing', 'walks',"    \
    " 'software_prefetches'))"

/** Whether the object `o` has huge pages, on a machine whose `huge_page_size` is ?1. */
#define CB_SQL_HUGE_PAGED "(o.huge_pages IS TRUE OR (?1 > 0 AND o.bytes >= 2 * ?1))"
/** Leaves out the page walks of such an object, from the counts `c`. */
#define CB_SQL_WITHOUT_HUGE_WALKS                                                                  \
    " NOT (" CB_SQL_HUGE_PAGED " AND c.metric IN (SELECT id FROM metric WHERE unit = 'walks'"      \
    " OR level = 'TLB'))"

/** What serves a miss: first the levels from the second on, and after the last of them, memory. */
enum cb_supplier {
    CB_OTHER_CORE = CB_MAX_CACHE_LEVELS,
    /** A page walk, which comes on top of one of the others. */
    CB_PAGE_TABLE,
    CB_SUPPLIERS
};

/** The sums of what a metric counts, for any part of the run. */
struct cb_miss_sums {
    /** By level, with those of software prefetches. */
    double misses[CB_MAX_CACHE_LEVELS];
    double sharing, walks, tlb_misses;
};

/** How the lines of an accessor come, after a fix that is supposed. */
enum cb_fetching {
    CB_FETCHED_AS_SEEN,
    /** By software prefetches, in time. */
    CB_PREFETCHED,
    /** In the order of their addresses. */
    CB_FETCHED_IN_ORDER
};

/** A loop without its inner loops, or what a function has outside loops. */
struct cb_timed_region {
    /** The loop's id, or 0. */
    int64_t loop;
    /** The most that any of its basic blocks has. */
    double executions;
    /** It is a loop that waits for another thread. Its rounds are left out. */
    bool spins;
    /* cb_sum_regions sets the rest. */
    /** Of its basic blocks that have a price. */
    struct cb_unit_work work;
    /** In cycles: those basic blocks while all goes well, mispredictions, and misses. */
    double code, branches, waiting;
    /** By supplier, the lines that it gets. */
    double served[CB_SUPPLIERS];
};

/** An instruction that misses, with all its callers. */
struct cb_accessor {
    uint32_t location;
    struct cb_timed_region *region;
    /** By supplier: how many misses it serves, and the cycles that each adds to the run. */
    double served[CB_SUPPLIERS], prices[CB_SUPPLIERS];
    /** The prices before any supposition. */
    double real_prices[CB_SUPPLIERS];
    /** How many misses in excerpts the prices rest on. */
    double drawn[CB_SUPPLIERS];
    /** Of the largest object in which it misses. */
    uint64_t object_bytes;
    /** For want of excerpts: as its location and its strides have it. */
    bool chases, is_regular, writes;
    enum cb_fetching fetching;

    /** Estimates for the whole run: its accesses, and those to fresh lines. */
    double accesses, fresh;
    /** For its first access in an excerpt: the chances that that is fresh, and that it streams. */
    double fresh_chance, stream_chance;
    /** The most streams that it has been seen to go on with at once, its own included. */
    unsigned streams;
    /** For the pipeline: when its latest line came. */
    double arrival;
};

struct cb_timed_instruction {
    struct cb_generic_instruction generic;
    /** Null if it never misses. */
    struct cb_accessor *accessor;
    /** Supposes that it does not wait for the stores whose data it loads. */
    bool ignores_stores;
};

struct cb_timed_block {
    struct cb_profile_basic_block row;
    struct cb_timed_region *region;
    /** Null unless it is in an excerpt. */
    struct cb_timed_instruction *instructions;
    double mispredictions;
    /** In the excerpts: its steps, and those that end in a taken branch. */
    double steps, taken;
    /** It is in the measured part of an excerpt. Otherwise `price` is 0. */
    bool is_priced;
    /** Cycles for an execution while all loads hit and all branches are predicted. */
    double price;
    /** What a misprediction adds, and what the non-temporal stores of an execution do. */
    double misprediction_price, bypass_price;
};

struct cb_timed_excerpt {
    struct cb_excerpt excerpt;
    /** For each step. */
    struct cb_timed_block **blocks;
    /** The cycles of its measured part while all loads hit, without and with mispredictions. */
    double ideal, with_branches;
};

/** In cycles. */
struct cb_supply_cost {
    double latency;
    /** For how long a line holds up others: that of a load, a store, and a strided load. */
    double loaded, stored, strided;
    /** The same in a stream that reads, and in one that writes. */
    double read, written;
};

struct cb_time_model {
    struct cb_profile *profile;
    struct cb_machine *machine;
    struct cb_geometry geometry;
    struct cb_supply_cost costs[CB_PAGE_TABLE];
    /** By metric: the member of a cb_miss_sums to which it adds, as an index; or -1. */
    CB_VECTOR(int) summands;
    bool has_walks, has_tlb, has_spins;
    /** By id. */
    CB_VECTOR(struct cb_timed_block) blocks;
    /** By loop, or else by module and function. */
    struct cb_map regions;
    CB_VECTOR(struct cb_timed_excerpt) excerpts;
    /** By location, without any caller. */
    struct cb_map accessors;
    struct cb_pipeline *pipeline;
    struct cb_arena arena;
};

/**
 * Reads the profile's tables, which must have two levels or more. @p ret must be zeroed, and is to
 * be deinitialised even after an error. The profile must outlive it.
 */
struct cb_error *cb_time_model_init(struct cb_profile *profile, const struct cb_machine *machine,
                                    struct cb_time_model *ret);
void cb_time_model_deinit(struct cb_time_model *model);

void cb_add_misses(const struct cb_time_model *model, int64_t metric, double value,
                   struct cb_miss_sums *sums);
/** Tells from the misses of each level what served them. */
void cb_find_suppliers(const struct cb_time_model *model, const struct cb_miss_sums *sums,
                       double ret[CB_SUPPLIERS]);

static inline unsigned cb_memory_supplier(const struct cb_time_model *model)
{
    return model->geometry.level_count - 1;
}

/** Whether some rounds of its loop, or some calls of its function, go past it. */
static inline bool cb_is_conditional(const struct cb_timed_block *block)
{
    return block->row.executions < 0.9 * block->region->executions;
}

static inline double cb_region_cycles(const struct cb_timed_region *region)
{
    return region->code + region->branches + region->waiting;
}

/** Sets the prices of the basic blocks. */
struct cb_error *cb_price_code(struct cb_time_model *model);
/** Then sets those of the accessors. It may be called again when they have been changed. */
struct cb_error *cb_price_misses(struct cb_time_model *model);
/** Multiplies the prices by the counts. */
void cb_sum_regions(struct cb_time_model *model);

#endif
