/* SPDX-License-Identifier: MIT */
#include "profile/writer.h"

#include <sqlite3.h>
#include <stdarg.h>

#include "profile/query.h"

struct cb_writer {
    struct cb_profile *profile;
    bool owns_profile;
    /** Each is prepared for its table's first row. */
    sqlite3_stmt *inserts[CB_PROFILE_TABLES];
    /** The first failure. */
    int status;
};

static void check(struct cb_writer *writer, int status)
{
    if (writer->status == SQLITE_OK && status != SQLITE_DONE)
        writer->status = status;
}

/** Takes a format of sqlite3_mprintf. */
static void execute(struct cb_writer *writer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    CB_AUTO_SQL char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (writer->status == SQLITE_OK)
        check(writer,
              sql ? sqlite3_exec(writer->profile->database, sql, NULL, NULL, NULL) : SQLITE_NOMEM);
}

struct cb_error *cb_writer_create_on(struct cb_profile *profile, struct cb_writer **ret)
{
    CB_TRY_ALLOC(*ret = calloc(1, sizeof(**ret)));
    (*ret)->profile = profile;
    execute(*ret, "BEGIN");
    return NULL;
}

struct cb_error *cb_writer_create(struct cb_writer **ret)
{
    CB_CLEANUP(cb_profile_cleanup) struct cb_profile *profile = NULL;
    CB_TRY(cb_profile_create("the new profile", &profile));
    CB_TRY(cb_writer_create_on(profile, ret));
    (*ret)->owns_profile = CB_TAKE(profile);
    return NULL;
}

struct cb_error *cb_writer_commit(struct cb_writer *writer)
{
    if (writer->status != SQLITE_OK)
        return cb_error_create("cannot build the profile: %s", sqlite3_errstr(writer->status));
    return cb_store_run(writer->profile) ?: cb_execute(writer->profile, "COMMIT");
}

struct cb_error *cb_writer_finish(struct cb_writer *writer, struct cb_output *output)
{
    return cb_writer_commit(writer) ?: cb_profile_store(writer->profile, output);
}

void cb_writer_destroy(struct cb_writer *writer)
{
    if (!writer)
        return;
    for (int i = 0; i < CB_PROFILE_TABLES; i++)
        sqlite3_finalize(writer->inserts[i]);
    if (writer->owns_profile)
        cb_profile_destroy(writer->profile);
    free(writer);
}

struct cb_profile *cb_writer_profile(struct cb_writer *writer)
{
    return writer->profile;
}

struct cb_run_description *cb_writer_run(struct cb_writer *writer)
{
    return &writer->profile->run;
}

const char *cb_writer_keep(struct cb_writer *writer, const char *text)
{
    const char *copy = cb_arena_strdup(&writer->profile->strings, text);
    check(writer, copy ? SQLITE_OK : SQLITE_NOMEM);
    return copy ?: "";
}

static void append_value(sqlite3_str *sql, const struct cb_profile_column *column)
{
    if (column->written_as)
        sqlite3_str_appendall(sql, column->written_as);
    else if (column->may_be_null && !cb_column_is_text(column))
        sqlite3_str_appendf(sql, "nullif(:%s, %lld) - %d", column->name, (long long)column->null_as,
                            column->bias);
    else
        sqlite3_str_appendf(sql, column->bias ? ":%s - %d" : ":%s", column->name, column->bias);
}

/** Makes a row whose primary key is taken combine with the row that has that key. */
static void append_upsert(sqlite3_str *sql, const struct cb_profile_table *table)
{
    static const char *const combinations[CB_MERGE_DROPPED + 1] = {
        [CB_MERGE_SUM] = "%s = %s + excluded.%s",
        [CB_MERGE_LEAST] = "%s = min(%s, excluded.%s)",
        [CB_MERGE_MOST] = "%s = max(%s, excluded.%s)"};
    const char *joint = " ON CONFLICT DO UPDATE SET ";
    cb_for_each_column (column, table) {
        if (!combinations[column->rule])
            continue;
        sqlite3_str_appendall(sql, joint);
        sqlite3_str_appendf(sql, combinations[column->rule], column->name, column->name,
                            column->name);
        joint = ", ";
    }
}

static void prepare_insert(struct cb_writer *writer, enum cb_table_id id)
{
    const struct cb_profile_table *table = cb_profile_tables[id];
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendf(text, "INSERT INTO %s VALUES", table->name);
    cb_for_each_column (column, table) {
        sqlite3_str_appendall(text, column == table->columns ? "(" : ", ");
        append_value(text, column);
    }
    sqlite3_str_appendall(text, ")");
    if (table->columns->is_primary && !table->order)
        append_upsert(text, table);
    CB_AUTO_SQL char *sql = sqlite3_str_finish(text);
    check(writer,
          sql ? sqlite3_prepare_v2(writer->profile->database, sql, -1, &writer->inserts[id], NULL)
              : SQLITE_NOMEM);
}

static int bind_member(sqlite3_stmt *insert, int place, const struct cb_profile_column *column,
                       const void *row)
{
    struct cb_struct_member member = column->member;
    if (member.type == CB_MEMBER_REAL)
        return sqlite3_bind_double(insert, place, CB_MEMBER_AS(const double, row, member));
    if (!cb_column_is_text(column))
        return sqlite3_bind_int64(insert, place, cb_get_number(row, member));
    const char *text = column->names ? column->names[cb_get_number(row, member)]
                                     : CB_MEMBER_AS(const char *const, row, member);
    return sqlite3_bind_text(insert, place, text, -1, SQLITE_STATIC);
}

void cb_write_to_table(struct cb_writer *writer, enum cb_table_id table, uint32_t id,
                       const void *row)
{
    if (!writer->inserts[table])
        prepare_insert(writer, table);
    if (writer->status != SQLITE_OK)
        return;
    sqlite3_stmt *insert = writer->inserts[table];
    int place = 1;
    cb_for_each_column (column, cb_profile_tables[table])
        check(writer, column->member.size ? bind_member(insert, place++, column, row)
                                          : sqlite3_bind_int64(insert, place++, id));
    check(writer, sqlite3_step(insert));
    sqlite3_reset(insert);
}

void cb_write_note(struct cb_writer *writer, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    execute(writer, "INSERT INTO note(text) VALUES(%Q)", text);
}

void cb_write_streams(struct cb_writer *writer, const struct cb_stream_counts *counts)
{
    cb_write_row(writer, counts);
    for (int property = 0; property < CB_STREAM_PROPERTIES; property++) {
        const struct cb_stream_value *values = counts->values[property];
        for (size_t i = 0; i < CB_STREAM_VALUES && values[i].streams; i++)
            cb_write_row(writer, &(struct cb_stream_value_row){counts->object, counts->location,
                                                               property, values[i]});
    }
}

void cb_write_positions(struct cb_writer *writer, uint32_t metric, uint32_t object,
                        const uint64_t *values)
{
    for (unsigned part = 0; part < CB_POSITIONS; part++) {
        if (values[part])
            cb_write_row(writer, &(struct cb_profile_position){metric, object, part, values[part]});
    }
}

bool cb_write_estimate_by_name(struct cb_writer *writer, uint32_t method, const char *name,
                               const struct cb_source_place *place, uint64_t value)
{
    execute(writer,
            "INSERT INTO estimate SELECT %u, id, %lld FROM object WHERE name = %Q AND function IS "
            "%Q AND file IS %Q AND line IS nullif(%u, 0) ORDER BY bytes DESC LIMIT 1",
            method, (long long)value, name, place->function, place->file, place->line);
    return sqlite3_changes(writer->profile->database) > 0;
}

void cb_write_as_estimate(struct cb_writer *writer)
{
    execute(writer, "UPDATE metric SET exact = 0");
}

void cb_write_scaled(struct cb_writer *writer, uint32_t metric, double factor)
{
    sqlite3_stmt *update = NULL;
    check(writer, sqlite3_prepare_v2(writer->profile->database,
                                     "UPDATE count SET value = CAST(round(value * ?2) AS INTEGER), "
                                     "squares = squares * ?2 * ?2 WHERE metric = ?1",
                                     -1, &update, NULL));
    if (!update)
        return;
    sqlite3_bind_int64(update, 1, metric);
    sqlite3_bind_double(update, 2, factor);
    check(writer, sqlite3_step(update));
    sqlite3_finalize(update);
}
