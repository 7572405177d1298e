/* SPDX-License-Identifier: MIT */
#include "measure/study/study.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/text.h"
#include "collect/attribute.h"
#include "collect/results/tally.h"
#include "profile/files/gather.h"

/* Where a method inside the program would keep its data: a stack, the object map, and counts. */
#define OWN_STACK 0x1f00000000ULL
#define OWN_MAP (OWN_STACK + 0x100000)
#define OWN_COUNTS (OWN_STACK + 0x8000000)
#define HANDLER_STACK_BYTES 1024
#define MAP_ENTRY_BYTES 32

/** In place of a method's index. */
#define EXACT CB_MAX_SHADOWS

static void touch(struct cb_study *study, size_t method, uint64_t start, uint64_t size)
{
    for (uint64_t at = start; study->compares && at < start + size; at += 64)
        cb_shadow_disturb(&study->observer.shadows->items[method], at);
}

/** The path of a binary search through the objects. */
static void touch_map(struct cb_study *study, size_t method, uint64_t object)
{
    for (uint64_t low = 0, high = study->objects->all.count; low < high;) {
        uint64_t middle = (low + high) / 2;
        touch(study, method, OWN_MAP + middle * MAP_ENTRY_BYTES, 1);
        if (middle < object)
            low = middle + 1;
        else
            high = middle;
    }
}

static struct cb_map *counts_of(struct cb_study *study, size_t method)
{
    return method == EXACT ? &study->exact : &study->methods[method].samples;
}

static struct cb_error *change_count(struct cb_map *counts, uint32_t object, int change)
{
    uintptr_t count = (uintptr_t)cb_map_get(counts, object, 0) + change;
    if (count)
        CB_TRY_ALLOC(cb_map_put(counts, object, 0, (void *)count));
    else
        cb_map_remove(counts, object, 0);
    return NULL;
}

static struct cb_error *settle(void *context, struct cb_thread *thread,
                               const struct cb_pending *pending, const struct cb_claims *claims)
{
    (void)thread;
    struct cb_map *counts = counts_of(context, pending->tag);
    const struct cb_claim *claim = cb_claim_at(claims, pending->observation.address);
    return claim
               ? change_count(counts, claim->object, 1) ?: change_count(counts, pending->object, -1)
               : NULL;
}

/** Counts an address by the same rules as every source, and gives the object that is there now. */
static struct cb_error *count_address(struct cb_study *study, size_t method,
                                      struct cb_thread *thread, uint64_t address, uint32_t *ret)
{
    struct cb_index_entry entry;
    CB_TRY(cb_find_entry(study->collector, thread->process, address, &entry));
    *ret = entry.number - 1;
    CB_TRY(change_count(counts_of(study, method), *ret, 1));
    struct cb_pending pending = {&study->counter, {.address = address}, *ret, .tag = method};
    return cb_object_is_provisional(*ret) ? cb_keep_pending(thread, &pending) : NULL;
}

static struct cb_error *interrupt(struct cb_study *study, size_t index, struct cb_thread *thread)
{
    struct cb_method *method = &study->methods[index];
    method->interrupts++;
    method->pmu.countdown = cb_period_next(&method->period);
    uint32_t object;
    CB_TRY(count_address(study, index, thread, method->pmu.last_miss_address, &object));
    touch(study, index, OWN_STACK, HANDLER_STACK_BYTES);
    touch_map(study, index, object);
    touch(study, index, OWN_COUNTS + object * sizeof(uint64_t), 1);
    return NULL;
}

static struct cb_search_space space_of(const struct cb_searched_process *searched)
{
    return (struct cb_search_space){searched->spans.items, searched->spans.count};
}

static void print_step(FILE *out, const struct cb_search_step *step)
{
    fprintf(out, "  %5.1f%%  %012" PRIx64 "-%012" PRIx64 "  %s", 100 * step->share, step->start,
            step->end, cb_printable(step->first));
    if (step->objects > 1)
        fprintf(out, " .. %s (%" PRIu64 " objects)", cb_printable(step->last), step->objects);
    fputc('\n', out);
}

static void note_iteration(void *context, unsigned pass, unsigned iteration,
                           const struct cb_plan *plan)
{
    const struct cb_process_search *search = context;
    struct cb_study *study = search->study;
    size_t index = search - search->process->searches;
    struct cb_method *method = &study->methods[index];
    size_t wanted = method->steps.count + plan->probes.count;
    bool kept = !method->omitted_iterations && wanted <= CB_MAX_STEPS &&
                cb_vector_reserve(&method->steps, wanted);
    method->omitted_iterations += !kept;
    if (study->iterations_out)
        fprintf(study->iterations_out, "process %u, pass %u, iteration %u: %" PRIu64 " events\n",
                search->process->pid, pass, iteration, plan->total);
    struct cb_object *const *objects = study->objects->all.items;
    cb_vector_for_each (probe, &plan->probes) {
        struct cb_search_space spans = cb_space_within(space_of(search->process), probe->extent);
        if (!spans.count)
            continue;
        struct cb_search_step step = {
            .method = index,
            .pid = search->process->pid,
            .pass = pass,
            .iteration = iteration,
            .start = probe->extent.start,
            .end = probe->extent.end,
            .share = cb_probe_share(probe),
            .objects = spans.count,
            .first = cb_object_label(objects[spans.spans[0].id]),
            .last = cb_object_label(objects[spans.spans[spans.count - 1].id]),
        };
        if (kept)
            method->steps.items[method->steps.count++] = step;
        if (study->iterations_out)
            print_step(study->iterations_out, &step);
    }
}

static struct cb_error *find_searched(struct cb_study *study, struct cb_thread *thread,
                                      uint64_t time, struct cb_searched_process **ret)
{
    if ((*ret = cb_map_get(&study->processes, thread->process->serial, 0)))
        return NULL;
    CB_AUTO_FREE struct cb_searched_process *fresh = calloc(1, sizeof(*fresh));
    CB_TRY_ALLOC(fresh && cb_map_put(&study->processes, thread->process->serial, 0, fresh));
    struct cb_searched_process *searched = *ret = CB_TAKE(fresh);
    searched->pid = thread->process->pid;
    for (size_t i = 0; i < study->method_count; i++) {
        struct cb_process_search *search = &searched->searches[i];
        if (!study->methods[i].searches)
            continue;
        *search = (struct cb_process_search){.study = study, .process = searched};
        CB_TRY(
            cb_search_create(&study->methods[i].options, note_iteration, search, &search->search));
        search->pmu = (struct cb_virtual_pmu){.regions = cb_search_counters(search->search),
                                              .timer_start = time};
    }
    return cb_thread_row(thread, &searched->thread_row);
}

static struct cb_error *read_counters(struct cb_study *study, size_t index,
                                      struct cb_searched_process *searched,
                                      struct cb_process *process)
{
    /* Listing spans walks every heap block, so the more blocks, the less often it is done. */
    uint64_t observed = searched->observations - searched->listed_observations;
    size_t blocks = process->map->layers[CB_LAYER_HEAP].count;
    if (!searched->spans.count || (process->changes != searched->listed_changes &&
                                   observed >= (study->follower ? blocks / 4 : blocks / 1024))) {
        CB_TRY(cb_list_spans(study->collector, process, &searched->spans, &searched->heap_top));
        searched->listed_changes = process->changes;
        searched->listed_observations = searched->observations;
    }
    struct cb_process_search *search = &searched->searches[index];
    study->methods[index].interrupts++;
    CB_TRY(cb_search_expire(search->search, space_of(searched)));
    touch(study, index, OWN_STACK, HANDLER_STACK_BYTES);
    touch(study, index, OWN_COUNTS, search->pmu.regions->in_use * sizeof(struct cb_region));
    for (unsigned i = 0; study->compares && i < search->pmu.regions->in_use; i++)
        touch_map(study, index,
                  cb_space_within(space_of(searched),
                                  (struct cb_extent){0, search->pmu.regions->regions[i].base})
                      .count);
    return NULL;
}

static struct cb_error *observe(void *context, struct cb_thread *thread, uint64_t address,
                                uint64_t weight, uint64_t time)
{
    struct cb_study *study = context;
    struct cb_searched_process *searched;
    CB_TRY(find_searched(study, thread, time, &searched));
    searched->observations++;
    study->total += weight;
    uint32_t object;
    if (study->compares)
        CB_TRY(count_address(study, EXACT, thread, address, &object));
    for (size_t i = 0; i < study->method_count; i++) {
        struct cb_virtual_pmu *pmu =
            study->methods[i].searches ? &searched->searches[i].pmu : &study->methods[i].pmu;
        if (cb_pmu_interval_ends(pmu, time))
            CB_TRY(read_counters(study, i, searched, thread->process));
        if (cb_pmu_count(pmu, address, weight))
            CB_TRY(interrupt(study, i, thread));
    }
    return NULL;
}

static void forget(void *context)
{
    struct cb_study *study = context;
    cb_map_for_each (entry, &study->processes) {
        struct cb_searched_process *searched = entry->value;
        for (size_t i = 0; i < study->method_count; i++)
            cb_search_destroy(searched->searches[i].search);
        cb_vector_deinit(&searched->spans);
        free(searched);
    }
    cb_map_deinit(&study->processes);
    cb_map_deinit(&study->exact);
    study->total = 0;
    for (size_t i = 0; study->observer.shadows && i < study->method_count; i++)
        study->observer.shadows->items[i].extra_misses = 0;
    for (struct cb_method *method = study->methods; method < study->methods + study->method_count;
         method++) {
        cb_map_deinit(&method->samples);
        cb_vector_deinit(&method->steps);
        method->interrupts = method->omitted_iterations = 0;
    }
}

/** Only the samples that stand for the first metric feed the counters. */
static struct cb_error *take_sample(void *context, struct cb_thread *thread,
                                    const struct cb_observation *sample,
                                    const struct cb_attribution *found)
{
    (void)found;
    return sample->score.weighted & 1
               ? observe(context, thread, sample->address, sample->weight, sample->time)
               : NULL;
}

struct cb_error *cb_study_create(const struct cb_study_request *request,
                                 const struct cb_frontend *frontend, bool live, uint64_t seed,
                                 struct cb_study **ret)
{
    struct cb_study *study = *ret = calloc(1, sizeof(*study));
    CB_TRY_ALLOC(study);
    study->compares = request->kind == CB_STUDY_COMPARISON;
    study->iterations_out = request->iterations_out;
    study->observer =
        (struct cb_miss_observer){study, observe, .replaces_counts = !study->compares};
    study->counter =
        (struct cb_counter){study, take_sample, settle, forget, .publish = cb_study_publish};
    CB_TRY(cb_list_methods(study, request, live, seed));
    if (!study->compares)
        return NULL;
    CB_TRY_ALLOC(study->observer.shadows = calloc(1, sizeof(*study->observer.shadows)));
    study->observer.shadows->count = study->method_count;
    return request->profile
               ? cb_open_profiles(frontend, &request->profile, 1, (struct cb_merge_options){0},
                                  &study->sampled_profile)
               : NULL;
}

void cb_study_destroy(struct cb_study *study)
{
    if (!study)
        return;
    forget(study);
    cb_profile_destroy(study->sampled_profile);
    free(study->observer.shadows);
    free(study);
}

struct cb_error *cb_study_join(struct cb_study *study, struct cb_collector *collector,
                               const struct cb_follower *follower)
{
    study->collector = collector;
    study->objects = cb_collector_objects(collector);
    study->follower = follower;
    cb_collector_tally(collector)->keeps_pools_whole = true;
    return cb_collector_add_counter(collector, &study->counter);
}
