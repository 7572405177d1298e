/* SPDX-License-Identifier: MIT */
/** @file A profile's counts, summed by one of its dimensions and ranked. */
#ifndef CB_PROFILE_VIEWS_RANKING_H
#define CB_PROFILE_VIEWS_RANKING_H

#include "profile/reader.h"

enum cb_view {
    CB_BY_OBJECT,
    CB_BY_FIELD,
    CB_BY_FUNCTION,
    CB_BY_LINE,
    CB_BY_LOOP,
    CB_BY_ACCESS,
    CB_BY_THREAD,
    CB_BY_PROCESS,
    CB_VIEWS
};

extern const char *const cb_view_names[CB_VIEWS];

/** A share and its 95% interval, as fractions. */
struct cb_share {
    double value, low, high;
};

/** A part of a row: a line that accesses an object, or an object that other rows access. */
struct cb_part {
    /** The line's function, or the object's name. */
    const char *name;
    const char *site, *text;
    uint64_t value;
    /** For a line: the library routine that it calls for these accesses, or null. */
    const char *callee;
};

/** The part of a row's value that is in a library routine which its code calls. */
struct cb_callee {
    const char *name;
    uint64_t value;
};

/** An object, or in the view by access one of its access points. */
struct cb_evictor {
    /** The metric of the misses at that level. */
    size_t metric;
    const char *name, *site;
    uint64_t value;
};

/** A value over the ranks of a merge. A rank that lacks it counts as 0. */
struct cb_spread {
    /** How many ranks there are, or 0 if it is unknown; and in how many the value is not 0. */
    uint64_t ranks, present;
    uint64_t least, most;
    double mean;
    /** The first profile that has the most. -1 if it has no rank, and null if all have 0. */
    int64_t rank;
    const char *file, *host;
};

struct cb_row {
    /** Unique in the view. */
    int64_t id;
    const char *name;
    /** "file:line", or else the module; "" if neither applies. */
    const char *site;
    struct cb_source_place place;
    /** The value is 0 for likely hits, whose samples are still given. */
    struct cb_amount amount;
    struct cb_share share;
    struct cb_spread spread;
    /** Largest first. */
    CB_VECTOR(struct cb_part) parts;
    /** Largest first. Only in the views of code. */
    CB_VECTOR(struct cb_callee) callees;
    /** How many threads have counts in it. */
    uint64_t threads;

    /** Its value in each of the profile's metrics. */
    uint64_t *values;
    /** The same for `squares`, as in cb_amount. */
    double *squares;
    /** Who evicted the lines that it fetched: by level, and then the commonest first. */
    CB_VECTOR(struct cb_evictor) evictors;
    /** Null unless the profile has streams, and the view is of points. */
    const struct cb_stream_metrics *streams;

    /* Objects and fields. A row of the view by access has only `object`. */
    int64_t object;
    enum cb_object_kind kind;
    /** A block holds one element, whose last field takes the rest. */
    bool is_open_ended;
    uint64_t bytes, blocks, hit_footprint, allocated;
    /** The type of its elements: an id or 0, a name, and a size. */
    int64_t type;
    const char *type_name;
    uint64_t type_size;
    /** Its size is 0 for what could not be given to any field. */
    struct cb_profile_field field;
    /** The index of its cb_group plus 1, or 0. */
    size_t group;
    /* Lines, loops and access points. For an object, the address is where it lay. */
    const char *text, *access;
    uint64_t address;
    /* Loops. The depth is 0 for the code of a function outside its loops. */
    unsigned depth, last_line;
    /* Threads and processes. */
    uint32_t pid, tid;
};

/** Objects of one size from one function, which are likely to have one cause. */
struct cb_group {
    const char *function;
    uint64_t bytes, value;
    size_t members;
};

struct cb_ranking {
    enum cb_view view;
    const struct cb_metric *metric;
    /** Largest first. */
    CB_VECTOR(struct cb_row) rows;
    CB_VECTOR(struct cb_group) groups;
    /**
     * The rows plus what a search has not found; and the likely hits, which are not in that sum.
     */
    struct cb_amount total, likely_hits;
    /** The sum of the rows' `values`. */
    uint64_t *totals;
    double *total_squares;
    /** Of the total. Only with `has_spreads`. */
    struct cb_spread spread;
    bool has_spreads, has_streams;
};

/** @p ret must be zeroed, and is to be given to cb_ranking_deinit even after an error. */
struct cb_error *cb_ranking_init(struct cb_profile *profile, enum cb_view view, size_t metric,
                                 struct cb_ranking *ret);
/** The same for the view by object, and far quicker, given that view in another metric. */
struct cb_error *cb_ranking_init_from(struct cb_profile *profile, const struct cb_ranking *other,
                                      size_t metric, struct cb_ranking *ret);
void cb_ranking_deinit(struct cb_ranking *ranking);

/** Whether its rows are data, whose parts are lines. The parts of other rows are objects. */
static inline bool cb_view_is_of_data(enum cb_view view)
{
    return view == CB_BY_OBJECT || view == CB_BY_FIELD;
}

/** Whether each row is a set of access points, by which evictions and streams are kept. */
static inline bool cb_view_is_of_points(enum cb_view view)
{
    return view != CB_BY_FIELD && view != CB_BY_THREAD && view != CB_BY_PROCESS;
}

/** The share that @p part has of @p total, with a Wilson interval for weighted samples. */
struct cb_share cb_share_of(struct cb_amount part, struct cb_amount total);

#endif
