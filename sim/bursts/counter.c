/* SPDX-License-Identifier: MIT */
/* Finds what each finding of a burst counts for, and gathers the evidence. */
#include "collect/attribute.h"
#include "collect/callers.h"
#include "sim/bursts/state.h"

static struct cb_error *find_cell(struct cb_burst_counter *counter, struct cb_count_key key,
                                  struct cb_spot spot, struct cb_burst_cell **ret)
{
    struct cb_objects *objects = cb_collector_objects(counter->collector);
    const struct cb_layout *layout;
    CB_TRY(cb_object_layout(objects, objects->all.items[key.object], &layout));
    key.field = cb_field_key(layout, spot);
    struct cb_arena *arena = &counter->arena;
    struct cb_burst_cell *cell = *ret =
        cb_map_obtain(&counter->cells, (uint64_t)key.object << 32 | key.location,
                      (uint64_t)key.field << 32 | key.thread, arena, sizeof(*cell));
    CB_TRY_ALLOC(cell);
    if (cell->counter)
        return NULL;
    cell->object = cb_map_obtain(&counter->objects, key.object, 0, arena, sizeof(*cell->object));
    cell->point =
        cb_map_obtain(&counter->points, key.object, key.location, arena, sizeof(*cell->point));
    CB_TRY_ALLOC(cell->object && cell->point &&
                 (cell->counter = cb_arena_new(arena, struct cb_field_counter)));
    *cell->counter = (struct cb_field_counter){.object = key.object,
                                               key.thread,
                                               key.location,
                                               key.field,
                                               layout && layout->field_count ? layout : NULL};
    return NULL;
}

/** Leaves the memo without a cell if the access does not count. */
static struct cb_error *place(struct cb_burst_counter *counter, struct cb_thread *thread,
                              const struct cb_burst_finding *finding, struct cb_burst_memo *memo)
{
    struct cb_process *process = thread->process;
    struct cb_attribution *found = &memo->found;
    bool is_same_point = memo->code == finding->code && memo->tid == thread->tid &&
                         memo->serial == process->serial && memo->burst == counter->burst &&
                         memo->cell;
    if (!is_same_point || memo->changes != process->changes ||
        finding->address < found->extent.start || finding->address >= found->extent.end)
        CB_TRY(cb_attribute(counter->collector, process, finding->address, found));
    struct cb_burst_cell *cell = is_same_point ? memo->cell : NULL;
    *memo = (struct cb_burst_memo){.code = finding->code,
                                   process->changes,
                                   thread->tid,
                                   process->serial,
                                   *found,
                                   counter->burst};
    struct cb_spot spot = cb_spot_in(found->block, finding->address);
    if (found->object->id == CB_OBJECT_PROFILER)
        return NULL;
    if (cell && cell->counter->object == found->object->id &&
        cb_counter_has_spot(cell->counter, spot)) {
        memo->cell = cell;
        return NULL;
    }
    struct cb_count_key key = {.object = found->object->id};
    CB_TRY(
        cb_locate_code(counter->collector, process, finding->code, finding->info, &key.location));
    CB_TRY(cb_guess_caller(counter->collector, key.object, counter->burst, &key.location));
    CB_TRY(cb_thread_row(thread, &key.thread));
    return find_cell(counter, key, spot, &memo->cell);
}

static struct cb_error *add_miss(struct cb_burst_counter *counter, struct cb_thread *thread,
                                 const struct cb_burst_memo *memo, struct cb_placed_miss miss)
{
    miss.cell = memo->cell;
    miss.spot = cb_spot_in(memo->found.block, miss.finding.address);
    CB_TRY_ALLOC(cb_vector_push(&counter->misses, miss));
    if (!memo->found.provisional)
        return NULL;
    return cb_keep_pending(thread,
                           &(struct cb_pending){.counter = &counter->counter,
                                                {miss.finding.address, .time = counter->burst},
                                                memo->found.object->id,
                                                counter->misses.count - 1});
}

/** A block may claim the allocator's miss for as long as its burst has not been counted. */
static struct cb_error *settle(void *context, struct cb_thread *thread,
                               const struct cb_pending *pending, const struct cb_claims *claims)
{
    (void)thread;
    struct cb_burst_counter *counter = context;
    const struct cb_claim *claim = cb_claim_at(claims, pending->observation.address);
    if (!claim || pending->observation.time != counter->burst)
        return NULL;
    struct cb_placed_miss *miss = &counter->misses.items[pending->tag];
    const struct cb_field_counter *from = miss->cell->counter;
    miss->spot = cb_spot_in(cb_claimed_block(claim), miss->finding.address);
    return find_cell(
        counter, (struct cb_count_key){.metric = 0, claim->object, from->location, from->thread},
        miss->spot, &miss->cell);
}

static void add_timing(struct cb_burst_counter *counter, const struct cb_burst_memo *memo,
                       const struct cb_burst_finding *finding)
{
    const struct cb_latencies *latencies = counter->latencies;
    struct cb_object_evidence *object = memo->cell->object;
    if (finding->flags & CB_FOUND_TIMED_MISS) {
        cb_add_depth(&memo->cell->point->timed, latencies, finding->excess, finding->walk);
        cb_add_depth(&object->timed, latencies, finding->excess, finding->walk);
        cb_add_depth(&counter->all_timed, latencies, finding->excess, finding->walk);
        object->timings++;
    }
    uint64_t ahead = finding->address + finding->lead;
    const struct cb_attribution *found = &memo->found;
    struct cb_extent bounds = found->block.end ? found->block : found->extent;
    if (!(finding->flags & CB_FOUND_AHEAD) || ahead < bounds.start || ahead >= bounds.end)
        return;
    /* A look reads like L3 even in a lone array that fits L2, so there it can tell only of memory.
     */
    bool is_unclear = bounds.end - bounds.start <= latencies->caches[1].size / 2 &&
                      !cb_is_from_memory(latencies, finding->excess);
    cb_add_depth(&object->ahead, latencies, is_unclear ? latencies->from_l2 : finding->excess, 0);
    object->looking_bursts += object->looking_burst != counter->burst;
    object->looking_burst = counter->burst;
}

static struct cb_error *add_glimpsed(struct cb_burst_counter *counter,
                                     const struct cb_burst_event *event,
                                     const struct cb_burst_memo *memo,
                                     const struct cb_burst_finding *finding)
{
    struct cb_footprint *footprint = &memo->found.object->footprint;
    footprint->glimpsed++;
    footprint->accesses += event->glimpse_weight;
    counter->glimpses.weight = (uint64_t)event->glimpse_weight + 1;
    if (counter->glimpses.count == CB_GLIMPSE_LENGTH)
        cb_glimpses_study(&counter->glimpses);
    return cb_glimpses_take(&counter->glimpses,
                            (struct cb_glimpsed_access){finding->address, memo->cell->counter,
                                                        cb_access_size(finding->info)});
}

static struct cb_error *take_finding(struct cb_burst_counter *counter, struct cb_thread *thread,
                                     const struct cb_burst_event *event, uint32_t bursts_so_far,
                                     const struct cb_burst_finding *finding)
{
    struct cb_burst_memo *memo = &counter->memos[cb_hash_slot(finding->code, CB_BURST_MEMO_BITS)];
    CB_TRY(place(counter, thread, finding, memo));
    if (!memo->cell)
        return NULL;
    add_timing(counter, memo, finding);
    if (finding->flags & CB_FOUND_MISS)
        CB_TRY(add_miss(counter, thread, memo, (struct cb_placed_miss){.finding = *finding}));
    if (!(finding->flags & CB_FOUND_GLIMPSED))
        return NULL;
    CB_TRY(add_glimpsed(counter, event, memo, finding));
    if (cb_thread_is_alone(thread))
        return NULL;
    enum cb_sharing sharing =
        cb_note_sharer(&counter->sharers,
                       &(struct cb_shared_access){finding->address, finding->info, bursts_so_far,
                                                  event->task.pid, event->task.tid});
    const struct cb_latencies *latencies = counter->latencies;
    bool is_slow =
        finding->flags & CB_FOUND_TIMED_HIT &&
        finding->excess > CB_MAX(latencies->from_l3, latencies->jitter + latencies->from_l2);
    return sharing && is_slow
               ? add_miss(counter, thread, memo,
                          (struct cb_placed_miss){.finding = *finding, .sharing = sharing})
               : NULL;
}

static struct cb_error *take_burst(void *context, struct cb_thread *thread,
                                   const struct cb_event *header)
{
    struct cb_burst_counter *counter = context;
    const struct cb_burst_event *event = (const struct cb_burst_event *)header;
    if (header->size < sizeof(*event))
        return NULL;
    uint32_t *bursts = cb_map_obtain(&counter->bursts_by_process, event->task.pid, 0,
                                     &counter->arena, sizeof(*bursts));
    CB_TRY_ALLOC(bursts);
    size_t count = (header->size - sizeof(*event)) / sizeof(*event->findings);
    for (size_t i = 0; i < count && cb_is_counting(counter->collector, thread->process); i++)
        CB_TRY(take_finding(counter, thread, event, *bursts + 1, &event->findings[i]));
    if (!header->value)
        return NULL;
    ++*bursts;
    cb_glimpses_study(&counter->glimpses);
    struct cb_error *error = counter->misses.count ? cb_estimate_misses(counter, event) : NULL;
    counter->misses.count = 0;
    counter->burst++;
    return error;
}

static void reset(void *context)
{
    struct cb_burst_counter *counter = context;
    cb_glimpses_reset(&counter->glimpses);
    cb_map_for_each (entry, &counter->cells) {
        struct cb_burst_cell *cell = entry->value;
        cell->counter->accesses = 0;
        cell->object->streamed = 0;
    }
    counter->misses.count = 0;
    counter->burst++;
}

static struct cb_error *complete(void *context, struct cb_tally *tally)
{
    struct cb_burst_counter *counter = context;
    cb_map_for_each (entry, &counter->cells) {
        struct cb_field_counter *cell = ((struct cb_burst_cell *)entry->value)->counter;
        if (cell->accesses)
            CB_TRY(cb_tally_add(tally,
                                (struct cb_count_key){counter->metrics[CB_GLIMPSED_ACCESSES],
                                                      cell->object, cell->location, cell->thread,
                                                      cell->field, 0},
                                cell->accesses));
        cell->accesses = 0;
    }
    tally->strides.count = 0;
    return cb_glimpses_publish(&counter->glimpses, tally);
}

struct cb_error *cb_burst_counter_create(struct cb_collector *collector,
                                         const struct cb_latencies *latencies,
                                         struct cb_burst_counter **ret)
{
    struct cb_burst_counter *counter = *ret = calloc(1, sizeof(*counter));
    CB_TRY_ALLOC(counter);
    counter->counter = (struct cb_counter){
        counter,        .take_burst = take_burst, .settle = settle,
        .reset = reset, .complete = complete,     .write = cb_write_burst_metrics};
    counter->collector = collector;
    counter->latencies = latencies;
    counter->burst = 1;
    counter->glimpses.line_bits = __builtin_ctz(CB_BURST_LINE);
    cb_choose_burst_metrics(counter);
    return cb_collector_add_counter(collector, &counter->counter);
}

void cb_burst_counter_destroy(struct cb_burst_counter *counter)
{
    if (!counter)
        return;
    cb_map_deinit(&counter->cells);
    cb_map_deinit(&counter->objects);
    cb_map_deinit(&counter->points);
    cb_map_deinit(&counter->bursts_by_process);
    cb_glimpses_deinit(&counter->glimpses);
    cb_vector_deinit(&counter->misses);
    cb_vector_deinit(&counter->missed_cells);
    cb_arena_deinit(&counter->arena);
    free(counter);
}
