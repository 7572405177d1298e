/* SPDX-License-Identifier: MIT */
/** @file docs/internals/cache-model.md in arrays and linear scans, to check the engines by. */
#ifndef CB_TESTS_SIM_REFERENCE_H
#define CB_TESTS_SIM_REFERENCE_H

#include "sim/hierarchy/hierarchy.h"

#define REFERENCE_THREADS 8
#define REFERENCE_MAX_LINE_BITS 8
/** Accesses have owners, as they have cells in the real hierarchy. Owner 0 stands for no cell. */
#define REFERENCE_OWNERS 5

typedef CB_VECTOR(struct cb_finding) finding_list;

struct reference_counts {
    struct cb_unit_counts units[REFERENCE_OWNERS][CB_MAX_UNITS];
    /** By unit, victim and evictor. */
    uint64_t evictions[CB_MAX_UNITS][REFERENCE_OWNERS][REFERENCE_OWNERS];
};

struct reference;

/** Adds to @p counts, which are whole once the reference is destroyed. */
struct reference *reference_create(const struct cb_geometry *geometry, bool detail,
                                   struct reference_counts *counts);
void reference_destroy(struct reference *reference);

/** Lists every miss, and with detail every hit, in the order of cb_hierarchy_run. */
void reference_run(struct reference *reference, unsigned thread, const struct cb_access *accesses,
                   const unsigned *owners, size_t count, finding_list *ret);
/** A non-temporal store. */
void reference_bypass(struct reference *reference, unsigned thread, struct cb_access store);
void reference_end_thread(struct reference *reference, unsigned thread);

#endif
