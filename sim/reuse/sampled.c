/* SPDX-License-Identifier: MIT */
#include "sim/reuse/sampled.h"

#include "collect/attribute.h"
#include "sim/reuse/cells.h"

#define WINDOW_BITS 15
#define WINDOW (1u << WINDOW_BITS)
/** Of each aligned run of 2^this blocks, one is in the sample. */
#define RUN_BITS 4
#define RUN (1u << RUN_BITS)
/** At first each window is a burst. After each so many bursts they become half as frequent. */
#define BURSTS_PER_RATE 24
#define MOST_HALVINGS 6
/** Outside bursts, one access in so many is counted. */
#define MEAN_GAP 16
#define BURST_SLOTS (2 * WINDOW)

/* The parts of a cell's counts. Both samples have a part for each block size. */
#define ACCESSES 0
#define BURSTS(reuse, stack) ((reuse)->options.size_count + (stack))
#define ENTRIES(reuse, stack) (2 * (reuse)->options.size_count + (stack))

struct burst {
    struct cb_distances distances;
    struct burst_slot {
        /** The complement of the block, or 0. */
        uint64_t key;
        struct cb_use use;
    } slots[BURST_SLOTS];
};

struct cb_windows {
    /** How many accesses the current one still takes. */
    uint32_t left;
    /** How many windows it stands for if it is a burst, or 0. */
    uint32_t weight;
    /** It has counted accesses; it came after one without any, and is outside the schedule. */
    bool counts, idle;
    /** How many accesses to pass over before the next is counted. */
    size_t gap;
    /** For each block size, the first stamp that the sample of blocks gave in it. */
    uint32_t starts[CB_MAX_BLOCK_SIZES];
    struct burst *bursts[CB_MAX_BLOCK_SIZES];
};

void cb_windows_destroy(struct cb_windows *windows)
{
    for (size_t i = 0; windows && i < CB_MAX_BLOCK_SIZES && windows->bursts[i]; i++) {
        cb_distances_deinit(&windows->bursts[i]->distances);
        free(windows->bursts[i]);
    }
    free(windows);
}

/** One window of each stretch is drawn, so that no period of the program's can hide. */
static uint32_t weigh_next_window(struct cb_burst_schedule *schedule)
{
    if (schedule->next == schedule->stretch) {
        uint64_t halvings = schedule->bursts++ / BURSTS_PER_RATE;
        schedule->stretch = 1u << CB_MIN(halvings, MOST_HALVINGS);
        schedule->drawn = cb_random_below(&schedule->seed, schedule->stretch);
        schedule->next = 0;
    }
    return schedule->next++ == schedule->drawn ? schedule->stretch : 0;
}

static struct cb_error *start_burst(struct burst **burst)
{
    if (*burst) {
        cb_distances_deinit(&(*burst)->distances);
        memset(*burst, 0, sizeof(**burst));
    }
    CB_TRY_ALLOC(*burst || (*burst = calloc(1, sizeof(**burst))));
    return cb_distances_reserve(&(*burst)->distances, WINDOW, NULL, NULL);
}

static struct cb_error *start_window(struct cb_reuse_process *process, bool idle)
{
    struct cb_windows *windows = process->windows;
    windows->left = WINDOW;
    windows->counts = false;
    windows->idle = idle;
    windows->weight = idle ? 0 : weigh_next_window(&process->reuse->schedule);
    for (unsigned i = 0; i < process->reuse->options.size_count; i++) {
        CB_TRY(cb_distances_reserve(&process->stacks[i], WINDOW, NULL, NULL));
        windows->starts[i] = process->stacks[i].now;
        if (windows->weight)
            CB_TRY(start_burst(&windows->bursts[i]));
    }
    return NULL;
}

CB_FAST_PATH struct cb_error *add_to_part(struct cb_reuse *reuse, struct cb_reuse_cell *cell,
                                          uint32_t part, struct cb_reuse_arc arc, int64_t amount)
{
    if (part == ACCESSES) {
        cell->accesses += amount;
        return NULL;
    }
    if (part < ENTRIES(reuse, 0))
        return cb_count_arc(&reuse->samples, cell, part, arc, amount);
    return cb_histograms_add(&reuse->samples, (struct cb_bin_key){cell->id, part, 0, arc.source, 0},
                             arc.distance, amount);
}

struct cb_error *cb_count_sampled(struct cb_reuse *reuse, struct cb_reuse_cell *cell,
                                  const struct cb_pending_reuse *pending, int64_t amount)
{
    return add_to_part(reuse, cell, pending->part, pending->arcs[0], amount);
}

CB_FAST_PATH struct cb_error *count(const struct cb_reuse_piece *piece, size_t index,
                                    struct cb_reuse_cell *cell, uint32_t part,
                                    struct cb_reuse_arc arc, uint32_t weight)
{
    if (!cell)
        return NULL;
    arc.source = arc.distance < CB_NEAR_DISTANCES ? 0 : arc.source;
    CB_TRY(add_to_part(piece->process->reuse, cell, part, arc, weight));
    if (cb_likely(!cb_object_is_provisional(cell->object)))
        return NULL;
    return cb_keep_pending_reuse(piece->run, piece->thread,
                                 &(struct cb_pending_reuse){cell, part, {arc}},
                                 piece->accesses[index].address, weight);
}

static struct cb_error *count_all_accesses(struct cb_reuse_piece *piece)
{
    CB_TRY(cb_find_reuse_cells(piece));
    for (size_t i = 0; i < piece->count; i++)
        CB_TRY(count(piece, i, piece->cells[i], ACCESSES, (struct cb_reuse_arc){0}, 1));
    return NULL;
}

static struct cb_error *count_some_accesses(struct cb_reuse_piece *piece)
{
    uint64_t seed = piece->process->reuse->schedule.seed;
    size_t i = piece->process->windows->gap;
    for (; i < piece->count; i += 1 + cb_random_below(&seed, 2 * MEAN_GAP - 1)) {
        struct cb_reuse_cell *cell;
        CB_TRY(cb_reuse_cell_at(piece, i, &cell));
        CB_TRY(count(piece, i, cell, ACCESSES, (struct cb_reuse_arc){0}, MEAN_GAP));
    }
    piece->process->windows->gap = i - piece->count;
    piece->process->reuse->schedule.seed = seed;
    return NULL;
}

/** The place in the run goes into the top bits, so the hash has each value there once in a run. */
CB_FAST_PATH bool is_sampled(uint64_t block)
{
    return (block >> RUN_BITS | block << (64 - RUN_BITS)) * CB_GOLDEN <= UINT64_MAX / RUN;
}

/** Lists the uses of the sample of blocks, and gives the index of each one's access. */
static struct cb_error *list_sampled_uses(const struct cb_reuse_piece *piece,
                                          struct cb_distances *distances,
                                          struct cb_use_batch *batch, uint16_t *ret)
{
    const struct cb_access *accesses = piece->accesses;
    const unsigned bits = distances->block_bits;
    size_t listed = 0;
    for (size_t start = 0; start < piece->count; start += 64) {
        uint64_t chosen = 0;
#pragma GCC unroll 4
        for (size_t i = CB_MIN(start + 64, piece->count); i-- > start;)
            chosen += chosen + is_sampled(accesses[i].address >> bits);
        for (; chosen; chosen &= chosen - 1, listed++) {
            size_t i = ret[listed] = start + __builtin_ctzll(chosen);
            CB_TRY_ALLOC(batch->uses[listed] =
                             cb_use_of(distances, accesses[i].address >> bits >> RUN_BITS));
            __builtin_prefetch(batch->uses[listed]);
            struct cb_point *point = cb_point_of(*piece->run, &accesses[i]);
            if (cb_unlikely(!point->scope))
                CB_TRY(cb_find_code_scope(piece->run, piece->process->reuse, point));
            batch->users[listed] = point == piece->run->points ? 0 : point->scope->id;
        }
    }
    batch->count = listed;
    return NULL;
}

static struct cb_error *measure_entries(struct cb_reuse_piece *piece, unsigned stack)
{
    struct cb_distances *distances = &piece->process->stacks[stack];
    struct cb_use_batch *batch = &piece->sizes[0].batch;
    uint16_t *indices = piece->sizes[0].first;
    CB_TRY(list_sampled_uses(piece, distances, batch, indices));
    cb_measure_uses(distances, batch);
    const uint32_t start = piece->process->windows->starts[stack];
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->previous[i] >= start)
            continue;
        struct cb_reuse_cell *cell;
        CB_TRY(cb_reuse_cell_at(piece, indices[i], &cell));
        uint64_t distance = batch->distances[i];
        /* The other blocks of its own run are never in the sample. */
        if (distance != CB_FIRST_USE)
            distance = CB_MIN(distance * RUN + RUN / 2, CB_FIRST_USE / 2);
        CB_TRY(count(piece, indices[i], cell, ENTRIES(piece->process->reuse, stack),
                     (struct cb_reuse_arc){distance, batch->users[i], 0}, RUN));
    }
    return NULL;
}

static struct cb_error *measure_burst(struct cb_reuse_piece *piece, unsigned stack)
{
    struct burst *burst = piece->process->windows->bursts[stack];
    struct cb_use_batch *batch = &piece->sizes[0].batch;
    const unsigned bits = piece->process->stacks[stack].block_bits;
    batch->count = piece->count;
    for (size_t i = 0; i < batch->count; i++) {
        /* With blocks of one byte, the last two addresses share a key. */
        uint64_t key = ~(piece->accesses[i].address >> bits) ?: 1;
        size_t place = cb_hash_slot(key, WINDOW_BITS + 1);
        while (cb_unlikely(burst->slots[place].key != key)) {
            if (burst->slots[place].key)
                place = (place + 1) % BURST_SLOTS;
            else
                burst->slots[place].key = key;
        }
        batch->uses[i] = &burst->slots[place].use;
        batch->users[i] = piece->scopes[i];
    }
    cb_measure_uses(&burst->distances, batch);
    const uint32_t weight = piece->process->windows->weight,
                   part = BURSTS(piece->process->reuse, stack);
    for (size_t i = 0; i < batch->count; i++) {
        struct cb_reuse_arc arc = {batch->distances[i], batch->users[i], 0};
        if (arc.distance != CB_FIRST_USE)
            CB_TRY(count(piece, i, piece->cells[i], part, arc, weight));
    }
    return NULL;
}

static bool any_counts(const struct cb_access *accesses, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (cb_access_point(accesses[i].info) != CB_UNCOUNTED_POINT)
            return true;
    }
    return false;
}

struct cb_error *cb_take_sampled(struct cb_reuse_piece *piece)
{
    struct cb_reuse_process *process = piece->process;
    CB_TRY_ALLOC(process->windows || (process->windows = calloc(1, sizeof(*process->windows))));
    struct cb_windows *windows = process->windows;
    for (size_t left = piece->count; left; piece->accesses += piece->count, left -= piece->count) {
        piece->count = CB_MIN(left, CB_MOST_BATCH_USES);
        /* What is not counted uses up no bursts, so that a short part of a long run has enough. */
        bool counts = any_counts(piece->accesses, piece->count);
        if (!windows->left || (windows->idle && counts))
            CB_TRY(start_window(process, !windows->counts && !counts));
        windows->counts |= counts;
        piece->count = CB_MIN(piece->count, windows->left);
        windows->left -= piece->count;
        cb_choose_marked(piece);
        CB_TRY(cb_mark_bytes_before(piece, piece->count));
        CB_TRY(windows->weight ? count_all_accesses(piece) : count_some_accesses(piece));
        for (unsigned i = 0; i < process->reuse->options.size_count; i++) {
            CB_TRY(measure_entries(piece, i));
            if (windows->weight)
                CB_TRY(measure_burst(piece, i));
        }
    }
    return NULL;
}

/** Shares out the accesses of a part among its bins, so that rounding loses none. */
struct share {
    uint64_t weight, accesses;
};

static uint64_t take_share(struct share *share, uint64_t weight)
{
    if (!share->weight)
        return 0;
    uint64_t taken =
        ((unsigned __int128)share->accesses * weight + share->weight / 2) / share->weight;
    share->weight -= weight;
    share->accesses -= taken;
    return taken;
}

/** The entries are the surer estimate, so the bursts get what they leave. */
static void scale_near(const struct cb_reuse *reuse, struct cb_reuse_cell *cell, unsigned stack,
                       struct share *shares)
{
    struct share *bursts = &shares[BURSTS(reuse, stack)], *entries = &shares[ENTRIES(reuse, stack)];
    const uint64_t *sampled = cell->near[BURSTS(reuse, stack)];
    for (size_t i = 0; i < CB_NEAR_DISTANCES; i++)
        bursts->weight += sampled[i];
    entries->accesses = CB_MIN(entries->weight, cell->accesses);
    bursts->accesses = cell->accesses - entries->accesses;
    uint64_t unseen = bursts->weight ? 0 : bursts->accesses;
    for (size_t i = 0; i < CB_NEAR_DISTANCES; i++)
        cell->near[stack][i] = take_share(bursts, sampled[i]);
    cell->near[stack][0] += unseen;
}

struct cb_error *cb_scale_samples(struct cb_reuse *reuse)
{
    const size_t sizes = reuse->options.size_count, parts = ENTRIES(reuse, sizes);
    CB_AUTO_FREE struct share *shares = calloc((reuse->cells.count + 1) * parts, sizeof(*shares));
    CB_TRY_ALLOC(shares);
    cb_for_each_bin (bin, &reuse->samples)
        shares[bin->key.owner * parts + bin->key.stack].weight += bin->count;
    cb_vector_for_each (cell, &reuse->cells) {
        for (unsigned i = 0; i < sizes; i++)
            scale_near(reuse, *cell, i, &shares[(*cell)->id * parts]);
    }
    cb_histograms_deinit(&reuse->far);
    cb_for_each_bin (bin, &reuse->samples) {
        struct cb_counted_bin scaled = *bin;
        scaled.count = take_share(&shares[bin->key.owner * parts + bin->key.stack], bin->count);
        scaled.sum *= (double)scaled.count / (double)bin->count;
        scaled.key.stack %= sizes;
        if (bin->most < CB_NEAR_DISTANCES)
            reuse->cells.items[bin->key.owner - 1]->near[scaled.key.stack][bin->most] +=
                scaled.count;
        else if (scaled.count)
            CB_TRY(cb_histograms_join(&reuse->far, &scaled));
    }
    return NULL;
}
