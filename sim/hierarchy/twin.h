/* SPDX-License-Identifier: MIT */
/**
 * @file A cache's fully associative LRU twin, whose hits and misses tell the kinds of miss apart.
 *
 * Each use takes the next time, and a line's mark is the time of its latest use. The twin has the
 * lines whose marks are `oldest` or later. So a hit only flags the line's earlier time as stale,
 * and an eviction moves `oldest` past the first time that is not.
 */
#ifndef CB_SIM_HIERARCHY_TWIN_H
#define CB_SIM_HIERARCHY_TWIN_H

#ifdef __AVX2__
#include <immintrin.h>
#endif

#include "base/map.h"
#include "sim/hierarchy/outcome.h"

#define CB_TWIN_NEVER_FETCHED 0
/** The mark of a line that has left, though any below `oldest` means the same. */
#define CB_TWIN_EVICTED 1
/** Renumbering leaves the marks below this as they are. */
#define CB_TWIN_FIRST_TIME 64
#define CB_TWIN_ARRAY_LINES 512
#define CB_TWIN_RECENT_ARRAYS 256

struct cb_twin {
    /** For each time up to `end`: 1 if its line has been used again or removed. */
    uint8_t *stale;
    uint32_t oldest, next, end;
    /** How many more lines fit. */
    uint32_t room;
    /** Arrays of marks for consecutive lines, and recent ones by the complement of their keys. */
    struct cb_map marks;
    struct cb_recent_marks {
        uint64_t key;
        uint32_t *marks;
    } *recent;
};

/** Call cb_twin_deinit even after a failure. */
CB_MUST_CHECK bool cb_twin_init(struct cb_twin *twin, uint32_t capacity);
/** Accepts a zeroed twin. */
void cb_twin_deinit(struct cb_twin *twin);

uint32_t *cb_twin_mark_slowly(struct cb_twin *twin, uint64_t line);

/** The home of the line's mark, which stays where it is. Null if memory ran out. */
CB_FAST_PATH uint32_t *cb_twin_mark(struct cb_twin *twin, uint64_t line)
{
    uint64_t array = line / CB_TWIN_ARRAY_LINES;
    const struct cb_recent_marks *recent = &twin->recent[array % CB_TWIN_RECENT_ARRAYS];
    return cb_likely(recent->key == ~array) ? &recent->marks[line % CB_TWIN_ARRAY_LINES]
                                            : cb_twin_mark_slowly(twin, line);
}

CB_FAST_PATH bool cb_twin_has(const struct cb_twin *twin, uint32_t mark)
{
    return mark >= twin->oldest;
}

/** The kind of the cache's miss of a line with this mark. */
CB_FAST_PATH enum cb_access_result cb_twin_explain(const struct cb_twin *twin, uint32_t mark)
{
    _Static_assert(CB_COMPULSORY_MISS + 1 == CB_CAPACITY_MISS &&
                       CB_CAPACITY_MISS + 1 == CB_CONFLICT_MISS,
                   "the kinds of miss are in the order of their marks");
    return CB_COMPULSORY_MISS + (mark != CB_TWIN_NEVER_FETCHED) + cb_twin_has(twin, mark);
}

/** Whether there are times left for this many uses. If not, call cb_twin_renumber. */
static inline bool cb_twin_lasts(const struct cb_twin *twin, size_t uses)
{
    return twin->end - twin->next >= uses;
}

/**
 * Closes up the times, and makes room for at least @p uses more. @p kept are the marks that the
 * caller keeps away from their homes, which hold CB_TWIN_EVICTED meanwhile. False if memory ran
 * out.
 */
CB_MUST_CHECK bool cb_twin_renumber(struct cb_twin *twin, size_t uses, uint32_t *kept,
                                    size_t kept_count);

CB_FAST_PATH void cb_twin_evict(struct cb_twin *twin)
{
    const uint8_t *from = twin->stale + twin->oldest;
#ifdef __AVX2__
    uint32_t live;
    while (!(live = _mm256_movemask_epi8(_mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)from),
                                                           _mm256_setzero_si256()))))
        from += sizeof(__m256i);
    from += __builtin_ctz(live);
#else
    from += strlen((const char *)from);
#endif
    twin->oldest = from + 1 - twin->stale;
}

/** Makes the line with this mark the most recent, fetching it if need be. Returns its new mark. */
CB_FAST_PATH uint32_t cb_twin_use(struct cb_twin *twin, uint32_t mark)
{
    if (cb_twin_has(twin, mark))
        twin->stale[mark] = 1;
    else if (cb_unlikely(twin->room))
        twin->room--;
    else
        cb_twin_evict(twin);
    return twin->next++;
}

/** The line's mark must be at home. */
void cb_twin_remove(struct cb_twin *twin, uint64_t line);

#endif
