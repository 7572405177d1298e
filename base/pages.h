/* SPDX-License-Identifier: MIT */
/** @file Zeroed, page-aligned memory that costs nothing until it is touched. */
#ifndef CB_BASE_PAGES_H
#define CB_BASE_PAGES_H

#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

/** Large tables are read all over, and would miss the TLB. */
static inline void cb_prefer_huge_pages(void *table, size_t size)
{
    size_t offset = (uintptr_t)table % (size_t)getpagesize();
    madvise((char *)table - offset, size + offset, MADV_HUGEPAGE);
}

/** Null if memory ran out. */
static inline void *cb_pages_alloc(size_t size)
{
    void *pages = mmap(NULL, size, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED)
        return NULL;
    cb_prefer_huge_pages(pages, size);
    return pages;
}

/** Accepts null. */
static inline void cb_pages_free(void *pages, size_t size)
{
    if (pages)
        munmap(pages, size);
}

#endif
