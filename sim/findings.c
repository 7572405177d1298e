/* SPDX-License-Identifier: MIT */
/* Finds what each miss counts for, and counts it. */
#include "collect/attribute.h"
#include "sim/run.h"

/** What misses in the program tends to miss in the index too, so that is fetched early. */
#define FETCHED_FINDINGS 32

static struct cb_error *counter_for(struct cb_simulation *simulation, struct cb_count_key key,
                                    struct cb_spot spot, struct cb_field_counter **ret)
{
    struct cb_objects *objects = &simulation->collector->objects;
    const struct cb_layout *layout = NULL;
    if (!simulation->options.last_level_only && !simulation->options.filtered)
        CB_TRY(cb_object_layout(objects, objects->all.items[key.object], &layout));
    CB_TRY_ALLOC(*ret = cb_fields_counter(&simulation->fields, key, layout, spot));
    return NULL;
}

/** A filtered trace knows the line, which does not say where in a small block the access was. */
CB_FAST_PATH struct cb_spot known_spot(const struct cb_simulation *simulation, struct cb_spot spot)
{
    return cb_unlikely(simulation->options.filtered) &&
                   spot.size >> simulation->options.geometry.units[0].line_bits < CB_POSITIONS
               ? (struct cb_spot){0}
               : spot;
}

/** What an access counts for. */
struct target {
    /** Null if it is not counted. */
    struct cb_field_counter *counter;
    struct cb_spot spot;
};

static struct cb_error *find_target_slowly(const struct cb_run *run, struct cb_point *point,
                                           const struct cb_access *access, struct target *ret)
{
    struct cb_index_entry entry;
    CB_TRY(cb_identify(run, point, access, &entry));
    struct cb_count_key key = {.object = entry.number - 1,
                               .location = point->location - 1,
                               .thread = run->thread_key >> 32};
    *ret = (struct target){
        NULL, cb_spot_in(cb_index_block(run->index, entry, access->address), access->address)};
    /* A filtered trace marks the profiler's own misses. This one is an imitation gone astray. */
    if (key.object == CB_OBJECT_PROFILER && run->simulation->options.filtered)
        key.object = CB_OBJECT_UNKNOWN;
    if (key.object != CB_OBJECT_PROFILER)
        CB_TRY(counter_for(run->simulation, key, ret->spot, &ret->counter));
    point->counter = ret->counter;
    return NULL;
}

/** Whether the point's latest counter is that of the access. */
CB_FAST_PATH bool has_target(struct cb_run run, const struct cb_point *point,
                             const struct cb_access *access, struct target *ret)
{
    struct cb_index_entry entry = cb_address_index_find(run.index, access->address);
    struct cb_field_counter *counter = point->counter;
    *ret = (struct target){
        counter, cb_spot_in(cb_index_block(run.index, entry, access->address), access->address)};
    return counter && counter->object + 1 == entry.number &&
           counter->thread == run.thread_key >> 32 &&
           counter->field == cb_field_key(counter->layout, ret->spot);
}

CB_FAST_PATH struct cb_error *find_target(const struct cb_run *run, const struct cb_access *access,
                                          struct target *ret)
{
    uint32_t id = cb_access_point(access->info);
    *ret = (struct target){0};
    return id == CB_UNCOUNTED_POINT || id >= run->point_count ||
                   has_target(*run, &run->points[id], access, ret)
               ? NULL
               : find_target_slowly(run, &run->points[id], access, ret);
}

struct cb_error *cb_find_counter(const struct cb_run *run, const struct cb_access *access,
                                 struct cb_field_counter **ret)
{
    struct target target;
    CB_TRY(find_target(run, access, &target));
    *ret = target.counter;
    return NULL;
}

/** Keeps the access in case it is the allocator's work on a block that it is about to return. */
static struct cb_error *keep_pending(const struct cb_run *run, struct cb_field_counter *counter,
                                     uint64_t address, uint32_t outcome)
{
    struct cb_thread *thread = run->thread;
    struct cb_pending_sample *last =
        thread->pending.count ? &thread->pending.items[thread->pending.count - 1] : NULL;
    /* Valgrind runs a string instruction a byte at a time. Only a miss needs its own address. */
    if (last && last->counter == counter && last->metric == outcome &&
        address - last->address < 64 && !cb_outcome_misses(outcome)) {
        last->weight++;
        return NULL;
    }
    struct cb_pending_sample sample = {.address = address,
                                       .weight = 1,
                                       .nanoseconds = run->simulation->fields.slice_start,
                                       .fallback = counter->object,
                                       .metric = outcome,
                                       .counter = counter};
    return cb_add_pending(run->simulation->collector, thread, &sample);
}

struct cb_error *cb_move_count(struct cb_own_counts *hooks, const struct cb_pending_sample *sample,
                               uint32_t object, struct cb_extent block)
{
    struct cb_simulation *simulation = (struct cb_simulation *)hooks;
    struct cb_field_counter *from = sample->counter, *to;
    int weight = (int)sample->weight;
    if (simulation->setup.detail) {
        struct cb_counts *counts = &simulation->counts;
        struct cb_cell *old = cb_counts_cell(counts, from->object, from->location, from->thread),
                       *new = cb_counts_cell(counts, object, from->location, from->thread);
        CB_TRY_ALLOC(old && new);
        cb_cell_count(old, sample->metric, -weight);
        cb_cell_count(new, sample->metric, weight);
    }
    if (!cb_outcome_misses(sample->metric))
        return NULL;
    struct cb_spot spot = known_spot(simulation, cb_spot_in(block, sample->address));
    struct cb_count_key key = {
        .object = object, .location = from->location, .thread = from->thread};
    CB_TRY(counter_for(simulation, key, spot, &to));
    CB_TRY(cb_fields_add(&simulation->fields, from, (struct cb_spot){0}, sample->metric, -weight,
                         sample->nanoseconds));
    return cb_fields_add(&simulation->fields, to, spot, sample->metric, weight,
                         sample->nanoseconds);
}

/** An access that straddles lines counts once at each level, as a miss if any of them missed. */
static uint32_t join_outcomes(uint32_t first, uint32_t second)
{
    uint32_t joined = (first | second) & CB_OUTCOME_STREAMED;
    for (unsigned unit = 0; unit < CB_MAX_UNITS; unit++)
        joined |=
            cb_outcome_at(unit, CB_MAX(cb_result_at(first, unit), cb_result_at(second, unit)));
    return joined;
}

/** An address outside the large blocks suggests that the next misses are spread over small ones. */
static bool is_scattered(const struct cb_address_index *index, uint64_t address)
{
    return !(cb_address_index_find(index, address).bounds & 1);
}

/** Fetches in two passes, since an entry is found through its page. */
static void prefetch_entries(const struct cb_address_index *index, const struct cb_access *accesses,
                             const struct cb_finding *findings, const struct cb_finding *end)
{
    for (const struct cb_finding *finding = findings; finding < end; finding++)
        cb_address_index_prefetch_page(index, accesses[finding->access].address);
    for (const struct cb_finding *finding = findings; finding < end; finding++)
        cb_address_index_prefetch_entry(index, accesses[finding->access].address);
}

CB_FAST_PATH struct cb_error *count_finding(const struct cb_run *run,
                                            const struct cb_access *access,
                                            struct cb_finding finding, uint64_t time)
{
    struct cb_simulation *simulation = run->simulation;
    struct cb_cell *cell = simulation->setup.detail ? simulation->cells[finding.access] : NULL;
    if (cell) {
        cb_cell_count(cell, finding.outcome, 1);
        if (!cell->provisional && !cb_outcome_misses(finding.outcome))
            return NULL;
    }
    struct target target;
    CB_TRY(find_target(run, access, &target));
    if (!target.counter)
        return NULL;
    struct cb_fields *fields = &simulation->fields;
    struct cb_spot spot = known_spot(simulation, target.spot);
    if (!cb_fields_count_quickly(fields, target.counter, spot, finding.outcome))
        CB_TRY(
            cb_fields_add(fields, target.counter, spot, finding.outcome, 1, fields->slice_start));
    if (cb_object_is_provisional(target.counter->object))
        CB_TRY(keep_pending(run, target.counter, access->address, finding.outcome));
    struct cb_miss_observer *observer = simulation->collector->options.observer;
    return observer && cb_result_at(finding.outcome, simulation->setup.geometry.level_count - 1) >=
                           CB_MISS
               ? observer->observe(observer, run->thread, access->address, 1, time)
               : NULL;
}

/**
 * Does what count_finding would in a plain simulation, for as long as that takes no call. The last
 * finding is only looked at. Gives the next.
 */
__attribute__((noinline)) static struct cb_finding *
count_usual_findings(const struct cb_run *given, const struct cb_access *accesses,
                     struct cb_finding *finding, const struct cb_finding *last)
{
    const struct cb_run run = *given;
    const struct cb_fields *fields = &run.simulation->fields;
    for (; finding < last && cb_likely(finding[1].access != finding->access); finding++) {
        const struct cb_access *access = &accesses[finding->access];
        uint32_t id = cb_access_point(access->info);
        struct target target;
        if (cb_unlikely(id >= run.point_count) ||
            cb_unlikely(!has_target(run, &run.points[id], access, &target)) ||
            cb_unlikely(cb_object_is_provisional(target.counter->object)) ||
            cb_unlikely(
                !cb_fields_count_quickly(fields, target.counter, target.spot, finding->outcome)))
            break;
    }
    return finding;
}

struct cb_error *cb_count_findings(const struct cb_run *run, const struct cb_access *accesses,
                                   uint64_t time)
{
    struct cb_simulation *simulation = run->simulation;
    const bool detail = simulation->setup.detail;
    const bool plain =
        !detail && !simulation->options.filtered && !simulation->collector->options.observer;
    struct cb_finding *finding = simulation->setup.findings.items;
    const struct cb_finding *end = finding + simulation->setup.findings.count;
    while (finding < end) {
        const struct cb_finding *stop = finding + CB_MIN(end - finding, FETCHED_FINDINGS);
        if (!detail && is_scattered(run->index, accesses[finding->access].address))
            prefetch_entries(run->index, accesses, finding, stop);
        while (finding < stop) {
            if (plain && (finding = count_usual_findings(run, accesses, finding,
                                                         CB_MIN(stop, end - 1))) == stop)
                break;
            if (cb_unlikely(finding + 1 < end && finding[1].access == finding->access))
                finding[1].outcome = join_outcomes(finding->outcome, finding[1].outcome);
            else
                CB_TRY(count_finding(run, &accesses[finding->access], *finding,
                                     time + finding->access));
            finding++;
        }
    }
    return NULL;
}
