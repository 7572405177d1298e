/* SPDX-License-Identifier: MIT */
/** @file The functions that the interposer stands in front of, and facts about the host process. */
#ifndef CB_COLLECT_PRELOAD_HOST_H
#define CB_COLLECT_PRELOAD_HOST_H

#include <pthread.h>
#include <sys/types.h>

#include "base/util.h"

#define CB_EXPORT __attribute__((visibility("default")))
/** The initial-exec model keeps __tls_get_addr, which allocates, out of every access. */
#define CB_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))

struct cb_span {
    uintptr_t start, end;
};

static inline bool cb_span_has(struct cb_span span, uintptr_t address)
{
    return address - span.start < span.end - span.start;
}

/** The next definition of each function. */
struct cb_real_functions {
    void *(*malloc)(size_t);
    void (*free)(void *);
    void *(*calloc)(size_t, size_t);
    void *(*realloc)(void *, size_t);
    void *(*memalign)(size_t, size_t);
    void *(*aligned_alloc)(size_t, size_t);
    int (*posix_memalign)(void **, size_t, size_t);
    void *(*valloc)(size_t);
    void *(*pvalloc)(size_t);
    /** Null unless it is the allocator's own. */
    size_t (*malloc_usable_size)(void *);
    void *(*mmap)(void *, size_t, int, int, int, off_t);
    int (*munmap)(void *, size_t);
    void *(*mremap)(void *, size_t, size_t, int, ...);
    void *(*shmat)(int, const void *, int);
    int (*shmdt)(const void *);
    void *dlopen, *dlmopen;
    int (*dlclose)(void *);
    int (*pthread_create)(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);
};

extern struct cb_real_functions cb_real;

/** Where these modules are loaded. `allocator` is the one with the real malloc. */
extern struct cb_host_objects {
    struct cb_span interposer, loader, libc, allocator;
} cb_host;

/** Fills cb_real and cb_host, once. The thread must be drawing on the private heap. */
void cb_host_resolve(void);

/** Exchanges the thread's pending dlerror, which any call to the loader would discard. */
void *cb_swap_loader_error(void *error);

struct cb_loaded_object {
    struct cb_span span;
    /** Its .eh_frame_hdr, or null. */
    const unsigned char *frame_index;
};

/** Takes no lock from glibc 2.35 on. */
bool cb_find_loaded_object(uintptr_t address, struct cb_loaded_object *ret);

/** Zeroed pages that the program's own mmap hooks never see. Null on failure. */
void *cb_map_private(size_t size);

/**
 * A small heap for what the dynamic loader allocates on the interposer's behalf. It serves calls
 * made before the real allocator is known, and keeps the program's own heap as it would have been.
 */
extern char cb_private_heap[1 << 17];

static inline bool cb_is_private(const void *block)
{
    return (uintptr_t)block - (uintptr_t)cb_private_heap < sizeof(cb_private_heap);
}

/** Zeroed, and never reused. */
void *cb_private_alloc(size_t size);
size_t cb_private_size(const void *block);
size_t cb_private_used(void);

/**
 * Calls @p function on a large stack, since a hook may be called on a very small one. Signals wait
 * meanwhile, so no handler runs on that stack or jumps out. Callers must exclude each other.
 */
void cb_run_on_own_stack(void (*function)(void *), void *argument);

#endif
