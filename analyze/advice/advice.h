/* SPDX-License-Identifier: MIT */
/** @file Why objects miss, as facts. report/advice/words.c puts them in words. */
#ifndef CB_ANALYZE_ADVICE_ADVICE_H
#define CB_ANALYZE_ADVICE_ADVICE_H

#include "analyze/time/analysis.h"
#include "profile/views/ranking.h"

/** In the order in which they are tried: the more specific cause comes first. */
enum cb_advice_kind {
    CB_ADVICE_FALSE_SHARING,
    CB_ADVICE_CONFLICT,
    CB_ADVICE_STRIDE,
    CB_ADVICE_LINE_USE,
    CB_ADVICE_CHASING,
    CB_ADVICE_IRREGULAR,
    CB_ADVICE_NEVER_READ,
    CB_ADVICE_STREAMING,
    CB_ADVICE_LATE_REUSE,
    CB_ADVICE_REALLOCATION,
    CB_ADVICE_FIRST_USE,
    /* The rest save time but no misses, and come from the time model. */
    CB_ADVICE_PREFETCH,
    CB_ADVICE_HUGE_PAGES,
    /* These are about the code of a loop, and not about an object. */
    CB_ADVICE_STREAMS,
    CB_ADVICE_RECURRENCE,
    CB_ADVICE_BUSY_UNIT,
    CB_ADVICE_KINDS
};

extern const char *const cb_advice_kind_names[CB_ADVICE_KINDS];

enum cb_remedy {
    CB_REMEDY_NONE,
    CB_REMEDY_INTERCHANGE,
    CB_REMEDY_BLOCK,
    CB_REMEDY_FUSE,
    CB_REMEDY_STRIP_MINE,
    CB_REMEDY_SPLIT,
    CB_REMEDY_REORDER,
    CB_REMEDY_LEAVE,
    CB_REMEDIES
};

extern const char *const cb_remedy_names[CB_REMEDIES];

/** A loop or a routine, or none if the id is 0. */
struct cb_advised_scope {
    uint32_t id;
    bool is_loop;
    struct cb_source_place place;
};

/** What reuse distances show of a cause. */
struct cb_reuse_cause {
    enum cb_remedy remedy;
    struct cb_advised_scope source, destination, carrier;
    /** In bytes: the mean distance, the carrier's footprint, and the size of the cache. */
    uint64_t distance, footprint, capacity;
    /** The loop to cut, the bytes that a block or strip may touch, and how many that takes. */
    struct cb_advised_scope blocked;
    uint64_t block, blocks;
    double fragmentation;
};

typedef CB_VECTOR(const char *) cb_advice_names;

/** One step of a cure for a conflict. */
struct cb_advised_move {
    /** A pattern that selects the object. */
    const char *object;
    /** The bytes go before the object, or if `row` is not 0, after each row of that length. */
    uint64_t bytes, row;
};

/** What a chase of pointers goes through. */
enum cb_chain_kind {
    CB_CHAIN_LIST,
    CB_CHAIN_HASH,
    CB_CHAIN_TREE,
    CB_CHAINS
};

extern const char *const cb_chain_names[CB_CHAINS];

/** An access point whose misses a fix would lower. */
struct cb_advised_point {
    int64_t location, object;
    /** The fraction of its value in the advice's `metric` that the fix removes. */
    double removed;
};

/** A smaller share of a program's time is lost in the noise of a clock. */
#define CB_NOTABLE_GAIN 0.02

enum cb_gain_kind {
    /** The profile has no time. */
    CB_NO_GAIN,
    CB_GAIN_ESTIMATE,
    CB_GAIN_AT_MOST,
    CB_GAIN_AT_LEAST,
    /** From a timer's samples, without the time model. */
    CB_GAIN_ROUGH
};

/** What a fix is expected to take off the time of all that was counted. */
struct cb_gain {
    enum cb_gain_kind kind;
    double seconds, share;
    /** How many objects the one fix helps. */
    size_t objects;
    /** Only a part of the run was counted, and `share` is of that. */
    bool is_of_part;
};

typedef CB_VECTOR(struct cb_advice) cb_advice_pieces;

/** What a kind does not use is zero. Strings live as long as the profile. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): its members go by subject. */
struct cb_advice {
    enum cb_advice_kind kind;
    /** For pointer chasing. */
    enum cb_chain_kind chain;
    /** The cache level, or null. */
    const char *level;
    /** The id of the metric that has the level's misses, or else of the one that ranks. */
    size_t metric;
    /** Of `explained`, `total` and `saving`. */
    enum cb_metric_unit unit;
    /** How much of the object's total this cause accounts for. */
    uint64_t explained, total;
    /** What a fix could take off this object's count, and off that of all the `objects`. */
    uint64_t saving, joint_saving;
    /** Whether the saving is the most that is possible, and not an estimate. */
    bool bound;
    /** For data that is never read: hits were counted too, and not only sampled. */
    bool saw_all_hits;
    /** It orders advice: the share of the gain, or else that of the ranking which is at stake. */
    double worth;
    struct cb_gain gain;
    CB_VECTOR(struct cb_advised_point) points;
    /** Only from cb_advise_in_loops: its part in each loop, and the loop of `place`. */
    cb_advice_pieces in_loops;
    const struct cb_row *loop_row;

    /** The instruction that counts most, and its loop. */
    struct cb_source_place place, loop;
    /** The library routine that has the instruction, if `place` is a call of it. */
    const char *callee;
    /** Its streams or null, and whether they end before a prefetcher would have started. */
    const struct cb_stream_metrics *streams;
    bool short_streams;
    int64_t stride;
    uint64_t line_size;
    /** The fraction that is used of the lines fetched, if the profile has detail. */
    double line_use;
    /** Of that instruction's steps, the fraction that go beyond the next line. */
    double jumps;
    /** How many times over the object is fetched or faulted in. */
    double passes;
    /** For hash chains, the mean number of nodes that the loop visits for each bucket. */
    double rounds;

    /** Those in the conflict, or those that a loop with a large stride walks in order. */
    cb_advice_names objects;
    /** The fields that are used, or falsely shared; the others; and the threads that share. */
    cb_advice_names fields, cold_fields, threads;
    uint64_t hot_bytes;
    /** Whether the fields only need to be put side by side. */
    bool reorder;
    /** The number of the object's fields if all of them are used, or else 0. */
    size_t all_fields;

    uint64_t padding, sets, sets_reached, ways;
    /** How many of the `objects` start in the same set as this one, itself included. */
    size_t aligned;
    CB_VECTOR(struct cb_advised_move) moves;
    /** The pages that the object has at its largest; or for huge pages, its page faults. */
    uint64_t pages;
    struct cb_reuse_cause reuse;

    /** For a prefetch, and for advice on code. */
    const struct cb_hot_loop *hot_loop;
    /** How many streams the machine's prefetchers follow. */
    unsigned followed_streams;
    /** How many rounds ahead to prefetch. */
    uint64_t distance;
    /** One in a recurrence; that which takes most of a busy unit; or for narrow vectors, theirs. */
    enum cb_instruction_class busy_class;
};

struct cb_object_advice {
    int64_t object;
    /** A word or two on how the object is accessed, or null. */
    const char *pattern;
    /** The most valuable first. */
    cb_advice_pieces pieces;
};

/** Only the objects that matter are in it. */
typedef CB_VECTOR(struct cb_object_advice) cb_advice_list;

/**
 * Gives nothing unless the ranking is by object and no selection has split the objects. @p time is
 * null, or of the profile with all its objects. @p ret must be zeroed, and is to be given to
 * cb_advice_list_deinit even after an error.
 */
struct cb_error *cb_advise(struct cb_profile *profile, struct cb_time_analysis *time,
                           const struct cb_ranking *ranking, cb_advice_list *ret);
/**
 * The same, and splits each piece by the loops that @p loop_rows gives for the ids of locations.
 * Pieces that save misses have no gain yet.
 */
struct cb_error *cb_advise_in_loops(struct cb_profile *profile, struct cb_time_analysis *time,
                                    const struct cb_ranking *ranking,
                                    const struct cb_map *loop_rows, cb_advice_list *ret);
void cb_advice_list_deinit(cb_advice_list *list);

/** Never null, but empty for most objects. */
const struct cb_object_advice *cb_advice_for(const cb_advice_list *list, int64_t object);

#endif
