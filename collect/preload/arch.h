/* SPDX-License-Identifier: MIT */
/** @file What the interposer needs to know of the processor. */
#ifndef CB_COLLECT_PRELOAD_ARCH_H
#define CB_COLLECT_PRELOAD_ARCH_H

#include <stdint.h>

#if defined(__x86_64__)

#define CB_HAS_CYCLE_COUNTER 1
#define CB_UNWIND_LIBRARY "libunwind-x86_64.so.8"
#define CB_UNWIND_FRAME_POINTER UNW_X86_64_RBP
#define CB_CODE_ADDRESS_MASK UINT64_MAX

static inline uint64_t cb_cycles(void)
{
    return __builtin_ia32_rdtsc();
}

/** Slower, but not taken before earlier loads have finished. */
static inline uint64_t cb_cycles_in_order(void)
{
    __builtin_ia32_lfence();
    return __builtin_ia32_rdtsc();
}

#elif defined(__aarch64__)

#define CB_HAS_CYCLE_COUNTER 0
#define CB_UNWIND_LIBRARY "libunwind-aarch64.so.8"
#define CB_UNWIND_FRAME_POINTER UNW_AARCH64_X29
/** Drops the signature of an authenticated return address. */
#define CB_CODE_ADDRESS_MASK ((1ULL << 48) - 1)

static inline uint64_t cb_cycles(void)
{
    return 0;
}

/** The generic timer, with which SPE stamps its records. It is too coarse for heap events. */
static inline uint64_t cb_cycles_in_order(void)
{
    uint64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}

#else
#error "cacheblame supports x86-64 and arm64"
#endif

#endif
