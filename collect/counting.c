/* SPDX-License-Identifier: MIT */
#include "collect/counting.h"

#include "base/batch.h"
#include "collect/state.h"

#define MAX_PENDING (1 << 20)

struct cb_error *cb_collector_add_counter(struct cb_collector *collector,
                                          const struct cb_counter *counter)
{
    CB_TRY_ALLOC(cb_vector_push(&collector->counters, counter));
    if (counter->take_sample)
        collector->sample_taker = counter;
    return NULL;
}

bool cb_is_counting(const struct cb_collector *collector, const struct cb_process *process)
{
    return process->mark == CB_STARTED || (process->mark == CB_UNMARKED && !collector->needs_start);
}

struct cb_error *cb_locate_code(struct cb_collector *collector, const struct cb_process *process,
                                uint64_t code, uint32_t info, uint32_t *ret)
{
    CB_TRY(cb_tally_location(&collector->tally, cb_frame_at(process, code, NULL), ret));
    struct cb_location *location = &collector->tally.locations.items[*ret];
    location->reads |= (info & CB_ACCESS_READS) != 0;
    location->writes |= (info & CB_ACCESS_WRITES) != 0;
    return NULL;
}

const struct cb_claim *cb_claim_at(const struct cb_claims *claims, uint64_t address)
{
    for (size_t i = claims->count; i--;) {
        if (cb_claim_has(&claims->items[i], address))
            return &claims->items[i];
    }
    return NULL;
}

struct cb_error *cb_settle_pending(struct cb_thread *thread, const struct cb_block *blocks,
                                   size_t block_count)
{
    struct cb_claims claims = {.count = block_count};
    for (size_t i = 0; i < block_count; i++)
        claims.items[i] = (struct cb_claim){blocks[i].start - CB_CLAIM_REACH,
                                            blocks[i].size + 2 * CB_CLAIM_REACH, blocks[i].id};
    cb_vector_for_each (pending, &thread->pending)
        CB_TRY(pending->counter->settle(pending->counter->context, thread, pending, &claims));
    thread->pending.count = 0;
    return NULL;
}

struct cb_error *cb_keep_pending(struct cb_thread *thread, const struct cb_pending *pending)
{
    if (thread->pending.count == MAX_PENDING)
        CB_TRY(cb_settle_pending(thread, NULL, 0));
    CB_TRY_ALLOC(cb_vector_push(&thread->pending, *pending));
    return NULL;
}

static void forget_counts(struct cb_collector *collector)
{
    cb_map_for_each (entry, &collector->tasks.threads)
        ((struct cb_thread *)entry->value)->pending.count = 0;
    cb_vector_for_each (object, &collector->objects.all) {
        (*object)->sampled = false;
        cb_footprint_deinit(&(*object)->footprint);
        (*object)->footprint = (struct cb_footprint){0};
    }
    cb_tally_clear(&collector->tally);
    cb_map_deinit(&collector->tally.calls.weights);
    collector->sampled_weight = 0;
    collector->samples = collector->samples_without_address = collector->samples_in_profiler = 0;
    cb_vector_for_each (counter, &collector->counters) {
        if ((*counter)->reset)
            (*counter)->reset((*counter)->context);
    }
}

void cb_apply_mark(struct cb_collector *collector, struct cb_process *process, bool start)
{
    if (start && !collector->marked) {
        collector->needs_start = true;
        forget_counts(collector);
    }
    collector->marked = true;
    process->mark = start ? CB_STARTED : CB_STOPPED;
}
