/* SPDX-License-Identifier: MIT */
/** @file What any tracer gives the follower: accesses in order, with events. Needs no libc. */
#ifndef CB_BASE_BATCH_H
#define CB_BASE_BATCH_H

#include <stdbool.h>
#include <stddef.h>

#include "base/event.h"

/* The bits of cb_access.info, from the lowest: log2 of the size, the kind, and the access point. */
#define CB_ACCESS_SIZE_MASK 7u
#define CB_ACCESS_READS 8u
#define CB_ACCESS_WRITES 16u
#define CB_ACCESS_POINT_SHIFT 5
#define CB_MAX_POINTS (1u << (32 - CB_ACCESS_POINT_SHIFT))
/** No instruction has this point. An access with it changes the caches and is not counted. */
#define CB_UNCOUNTED_POINT 0

#define CB_MAX_ACCESS_SIZE 128
#define CB_MAX_BATCH_ACCESSES 12288
/** How far ahead to prefetch accesses, which come from another core's cache. */
#define CB_ACCESS_PREFETCH_BYTES 2048

/**
 * One that neither reads nor writes marks the entry to a basic block, and has the stack pointer as
 * its address; or without a point it is a mark of base/excerpt_marks.h. Marks come only on request.
 */
struct __attribute__((packed, aligned(4))) cb_access {
    uint64_t address;
    uint32_t info;
};

static inline unsigned cb_access_size(uint32_t info)
{
    return 1u << (info & CB_ACCESS_SIZE_MASK);
}

static inline uint32_t cb_access_point(uint32_t info)
{
    return info >> CB_ACCESS_POINT_SHIFT;
}

static inline bool cb_is_mark(uint32_t info)
{
    return !(info & (CB_ACCESS_READS | CB_ACCESS_WRITES));
}

/** The last byte of an access, which stops short of wrapping around. */
static inline uint64_t cb_access_last(const struct cb_access *access)
{
    uint64_t last = access->address + cb_access_size(access->info) - 1;
    return last < access->address ? UINT64_MAX : last;
}

/**
 * A regular section: `length` accesses of one point, each `stride` bytes after the last, which may
 * go on in later batches. An irregular access is a section of length 1.
 */
struct cb_section {
    /** The index of its first access in the batch. */
    uint32_t access;
    uint32_t length;
    int64_t stride;
};

/** A piece of one process's run. */
struct cb_batch {
    const struct cb_access *accesses;
    size_t access_count;
    /** The time of each is the index of the access that it comes before. They are used up. */
    void *events;
    size_t event_bytes;
    uint64_t instructions;
    /** The regular sections that begin in this batch, in order. Null unless a codec knows them. */
    const struct cb_section *sections;
    size_t section_count;
    /** The thread whose feed it comes from. 0 if THREAD events say who runs. */
    uint32_t tid;
    /** Null, or the measured latency of each access, in clock ticks. */
    const uint16_t *latencies;
    /** How many of the program's accesses each stands for, if only some are traced. 0 means 1. */
    double weight;
    /** There may be marks among its accesses. */
    bool has_marks;
    /** None of its accesses is a prefetch or a non-temporal store. False if that is not known. */
    bool lacks_hints;
    /** The same for calls and returns. */
    bool lacks_calls;
    /** The thread ran untraced just before this batch. */
    bool follows_gap;
};

#endif
