/* SPDX-License-Identifier: MIT */
/** @file Makes a profile of caches that were never simulated, from reuse distances. */
#ifndef CB_ANALYZE_REUSE_PREDICT_H
#define CB_ANALYZE_REUSE_PREDICT_H

#include "analyze/reuse/miss_model.h"
#include "machine/description.h"

enum cb_set_model {
    CB_MODEL_DENSITY,
    CB_MODEL_BINOMIAL,
    CB_SET_MODELS
};
extern const char *const cb_set_model_names[CB_SET_MODELS];

struct cb_predicted_level {
    const char *name;
    struct cb_cache_shape shape;
};

/** New values for those columns of an object of the base. */
struct cb_object_size {
    uint32_t object;
    uint64_t bytes, blocks, allocated;
};

/** The object that takes the counts of those whose own are withheld. */
#define CB_WITHHELD_OBJECTS "(withheld objects)"

struct cb_prediction {
    /** Gives the objects, locations, loops and strides. It is not changed. */
    struct cb_profile *base;
    /** Those of the base, or others with the same objects, locations and loops. */
    const struct cb_reuse_tables *tables;
    /** Null, or the run that the tables are of. The base's counts then say nothing about them. */
    const struct cb_run_description *other_run;
    /** Nearest first, and then the TLB. */
    const struct cb_predicted_level *levels;
    size_t level_count;
    enum cb_set_model model;
    /** Null, or for each level the misses of each group, in place of what the model would give. */
    double *const *misses;
    /** The ids of objects that become one, named CB_WITHHELD_OBJECTS. */
    const uint32_t *withheld;
    size_t withheld_count;
    /** A bit for each block size whose reuse distances are left out of the result. */
    uint32_t withheld_blocks;
    /** If the base has exact counts of LRU caches, those, to try the model on. */
    const struct cb_predicted_level *simulated_levels;
    size_t simulated_level_count;
    /** The index of the level that ranks by default, unless time does. */
    size_t ranked_level;
    /** Null, or the machine to estimate the time for. */
    const struct cb_machine *machine;
    /** The TLB among the levels is that machine's, and its misses are kept as page walks. */
    bool counts_walks;
    bool ranks_by_time;
    /** The levels as a SPEC, and null or where that is from. */
    const char *cache, *cache_origin;
    const struct cb_object_size *sizes;
    size_t size_count;
    const char *const *notes;
    size_t note_count;
};

/** Fails, with advice, unless the profile has distances at the block size of every level. */
struct cb_error *cb_check_predictable(const struct cb_profile *profile,
                                      const struct cb_predicted_level *levels, size_t level_count);

/** What a model of the sets makes of some tables. Zeroed at first. */
struct cb_level_misses {
    double *of_bins;
    /** By group: the misses in sets that another group's walk crowds, which depend on addresses. */
    double *unsure;
    /** By bin: its misses follow from the strides of walks, and not from a density. */
    bool *is_of_walks;
};

/** The binomial model has no @p densities. Deinitialise @p ret even after an error. */
struct cb_error *cb_level_misses_init(const struct cb_reuse_tables *tables, const double *densities,
                                      struct cb_cache_shape shape, struct cb_level_misses *ret);
void cb_level_misses_deinit(struct cb_level_misses *misses);

/** Whether the level at this index sees only the misses of the one before it. */
static inline bool cb_level_is_behind(const struct cb_predicted_level *levels, size_t index)
{
    return index && strcmp(levels[index].name, "TLB") != 0;
}

/** The result is in memory. */
struct cb_error *cb_predict(const struct cb_prediction *prediction, struct cb_profile **ret);

#endif
