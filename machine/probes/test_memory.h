/* SPDX-License-Identifier: MIT */
/**
 * @file The memory that probes load from.
 *
 * The first word of every line is 0. Adding it to the next address makes a load wait for the one
 * before, so a probe can chase in any order without building a list of pointers first.
 */
#ifndef CB_MACHINE_PROBES_TEST_MEMORY_H
#define CB_MACHINE_PROBES_TEST_MEMORY_H

#include "base/error.h"

#define CB_PROBE_LINE ((size_t)64)
#define CB_MOST_TEST_MEMORY ((size_t)512 << 20)
#define CB_MAX_PROBE_OFFSETS ((size_t)1 << 16)

struct cb_test_memory {
    char *start;
    size_t size, page_size;
    /** Room for CB_MAX_PROBE_OFFSETS, which any trial may overwrite. */
    uint32_t *offsets;
    /** Where cb_take_cold_memory goes on. */
    size_t next_cold;
};

enum cb_probe_access {
    /** Each load waits for the one before. */
    CB_DEPENDENT_LOADS,
    CB_INDEPENDENT_LOADS,
    CB_INDEPENDENT_STORES
};

/** Takes less than the most if memory is short, or once the wall clock passes the deadline. */
struct cb_error *cb_test_memory_init(struct cb_test_memory *memory, double deadline_ns);
/** Accepts a zeroed one. */
void cb_test_memory_deinit(struct cb_test_memory *memory);

/** The part that this function has not returned for longest, and so is in no cache. */
char *cb_take_cold_memory(struct cb_test_memory *memory, size_t size);

/** Sets `offsets` to a shuffle of the first @p count multiples of @p spacing. */
void cb_shuffle_offsets(struct cb_test_memory *memory, size_t count, size_t spacing,
                        uint64_t *random);
/** The same, with each moved to a random line before the next multiple, to use all cache sets. */
void cb_scatter_offsets(struct cb_test_memory *memory, size_t count, size_t spacing,
                        uint64_t *random);
/** Accesses @p base plus each of the offsets. The stores leave 0, as the loads expect. */
void cb_access_offsets(char *base, const uint32_t *offsets, size_t count,
                       enum cb_probe_access order);

#endif
