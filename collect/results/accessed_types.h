/* SPDX-License-Identifier: MIT */
/**
 * @file Gives a row whose blocks have no type the types that its instructions take them for.
 *
 * A row whose blocks are one record each gets that type. A pool gets a further row for each, as
 * "pool: struct Node".
 */
#ifndef CB_COLLECT_RESULTS_ACCESSED_TYPES_H
#define CB_COLLECT_RESULTS_ACCESSED_TYPES_H

#include "collect/results/tally.h"
#include "profile/writer.h"

/** Zero it, and set `tally`. */
struct cb_accessed_types {
    struct cb_tally *tally;
    /** Each object's instructions, in the order of the objects. Listed on first use. */
    CB_VECTOR(struct cb_weighted_location) locations;
    bool is_listed;
};

struct cb_weighted_location {
    uint32_t object, location;
    /** The mean of its shares of all metrics. */
    double weight;
};

#define CB_MOST_ACCESSED_TYPES 16

/** The rows that one row becomes. The first keeps its id, and the others take the next ones. */
struct cb_typed_rows {
    size_t count;
    struct cb_typed_row {
        /** Null for a row without a type. */
        const struct cb_layout *layout;
        /** What to add to the name, or null. */
        const char *suffix;
        /** It stands for all or nearly all of the blocks. */
        bool has_size;
    } items[CB_MOST_ACCESSED_TYPES + 1];
};

void cb_accessed_types_deinit(struct cb_accessed_types *types);

/**
 * For the row with the id @p row, which has these @p members. Tells the tally where their counts
 * go. Gives no rows if the instructions tell nothing.
 */
struct cb_error *cb_type_by_accesses(struct cb_accessed_types *types,
                                     struct cb_object *const *members, size_t count, uint32_t row,
                                     struct cb_typed_rows *ret);

#endif
