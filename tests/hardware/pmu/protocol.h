/* SPDX-License-Identifier: MIT */
/* How a workload tells the synthetic PMU what its accesses are to look like. */
#ifndef CB_TESTS_HARDWARE_PMU_PROTOCOL_H
#define CB_TESTS_HARDWARE_PMU_PROTOCOL_H

#include <stdint.h>
#include <time.h>

/** Names the folder of the made-up /proc and /sys, and of the files below. */
#define PMU_FOLDER_VARIABLE "SYNTHETIC_PMU_FOLDER"
/** The clock that cacheblame gives its events. */
#define PMU_CLOCK CLOCK_MONOTONIC_RAW
/** Holds the time up to which cacheblame has taken every record. */
#define PMU_PROGRESS_FILE "progress"

/** What a page fault is reported as. Any fault at an unmarked offset is a load from memory. */
enum outcome {
    FROM_MEMORY,
    FROM_L1,
    FROM_FILL_BUFFER,
    FROM_L2,
    FROM_L3,
    FROM_REMOTE_MEMORY,
    /** The line was modified in another core that shares the L3. */
    CONTENDED,
    /** It hits L2 after a walk of the page table. */
    WALKED,
    STORE_HIT,
    STORE_MISS,
    /** The hardware drops it: PEBS cannot tell its event, and SPE is busy with another. */
    AMBIGUOUS,
    OUTCOMES
};

/** The offset within a page at which a fault has the outcome. No aligned access falls there. */
static inline unsigned offset_of_outcome(enum outcome outcome)
{
    return 0xa05 + 16 * outcome;
}

static inline enum outcome outcome_at(uint64_t address)
{
    unsigned distance = address % 4096 - offset_of_outcome(0);
    return distance % 16 == 0 && distance / 16 < OUTCOMES ? distance / 16 : FROM_MEMORY;
}

#endif
