/* SPDX-License-Identifier: MIT */
/* Runs accesses through the caches, and finds what each miss counts for. */
#include "collect/attribute.h"
#include "sim/filtered.h"
#include "sim/run.h"

#define DETAIL_PIECE 512
/** What misses in the program tends to miss in the index too, so that is fetched early. */
#define PAGES_AHEAD 32
#define ENTRIES_AHEAD 16

struct cb_error *cb_identify(const void *context, struct cb_point *point,
                             const struct cb_access *access, struct cb_index_entry *ret)
{
    const struct cb_run *run = context;
    struct cb_collector *collector = run->simulation->collector;
    struct cb_process *process = run->thread->process;
    if (!(*ret = cb_address_index_find(run->index, access->address)).number)
        CB_TRY(cb_attribute_and_index(collector, process, access->address, ret));
    if (!point->location) {
        struct cb_frame frame = cb_frame_at(&collector->modules, process, point->code, NULL);
        CB_TRY(cb_tally_location(&collector->tally, frame, &point->location));
        struct cb_location *location = &collector->tally.locations.items[point->location++];
        location->reads |= (access->info & CB_ACCESS_READS) != 0;
        location->writes |= (access->info & CB_ACCESS_WRITES) != 0;
    }
    return NULL;
}

static struct cb_error *find_cell_slowly(const struct cb_run *run, struct cb_point *point,
                                         const struct cb_access *access, struct cb_cell **ret)
{
    struct cb_index_entry entry;
    CB_TRY(cb_identify(run, point, access, &entry));
    uint32_t object = entry.number - 1;
    *ret = NULL;
    if (object != CB_OBJECT_PROFILER)
        CB_TRY_ALLOC(*ret = cb_counts_cell(&run->simulation->counts, object, point->location - 1,
                                           run->thread_key >> 32));
    point->cell = *ret;
    point->cell_key = run->thread_key | entry.number;
    return NULL;
}

/** Gives null for an access that is not counted. */
CB_FAST_PATH struct cb_error *find_cell(struct cb_run run, const struct cb_access *access,
                                        struct cb_cell **ret)
{
    uint32_t id = cb_access_point(access->info);
    if (id == CB_UNCOUNTED_POINT || cb_unlikely(id >= run.point_count)) {
        *ret = NULL;
        return NULL;
    }
    struct cb_point *point = &run.points[id];
    uint64_t key = run.thread_key | cb_address_index_find(run.index, access->address).number;
    *ret = point->cell;
    if (cb_likely(point->cell_key == key && point->cell))
        return NULL;
    struct cb_run spilled = run;
    return find_cell_slowly(&spilled, point, access, ret);
}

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

CB_FAST_PATH struct cb_error *find_target(struct cb_run run, const struct cb_access *access,
                                          struct target *ret)
{
    uint32_t id = cb_access_point(access->info);
    if (id == CB_UNCOUNTED_POINT || cb_unlikely(id >= run.point_count)) {
        *ret = (struct target){0};
        return NULL;
    }
    struct cb_point *point = &run.points[id];
    struct cb_index_entry entry = cb_address_index_find(run.index, access->address);
    struct cb_field_counter *counter = point->counter;
    *ret = (struct target){
        counter, cb_spot_in(cb_index_block(run.index, entry, access->address), access->address)};
    if (cb_likely(counter && counter->object + 1 == entry.number &&
                  counter->thread == run.thread_key >> 32 &&
                  counter->field == cb_field_key(counter->layout, ret->spot)))
        return NULL;
    struct cb_run spilled = run;
    struct target found = {0};
    struct cb_error *error = find_target_slowly(&spilled, point, access, &found);
    *ret = found;
    return error;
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
    if (sample->for_reuse)
        return cb_reuse_move(simulation->reuse, sample, object);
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

/** Between heap events there may be no more findings than these. */
static void prefetch_first_entries(const struct cb_address_index *index,
                                   const struct cb_access *accesses,
                                   const struct cb_finding *findings, size_t count)
{
    for (size_t i = 0; i < CB_MIN(count, PAGES_AHEAD); i++)
        cb_address_index_prefetch_page(index, accesses[findings[i].access].address);
    for (size_t i = 0; i < CB_MIN(count, ENTRIES_AHEAD); i++)
        cb_address_index_prefetch_entry(index, accesses[findings[i].access].address);
}

static struct cb_error *simulate(const struct cb_run *run, struct cb_sim_process *process,
                                 const struct cb_access *accesses, size_t count)
{
    struct cb_simulation *simulation = run->simulation;
    bool detail = simulation->setup.detail;
    struct cb_miss_observer *observer = simulation->collector->options.observer;
    simulation->status.accesses += count;
    /* A copy that the stores below cannot be suspected of changing. */
    const struct cb_run local = *run;
    for (size_t i = 0; detail && i < count; i++) {
        __builtin_prefetch((const char *)&accesses[i] + 2048);
        CB_TRY(find_cell(local, &accesses[i], &simulation->cells[i]));
    }
    if (simulation->moves.count)
        CB_TRY(cb_moves_apply(&simulation->moves, simulation->collector, run->thread->process,
                              accesses, count, simulation->moved));
    if (simulation->options.filtered)
        cb_aim_at_missed_lines(accesses, count, simulation->options.geometry.units[0].line_bits,
                               simulation->moved);
    const struct cb_access *simulated =
        simulation->moves.count || simulation->options.filtered ? simulation->moved : accesses;
    CB_TRY(cb_machine_run(process->machine, process->tid, simulated, count, simulation->cells));
    const struct cb_finding *end =
        simulation->setup.findings.items + simulation->setup.findings.count;
    if (!detail)
        prefetch_first_entries(local.index, accesses, simulation->setup.findings.items,
                               simulation->setup.findings.count);
    for (struct cb_finding *finding = simulation->setup.findings.items; finding < end; finding++) {
        if (cb_unlikely(finding + 1 < end && finding[1].access == finding->access)) {
            finding[1].outcome = join_outcomes(finding->outcome, finding[1].outcome);
            continue;
        }
        if (!detail && end - finding > PAGES_AHEAD)
            cb_address_index_prefetch_page(local.index,
                                           accesses[finding[PAGES_AHEAD].access].address);
        if (!detail && end - finding > ENTRIES_AHEAD)
            cb_address_index_prefetch_entry(local.index,
                                            accesses[finding[ENTRIES_AHEAD].access].address);
        const struct cb_access *access = &accesses[finding->access];
        struct cb_cell *cell = detail ? simulation->cells[finding->access] : NULL;
        if (cell) {
            cb_cell_count(cell, finding->outcome, 1);
            if (!cell->provisional && !cb_outcome_misses(finding->outcome))
                continue;
        }
        struct target target;
        CB_TRY(find_target(local, access, &target));
        if (!target.counter)
            continue;
        CB_TRY(cb_fields_count(&simulation->fields, target.counter,
                               known_spot(simulation, target.spot), finding->outcome));
        if (cb_unlikely(cb_object_is_provisional(target.counter->object)))
            CB_TRY(keep_pending(run, target.counter, access->address, finding->outcome));
        if (cb_unlikely(observer) &&
            cb_result_at(finding->outcome, simulation->setup.geometry.level_count - 1) >= CB_MISS)
            CB_TRY(observer->observe(observer, run->thread, access->address, 1,
                                     simulation->status.accesses - count + finding->access));
    }
    return cb_run_shadows(simulation, process, simulated, count);
}

/** Gives the bursts their part of the accesses, the first of which is at @p time. */
static struct cb_error *sample(const struct cb_run *run, const struct cb_access *accesses,
                               size_t count, uint64_t time)
{
    struct cb_bursts *bursts = &run->simulation->bursts;
    for (; bursts->start < time + count; cb_bursts_next(bursts)) {
        uint64_t end = CB_MIN(bursts->end, time + count);
        for (uint64_t now = CB_MAX(bursts->start, time); now < end; now++) {
            const struct cb_access *access = &accesses[now - time];
            struct target target;
            CB_TRY(find_target(*run, access, &target));
            if (target.counter)
                CB_TRY(
                    cb_bursts_take(bursts, (struct cb_burst_access){access->address, target.counter,
                                                                    cb_access_size(access->info)}));
        }
        if (end < bursts->end)
            break;
    }
    return NULL;
}

/** Simulates accesses of which the first and the last count, a slice of time after another. */
static struct cb_error *simulate_counted(const struct cb_run *run, struct cb_sim_process *process,
                                         const struct cb_access *accesses, size_t count)
{
    struct cb_simulation *simulation = run->simulation;
    if (!simulation->span)
        simulation->origin = simulation->status.accesses;
    uint64_t time = simulation->status.accesses - simulation->origin;
    simulation->span = time + count;
    for (size_t done = 0, piece; done < count; done += piece) {
        piece = cb_fields_advance(&simulation->fields, time + done);
        piece = CB_MIN(piece, count - done);
        /* Detail goes over the accesses twice, so it takes as many as stay in this host's cache. */
        if (simulation->setup.detail)
            piece = CB_MIN(piece, DETAIL_PIECE);
        CB_TRY(simulate(run, process, accesses + done, piece));
    }
    /* Misses alone show neither strides nor how many accesses there were. */
    return simulation->options.last_level_only || simulation->options.filtered
               ? NULL
               : sample(run, accesses, count, time);
}

struct cb_error *cb_simulate_accesses(const struct cb_run *run, struct cb_sim_process *process,
                                      const struct cb_access *accesses, size_t count)
{
    size_t first = 0, end = count;
    while (first < end && cb_access_point(accesses[first].info) == CB_UNCOUNTED_POINT)
        first++;
    while (first < end && cb_access_point(accesses[end - 1].info) == CB_UNCOUNTED_POINT)
        end--;
    if (first)
        CB_TRY(simulate(run, process, accesses, first));
    if (first < end)
        CB_TRY(simulate_counted(run, process, accesses + first, end - first));
    return end < count ? simulate(run, process, accesses + end, count - end) : NULL;
}
