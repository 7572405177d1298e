/* SPDX-License-Identifier: MIT */
/** @file All that a profile knows about one object, gathered for the rules of advice. */
#ifndef CB_ANALYZE_ADVICE_EVIDENCE_H
#define CB_ANALYZE_ADVICE_EVIDENCE_H

#include "analyze/advice/advice.h"
#include "profile/levels.h"
#include "profile/reuse.h"
#include "profile/views/streams.h"

/** With fewer samples or steps, a share is uncertain by more than 18 points in either direction. */
#define CB_ENOUGH_SAMPLES 30
#define CB_ADVICE_LEVELS 4

/** A cache level. For a source that has none, the metric that ranks, with no geometry. */
struct cb_advice_level {
    size_t metric;
    uint64_t size, ways, line;
};

enum cb_access_order {
    CB_WALK_UNKNOWN,
    CB_WALK_IN_ORDER,
    CB_WALK_STRIDED,
    CB_WALK_CHASING,
    CB_WALK_IRREGULAR,
    CB_WALKS
};

/** One instruction that accesses the object. */
struct cb_access_point {
    /** Its id, and the id that it has without a caller. */
    int64_t location, instruction;
    struct cb_source_place place, loop;
    /** As in a cb_profile_location. */
    const char *callee;
    /** The id of its innermost loop or 0, and that loop's row if advice is split by loop. */
    int64_t loop_id;
    const struct cb_row *loop_row;
    /** It is known to be a store that reads nothing. */
    bool only_writes;
    bool chases;
    /** If its walk is a chase: as in a cb_advice. */
    enum cb_chain_kind chain;
    double rounds;
    struct cb_stride steps;
    /** Null unless the profile has them. */
    const struct cb_stream_metrics *streams;
    /** It mostly moves in streams, which end before a prefetcher would have started. */
    bool short_streams;
    /** Whether most of its steps are the same. */
    bool regular;
    enum cb_access_order walk;
    /**
     * Its loop uses every field, record after record, as a copy does. That costs the same after a
     * split, so it makes no field hot.
     */
    bool streams_whole_records;
    /** Null unless the profile has reuse distances for it, and its scope. */
    const struct cb_reuse_group *group;
    /** One for each metric. */
    uint64_t *values;
    /** Of the metric that ranks. */
    uint64_t samples;
    /** Whether an earlier rule has accounted for its misses, or they are the allocator's. */
    bool explained;
};

struct cb_field_use {
    struct cb_profile_field field;
    /**
     * Estimates: how often the whole field is accessed, and the most accesses of one instruction.
     */
    double passes;
    uint64_t accesses;
    /** The first-level misses that start in it. */
    uint64_t misses;
    bool hot;
};

struct cb_evidence {
    struct cb_profile *profile;
    const struct cb_ranking *ranking;
    const struct cb_row *row;
    /** Nearest first. */
    const struct cb_advice_level *levels;
    size_t level_count;
    /** Empty unless the profile has reuse distances. */
    const struct cb_reuse_evidence *reuse;
    /** From the id of a location to its row in the ranking by loop. It may be empty. */
    const struct cb_map *loop_rows;
    /** Null unless the profile has its code. */
    struct cb_time_analysis *time;
    /** The levels are caches, simulated or timed, and the profile has steps too. */
    bool has_levels;

    CB_VECTOR(struct cb_access_point) points;
    /** By offset, without holes. Empty unless its elements are records. */
    CB_VECTOR(struct cb_field_use) fields;
    /** The walk with most of the object's count. */
    enum cb_access_order walk;
    /** Most of that walk is in short streams. */
    bool short_streams;
    /** The misses at each level of the points that walk in order. */
    uint64_t streamed[CB_ADVICE_LEVELS];
    /** How many processes have a copy of the object. */
    uint64_t processes;
    /** The whole run was counted, and no instruction was seen to read the object. */
    bool is_unread;
    /** Null, or the only loop whose points the rules are to look at. */
    const struct cb_row *focus;
};

/** Fills in what follows `has_levels`. It is to be deinitialised even after an error. */
struct cb_error *cb_evidence_gather(struct cb_evidence *evidence);
void cb_evidence_deinit(struct cb_evidence *evidence);

/** Tells hash chains and descents of trees from lists, once the points have their walks. */
struct cb_error *cb_find_chains(struct cb_evidence *evidence);
/** Fills in the use of the `fields`, once the points have their walks. */
struct cb_error *cb_find_hot_fields(struct cb_evidence *evidence);
/** Without one, the profile does not tell which fields are used. */
bool cb_has_hot_field(const struct cb_evidence *evidence);
/** For `is_unread`. */
bool cb_is_unread(const struct cb_evidence *evidence);

static inline bool cb_is_in_focus(const struct cb_evidence *evidence,
                                  const struct cb_access_point *point)
{
    return !evidence->focus || point->loop_row == evidence->focus;
}

/** Whether a rule may account for its misses. */
static inline bool cb_is_open(const struct cb_evidence *evidence,
                              const struct cb_access_point *point)
{
    return !point->explained && cb_is_in_focus(evidence, point);
}

/** Null if that instruction has no counts for the object. */
struct cb_access_point *cb_point_at(const struct cb_evidence *evidence, int64_t location);
/** Whether the instruction is in malloc, free or their like. */
bool cb_is_in_allocator(const struct cb_access_point *point);
/** The id of the first metric with this unit, or -1. */
int64_t cb_find_unit(const struct cb_profile *profile, enum cb_metric_unit unit);
/** Counted if the profile has detail, and otherwise estimated. 0 if unknown. */
uint64_t cb_point_accesses(const struct cb_evidence *evidence, const struct cb_access_point *point);

static inline size_t cb_ranked_metric(const struct cb_evidence *evidence)
{
    return evidence->ranking->metric - evidence->profile->metrics.items;
}

static inline struct cb_level_counts cb_point_counts(const struct cb_evidence *evidence,
                                                     const struct cb_access_point *point,
                                                     const struct cb_advice_level *level)
{
    return cb_level_counts(evidence->profile, level->metric, point->values);
}

static inline uint64_t cb_magnitude(int64_t step)
{
    return step < 0 ? -(uint64_t)step : (uint64_t)step;
}

static inline uint64_t cb_step_length(const struct cb_access_point *point)
{
    return cb_magnitude(point->steps.stride);
}

#endif
