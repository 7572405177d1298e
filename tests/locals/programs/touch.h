/* SPDX-License-Identifier: MIT */
/* Accesses whose number is both the look-ups that sim counts and the page faults that they take. */
#ifndef CB_TESTS_LOCALS_TOUCH_H
#define CB_TESTS_LOCALS_TOUCH_H

#include "tests/programs/workload.h"

/** Holds 20 whole pages wherever it starts. */
#define ROOM (24 * 4096)

/** The tests count what this function does, since the C library also clears and copies TLS. */
NOINLINE static void touch(void *block, size_t pages)
{
    char *first = second_page(block);
    CHECK(madvise(first, pages * PAGE, MADV_DONTNEED) == 0);
    for (size_t i = 0, page = PAGE; i < pages; i++)
        ((volatile char *)first)[i * page] = 1;
    keep(block);
}

#endif
