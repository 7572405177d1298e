/* SPDX-License-Identifier: MIT */
/* The passes of exact mode over a piece of accesses: cells, distances, scopes, and far bins. */
#include "sim/reuse/cells.h"

struct stamp_keeper {
    struct cb_reuse_process *process;
    unsigned stack;
};

static void renumber_activations(void *context, const struct cb_renumbering *renumbering)
{
    const struct stamp_keeper *keeper = context;
    cb_map_for_each (entry, &keeper->process->threads) {
        cb_vector_for_each (active, &((struct cb_reuse_thread *)entry->value)->active)
            active->stamps[keeper->stack] =
                cb_renumbered(renumbering, active->stamps[keeper->stack]);
        cb_vector_for_each (paused, &((struct cb_reuse_thread *)entry->value)->paused)
            paused->activation.stamps[keeper->stack] =
                cb_renumbered(renumbering, paused->activation.stamps[keeper->stack]);
    }
}

CB_FAST_PATH struct cb_error *list_use(struct cb_distances *distances, uint64_t block,
                                       uint32_t user, struct cb_use_batch *batch, size_t place)
{
    CB_TRY_ALLOC(batch->uses[place] = cb_use_of(distances, block));
    __builtin_prefetch(batch->uses[place]);
    batch->users[place] = user;
    return NULL;
}

/** Lists those that straddle blocks of the least size. No other can at a greater one. */
static void find_straddlers(struct cb_reuse_piece *piece)
{
    const struct cb_access *accesses = piece->accesses;
    const uint64_t block = 1ULL << piece->process->stacks[0].block_bits;
    size_t listed = 0;
    for (size_t i = 0, count = piece->count; i < count; i++) {
        if (cb_unlikely((accesses[i].address & (block - 1)) + cb_access_size(accesses[i].info) >
                        block))
            piece->straddlers.items[listed++] = i;
    }
    piece->straddlers.count = listed;
}

/** Lists a use for each block of each access. */
static struct cb_error *list_uses(const struct cb_reuse_piece *piece,
                                  struct cb_distances *distances, struct cb_piece_at_size *size)
{
    const struct cb_access *accesses = piece->accesses;
    const struct cb_index_list *straddlers = &piece->straddlers;
    const unsigned bits = distances->block_bits;
    size_t listed = 0, i = 0;
    for (size_t next = 0; next <= straddlers->count; next++) {
        for (size_t end = next < straddlers->count ? straddlers->items[next] + 1u : piece->count;
             i < end; i++) {
            size->first[i] = listed;
            CB_TRY(list_use(distances, accesses[i].address >> bits, piece->scopes[i], &size->batch,
                            listed++));
        }
        if (next == straddlers->count)
            break;
        for (uint64_t block = accesses[i - 1].address >> bits;
             block < cb_access_last(&accesses[i - 1]) >> bits;)
            CB_TRY(list_use(distances, ++block, piece->scopes[i - 1], &size->batch, listed++));
    }
    size->first[piece->count] = size->batch.count = listed;
    return NULL;
}

/** An access that straddles blocks has the longest of their distances, as it would miss once. */
CB_FAST_PATH size_t longest_use(const struct cb_piece_at_size *size, size_t index)
{
    size_t longest = size->first[index];
    for (size_t use = longest + 1; cb_unlikely(use < size->first[index + 1]); use++)
        longest = size->batch.distances[use] >= size->batch.distances[longest] ? use : longest;
    return longest;
}

/** Lists the other accesses in `far`. */
static void count_near(struct cb_reuse_piece *piece, unsigned stack)
{
    struct cb_piece_at_size *size = &piece->sizes[stack];
    const size_t count = piece->count;
    const uint32_t *distances = size->batch.distances;
    uint32_t joined[CB_MOST_BATCH_USES];
    if (size->batch.count > count) {
        for (size_t i = 0; i < count; i++)
            joined[i] = distances[longest_use(size, i)];
        distances = joined;
    }
    size_t far = 0;
    for (size_t start = 0; start < count; start += 64) {
        uint64_t are_near = UINT64_MAX;
#pragma GCC unroll 4
        for (size_t i = CB_MIN(start + 64, count); i-- > start;) {
            /* A branch on the distance could not be predicted. */
            uint64_t is_near = distances[i] < CB_NEAR_DISTANCES;
            if (cb_likely(piece->cells[i]))
                piece->cells[i]->near[stack][distances[i] % CB_NEAR_DISTANCES] += is_near;
            are_near = are_near * 2 + is_near;
        }
        for (uint64_t are_far = ~are_near; are_far; are_far &= are_far - 1) {
            size_t i = start + __builtin_ctzll(are_far);
            size->carriers[i] = 0;
            if (cb_likely(piece->cells[i]))
                size->far.items[far++] = i;
        }
    }
    size->far.count = far;
    size->far.done = 0;
}

static struct cb_error *measure(struct cb_reuse_piece *piece, unsigned stack)
{
    struct cb_distances *distances = &piece->process->stacks[stack];
    struct cb_piece_at_size *size = &piece->sizes[stack];
    CB_TRY(cb_distances_reserve(distances, CB_MOST_BATCH_USES, renumber_activations,
                                &(struct stamp_keeper){piece->process, stack}));
    CB_TRY(list_uses(piece, distances, size));
    cb_measure_uses(distances, &size->batch);
    count_near(piece, stack);
    return NULL;
}

/** Does what needs the active scopes for the accesses before @p end, since those will change. */
static struct cb_error *catch_up(struct cb_reuse_piece *piece, size_t end)
{
    for (unsigned stack = 0; stack < piece->process->reuse->options.size_count; stack++) {
        struct cb_piece_at_size *size = &piece->sizes[stack];
        struct cb_index_list *far = &size->far;
        for (size_t i; far->done < far->count && (i = far->items[far->done]) < end; far->done++)
            size->carriers[i] =
                cb_carrier_of(piece->thread, stack, size->batch.previous[longest_use(size, i)]);
        piece->process->ahead[stack] = size->batch.count - size->first[end];
    }
    return cb_mark_bytes_before(piece, end);
}

CB_FAST_PATH bool is_mark(const struct cb_access *record)
{
    return !(record->info & (CB_ACCESS_READS | CB_ACCESS_WRITES));
}

static struct cb_error *change_scope(struct cb_reuse_piece *piece, size_t index,
                                     const struct cb_access *record, struct cb_point *point)
{
    if (!point->scope)
        CB_TRY(cb_find_code_scope(piece->run, piece->process->reuse, point));
    CB_TRY(catch_up(piece, index));
    if (is_mark(record))
        return cb_move_to_routine(piece->process, piece->thread, point, record->address);
    /* A basic block may run on into a loop. */
    return cb_move_to_scope(piece->process, piece->thread, point);
}

/** Moves @p records on to the first access after the piece. */
static struct cb_error *follow_scopes(struct cb_reuse_piece *piece,
                                      const struct cb_access **records, const struct cb_access *end)
{
    const struct cb_run run = *piece->run;
    struct cb_reuse_thread *thread = piece->thread;
    const struct cb_access *record = *records;
    const struct cb_code_scope *scope = thread->scope;
    uint64_t frame = scope ? thread->active.items[thread->active.count - 1].stack_pointer : 0;
    bool calls = thread->calls;
    for (size_t index = 0, count = piece->count; record < end; record++) {
        bool marks = is_mark(record);
        if (cb_unlikely(index + !marks > count))
            break;
        struct cb_point *point = cb_point_of(run, record);
        if (cb_unlikely((point->scope != scope) | !scope |
                        (marks & (calls | (record->address > frame))))) {
            thread->calls = calls;
            CB_TRY(change_scope(piece, index, record, point));
            scope = thread->scope;
            frame = thread->active.items[thread->active.count - 1].stack_pointer;
        }
        calls = (marks & point->block.calls) | (!marks & calls);
        index += !marks;
    }
    thread->calls = calls;
    *records = record;
    return catch_up(piece, piece->count);
}

/** An access that does not count is still the source of a reuse. */
static struct cb_error *find_all_scopes(struct cb_reuse_piece *piece,
                                        const struct cb_access *record)
{
    for (size_t i = 0; i < piece->count; record++) {
        struct cb_point *point = cb_point_of(*piece->run, record);
        if (!point->scope)
            CB_TRY(cb_find_code_scope(piece->run, piece->process->reuse, point));
        piece->scopes[i] = point->scope->id;
        i += !is_mark(record);
    }
    return NULL;
}

CB_FAST_PATH struct cb_reuse_arc arc_of(const struct cb_piece_at_size *size, size_t index)
{
    size_t use = longest_use(size, index);
    uint32_t distance = size->batch.distances[use];
    return distance < CB_NEAR_DISTANCES
               ? (struct cb_reuse_arc){distance, 0, 0}
               : (struct cb_reuse_arc){distance, size->batch.users[use], size->carriers[index]};
}

static struct cb_error *count_far(const struct cb_reuse_piece *piece, unsigned stack)
{
    const struct cb_piece_at_size *size = &piece->sizes[stack];
    struct cb_histogram_entry entries[CB_MOST_BATCH_USES];
    for (size_t i = 0; i < size->far.count; i++) {
        size_t index = size->far.items[i];
        struct cb_reuse_arc arc = arc_of(size, index);
        entries[i] = (struct cb_histogram_entry){
            {piece->cells[index]->id, stack, cb_bin_of(arc.distance), arc.source, arc.carrier},
            arc.distance,
            0};
    }
    return cb_histograms_add_all(&piece->process->reuse->far, entries, size->far.count);
}

static struct cb_error *keep_provisional(const struct cb_reuse_piece *piece)
{
    for (size_t i = 0; i < piece->provisional.count; i++) {
        size_t index = piece->provisional.items[i];
        struct cb_pending_reuse pending = {.cell = piece->cells[index]};
        for (unsigned stack = 0; stack < piece->process->reuse->options.size_count; stack++)
            pending.arcs[stack] = arc_of(&piece->sizes[stack], index);
        CB_TRY(cb_keep_pending_reuse(piece->run, piece->thread, &pending,
                                     piece->accesses[index].address, 1));
    }
    return NULL;
}

struct cb_error *cb_take_exact(struct cb_reuse_piece *piece, const struct cb_access *records,
                               size_t record_count)
{
    const struct cb_reuse_options *options = &piece->process->reuse->options;
    const struct cb_access *end = records + record_count, *last = piece->accesses + piece->count;
    const size_t most =
        CB_MOST_BATCH_USES / (2 + ((CB_MAX_ACCESS_SIZE - 1) >> options->block_bits[0]));
    piece->process->lines = &piece->sizes[0].batch;
    do {
        piece->count = CB_MIN((size_t)(last - piece->accesses), most);
        cb_choose_marked(piece);
        find_straddlers(piece);
        CB_TRY(cb_find_reuse_cells(piece));
        if (piece->has_uncounted && options->follows_scopes)
            CB_TRY(find_all_scopes(piece, records));
        for (unsigned stack = 0; stack < options->size_count; stack++)
            CB_TRY(measure(piece, stack));
        CB_TRY(options->follows_scopes ? follow_scopes(piece, &records, end)
                                       : cb_mark_bytes_before(piece, piece->count));
        for (unsigned stack = 0; stack < options->size_count; stack++)
            CB_TRY(count_far(piece, stack));
        CB_TRY(keep_provisional(piece));
        piece->accesses += piece->count;
    } while (piece->accesses < last);
    return NULL;
}
