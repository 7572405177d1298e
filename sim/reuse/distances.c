/* SPDX-License-Identifier: MIT */
#include "sim/reuse/distances.h"

#define FANOUT (1u << CB_SUM_FANOUT_BITS)
#define LEAF_USES (1u << CB_USE_LEAF_BITS)
/** Stamp 0 means none, so its word is never an open one. */
#define FIRST_STAMP 128
#define FEWEST_STAMPS (1u << 18)
#define MOST_STAMPS (1u << 31)
/** Renumbering visits every use, so it must be this much rarer. */
#define STAMPS_PER_USE 8

struct cb_renumbering {
    const uint64_t *latest;
    /** For each word, the bits in those before it. */
    const uint32_t *before;
};

void cb_distances_deinit(struct cb_distances *distances)
{
    free(distances->latest);
    free(distances->sums[0]);
    cb_map_deinit(&distances->leaves);
    cb_arena_deinit(&distances->arena);
}

struct cb_use *cb_find_leaf_slowly(struct cb_distances *distances, uint64_t leaf)
{
    struct cb_use *uses = cb_map_get(&distances->leaves, leaf, 0);
    if (!uses && (!(uses = cb_arena_alloc(&distances->arena, LEAF_USES * sizeof(*uses))) ||
                  !cb_map_put(&distances->leaves, leaf, 0, uses)))
        return NULL;
    distances->recent[cb_hash_slot(leaf, CB_RECENT_USE_LEAF_BITS)] =
        (struct cb_recent_uses){~leaf, uses};
    return uses;
}

CB_FAST_PATH void add_to_word(struct cb_distances *distances, uint32_t word, uint32_t amount)
{
    typedef uint32_t lanes __attribute__((vector_size(16), aligned(4)));
    static const uint32_t masks[2 * FANOUT] = {[0 ... FANOUT - 1] = UINT32_MAX};
    for (unsigned level = 0; level < distances->levels; level++, word /= FANOUT) {
        lanes *group = (lanes *)&distances->sums[level][word - word % FANOUT];
        const lanes *earlier = (const lanes *)&masks[FANOUT - word % FANOUT];
#pragma GCC unroll 4
        for (size_t i = 0; i < FANOUT / 4; i++)
            group[i] += earlier[i] & amount;
    }
}

void cb_close_word(struct cb_distances *distances)
{
    uint32_t word = distances->open_word++;
    add_to_word(distances, word, __builtin_popcountll(distances->latest[word]));
}

CB_FAST_PATH uint32_t count_since(const struct cb_distances *distances, uint32_t stamp)
{
    uint32_t word = stamp / 64, open = distances->open_word;
    const uint64_t *latest = distances->latest;
    uint32_t count = __builtin_popcountll(latest[word] >> stamp % 64) +
                     (word < open ? __builtin_popcountll(latest[open]) : 0) +
                     (word <= open ? __builtin_popcountll(latest[open + 1]) : 0);
    for (unsigned level = 0; level < distances->levels; level++, word /= FANOUT)
        count += distances->sums[level][word];
    return count;
}

uint32_t cb_blocks_since(const struct cb_distances *distances, uint32_t stamp)
{
    return count_since(distances, stamp);
}

uint32_t cb_take_old_stamp(struct cb_distances *distances, uint32_t stamp)
{
    if (!stamp)
        return CB_FIRST_USE;
    distances->latest[stamp / 64] &= ~(1ULL << stamp % 64);
    uint32_t distance = count_since(distances, stamp);
    add_to_word(distances, stamp / 64, UINT32_MAX);
    return distance;
}

uint32_t cb_renumbered(const struct cb_renumbering *renumbering, uint32_t stamp)
{
    uint64_t earlier = renumbering->latest[stamp / 64] & ((1ULL << stamp % 64) - 1);
    return FIRST_STAMP + renumbering->before[stamp / 64] + __builtin_popcountll(earlier);
}

/** Gives the blocks the first stamps, in the same order, and returns the next one. */
static uint32_t renumber(struct cb_distances *distances, uint32_t *before, cb_stamp_keeper *keeper,
                         void *context)
{
    before[0] = 0;
    for (uint32_t word = 0; word < distances->now / 64; word++)
        before[word + 1] = before[word] + __builtin_popcountll(distances->latest[word]);
    const struct cb_renumbering renumbering = {distances->latest, before};
    cb_map_for_each (entry, &distances->leaves) {
        struct cb_use *uses = entry->value;
        for (struct cb_use *use = uses; use < uses + LEAF_USES; use++)
            use->stamp = use->stamp ? cb_renumbered(&renumbering, use->stamp) : 0;
    }
    if (keeper)
        keeper(context, &renumbering);
    return cb_renumbered(&renumbering, distances->now);
}

static size_t entries_at(uint32_t words, unsigned level)
{
    return cb_align_up(((words - 1) >> CB_SUM_FANOUT_BITS * level) + 1, FANOUT);
}

struct cb_error *cb_distances_reserve(struct cb_distances *distances, uint32_t uses,
                                      cb_stamp_keeper *keeper, void *context)
{
    if (cb_likely(distances->end - distances->now > uses))
        return NULL;
    uint64_t most_blocks = (uint64_t)distances->leaves.count * LEAF_USES + uses;
    if (most_blocks > MOST_STAMPS / 2)
        return cb_error_create("the program touches too much memory for exact reuse distances");
    uint32_t end =
        cb_align_up(CB_MIN(CB_MAX(most_blocks * STAMPS_PER_USE, FEWEST_STAMPS), MOST_STAMPS), 64);
    unsigned levels = 1;
    size_t sum_count = entries_at(end / 64, 0);
    for (; entries_at(end / 64, levels - 1) > FANOUT; levels++)
        sum_count += entries_at(end / 64, levels);
    CB_AUTO_FREE uint64_t *latest = calloc(end / 64, sizeof(*latest));
    CB_AUTO_FREE uint32_t *sums = aligned_alloc(FANOUT * sizeof(*sums), sum_count * sizeof(*sums));
    CB_AUTO_FREE uint32_t *before = malloc((distances->now / 64 + 1) * sizeof(*before));
    CB_TRY_ALLOC(latest && sums && before);
    uint32_t now = distances->latest ? renumber(distances, before, keeper, context) : FIRST_STAMP;

    free(distances->latest);
    free(distances->sums[0]);
    distances->latest = CB_TAKE(latest);
    distances->sums[0] = memset(CB_TAKE(sums), 0, sum_count * sizeof(*sums));
    for (unsigned level = 1; level < levels; level++)
        distances->sums[level] = distances->sums[level - 1] + entries_at(end / 64, level - 1);
    distances->levels = levels;
    distances->end = end;
    distances->now = now;
    memset(distances->latest + FIRST_STAMP / 64, 0xff, (now - FIRST_STAMP) / 64 * sizeof(*latest));
    distances->latest[now / 64] = (1ULL << now % 64) - 1;
    for (distances->open_word = 0; distances->open_word + 1 < now / 64;)
        cb_close_word(distances);
    return NULL;
}
