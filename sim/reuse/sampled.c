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
#define BURSTS_PER_RATE 48
#define MOST_HALVINGS 5
/** So many accesses go through one pass after another. */
#define PIECE 1024
#define BURST_SLOTS (2 * WINDOW)

/* The parts of a cell's counts. Both samples have a part for each block size. */
#define ACCESSES 0
#define BURSTS(reuse, stack) ((reuse)->options.size_count + (stack))
#define ENTRIES(reuse, stack) (2 * (reuse)->options.size_count + (stack))

struct burst {
    struct cb_distances distances;
    struct burst_slot {
        uint64_t block;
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
    /** For each block size, the first stamp that the sample of blocks gave in it. */
    uint32_t starts[CB_MAX_BLOCK_SIZES];
    struct burst *bursts[CB_MAX_BLOCK_SIZES];
};

struct piece {
    struct cb_reuse_process *process;
    struct cb_reuse_thread *thread;
    const struct cb_run *run;
    const struct cb_access *accesses;
    size_t count;
    /** Null for an access that does not count. */
    struct cb_reuse_cell *cells[PIECE];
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

struct cb_error *cb_count_sampled(struct cb_reuse *reuse, struct cb_reuse_cell *cell,
                                  const struct cb_pending_reuse *pending, int64_t amount)
{
    struct cb_reuse_arc arc = pending->arcs[0];
    if (pending->part >= ENTRIES(reuse, 0))
        return cb_histograms_add(&reuse->samples,
                                 (struct cb_bin_key){cell->id, pending->part, 0, arc.source, 0},
                                 arc.distance, amount);
    if (pending->part != ACCESSES)
        return cb_count_arc(&reuse->samples, cell, pending->part, arc, amount);
    cell->accesses += amount;
    return NULL;
}

CB_FAST_PATH struct cb_error *count(const struct piece *piece, size_t index, uint32_t part,
                                    struct cb_reuse_arc arc, uint32_t weight)
{
    struct cb_reuse_cell *cell = piece->cells[index];
    const struct cb_pending_reuse pending = {cell, part, {arc}};
    CB_TRY(cb_count_sampled(piece->process->reuse, cell, &pending, weight));
    return cb_object_is_provisional(cell->object)
               ? cb_keep_pending_reuse(piece->run, piece->thread, &pending,
                                       piece->accesses[index].address, weight)
               : NULL;
}

static struct cb_error *count_accesses(struct piece *piece)
{
    const struct cb_run run = *piece->run;
    const struct cb_access *accesses = piece->accesses;
    for (size_t i = 0, end = piece->count; i < end; i++) {
        __builtin_prefetch((const char *)&accesses[i] + 2048);
        struct cb_point *point = cb_point_of(run, &accesses[i]);
        if (cb_unlikely(!cb_has_reuse_cell(run, point, &accesses[i])) && point != run.points)
            CB_TRY(cb_find_reuse_cell(piece->process->reuse, piece->run, point, &accesses[i]));
        struct cb_reuse_cell *cell = piece->cells[i] = point->reuse_cell;
        if (cb_unlikely(!cell))
            continue;
        if (cb_unlikely(cb_samples_bytes(&piece->process->reuse->fragmentation, &accesses[i])))
            CB_TRY(cb_mark_used_bytes(piece->process, piece->thread, cell, &accesses[i]));
        if (cb_unlikely(cb_object_is_provisional(cell->object)))
            CB_TRY(count(piece, i, ACCESSES, (struct cb_reuse_arc){0}, 1));
        else
            cell->accesses++;
    }
    return NULL;
}

CB_FAST_PATH uint32_t scope_of(const struct cb_reuse_cell *cell)
{
    return cell ? cell->scope->id : 0;
}

static struct cb_error *measure_entries(const struct piece *piece, unsigned stack)
{
    struct cb_distances *distances = &piece->process->stacks[stack];
    const unsigned bits = distances->block_bits;
    uint16_t chosen[PIECE];
    size_t chosen_count = 0;
    for (size_t i = 0, end = piece->count; i < end; i++) {
        uint64_t block = piece->accesses[i].address >> bits;
        chosen[chosen_count] = i;
        chosen_count += block % RUN == cb_hash_slot(block / RUN, RUN_BITS);
    }
    for (size_t i = 0; i < chosen_count; i++) {
        struct cb_use *use =
            cb_use_of(distances, piece->accesses[chosen[i]].address >> bits >> RUN_BITS);
        CB_TRY_ALLOC(use);
        const struct cb_use before = *use;
        use->user = scope_of(piece->cells[chosen[i]]);
        uint64_t distance = cb_reuse(distances, use);
        if (before.stamp >= piece->process->windows->starts[stack] || !piece->cells[chosen[i]])
            continue;
        /* The other blocks of its own run are never in the sample. */
        if (before.stamp)
            distance = CB_MIN(distance * RUN + RUN / 2, CB_FIRST_USE / 2);
        struct cb_reuse_arc arc = {distance, distance < CB_NEAR_DISTANCES ? 0 : before.user, 0};
        CB_TRY(count(piece, chosen[i], ENTRIES(piece->process->reuse, stack), arc, RUN));
    }
    return NULL;
}

static struct cb_error *measure_burst(const struct piece *piece, unsigned stack)
{
    struct burst *burst = piece->process->windows->bursts[stack];
    const unsigned bits = piece->process->stacks[stack].block_bits;
    const uint32_t weight = piece->process->windows->weight,
                   part = BURSTS(piece->process->reuse, stack);
    for (size_t i = 0; i < piece->count; i++) {
        uint64_t block = piece->accesses[i].address >> bits;
        size_t place = cb_hash_slot(block, WINDOW_BITS + 1);
        while (burst->slots[place].block != block && burst->slots[place].use.stamp)
            place = (place + 1) % BURST_SLOTS;
        struct burst_slot *slot = &burst->slots[place];
        struct cb_reuse_cell *cell = piece->cells[i];
        uint32_t source = slot->use.user, distance = cb_reuse(&burst->distances, &slot->use);
        slot->block = block;
        slot->use.user = scope_of(cell);
        if (!cell || distance == CB_FIRST_USE)
            continue;
        if (distance < CB_NEAR_DISTANCES && !cb_object_is_provisional(cell->object))
            cell->near[part][distance] += weight;
        else
            CB_TRY(count(piece, i, part, (struct cb_reuse_arc){distance, source, 0}, weight));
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

struct cb_error *cb_take_sampled(struct cb_reuse_process *process, struct cb_reuse_thread *thread,
                                 const struct cb_run *run, const struct cb_access *accesses,
                                 size_t count)
{
    CB_TRY_ALLOC(process->windows || (process->windows = calloc(1, sizeof(*process->windows))));
    struct cb_windows *windows = process->windows;
    struct piece piece;
    piece.process = process;
    piece.thread = thread;
    piece.run = run;
    for (; count; accesses += piece.count, count -= piece.count) {
        /* What is not counted uses up no bursts, so that a short part of a long run has enough. */
        bool counts = any_counts(accesses, CB_MIN(count, PIECE));
        if (!windows->left || (windows->idle && counts))
            CB_TRY(start_window(process, !windows->counts && !counts));
        windows->counts |= counts;
        piece.accesses = accesses;
        piece.count = CB_MIN(count, PIECE);
        piece.count = CB_MIN(piece.count, windows->left);
        windows->left -= piece.count;
        CB_TRY(count_accesses(&piece));
        for (unsigned i = 0; i < process->reuse->options.size_count; i++) {
            CB_TRY(measure_entries(&piece, i));
            if (windows->weight)
                CB_TRY(measure_burst(&piece, i));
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
    if (!weight)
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
