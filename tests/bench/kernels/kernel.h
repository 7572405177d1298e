/* SPDX-License-Identifier: MIT */
/** @file The loops against which the time model is measured. */
#ifndef CB_TESTS_BENCH_KERNELS_KERNEL_H
#define CB_TESTS_BENCH_KERNELS_KERNEL_H

#include <stddef.h>
#include <stdint.h>

/** Makes the compiler compute a value that nothing uses, and keeps a branch around it a branch. */
#define KEEP(value) __asm__ volatile("" : : "g"(value) : "memory")

struct kernel {
    const char *name;
    /** One repeat of the timed part. */
    void (*run)(void);
    /** Fills the data, of which there are `bytes`. It is not timed. */
    void (*prepare)(size_t bytes);
    size_t bytes;
};

/** Each list ends with a kernel that has no name. */
extern const struct kernel hitting_kernels[], missing_kernels[];

static inline uint64_t next_random(uint64_t state)
{
    return state * 6364136223846793005U + 1442695040888963407U;
}

/** The successor of `i` in one cycle through all numbers below `count`, a power of two. */
static inline size_t next_in_cycle(size_t i, size_t count)
{
    return next_random(i) & (count - 1);
}

#endif
