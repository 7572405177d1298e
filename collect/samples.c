/* SPDX-License-Identifier: MIT */
#include "collect/samples.h"

#include "collect/attribute.h"
#include "collect/callers.h"
#include "collect/process/announced.h"
#include "collect/process/mappings.h"
#include "collect/process/stack_variables.h"
#include "collect/state.h"
#include "symbolize/naming/known_code.h"

/** An allocator that runs out of blocks of a size threads a list through this much, at most. */
#define SLAB_REACH (256 << 10)

/** @p block is as in a cb_attribution. */
static struct cb_error *count(struct cb_collector *collector, struct cb_thread *thread,
                              struct cb_object *object, struct cb_extent block, uint32_t location,
                              const struct cb_observation *sample)
{
    struct cb_tally *tally = &collector->tally;
    const struct cb_layout *layout;
    CB_TRY(cb_object_layout(&collector->objects, object, &layout));
    uint64_t offset = sample->address - block.start, size = block.end - block.start;
    bool placed = sample->precise && offset < size;
    const struct cb_field *field = placed ? cb_layout_field_at(layout, offset) : NULL;
    struct cb_count_key key = {.object = object->id,
                               .location = location,
                               .field = field ? field->offset + 1 : 0,
                               .slice = cb_tally_slice(tally, sample->time)};
    CB_TRY(cb_thread_row(thread, &key.thread));
    const struct cb_score *score = &sample->score;
    for (uint32_t left = score->weighted | score->counted | score->timed; left; left &= left - 1) {
        key.metric = __builtin_ctz(left);
        uint64_t value = score->weighted >> key.metric & 1 ? sample->weight
                         : score->timed >> key.metric & 1  ? score->latency
                                                           : 1;
        struct cb_amount *amount = cb_tally_amount(tally, key);
        uint64_t *positions = placed ? cb_tally_positions(tally, key.metric, object->id) : NULL;
        CB_TRY_ALLOC(amount && (positions || !placed));
        cb_amount_add(amount, (struct cb_amount){value, 1, (double)value * (double)value});
        if (positions)
            positions[cb_position_in(offset, size)] += value;
        if (key.metric == 0)
            CB_TRY(cb_call_tree_add(&tally->calls, (struct cb_stack_weight){key.object, location,
                                                                            sample->call, value}));
    }
    CB_TRY(cb_note_caller(collector, object->id, location));
    object->sampled = true;
    uint64_t capacity = collector->options.hit_capacity;
    object->footprint.contended += sample->is_contended;
    /* Of an access within a small table, any of its lines will do. */
    uint64_t shift = sample->precise || !sample->reach ? 0 : sample->time % sample->reach;
    if (capacity && (sample->precise || sample->reach))
        CB_TRY_ALLOC(cb_footprint_add(&object->footprint, sample->address + shift, capacity));
    else
        object->footprint.vague++;
    return NULL;
}

static struct cb_error *take_sample(void *context, struct cb_thread *thread,
                                    const struct cb_observation *sample,
                                    const struct cb_attribution *found)
{
    struct cb_collector *collector = context;
    uint32_t location;
    CB_TRY(cb_tally_reach(&collector->tally, sample->time));
    CB_TRY(cb_tally_location(&collector->tally, sample->code, &location));
    struct cb_seen_stack stack;
    struct cb_observation placed = *sample;
    CB_TRY(cb_unwind_sample(collector, thread, sample->skids, &stack));
    CB_TRY(cb_place_in_stack(collector, &stack, &location, &placed.call));
    if (!found->provisional)
        return count(collector, thread, found->object, found->block, location, &placed);
    return cb_keep_pending(thread, &(struct cb_pending){&collector->sample_counter, placed,
                                                        found->object->id, .tag = location});
}

/** The pages that the allocator first touches for a small block will hold the next ones too. */
static bool prepared_slab_for(const struct cb_observation *sample, struct cb_extent block)
{
    return sample->allocator_fault && block.end - block.start < CB_LEAST_LARGE_BLOCK &&
           sample->address - (block.start - SLAB_REACH) < 2ULL * SLAB_REACH;
}

static struct cb_error *settle(void *context, struct cb_thread *thread,
                               const struct cb_pending *pending, const struct cb_claims *claims)
{
    struct cb_collector *collector = context;
    const struct cb_observation *sample = &pending->observation;
    const struct cb_claim *claim = cb_claim_at(claims, sample->address);
    uint32_t id = claim ? claim->object : pending->object;
    if (!claim && claims->count && prepared_slab_for(sample, cb_claimed_block(claims->items)))
        id = claims->items->object;
    return count(collector, thread, collector->objects.all.items[id],
                 claim ? cb_claimed_block(claim) : (struct cb_extent){0}, pending->tag, sample);
}

struct cb_counter cb_sample_counter(struct cb_collector *collector)
{
    return (struct cb_counter){collector, .take_sample = take_sample, .settle = settle};
}

/** Leaves the object null if the registers lead to none. */
static struct cb_error *follow_guess(struct cb_collector *collector, struct cb_thread *thread,
                                     const struct cb_address_guess *guess,
                                     struct cb_observation *sample, struct cb_attribution *ret)
{
    struct cb_process *process = thread->process;
    if (guess->thread_local) {
        sample->address = thread->thread_pointer + guess->addresses[0];
        sample->precise = guess->precise;
        if (guess->count && thread->thread_pointer)
            CB_TRY(cb_attribute(collector, process, sample->address, ret));
        if (!ret->object || ret->object->kind != CB_KIND_TLS) {
            *ret = (struct cb_attribution){.object = collector->objects.all.items[CB_OBJECT_TLS]};
            sample->precise = false;
        }
        return NULL;
    }
    for (unsigned i = 0; i < guess->count; i++) {
        sample->address = guess->addresses[i];
        sample->precise = guess->precise && i == 0;
        sample->reach = i == 0 ? guess->reach : 0;
        CB_TRY(cb_attribute(collector, process, sample->address, ret));
        /* A vague address that is in no object was probably an index, and no address at all. */
        if (sample->precise || (!ret->provisional && ret->object->id != CB_OBJECT_UNKNOWN))
            return NULL;
    }
    ret->object = NULL;
    return NULL;
}

struct cb_error *cb_apply_sample(struct cb_collector *collector, struct cb_thread *thread,
                                 const struct cb_sample_event *event)
{
    struct cb_process *process = thread->process;
    CB_TRY(cb_note_sampled_stack(thread, event));
    if (process->map->has_announced && event->stack_pointer)
        CB_TRY(cb_end_announced_below(thread, event->stack_pointer - CB_RED_ZONE));
    if (!cb_is_counting(collector, process))
        return NULL;
    struct cb_address_finder *finder = collector->options.finder;
    bool in_profiler;
    struct cb_frame code = cb_frame_at(process, event->code, &in_profiler);
    const struct cb_block *mapping = code.module ? NULL : cb_mapping_at(process, event->code);
    in_profiler |= thread->in_setup || (mapping && mapping->id == CB_OBJECT_PROFILER);
    struct cb_observation sample = {.address = event->address,
                                    .weight = event->weight,
                                    .time = event->nanoseconds,
                                    .score = event->score,
                                    .precise = true,
                                    .skids = event->traits != 0};
    struct cb_attribution found = {0};
    if (!in_profiler && event->address) {
        CB_TRY(cb_attribute(collector, process, event->address, &found));
    } else if (!in_profiler && finder && (code.module || cb_processes_are_live(collector))) {
        struct cb_address_guess guess = {.code = code.address};
        CB_TRY(finder->find(finder, event, code, &guess));
        code.address = guess.code;
        CB_TRY(follow_guess(collector, thread, &guess, &sample, &found));
        struct cb_sampled_access access = {sample.address, event->nanoseconds, process->pid,
                                           thread->tid, guess.writes};
        sample.is_contended =
            found.object && sample.precise && cb_watch_access(&collector->line_watch, &access);
    }
    if (found.object && cb_object_is_whole_stack(found.object))
        CB_TRY(cb_find_sampled_variable(collector, thread, sample.address, sample.skids, &found));

    collector->samples++;
    collector->sampled_weight += event->weight;
    if (in_profiler || (found.object && found.object->id == CB_OBJECT_PROFILER)) {
        collector->samples_in_profiler++;
        return NULL;
    }
    if (!found.object) {
        collector->samples_without_address++;
        return NULL;
    }
    sample.code = code;
    sample.allocator_fault = found.provisional && event->address && !event->traits && code.module &&
                             cb_is_allocator_library(cb_module_path(code.module));
    const struct cb_counter *taker = collector->sample_taker;
    return taker->take_sample(taker->context, thread, &sample, &found);
}
