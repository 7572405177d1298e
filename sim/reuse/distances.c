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

static void close_word(struct cb_distances *distances)
{
    uint32_t word = distances->open_word++;
    add_to_word(distances, word, __builtin_popcountll(distances->latest[word]));
}

/** The bits from @p stamp on in its own word and the later closed ones. */
CB_FAST_PATH uint32_t count_closed(const struct cb_distances *distances, uint32_t stamp)
{
    uint32_t word = stamp / 64, count = __builtin_popcountll(distances->latest[word] >> stamp % 64);
    for (unsigned level = 0; level < distances->levels; level++, word /= FANOUT)
        count += distances->sums[level][word];
    return count;
}

/**
 * Takes as many uses as the newest word has room for. The two open words stay in registers, and
 * give each use their part of its distance. Returns a bit for each use that has an older stamp.
 */
static uint64_t measure_in_open_words(struct cb_distances *distances, const uint32_t *previous,
                                      size_t count, uint32_t *ret)
{
    uint64_t *words = &distances->latest[distances->open_word];
    uint64_t older = words[0], newer = words[1], next = 1ULL << distances->now % 64, closed = 0;
    const int64_t older_start = (int64_t)distances->open_word * 64;
    for (size_t i = 0; i < count; i++, next *= 2) {
        int64_t place = previous[i] - older_start;
        uint64_t bit = 1ULL << (place & 63), is_closed = place >> 63, in_newer = (63 - place) >> 63;
        uint64_t later = -bit | is_closed;
        older &= ~(bit & ~is_closed & ~in_newer);
        newer &= ~(bit & in_newer);
        ret[i] = __builtin_popcountll(older & later & ~in_newer) +
                 __builtin_popcountll(newer & (later | ~in_newer));
        newer |= next;
        closed |= next & is_closed;
    }
    words[0] = older;
    words[1] = newer;
    return closed >> distances->now % 64;
}

CB_FAST_PATH uint32_t take_closed_stamp(struct cb_distances *distances, uint32_t stamp)
{
    uint32_t later = count_closed(distances, stamp) - 1;
    distances->latest[stamp / 64] &= ~(1ULL << stamp % 64);
    add_to_word(distances, stamp / 64, UINT32_MAX);
    return later;
}

void cb_measure_uses(struct cb_distances *distances, struct cb_use_batch *batch)
{
    const size_t count = batch->count;
    for (size_t i = 0, now = distances->now; i < count; i++) {
        struct cb_use *use = batch->uses[i], before = *use;
        *use = (struct cb_use){now + i, batch->users[i]};
        batch->previous[i] = before.stamp;
        batch->users[i] = before.user;
    }
    for (size_t done = 0, step; done < count; done += step) {
        step = CB_MIN(count - done, 64 - distances->now % 64);
        const uint32_t *previous = &batch->previous[done];
        uint32_t *found = &batch->distances[done];
        for (uint64_t closed = measure_in_open_words(distances, previous, step, found); closed;
             closed &= closed - 1) {
            unsigned i = __builtin_ctzll(closed);
            found[i] =
                previous[i] ? found[i] + take_closed_stamp(distances, previous[i]) : CB_FIRST_USE;
        }
        distances->now += step;
        if (distances->now % 64 == 0)
            close_word(distances);
    }
}

static uint32_t count_below(const uint32_t *stamps, size_t count, uint32_t bound)
{
    /* No stamp has the sign bit. */
    typedef int32_t lanes __attribute__((vector_size(16), aligned(4)));
    lanes sums = {0};
    for (; count >= 4; count -= 4, stamps += 4)
        sums -= *(const lanes *)stamps < (int32_t)bound;
    uint32_t sum = sums[0] + sums[1] + sums[2] + sums[3];
    while (count)
        sum += stamps[--count] < bound;
    return sum;
}

uint32_t cb_blocks_since(const struct cb_distances *distances, uint32_t stamp,
                         const struct cb_use_batch *batch, size_t ahead)
{
    /* A use adds a block if the previous one came before the stamp. */
    const uint32_t *rest = ahead ? &batch->previous[batch->count - ahead] : NULL;
    size_t since = distances->now - ahead - stamp;
    if (ahead && since <= batch->count - ahead)
        return count_below(rest - since, since, stamp);
    uint32_t word = stamp / 64, open = distances->open_word;
    return count_closed(distances, stamp) +
           (word < open ? __builtin_popcountll(distances->latest[open]) : 0) +
           (word <= open ? __builtin_popcountll(distances->latest[open + 1]) : 0) -
           count_below(rest, ahead, stamp);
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
        close_word(distances);
    return NULL;
}
