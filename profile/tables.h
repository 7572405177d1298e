/* SPDX-License-Identifier: MIT */
/**
 * @file One descriptor for each table of a profile.
 *
 * Creating, writing, reading, merging, validating and selecting all follow from the descriptors in
 * tables.c. docs/internals/profile-format.md says how to add a column or a table.
 */
#ifndef CB_PROFILE_TABLES_H
#define CB_PROFILE_TABLES_H

#include "profile/member.h"

/** Each table with the struct of its rows, after the tables that it refers to. */
/* clang-format off */
#define CB_EACH_TABLE(X) \
    X(META, cb_run_description) \
    X(NOTE, cb_profile_note) \
    X(METRIC, cb_metric) \
    X(PROCESS, cb_profile_process) \
    X(THREAD, cb_profile_thread) \
    X(TYPE, cb_profile_type) \
    X(FIELD, cb_type_field) \
    X(OBJECT, cb_profile_object) \
    X(LOOP, cb_profile_loop) \
    X(LOCATION, cb_profile_location) \
    X(CALL, cb_profile_call) \
    X(STACK, cb_stack_weight) \
    X(COUNT, cb_profile_count) \
    X(POSITION, cb_profile_position) \
    X(STRIDE, cb_stride) \
    X(STREAM, cb_stream_counts) \
    X(STREAM_VALUE, cb_stream_value_row) \
    X(SCOPE, cb_reuse_scope) \
    X(FOOTPRINT, cb_footprint_bin) \
    X(REUSE_GROUP, cb_reuse_group) \
    X(REUSE_POINT, cb_reuse_point) \
    X(REUSE, cb_reuse_bin) \
    X(BASIC_BLOCK, cb_profile_basic_block) \
    X(EDGE, cb_profile_edge) \
    X(INSTRUCTION, cb_profile_instruction) \
    X(EXCERPT, cb_profile_excerpt) \
    X(TIME, cb_profile_time) \
    X(EVICTION, cb_eviction) \
    X(METHOD, cb_profile_method) \
    X(ESTIMATE, cb_estimate) \
    X(STEP, cb_search_step) \
    X(INPUT, cb_merge_input) \
    X(SPREAD, cb_merge_spread)

#define CB_TABLE_ID(name, row) CB_TABLE_##name,
enum cb_table_id { CB_EACH_TABLE(CB_TABLE_ID) CB_PROFILE_TABLES };

#define CB_DECLARE_ROW(name, row) struct row;
CB_EACH_TABLE(CB_DECLARE_ROW)

/** The table whose rows have the type that @p row points to. */
#define CB_TABLE_OF(row) _Generic((row) CB_EACH_TABLE(CB_TABLE_BY_TYPE))
#define CB_TABLE_BY_TYPE(name, row) , struct row *: CB_TABLE_##name, const struct row *: CB_TABLE_##name
/* clang-format on */

/** What of a column two rows must have in common for a merge to make them one. */
enum cb_merge_key {
    CB_KEY_NOTHING,
    CB_KEY_VALUE,
    /** The last part of a path, since nodes may have a program in different folders. */
    CB_KEY_BASE_NAME,
    /** Whether it is null. */
    CB_KEY_PRESENCE,
    /** The bin of a histogram that the number falls in. */
    CB_KEY_BIN,
};

struct cb_profile_column {
    const char *name;
    /** Its size is 0 in a column `id`, whose value is given beside the row. */
    struct cb_struct_member member;
    /** For a member that is an enum: the names under which its values are stored. */
    const char *const *names;
    /** The member holds the column's value plus this. */
    int bias;
    bool is_primary, may_be_null;
    /** The number in the member that stands for null. */
    int64_t null_as;
    /** Null, or SQL for the value to store, in which :NAME is the member of a column so far. */
    const char *written_as;
    /** The table whose ids it holds, or 0. */
    enum cb_table_id refers_to;
    /** Null, or SQL that must hold after the column's name, unless that is null. The row is `t`. */
    const char *bounds;

    enum cb_merge_key key;
    /** Also for rows of one run that have the same primary key. */
    enum cb_merge_rule rule;
    /** Null, or SQL for the value that a merge takes in, and for what it makes of the result. */
    const char *before_merge, *after_merge;
};

/** What a table holds, which decides what a selection or a prediction does to it. */
enum cb_table_role {
    CB_ROLE_RUN = 1 << 0,
    /** What counts refer to. */
    CB_ROLE_NAMES = 1 << 1,
    /** Values of metrics. A selection narrows them, or drops those that lack its dimension. */
    CB_ROLE_COUNTS = 1 << 2,
    /** Counts of accesses. A selection treats them alike, but they hold for any cache. */
    CB_ROLE_STREAMS = 1 << 3,
    /** Facts about instructions, which hold for any part of the run. */
    CB_ROLE_TRAITS = 1 << 4,
    CB_ROLE_REUSE = 1 << 5,
    /** What `search` and `compare` found. Any selection drops it. */
    CB_ROLE_STUDY = 1 << 6,
    /** Only a merge has the table. */
    CB_ROLE_MERGE = 1 << 7,
    /** The code that ran, for the time model. A selection and a prediction leave it whole. */
    CB_ROLE_FLOW = 1 << 8,
};

#define CB_MAX_TABLE_COLUMNS 24

struct cb_profile_table {
    const char *name;
    enum cb_table_role role;
    /** Up to one without a name. */
    const struct cb_profile_column *columns;
    /**
     * Not null if the first column is `id`. In a merge, the rows of one profile then stay apart
     * even if their keys are equal, and meet those of other profiles in this SQL order.
     */
    const char *order;
    int64_t first_id;
    /** A merge does not fold its rows. */
    bool is_unmerged;
    /** At most one of these, as SQL: a further key, and a number for CB_MERGE_LEADER. */
    const char *further_key, *leader;
};

extern const struct cb_profile_table *const cb_profile_tables[CB_PROFILE_TABLES];

/** Declares @p column as a pointer to each column of a table in turn. */
#define cb_for_each_column(column, table)                                                          \
    for (const struct cb_profile_column *(column) = (table)->columns; (column)->name; (column)++)

/** The index of a column, or -1. */
int cb_find_column(enum cb_table_id table, const char *name);

static inline bool cb_column_is_text(const struct cb_profile_column *column)
{
    return column->names || column->member.type == CB_MEMBER_TEXT;
}

#endif
