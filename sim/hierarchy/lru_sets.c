/* SPDX-License-Identifier: MIT */
#include "sim/hierarchy/lru_sets.h"

#include "base/pages.h"

static size_t tag_count(const struct cb_lru_sets *cache)
{
    return (size_t)cache->sets * cache->stride;
}

bool cb_lru_sets_init(struct cb_lru_sets *cache, const struct cb_shape *shape,
                      cb_lru_kernel *kernel)
{
    *cache = (struct cb_lru_sets){shape->sets, shape->ways, cb_lru_stride(shape->ways),
                                  kernel,      NULL,        NULL};
    return (cache->tags = cb_pages_alloc(tag_count(cache) * sizeof(*cache->tags)));
}

void cb_lru_sets_deinit(struct cb_lru_sets *cache)
{
    cb_pages_free(CB_TAKE(cache->tags), tag_count(cache) * sizeof(*cache->tags));
    cb_pages_free(CB_TAKE(cache->wide_tags), tag_count(cache) * sizeof(*cache->wide_tags));
}

/** Puts @p tag first in @p set, and gives whether it was missing. */
#define PROMOTE(set, ways, tag)                                                                    \
    ({                                                                                             \
        __typeof__(*(set)) carried = (tag);                                                        \
        unsigned way = 0;                                                                          \
        do {                                                                                       \
            __typeof__(carried) displaced = (set)[way];                                            \
            (set)[way] = carried;                                                                  \
            carried = displaced;                                                                   \
        } while (carried != (tag) && ++way < (ways));                                              \
        way == (ways);                                                                             \
    })

/** Takes @p tag out of @p set, and gives whether it was there. */
#define REMOVE(set, ways, tag)                                                                     \
    ({                                                                                             \
        unsigned way = 0;                                                                          \
        while (way < (ways) && (set)[way] != (tag))                                                \
            way++;                                                                                 \
        if (way < (ways)) {                                                                        \
            memmove(&(set)[way], &(set)[way + 1], ((ways) - way - 1) * sizeof(*(set)));            \
            (set)[(ways) - 1] = 0;                                                                 \
        }                                                                                          \
        way < (ways);                                                                              \
    })

CB_FAST_PATH bool step(uint32_t *set, unsigned ways, uint32_t tag, unsigned vectors)
{
    (void)vectors;
    return PROMOTE(set, ways, tag);
}

void cb_lru_scalar(const struct cb_lru_sets *cache, struct cb_lru_lookups *lookups)
{
    cb_lru_loop(cache, lookups, step, 0, cache->stride);
}

cb_lru_kernel *cb_best_lru_kernel(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f"))
        return cb_lru_avx512;
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
        return cb_lru_avx2;
#endif
    return cb_lru_scalar;
}

static bool widen(struct cb_lru_sets *cache)
{
    if (!(cache->wide_tags = cb_pages_alloc(tag_count(cache) * sizeof(*cache->wide_tags))))
        return false;
    for (size_t i = 0; i < tag_count(cache); i++) {
        if (cache->tags[i])
            cache->wide_tags[i] = cache->tags[i];
    }
    cb_pages_free(CB_TAKE(cache->tags), tag_count(cache) * sizeof(*cache->tags));
    return true;
}

bool cb_lru_sets_run(struct cb_lru_sets *cache, struct cb_lru_lookups *lookups, uint64_t highest)
{
    if (cache->tags && highest >> lookups->shift < (uint64_t)UINT32_MAX * cache->sets) {
        cache->kernel(cache, lookups);
        return true;
    }
    if (cache->tags && !widen(cache))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < lookups->count; i++) {
        uint64_t line = lookups->lines[lookups->list[kept] = lookups->list[i]] >> lookups->shift;
        uint64_t *set = cache->wide_tags + line % cache->sets * cache->stride;
        uint64_t tag = line / cache->sets + 1;
        kept += PROMOTE(set, cache->ways, tag);
    }
    lookups->count = kept;
    return true;
}

bool cb_lru_sets_remove(struct cb_lru_sets *cache, uint64_t line)
{
    uint32_t sets = cache->sets;
    uint64_t offset = (uint64_t)cb_set_of(line, sets) * cache->stride,
             tag = (sets & (sets - 1) ? line / sets : line >> __builtin_ctz(sets)) + 1;
    if (cache->tags)
        return REMOVE(cache->tags + offset, cache->ways, tag);
    return REMOVE(cache->wide_tags + offset, cache->ways, tag);
}
