/* SPDX-License-Identifier: MIT */
/**
 * @file Builds a profile in memory.
 *
 * After the first failure the other calls do nothing, and cb_writer_finish reports it.
 */
#ifndef CB_PROFILE_WRITER_H
#define CB_PROFILE_WRITER_H

#include "profile/entities.h"
#include "profile/output.h"

struct cb_profile;
struct cb_writer;

struct cb_error *cb_writer_create(struct cb_writer **ret);
/** Adds to a profile that is in memory, up to cb_writer_commit. Its small tables go stale. */
struct cb_error *cb_writer_create_on(struct cb_profile *profile, struct cb_writer **ret);
struct cb_error *cb_writer_commit(struct cb_writer *writer);
/** Stores the profile as the new content of @p output. */
struct cb_error *cb_writer_finish(struct cb_writer *writer, struct cb_output *output);
void cb_writer_destroy(struct cb_writer *writer);

static inline void cb_writer_cleanup(struct cb_writer **writer)
{
    cb_writer_destroy(*writer);
}

void cb_write_meta_text(struct cb_writer *writer, const char *key, const char *value);
void cb_write_meta_number(struct cb_writer *writer, const char *key, int64_t value);
/** A sentence on what the profile lacks, shown with every report. */
void cb_write_note(struct cb_writer *writer, const char *format, ...) CB_PRINTF(2, 3);
void cb_write_metric(struct cb_writer *writer, uint32_t id, const struct cb_metric *metric);
void cb_write_process(struct cb_writer *writer, uint32_t id, uint32_t pid, const char *name);
void cb_write_thread(struct cb_writer *writer, uint32_t id, uint32_t process, uint32_t tid,
                     const char *name);
void cb_write_object(struct cb_writer *writer, uint32_t id, const struct cb_profile_object *object);
void cb_write_location(struct cb_writer *writer, uint32_t id,
                       const struct cb_profile_location *location);

void cb_write_type(struct cb_writer *writer, uint32_t id, const char *name, uint32_t size);
void cb_write_field(struct cb_writer *writer, uint32_t type, const struct cb_profile_field *field);
void cb_write_loop(struct cb_writer *writer, uint32_t id, const struct cb_profile_loop *loop);
void cb_write_stride(struct cb_writer *writer, const struct cb_stride *stride);
/** Adds to whatever the object and location already have. */
void cb_write_streams(struct cb_writer *writer, const struct cb_stream_counts *counts);
void cb_write_step(struct cb_writer *writer, const struct cb_search_step *step);
/** Adds CB_POSITIONS values to whatever the object already has. */
void cb_write_positions(struct cb_writer *writer, uint32_t metric, uint32_t object,
                        const uint64_t *values);
void cb_write_eviction(struct cb_writer *writer, const struct cb_eviction *eviction);

void cb_write_method(struct cb_writer *writer, uint32_t id, const struct cb_profile_method *method);
void cb_write_estimate(struct cb_writer *writer, struct cb_estimate estimate);
/** For an object of another run. False if none that has been written is the same. */
bool cb_write_estimate_by_name(struct cb_writer *writer, uint32_t method, const char *name,
                               const struct cb_source_place *place, uint64_t value);
/** Marks every metric that has been written as not exact. */
void cb_write_as_estimate(struct cb_writer *writer);
/** Multiplies what has been written for a metric. */
void cb_write_scaled(struct cb_writer *writer, uint32_t metric, double factor);

struct cb_count_key {
    uint32_t metric, object, location, thread;
    /** One more than the offset at which the field starts in its type, or 0. */
    uint32_t field;
    /** Counted from 1, or 0 for the whole run. */
    uint32_t slice;
};

/** Adds to whatever the key already has. */
void cb_write_count(struct cb_writer *writer, struct cb_count_key key, struct cb_amount amount);

#endif
