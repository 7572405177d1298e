/* SPDX-License-Identifier: MIT */
#include "sim/bursts/first_level.h"

#define STRIDE_BITS 8
#define RECENT_MISSES 512
#define FILTERED_SETS 64
/** Higher bits of a line's number would not fit the tags of cb_lru_sets. */
#define NUMBER_BITS 36

void cb_first_level_deinit(struct cb_first_level *level)
{
    cb_vector_deinit(&level->misses);
    cb_lru_sets_deinit(&level->sets);
    cb_vector_deinit(&level->numbers);
    cb_vector_deinit(&level->lookups);
}

static void find_streams(struct cb_first_level *level, const struct cb_burst *burst)
{
    /* By point: the line of its latest miss, and the step to there. */
    struct {
        uint64_t line, step;
    } strides[1 << STRIDE_BITS] = {0};
    uint64_t recent[RECENT_MISSES] = {0};
    cb_vector_for_each (miss, &level->misses) {
        const struct cb_access *access = &burst->accesses[miss->access];
        __auto_type stride = &strides[cb_access_point(access->info) % CB_ARRAY_SIZE(strides)];
        uint64_t number = cb_access_last(access) / CB_BURST_LINE, step = number - stride->line;
        miss->is_in_stream = (step == stride->step) |
                             (recent[(number - 1) % RECENT_MISSES] == number - 1) |
                             (recent[(number + 1) % RECENT_MISSES] == number + 1);
        recent[number % RECENT_MISSES] = stride->line = number;
        stride->step = step;
    }
}

struct cb_error *cb_first_level_run(struct cb_first_level *level, const struct cb_burst *burst)
{
    uint32_t count = burst->access_count, ways = CB_MIN(level->shape.ways, CB_MAX_LRU_WAYS);
    struct cb_shape shape = {.sets = level->shape.size / CB_BURST_LINE / ways, ways};
    CB_TRY_ALLOC(
        (level->sets.tags || cb_lru_sets_init(&level->sets, &shape, cb_best_lru_kernel())) &&
        cb_vector_reserve(&level->numbers, 2ULL * count) &&
        cb_vector_reserve(&level->lookups, 2ULL * count) &&
        cb_vector_reserve(&level->misses, 2ULL * count));
    /* An access's second line, if it has one, is `count` entries after its first. */
    uint64_t *numbers = level->numbers.items, mask = (1ULL << NUMBER_BITS) - 1;
    /* Most accesses are to the latest line of their set, and change nothing. */
    uint64_t latest[FILTERED_SETS] = {0},
             set_mask = CB_MIN(shape.sets & -shape.sets, FILTERED_SETS) - 1;
    uint32_t *next = level->lookups.items;
    for (uint32_t i = 0; i < count; i++) {
        struct cb_access access = burst->accesses[i];
        if (cb_unlikely(!cb_uses_cache(burst, access)))
            continue;
        uint64_t number = access.address / CB_BURST_LINE;
        numbers[ *next = i] = number & mask;
        next += latest[number & set_mask] != number;
        latest[number & set_mask] = number;
        if (cb_unlikely(cb_access_last(&access) / CB_BURST_LINE != number++)) {
            numbers[ *next++ = count + i] = number & mask;
            latest[number & set_mask] = number;
        }
    }
    struct cb_lru_lookups lookups = {numbers, 0, level->lookups.items, next - level->lookups.items};
    level->sets.kernel(&level->sets, &lookups);
    for (size_t i = 0; i < lookups.count; i++)
        level->misses.items[i] = (struct cb_burst_miss){
            .access = lookups.list[i] - (lookups.list[i] < count ? 0 : count)};
    level->misses.count = lookups.count;
    find_streams(level, burst);
    return NULL;
}
