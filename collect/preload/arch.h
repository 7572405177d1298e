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

/** Assembly for `void NAME(void *argument, void (*function)(void *), void *stack_top)`. */
#define CB_CALL_ON_STACK_CODE                                                                      \
    "endbr64\n"                                                                                    \
    "push %rbp\n"                                                                                  \
    ".cfi_def_cfa_offset 16\n"                                                                     \
    ".cfi_offset %rbp, -16\n"                                                                      \
    "mov %rsp, %rbp\n"                                                                             \
    ".cfi_def_cfa_register %rbp\n"                                                                 \
    "mov %rdx, %rsp\n"                                                                             \
    "call *%rsi\n"                                                                                 \
    "leave\n"                                                                                      \
    ".cfi_def_cfa %rsp, 8\n"                                                                       \
    "ret\n"

/**
 * Assembly that calls @p chooser with its own three arguments and its return address, and then
 * jumps to the function that is returned, which sees the original arguments and caller.
 */
#define CB_JUMP_THROUGH_CODE(chooser)                                                              \
    "endbr64\n"                                                                                    \
    "mov (%rsp), %rcx\n"                                                                           \
    "push %rdi; .cfi_adjust_cfa_offset 8\n"                                                        \
    "push %rsi; .cfi_adjust_cfa_offset 8\n"                                                        \
    "push %rdx; .cfi_adjust_cfa_offset 8\n"                                                        \
    "call " #chooser "\n"                                                                          \
    "pop %rdx; .cfi_adjust_cfa_offset -8\n"                                                        \
    "pop %rsi; .cfi_adjust_cfa_offset -8\n"                                                        \
    "pop %rdi; .cfi_adjust_cfa_offset -8\n"                                                        \
    "jmp *%rax\n"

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

/* `hint 34` is a landing pad for branch protection. */
#define CB_CALL_ON_STACK_CODE                                                                      \
    "hint 34\n"                                                                                    \
    "stp x29, x30, [sp, -16]!\n"                                                                   \
    "mov x29, sp\n"                                                                                \
    ".cfi_def_cfa x29, 16\n"                                                                       \
    ".cfi_offset x29, -16\n"                                                                       \
    ".cfi_offset x30, -8\n"                                                                        \
    "mov sp, x2\n"                                                                                 \
    "blr x1\n"                                                                                     \
    "mov sp, x29\n"                                                                                \
    "ldp x29, x30, [sp], 16\n"                                                                     \
    ".cfi_def_cfa sp, 0\n"                                                                         \
    ".cfi_restore x29\n"                                                                           \
    ".cfi_restore x30\n"                                                                           \
    "ret\n"

#define CB_JUMP_THROUGH_CODE(chooser)                                                              \
    "hint 34\n"                                                                                    \
    "stp x0, x1, [sp, -32]!\n"                                                                     \
    ".cfi_def_cfa_offset 32\n"                                                                     \
    "stp x2, x30, [sp, 16]\n"                                                                      \
    ".cfi_offset x30, -8\n"                                                                        \
    "mov x3, x30\n"                                                                                \
    "bl " #chooser "\n"                                                                            \
    "mov x16, x0\n"                                                                                \
    "ldp x2, x30, [sp, 16]\n"                                                                      \
    "ldp x0, x1, [sp], 32\n"                                                                       \
    ".cfi_def_cfa_offset 0\n"                                                                      \
    ".cfi_restore x30\n"                                                                           \
    "br x16\n"

#else
#error "cacheblame supports x86-64 and arm64"
#endif

/** Defines a function from assembly. It is exported unless it is also declared `.hidden`. */
#define CB_ASSEMBLY_FUNCTION(name, code)                                                           \
    __asm__(".pushsection .text\n.balign 16\n.globl " #name "\n.type " #name ", %function\n" #name \
            ":\n.cfi_startproc\n" code ".cfi_endproc\n.size " #name ", . - " #name                 \
            "\n.popsection")

#endif
