/* SPDX-License-Identifier: MIT */
/* For workloads that announce how often they touch each object. */
#ifndef CB_TESTS_SIM_PROGRAMS_TRACED_H
#define CB_TESTS_SIM_PROGRAMS_TRACED_H

#include "tests/programs/workload.h"

#define LINE 64
/** Defines an array of 1,024 lines. */
#define OBJECT(name) char name[1024 * LINE] __attribute__((aligned(4096)))

/** Stores to each of the first @p lines lines once, and returns that number. */
static inline __attribute__((always_inline)) size_t sweep(void *object, size_t lines)
{
    for (size_t i = 0; i < lines; i++)
        ((volatile char *)object)[i * LINE] = 1;
    return lines;
}

#endif
