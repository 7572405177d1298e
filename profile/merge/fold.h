/* SPDX-License-Identifier: MIT */
/**
 * @file Folds a table of many profiles into one, by the keys and rules of its descriptor.
 *
 * Memory follows the number of different keys, and not the number of profiles.
 */
#ifndef CB_PROFILE_MERGE_FOLD_H
#define CB_PROFILE_MERGE_FOLD_H

#include "base/map.h"
#include "profile/reader.h"
#include "profile/tables.h"

/** The number that stands for SQL's null. For a real, that is NaN. */
#define CB_NO_NUMBER INT64_MIN

/** A row has one for each column, and then one for the table's `further_key` or `leader`. */
union cb_fold_cell {
    int64_t number;
    double real;
    const char *text;
};

struct cb_fold {
    const struct cb_profile_table *table;
    size_t column_count;
    /** Without any key, no rows are the same. */
    bool has_keys;
    /** Indexed by id, less the first id. */
    CB_VECTOR(union cb_fold_cell *) rows;
    struct cb_map rows_by_key;
    /** For the profile that was read last: from its ids to the rows' indexes, plus 1. */
    struct cb_map indexes;
    struct cb_arena arena;
};

struct cb_fold cb_empty_fold(const struct cb_profile_table *table);
void cb_fold_deinit(struct cb_fold *fold);

/** Sees a row, whose references are ids of the merge already, and may change it. */
typedef void cb_fold_hook(union cb_fold_cell *cells, void *context);

/** Folds in @p table of a profile, after those that it refers to. @p hook may be null. */
struct cb_error *cb_fold_read(struct cb_fold folds[CB_PROFILE_TABLES], enum cb_table_id table,
                              struct cb_profile *profile, cb_fold_hook *hook, void *context);
/** Folds in a row that was not read from a table. @p row is its struct, of integers and texts. */
struct cb_error *cb_fold_add(struct cb_fold *fold, const void *row);
/** Folds the rows of a table without ids anew, after @p hook has changed their keys. */
struct cb_error *cb_fold_again(struct cb_fold *fold, cb_fold_hook *hook, void *context);
/** Once all is folded in: drops a row, and the rows without ids that refer to it. */
void cb_fold_drop(struct cb_fold folds[CB_PROFILE_TABLES], enum cb_table_id table, size_t index);

/** Store each table after those that its `after_merge` reads. */
struct cb_error *cb_fold_store(const struct cb_fold *fold, struct cb_profile *profile);

#endif
