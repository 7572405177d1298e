/* SPDX-License-Identifier: MIT */
/**
 * @file An LRU cache that looks up many lines at a time, with vector instructions where it can.
 *
 * A set is an array of tags, most recent first. A tag is the line number divided by the set count,
 * plus 1, so that 0 is an empty way. Tags have 32 bits until one needs more; then all are widened
 * and the scalar loop takes over, so no two lines are ever confused.
 */
#ifndef CB_SIM_HIERARCHY_LRU_SETS_H
#define CB_SIM_HIERARCHY_LRU_SETS_H

#include "base/caches/geometry.h"

#define CB_MAX_LRU_WAYS 32
/** Sets are padded with empty ways to this many, or if larger to a multiple of twice this. */
#define CB_LRU_VECTOR_WAYS 8

struct cb_lru_sets;

/** Lines to look up: those that `list` names, each shifted right by `shift`. */
struct cb_lru_lookups {
    const uint64_t *lines;
    unsigned shift;
    uint32_t *list;
    size_t count;
};

/** Makes each line the most recent of its set, and leaves in the list those that missed. */
typedef void cb_lru_kernel(const struct cb_lru_sets *cache, struct cb_lru_lookups *lookups);

cb_lru_kernel cb_lru_scalar, cb_lru_avx2, cb_lru_avx512;

/** The fastest that this processor runs. */
cb_lru_kernel *cb_best_lru_kernel(void);

struct cb_lru_sets {
    uint32_t sets, ways, stride;
    cb_lru_kernel *kernel;
    /** One of these is null. */
    uint32_t *tags;
    uint64_t *wide_tags;
};

static inline unsigned cb_lru_stride(unsigned ways)
{
    return cb_align_up(ways,
                       ways > CB_LRU_VECTOR_WAYS ? 2 * CB_LRU_VECTOR_WAYS : CB_LRU_VECTOR_WAYS);
}

CB_MUST_CHECK bool cb_lru_sets_init(struct cb_lru_sets *cache, const struct cb_shape *shape,
                                    cb_lru_kernel *kernel);
/** Accepts a zeroed cache. */
void cb_lru_sets_deinit(struct cb_lru_sets *cache);

/** As a kernel. No unshifted line is above @p highest. False if memory ran out. */
CB_MUST_CHECK bool cb_lru_sets_run(struct cb_lru_sets *cache, struct cb_lru_lookups *lookups,
                                   uint64_t highest);

/** Returns whether the line was there. */
bool cb_lru_sets_remove(struct cb_lru_sets *cache, uint64_t line);

/** Puts @p tag first in @p set, and returns whether it was missing. */
typedef bool cb_lru_step(uint32_t *set, unsigned ways, uint32_t tag, unsigned vectors);

/** The loop of every kernel, into which @p step is inlined. */
CB_FAST_PATH void cb_lru_loop(const struct cb_lru_sets *cache, struct cb_lru_lookups *lookups,
                              cb_lru_step *step, const unsigned vectors, const size_t stride)
{
    const size_t ahead = 12, host_cache_tags = 1 << 15;
    const struct cb_lru_sets local = *cache;
    const uint64_t *lines = lookups->lines;
    const unsigned shift = lookups->shift, tag_shift = shift + __builtin_ctz(local.sets);
    uint32_t *kept = lookups->list;
    const uint32_t *next = kept, *end = next + lookups->count;
    if (local.sets & (local.sets - 1)) {
        for (; next < end; next++) {
            if (end - next > (ptrdiff_t)ahead)
                __builtin_prefetch(local.tags + (lines[next[ahead]] >> shift) % local.sets * stride,
                                   1);
            uint64_t line = lines[ *kept = *next] >> shift;
            kept += step(local.tags + line % local.sets * stride, local.ways, line / local.sets + 1,
                         vectors);
        }
    }
    const uint64_t mask = local.sets - 1;
    /* The tags of a large level do not fit in the host's own caches. */
    for (; (size_t)local.sets * stride > host_cache_tags && end - next > (ptrdiff_t)ahead; next++) {
        __builtin_prefetch(local.tags + (lines[next[ahead]] >> shift & mask) * stride, 1);
        uint64_t line = lines[ *kept = *next];
        kept += step(local.tags + (line >> shift & mask) * stride, local.ways,
                     (line >> tag_shift) + 1, vectors);
    }
    for (; next < end; next++) {
        uint64_t line = lines[ *kept = *next];
        kept += step(local.tags + (line >> shift & mask) * stride, local.ways,
                     (line >> tag_shift) + 1, vectors);
    }
    lookups->count = kept - lookups->list;
}

#endif
