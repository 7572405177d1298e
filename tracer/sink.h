/* SPDX-License-Identifier: MIT */
/** @file What a sink is given, and how it is called. */
#ifndef CB_TRACER_SINK_H
#define CB_TRACER_SINK_H

#include "base/batch.h"
#include "collect/attribute.h"
#include "tracer/within.h"

/** An instruction that accesses memory, or the entry to a basic block. */
struct cb_point {
    uint64_t code;
    /** One more than its location, or 0 until `identify` has been called for it. */
    uint32_t location;
    /** It is in the `within` function. */
    bool inside;
    /** CB_HINT_PREFETCH, CB_HINT_NON_TEMPORAL or 0. */
    uint8_t hint;
    /** Once it has a location: it is a library's, and its accesses count for their callers. */
    bool needs_caller;
    struct cb_block_facts block;
};

/** Accesses of one thread, among which there are no events. */
struct cb_stretch {
    /** A part of the batch's accesses as they came, with any block marks. */
    const struct cb_batch *batch;
    const struct cb_access *records;
    size_t record_count;
    /**
     * The same up to any limit, without block marks. Those that do not count have no point, and
     * software prefetches are among them.
     */
    const struct cb_access *accesses;
    size_t count;
    bool all_count;
    /** The records that count, with marks and software prefetches; and the bounds of excerpts. */
    const struct cb_access *counted;
    size_t counted_count;
    /** Null, or for each access: if it is a software prefetch among those, its point; or else 0. */
    const uint32_t *prefetch_points;
    /** A limit may break the run off. */
    bool may_end;
    /** How many accesses came before. */
    uint64_t time;

    uint32_t pid, thread_row;
    struct cb_thread *thread;
    struct cb_collector *collector;
    const struct cb_address_index *index;
    /** Indexed by id. An access may have a larger one, and then does not count. */
    struct cb_point *points;
    size_t point_count;
    /** The sink's own `memo_size` bytes for each point. */
    void *memos;
    /** For an access that counts: finds its entry in the index, and gives its point a location. */
    struct cb_error *(*identify)(const struct cb_stretch *stretch, const struct cb_access *access,
                                 struct cb_index_entry *ret);
    /** Null unless calls are followed. For tracer/callers.h. */
    struct cb_call_history *calls;
};

/** Any function but `take` may be null. Each is called once the collector has had the news. */
struct cb_sink {
    void *context;
    /** For what it wants to remember of each point. A memo is zeroed when its point is defined. */
    size_t memo_size;
    struct cb_error *(*take)(void *context, const struct cb_stretch *stretch);
    /** Comes before the batch's stretches and events. */
    void (*start_batch)(void *context, const struct cb_batch *batch);
    /** Every event but the profiler's pauses, whose accesses no sink is given. */
    struct cb_error *(*take_event)(void *context, uint32_t pid, const struct cb_event *event);
    /** The running thread enters the DWARF scope of a stack variable, at this code. */
    struct cb_error *(*enter_scope)(void *context, uint32_t pid, uint64_t code);
    struct cb_error *(*start_process)(void *context, uint32_t pid);
    struct cb_error *(*end_thread)(void *context, uint32_t pid, uint32_t tid);
    struct cb_error *(*end_process)(void *context, uint32_t pid);
    void (*destroy)(void *context);
    /** Takes a stretch of non-temporal stores, which `take` is not given. */
    struct cb_error *(*bypass)(void *context, const struct cb_stretch *stores);
    /** Of the accesses that `skip` passes over, it needs only the last so many. 0 for all. */
    uint64_t warm_up;
};

#endif
