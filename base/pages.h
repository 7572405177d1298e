/* SPDX-License-Identifier: MIT */
/** @file Zeroed, page-aligned memory that costs nothing until it is touched. */
#ifndef CB_BASE_PAGES_H
#define CB_BASE_PAGES_H

#include <stddef.h>
#include <sys/mman.h>

/** Null if memory ran out. */
static inline void *cb_pages_alloc(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    /* Large tables are read all over, and would miss the TLB. */
    madvise(pages, size, MADV_HUGEPAGE);
    return pages;
}

/** Accepts null. */
static inline void cb_pages_free(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size);
}

#endif
