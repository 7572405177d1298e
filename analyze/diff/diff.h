/* SPDX-License-Identifier: MIT */
/** @file What changed between two profiles, object by object. */
#ifndef CB_ANALYZE_DIFF_DIFF_H
#define CB_ANALYZE_DIFF_DIFF_H

#include "analyze/diff/matching.h"

/** With fewer runs of a command, their spread says too little. */
#define CB_FEWEST_REPEATS 3

enum {
    CB_BEFORE,
    CB_AFTER,
    CB_SIDES
};

struct cb_change {
    /** Of repeated runs, their mean. */
    uint64_t values[CB_SIDES];
    /**
     * How far apart sampling, or the spread between runs, may put the values. 0 if neither does.
     */
    double noise;
};

struct cb_diff_row {
    struct cb_pair pair;
    struct cb_change change;
};

struct cb_diff_total {
    const struct cb_metric *metric;
    struct cb_change change;
};

struct cb_diff {
    struct cb_profile *profiles[CB_SIDES];
    struct cb_ranking rankings[CB_SIDES];
    /** The largest change first, and those within noise last. */
    CB_VECTOR(struct cb_diff_row) rows;
    struct cb_diff_total total;
    /** The totals of the cache levels that both have, nearest first. */
    CB_VECTOR(struct cb_diff_total) levels;
    /** Only the objects that fit a pattern are compared. */
    bool is_narrowed;
    /** Of the whole runs. Their values are 0 where a profile does not have them. */
    struct cb_change instructions, cpu_time;
    /** The parts of `cpu_time`. The kernel's is 0 unless both profiles have it. */
    struct cb_change user_time, kernel_time;
    bool counts_kernel;
    /** In nanoseconds, by the time model. 0 unless both have it for all that is compared. */
    struct cb_change estimated_time;
    /** The total is of all that the programs did, so it can be set beside the CPU time. */
    bool is_whole;
};

struct cb_diff_request {
    struct cb_profile *profiles[CB_SIDES];
    /** Null for the profiles' default. */
    const char *level;
    /** Null, or a pattern. It keeps a pair if it fits either of the two. */
    const char *object;
};

/** @p ret must be zeroed, and is to be given to cb_diff_deinit even after an error. */
struct cb_error *cb_diff_init(const struct cb_diff_request *request, struct cb_diff *ret);
void cb_diff_deinit(struct cb_diff *diff);

/** Whether a side has enough repeated runs for its noise to include their spread. */
bool cb_diff_knows_spread(const struct cb_diff *diff, int side);

static inline int64_t cb_change_amount(struct cb_change change)
{
    return (int64_t)(change.values[CB_AFTER] - change.values[CB_BEFORE]);
}

/** Infinite if it grew from zero. */
double cb_change_percent(struct cb_change change);
/** Whether it has noise, and that could explain it. */
bool cb_change_is_noise(struct cb_change change);
bool cb_change_exceeds(struct cb_change change, double percent);

/** The object as it is now, unless it is gone. */
static inline const struct cb_row *cb_latest_row(const struct cb_diff_row *row)
{
    return row->pair.rows[CB_AFTER] ?: row->pair.rows[CB_BEFORE];
}

#endif
