/* SPDX-License-Identifier: MIT */
/** @file Counts by metric, object, code location, thread, field and time. */
#ifndef CB_COLLECT_RESULTS_TALLY_H
#define CB_COLLECT_RESULTS_TALLY_H

#include "collect/objects/objects.h"
#include "collect/process/perf_maps.h"
#include "collect/results/calls.h"

enum cb_code_kind {
    CB_CODE_UNJUDGED,
    CB_CODE_OF_PROGRAM,
    CB_CODE_OF_MAIN,
    CB_CODE_OF_LIBRARY
};

/** An instruction. One in a library has a further location for each of the program's calls. */
struct cb_location {
    /** The instruction itself, also if it has a caller. */
    struct cb_frame frame;
    /** One more than the location of the call, or 0; and with that, the location without one. */
    uint32_t caller, instruction;
    enum cb_code_kind kind;
    bool reads, writes;
    /** The location is written even without counts. */
    bool wanted;
};

/** Divides a run of unknown length into at most CB_MAX_SLICES, by doubling their width. */
struct cb_timeline {
    enum cb_slice_unit unit;
    uint64_t start, span, width;
};

/** Where there is too much generated code, it is counted in pieces of this size, without names. */
#define CB_GENERATED_CODE_PIECE (1 << 20)

struct cb_tally {
    struct cb_objects *objects;
    const struct cb_perf_maps *perf_maps;
    uint64_t generated_locations;
    /** By object, its row in the profile that is being written. */
    uint32_t *row_ids;
    /** By object and location, for rows that were typed by their accesses: the row and field. */
    struct cb_map redirections;
    /** Some counter has results for whole objects, which could not be shared among their types. */
    bool keeps_pools_whole;
    struct cb_arena arena;
    /** Indexed by id. */
    CB_VECTOR(struct cb_location) locations;
    /** These refer only to objects and locations that have counts. */
    CB_VECTOR(struct cb_eviction) evictions;
    CB_VECTOR(struct cb_estimate) estimates;
    CB_VECTOR(struct cb_stride) strides;
    /** Streams of objects without counts are not written. */
    CB_VECTOR(struct cb_stream_counts) streams;
    /** Code outside all modules is a trace's, and each instruction of it is told apart. */
    bool has_bare_code;
    struct cb_timeline timeline;
    /** The values of `counts` are each a cb_profile_count. */
    struct cb_map location_ids, called_ids, counts, positions;
    struct cb_call_tree calls;
    /** Left over when slices were merged. */
    CB_VECTOR(void *) spare_counts;
};

void cb_tally_deinit(struct cb_tally *tally);
/** Drops the counts and the timeline, and keeps the locations and the calls. */
void cb_tally_clear(struct cb_tally *tally);

struct cb_error *cb_tally_location(struct cb_tally *tally, struct cb_frame frame, uint32_t *ret);
/** Changes @p location, which has no caller, to that of its instruction under @p caller. */
struct cb_error *cb_tally_add_caller(struct cb_tally *tally, uint32_t caller, uint32_t *location);

/** The counter for @p key, until the timeline next grows. Null if memory ran out. */
struct cb_amount *cb_tally_amount(struct cb_tally *tally, struct cb_count_key key);

/** Gives the object a row and the location its place in the profile, even without counts. */
void cb_tally_want(struct cb_tally *tally, uint32_t object, uint32_t location);
/** Adds an exact count. Even 0 gives the object a row. */
struct cb_error *cb_tally_add(struct cb_tally *tally, struct cb_count_key key, uint64_t value);

/** Makes the timeline reach a sample's time, and merges slices if it has to. */
struct cb_error *cb_tally_reach(struct cb_tally *tally, uint64_t nanoseconds);
/** The `slice` of a key, for a time that has been reached. */
uint32_t cb_tally_slice(const struct cb_tally *tally, uint64_t nanoseconds);

/** An object's CB_POSITIONS counters for a metric. Null if memory ran out. */
uint64_t *cb_tally_positions(struct cb_tally *tally, uint32_t metric, uint32_t object);

/** Which of a block's CB_POSITIONS equal parts an offset is in. */
static inline unsigned cb_position_in(uint64_t offset, uint64_t size)
{
    return offset * CB_POSITIONS / size;
}

/** Has the counts of an instruction in an object written to this row and field. */
struct cb_error *cb_tally_redirect(struct cb_tally *tally, uint32_t object, uint32_t location,
                                   uint32_t row, uint32_t field);
/** The row of an instruction's counts in an object, once there are `row_ids`. */
uint32_t cb_tally_row(const struct cb_tally *tally, uint32_t object, uint32_t location);

/** Writes the counts and their locations, once there are `row_ids`. */
struct cb_error *cb_tally_write(const struct cb_tally *tally, struct cb_writer *writer);

/** @p used says, by id, which of the tally's locations to write. Those that they need are added. */
struct cb_error *cb_locations_write(const struct cb_tally *tally, bool *used,
                                    struct cb_namer *namer, struct cb_writer *writer);

/** For a transcript: asks the namer what writing a location would. */
struct cb_error *cb_ask_for_location(struct cb_namer *namer, struct cb_frame frame);

#endif
