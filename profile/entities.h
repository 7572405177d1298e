/* SPDX-License-Identifier: MIT */
/** @file The rows of a profile's tables. A null string or a zero line is unknown. */
#ifndef CB_PROFILE_ENTITIES_H
#define CB_PROFILE_ENTITIES_H

#include "base/util.h"
#include "profile/schema.h"

/** Something that was counted. A profile's first metric ranks it by default. */
struct cb_metric {
    const char *level;
    enum cb_metric_unit unit;
    /** Every occurrence was counted, so there is no sampling error. */
    bool exact;
    /** For CB_UNIT_EVENTS, the name of the event. */
    const char *event;
    /** Not stored: the run's `hertz`, if the unit is cycles of the time model. Otherwise 0. */
    uint64_t hertz;
};

struct cb_source_place {
    const char *module, *function, *file;
    unsigned line;
};

/** By the name of a place's module, which may be null. */
static inline bool cb_is_library(const char *module)
{
    return module && (cb_ends_with(module, ".so") || strstr(cb_base_name(module), ".so."));
}

struct cb_profile_note {
    const char *text;
};

struct cb_profile_process {
    uint32_t pid;
    const char *name;
};

struct cb_profile_thread {
    /** The id of its process, and the kernel's of itself. A row for several threads has tid 0. */
    uint32_t process, tid;
    const char *name;
};

struct cb_profile_type {
    const char *name;
    uint32_t size;
};

/** Between the name of a pool and one of its types, in the name of that type's row. */
#define CB_TYPE_SEPARATOR ": "

/** How much of a row's name is left without any such type. */
static inline int cb_pool_name_length(const char *name)
{
    return (int)((strstr(name, CB_TYPE_SEPARATOR) ?: name + strlen(name)) - name);
}

/** A smaller object may not hold a single huge page. */
#define CB_LEAST_HUGE_PAGED (4 << 20)

struct cb_profile_object {
    const char *name;
    enum cb_object_kind kind;
    /** Where it is allocated or declared. */
    struct cb_source_place place;
    /** The most that was alive at once. */
    uint64_t bytes;
    /** How many allocations it had. */
    uint64_t blocks;
    /** If not 0, its samples are likely hits, since they fell in about this many bytes. */
    uint64_t hit_footprint;
    /** The id of its elements' type, which count from 1, or 0. */
    uint32_t type;
    /** Where its latest block or its variable started in the run, or 0. */
    uint64_t address;
    /** The sum of the sizes of its allocations. */
    uint64_t allocated;
    /** A simulation saw that the program had asked for huge pages for it. */
    bool huge_pages;
};

/** A hole has no name and no type. */
struct cb_profile_field {
    uint32_t offset, size;
    const char *name, *type;
};

struct cb_type_field {
    uint32_t type;
    struct cb_profile_field field;
};

struct cb_profile_loop {
    /** The id of the loop around it, or 0. Ids and depths count from 1. */
    uint32_t parent, depth;
    /** Its first line, and that line's text. */
    struct cb_source_place place;
    const char *text;
    unsigned last_line;
    /** Of its header. */
    uint64_t address;
};

struct cb_profile_location {
    struct cb_source_place place;
    uint64_t address;
    const char *text;
    /** "read", "write" or "modify". */
    const char *access;
    /** The id of the innermost loop around it, or 0. */
    uint32_t loop;
    /** Its address comes from what the loop loaded in its previous round, as in `p = p->next`. */
    bool chases;
    /** If `place` is in an inlined function: the program's function that holds the code. */
    const char *routine;
    /**
     * For an access in a library, the place, address, text and loop are those of the program's
     * call. This is then the routine that it called, and otherwise null.
     */
    const char *callee;
    /** With a callee: one more than the location that has the instruction's own place. */
    uint32_t instruction;
};

/** A call on a stack. Ids count from 1. */
struct cb_profile_call {
    /** The call that led to it, or 0. */
    uint32_t parent;
    /** One more than the calling instruction's location, or 0 where a stack was cut short. */
    uint32_t location;
    /** It was read from the running process, some time after the sample. */
    bool late;
};

/** In place of an object: the weight is of how often the instruction ran, and not of a cost. */
#define CB_NO_OBJECT UINT32_MAX

/** How much of an instruction's cost in an object was seen under one stack. */
struct cb_stack_weight {
    uint32_t object, location;
    /** The innermost call, or 0 if the routine is the outermost. */
    uint32_t call;
    uint64_t weight;
};

/** How one instruction moves through one object, from a part of the run. */
struct cb_stride {
    uint32_t object, location;
    /** Of an access, in bytes. */
    uint32_t size;
    /**
     * How many steps to another address were seen, and the commonest of them. In an unrolled loop a
     * step leads from one copy of the instruction to the next.
     */
    uint64_t steps;
    int64_t stride;
    /** How many repeated one of the last two different steps, and how many went at most a line. */
    uint64_t regular, near;
};

/** How many lengths, and how many strides, are kept for an instruction in an object. */
#define CB_STREAM_VALUES 8

struct cb_stream_sums {
    /** All accesses, and those that are in streams. */
    uint64_t accesses, predictable;
    uint64_t streams;
};

/** A length or a stride, with the streams that have it and their accesses. */
struct cb_stream_value {
    int64_t value;
    uint64_t streams, accesses;
};

struct cb_stream_value_row {
    uint32_t object, location;
    enum cb_stream_property property;
    struct cb_stream_value value;
};

/** Streams of one instruction in one object. */
struct cb_stream_counts {
    uint32_t object, location;
    /** Of an access, in bytes. */
    uint32_t size;
    struct cb_stream_sums sums;
    /** A value that has no streams is unused. */
    struct cb_stream_value values[CB_STREAM_PROPERTIES][CB_STREAM_VALUES];
};

/** A region that one iteration of a search measured. */
struct cb_search_step {
    uint32_t method, pid, pass, iteration;
    uint64_t start, end;
    double share;
    /** How many objects it holds, and the names of those at its ends. */
    uint64_t objects;
    const char *first, *last;
};

#define CB_OTHER_LOCATIONS UINT32_MAX

/** How often lines that one access point fetched were evicted by another's. */
struct cb_eviction {
    /** The metric of the misses at that level. */
    uint32_t metric;
    uint32_t object, location;
    /** The rarer evictors of an access point are summed by object, with CB_OTHER_LOCATIONS. */
    uint32_t by_object, by_location;
    uint64_t value;
};

/** A way of estimating the counts, which `compare` has set against them. */
struct cb_profile_method {
    enum cb_method_kind kind;
    const char *name;
    /** What its estimates are shares of. */
    uint64_t total, interrupts;
    /** What it would cost inside the program, by a model: a fraction of the run, and misses. */
    double slowdown;
    int64_t extra_misses;
    bool finished, resonates;
};

struct cb_estimate {
    uint32_t method, object;
    uint64_t value;
};

/** A sum of weighted samples. */
struct cb_amount {
    uint64_t value, samples;
    /** The sum of the squared weights, from which the sampling error follows. */
    double squares;
};

struct cb_count_key {
    uint32_t metric, object, location, thread;
    /** One more than the offset at which the field starts in its type, or 0. */
    uint32_t field;
    /** Counted from 1, or 0 for the whole run. */
    uint32_t slice;
};

struct cb_profile_count {
    struct cb_count_key key;
    struct cb_amount amount;
};

struct cb_profile_position {
    /** The part is less than CB_POSITIONS. */
    uint32_t metric, object, part;
    uint64_t value;
};

/** One of the profiles of a merge. */
struct cb_merge_input {
    const char *file, *host;
    /** -1 if it has none. */
    int64_t rank;
};

/** An object's value over the inputs of a merge. */
struct cb_merge_spread {
    uint32_t metric;
    /** -1 for the total. */
    int64_t object;
    /** In how many inputs the value is not 0, its extremes, and the input that has the most. */
    uint64_t inputs, least, most, most_in;
};

/** 0 if the whole is 0. */
static inline double cb_ratio(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static inline void cb_amount_add(struct cb_amount *sum, struct cb_amount more)
{
    sum->value += more.value;
    sum->samples += more.samples;
    sum->squares += more.squares;
}

#endif
