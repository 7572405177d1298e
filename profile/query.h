/* SPDX-License-Identifier: MIT */
/** @file Runs SQL on an open profile. For this folder, and for analyses. */
#ifndef CB_PROFILE_QUERY_H
#define CB_PROFILE_QUERY_H

#include "profile/reader.h"

/** Gives all inlined copies of a source loop one `loop_id`: the id of the least nested copy. */
#define CB_SQL_SOURCE_LOOPS                                                                        \
    "SELECT id AS loop, first_value(id) OVER (PARTITION BY module, function, file,"                \
    " coalesce(line, -id) ORDER BY depth, id) AS loop_id FROM loop"

/** The id of the location `l` without any caller. Reuse distances are kept by those. */
#define CB_SQL_INSTRUCTION "coalesce(l.instruction, l.id)"

/** One result row. Each read takes the next column. */
struct cb_result {
    struct cb_profile *profile;
    struct sqlite3_stmt *statement;
    int column;
    bool out_of_memory;
};

typedef struct cb_error *cb_result_handler(struct cb_result *result, void *context);

/** The parameters are ?1, ?2 and so on; the SQL need not use them all. */
struct cb_error *cb_query(struct cb_profile *profile, const char *sql, const int64_t *parameters,
                          int parameter_count, cb_result_handler *handle, void *context);

/** Runs statements that give no rows. They change the copy in memory alone. */
struct cb_error *cb_execute(struct cb_profile *profile, const char *sql);
/** The same with a format of sqlite3_mprintf, whose %Q quotes a text. */
struct cb_error *cb_execute_format(struct cb_profile *profile, const char *format, ...);
/** The first column of the last row. Without rows, @p ret stays as it is. */
struct cb_error *cb_query_number(struct cb_profile *profile, const char *sql,
                                 const int64_t *parameters, int parameter_count, int64_t *ret);

/** A scope guard for a text that SQLite has allocated. */
#define CB_AUTO_SQL CB_CLEANUP(cb_free_sql)
void cb_free_sql(char **sql);

int64_t cb_result_number(struct cb_result *result);
double cb_result_real(struct cb_result *result);
/** A copy that lives as long as the profile, or @p if_null. */
const char *cb_result_text(struct cb_result *result, const char *if_null);
/** The value of an enum that has the column for its name, or else @p otherwise. */
unsigned cb_result_enum(struct cb_result *result, const char *const *names, unsigned otherwise);
/** Takes a module, a function, a file and a line. */
struct cb_source_place cb_result_place(struct cb_result *result);
/** Takes an offset, a size, a name and a type. */
struct cb_profile_field cb_result_field(struct cb_result *result);

#endif
