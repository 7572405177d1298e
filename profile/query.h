/* SPDX-License-Identifier: MIT */
/** @file Runs SQL on an open profile. For this folder, and for analyses. */
#ifndef CB_PROFILE_QUERY_H
#define CB_PROFILE_QUERY_H

#include "profile/reader.h"

/** A loop that is inlined in several places stands for all as the least nested of them. */
#define CB_SQL_SOURCE_LOOPS                                                                        \
    "SELECT id AS loop, first_value(id) OVER (PARTITION BY module, function, file,"                \
    " coalesce(line, -id) ORDER BY depth, id) AS loop_id FROM loop"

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

int64_t cb_result_number(struct cb_result *result);
double cb_result_real(struct cb_result *result);
/** A copy that lives as long as the profile, or @p if_null. */
const char *cb_result_text(struct cb_result *result, const char *if_null);
/** Takes a module, a function, a file and a line. */
struct cb_source_place cb_result_place(struct cb_result *result);
/** Takes an offset, a size, a name and a type. */
struct cb_profile_field cb_result_field(struct cb_result *result);

#endif
