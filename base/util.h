/* SPDX-License-Identifier: MIT */
/** @file Small macros and scope guards used everywhere. */
#ifndef CB_BASE_UTIL_H
#define CB_BASE_UTIL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CB_ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define CB_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CB_MAX(a, b) ((a) > (b) ? (a) : (b))
/** Three-way comparison for qsort. */
#define CB_COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

#define cb_likely(condition) __builtin_expect(!!(condition), 1)
#define cb_unlikely(condition) __builtin_expect(!!(condition), 0)

#define CB_FAST_PATH static inline __attribute__((always_inline))
#define CB_PRINTF(format_index, first_argument)                                                    \
    __attribute__((format(printf, format_index, first_argument)))
#define CB_MUST_CHECK __attribute__((warn_unused_result))

/** Calls @p function with the variable's address when it leaves scope. */
#define CB_CLEANUP(function) __attribute__((cleanup(function)))
#define CB_AUTO_FREE CB_CLEANUP(cb_free_pointee)
#define CB_AUTO_CLOSE CB_CLEANUP(cb_close_pointee)

/** Takes a pointer away from its scope guard. */
#define CB_TAKE(pointer)                                                                           \
    ({                                                                                             \
        __auto_type taken_ = (pointer);                                                            \
        (pointer) = NULL;                                                                          \
        taken_;                                                                                    \
    })

static inline void cb_free_pointee(void *variable)
{
    free(*(void **)variable);
}

static inline void cb_close_pointee(const int *fd)
{
    if (*fd >= 0)
        close(*fd);
}

/** @p alignment is a power of two. */
static inline uint64_t cb_align_down(uint64_t value, uint64_t alignment)
{
    return value & ~(alignment - 1);
}

static inline uint64_t cb_align_up(uint64_t value, uint64_t alignment)
{
    return cb_align_down(value + alignment - 1, alignment);
}

/** Like calloc, for a type with a greater alignment. */
static inline void *cb_aligned_calloc(size_t alignment, size_t size)
{
    void *memory = aligned_alloc(alignment, cb_align_up(size, alignment));
    return memory ? memset(memory, 0, size) : NULL;
}

static inline bool cb_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool cb_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

static inline const char *cb_base_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

#endif
