/* SPDX-License-Identifier: MIT */
/** @file The loops in assembly that time a core. Only x86-64 has them. */
#ifndef CB_MACHINE_PROBES_KERNELS_H
#define CB_MACHINE_PROBES_KERNELS_H

#include "base/instruction_class.h"
#include "base/util.h"

#define CB_KERNEL_SCRATCH_SIZE 1024
#define CB_MAX_FILLERS 1024

enum cb_kernel_figure {
    /** Of the kernel's class. */
    CB_FIGURE_LATENCY,
    CB_FIGURE_THROUGHPUT,
    /** Of the core. */
    CB_FIGURE_WIDTH,
    CB_FIGURE_LOCAL_FORWARDING,
    CB_FIGURE_FORWARDING,
    CB_FIGURE_VECTOR_FORWARDING,
    CB_FIGURE_PREDICTED_BRANCH,
    CB_FIGURE_RANDOM_BRANCH,
    CB_KERNEL_FIGURES
};

struct cb_core_kernel {
    enum cb_kernel_figure figure;
    enum cb_instruction_class instruction_class;
    /** The scratch memory is aligned to a line. Its first word is random, and the rest is 0. */
    void (*run)(uint64_t rounds, void *scratch);
    /** In a round. */
    unsigned operations;
    /** Each operation of a chain also has one of this class, which an earlier kernel times. */
    enum cb_instruction_class link;
};

/** Returns how many of the kernels this processor can run. */
size_t cb_core_kernels(const struct cb_core_kernel **ret);
/** What it cannot run, as in "AVX2", or null. */
const char *cb_missing_extension(void);

/** What stands between two misses. Each kind fills another queue of the core. */
enum cb_queue_filler {
    CB_INDEPENDENT_FILLER,
    CB_WAITING_FILLER,
    CB_STORE_FILLER,
    CB_FILLER_KINDS
};

/**
 * Loads from @p base plus each offset, in two chains that take turns, with @p fillers instructions
 * after each load. @p count is even.
 */
typedef void cb_queue_kernel(const char *base, const uint32_t *offsets, size_t count,
                             size_t fillers);
/** Null if there is none for this processor. */
cb_queue_kernel *cb_find_queue_kernel(enum cb_queue_filler filler);

#endif
