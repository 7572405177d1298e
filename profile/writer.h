/* SPDX-License-Identifier: MIT */
/**
 * @file Builds a profile in memory.
 *
 * After the first failure the other calls do nothing, and cb_writer_commit reports it.
 */
#ifndef CB_PROFILE_WRITER_H
#define CB_PROFILE_WRITER_H

#include "profile/entities.h"
#include "profile/output.h"
#include "profile/run.h"
#include "profile/tables.h"

struct cb_writer;

struct cb_error *cb_writer_create(struct cb_writer **ret);
/** Adds to a profile that is in memory, and changes its `run`. Its notes and metrics go stale. */
struct cb_error *cb_writer_create_on(struct cb_profile *profile, struct cb_writer **ret);
struct cb_error *cb_writer_commit(struct cb_writer *writer);
/** Commits, and stores the profile as the new content of @p output. */
struct cb_error *cb_writer_finish(struct cb_writer *writer, struct cb_output *output);
void cb_writer_destroy(struct cb_writer *writer);

static inline void cb_writer_cleanup(struct cb_writer **writer)
{
    cb_writer_destroy(*writer);
}

/** The profile as far as it has been written, for queries. Only its tables and `run` are set. */
struct cb_profile *cb_writer_profile(struct cb_writer *writer);
/** For producers to set its members. A text must live until the commit; see cb_writer_keep. */
struct cb_run_description *cb_writer_run(struct cb_writer *writer);
/** A copy that lives as long as the profile. */
const char *cb_writer_keep(struct cb_writer *writer, const char *text);

/**
 * Writes to the table whose rows have the type that @p row points to. If the table has the row's
 * primary key already, the columns combine as they would in a merge.
 */
#define cb_write_row(writer, ...) cb_write_row_with_id((writer), 0, __VA_ARGS__)
#define cb_write_row_with_id(writer, id, ...)                                                      \
    cb_write_to_table((writer), CB_TABLE_OF((__VA_ARGS__)), (id), (__VA_ARGS__))
void cb_write_to_table(struct cb_writer *writer, enum cb_table_id table, uint32_t id,
                       const void *row);

/** A sentence on what the profile lacks, shown with every report. */
void cb_write_note(struct cb_writer *writer, const char *format, ...) CB_PRINTF(2, 3);
/** Writes the row of `stream`, and those of `stream_value`. */
void cb_write_streams(struct cb_writer *writer, const struct cb_stream_counts *counts);
/** Writes those of CB_POSITIONS values that are not 0. */
void cb_write_positions(struct cb_writer *writer, uint32_t metric, uint32_t object,
                        const uint64_t *values);
/** For an object of another run. False if none that has been written is the same. */
bool cb_write_estimate_by_name(struct cb_writer *writer, uint32_t method, const char *name,
                               const struct cb_source_place *place, uint64_t value);
/** Marks every metric that has been written as not exact. */
void cb_write_as_estimate(struct cb_writer *writer);
/** Multiplies what has been written for a metric. */
void cb_write_scaled(struct cb_writer *writer, uint32_t metric, double factor);

#endif
