/* SPDX-License-Identifier: MIT */
/** @file Counts by metric, object, code location and thread. A zeroed tally is empty. */
#ifndef CB_COLLECT_TALLY_H
#define CB_COLLECT_TALLY_H

#include "collect/objects.h"

struct cb_location {
    struct cb_frame frame;
    bool reads, writes;
};

struct cb_tally {
    struct cb_arena arena;
    /** Indexed by id. */
    CB_VECTOR(struct cb_location) locations;
    /** Between objects and locations that have counts. */
    CB_VECTOR(struct cb_eviction) evictions;
    CB_VECTOR(struct cb_estimate) estimates;
    struct cb_map location_ids, amounts;
};

void cb_tally_deinit(struct cb_tally *tally);
/** Drops the counts, and keeps the locations. */
void cb_tally_clear(struct cb_tally *tally);

struct cb_error *cb_tally_location(struct cb_tally *tally, struct cb_frame frame, uint32_t *ret);

/** The counter for @p key, which stays where it is. Null if memory ran out. */
struct cb_amount *cb_tally_amount(struct cb_tally *tally, struct cb_count_key key);

/** Writes the counts and their locations. @p row_ids gives each object's row. */
struct cb_error *cb_tally_write(const struct cb_tally *tally, struct cb_namer *namer,
                                const uint32_t *row_ids, struct cb_writer *writer);

#endif
