/* SPDX-License-Identifier: MIT */
/* Mappings that the program makes itself. */
#include <errno.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include "collect/preload/record.h"

#ifndef MREMAP_DONTUNMAP
#define MREMAP_DONTUNMAP 4
#endif

static size_t whole_pages(size_t size)
{
    return cb_align_up(size, getpagesize());
}

/** An allocator's mappings are no data structures; the blocks in them are. */
static bool enter_unless_allocator(const struct cb_caller *caller)
{
    /* Never the moment to start tracking: the caller may be an allocator that holds its lock. */
    if (!cb_enter(0))
        return false;
    if (!cb_span_has(cb_host.allocator, caller->return_address))
        return true;
    cb_leave();
    return false;
}

CB_EXPORT void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    struct cb_caller caller = CB_CALLER();
    bool tracking = enter_unless_allocator(&caller);
    void *pages = cb_real.mmap ? cb_real.mmap(addr, len, prot, flags, fd, offset)
                               : (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
    if (tracking) {
        if (pages != MAP_FAILED)
            cb_record_new(CB_EVENT_MAP, pages, whole_pages(len), &caller);
        cb_leave();
    }
    return pages;
}

CB_EXPORT __typeof__(mmap64) mmap64 __attribute__((alias("mmap")));

CB_EXPORT int munmap(void *addr, size_t len)
{
    struct cb_caller caller = CB_CALLER();
    if (enter_unless_allocator(&caller)) {
        /* The kernel refuses an address inside a page, and a length of 0. */
        if (len && (uintptr_t)addr % getpagesize() == 0)
            cb_record_range(CB_EVENT_UNMAP, addr, whole_pages(len));
        cb_leave();
    }
    return cb_real.munmap ? cb_real.munmap(addr, len) : (int)syscall(SYS_munmap, addr, len);
}

CB_EXPORT void *mremap(void *addr, size_t old_len, size_t new_len, int flags, ...)
{
    struct cb_caller caller = CB_CALLER();
    va_list rest;
    va_start(rest, flags);
    void *target = flags & (MREMAP_FIXED | MREMAP_DONTUNMAP) ? va_arg(rest, void *) : NULL;
    va_end(rest);
    if (!enter_unless_allocator(&caller))
        return cb_real.mremap(addr, old_len, new_len, flags, target);
    cb_record_range(CB_EVENT_REMAP_BEGIN, addr,
                    flags & MREMAP_DONTUNMAP ? 0 : whole_pages(old_len));
    void *pages = cb_real.mremap(addr, old_len, new_len, flags, target);
    if (pages == MAP_FAILED)
        cb_record_address(CB_EVENT_RESIZE_FAILED, NULL);
    else
        cb_record_new(CB_EVENT_REMAP_END, pages, whole_pages(new_len), &caller);
    cb_leave();
    return pages;
}

CB_EXPORT void *shmat(int shmid, const void *shmaddr, int shmflg)
{
    struct cb_caller caller = CB_CALLER();
    bool tracking = enter_unless_allocator(&caller);
    void *pages = cb_real.shmat ? cb_real.shmat(shmid, shmaddr, shmflg)
                                : (void *)syscall(SYS_shmat, shmid, shmaddr, shmflg);
    if (tracking) {
        int saved = errno;
        struct shmid_ds segment;
        if (pages != MAP_FAILED && shmctl(shmid, IPC_STAT, &segment) == 0)
            cb_record_new(CB_EVENT_MAP, pages, whole_pages(segment.shm_segsz), &caller);
        errno = saved;
        cb_leave();
    }
    return pages;
}

CB_EXPORT int shmdt(const void *shmaddr)
{
    struct cb_caller caller = CB_CALLER();
    if (enter_unless_allocator(&caller)) {
        cb_record_range(CB_EVENT_UNMAP, shmaddr, 0);
        cb_leave();
    }
    return cb_real.shmdt ? cb_real.shmdt(shmaddr) : (int)syscall(SYS_shmdt, shmaddr);
}
