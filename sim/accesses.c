/* SPDX-License-Identifier: MIT */
/* The path of every access: which ones count, and in which cell. */
#include "collect/attribute.h"
#include "sim/state.h"

#define DETAIL_PIECE 512

struct run {
    struct cb_simulation *simulation;
    struct cb_thread *thread;
    const struct cb_address_index *index;
    struct cb_point *points;
    size_t point_count;
    /** The thread's row, placed as in a point's `cell_key`. */
    uint64_t thread_key;
};

static struct cb_error *find_cell_slowly(const struct run *run, struct cb_point *point,
                                         const struct cb_access *access, struct cb_cell **ret)
{
    struct cb_collector *collector = run->simulation->collector;
    struct cb_process *process = run->thread->process;
    uint32_t object = cb_address_index_find(run->index, access->address);
    if (object == CB_NOT_INDEXED)
        CB_TRY(cb_attribute_and_index(collector, process, access->address, &object));
    if (!point->location) {
        struct cb_frame frame = cb_frame_at(&collector->modules, process, point->code, NULL);
        CB_TRY(cb_tally_location(&collector->tally, frame, &point->location));
        struct cb_location *location = &collector->tally.locations.items[point->location++];
        location->reads |= (access->info & CB_ACCESS_READS) != 0;
        location->writes |= (access->info & CB_ACCESS_WRITES) != 0;
    }
    *ret = NULL;
    if (object != CB_OBJECT_PROFILER)
        CB_TRY_ALLOC(*ret = cb_counts_cell(&run->simulation->counts, object, point->location - 1,
                                           run->thread_key >> 32));
    point->cell = *ret;
    point->cell_key = run->thread_key | object;
    return NULL;
}

/** Gives null for an access that is not counted. */
CB_FAST_PATH struct cb_error *find_cell(struct run run, const struct cb_access *access,
                                        struct cb_cell **ret)
{
    uint32_t id = cb_access_point(access->info);
    if (id == CB_UNCOUNTED_POINT || cb_unlikely(id >= run.point_count)) {
        *ret = NULL;
        return NULL;
    }
    struct cb_point *point = &run.points[id];
    uint64_t key = run.thread_key | cb_address_index_find(run.index, access->address);
    *ret = point->cell;
    if (cb_likely(point->cell_key == key && point->cell))
        return NULL;
    struct run spilled = run;
    return find_cell_slowly(&spilled, point, access, ret);
}

/** Keeps the access in case it is the allocator's work on a block that it is about to return. */
static struct cb_error *keep_pending(const struct run *run, struct cb_cell *cell, uint64_t address,
                                     uint32_t outcome)
{
    struct cb_thread *thread = run->thread;
    struct cb_pending_sample *last =
        thread->pending.count ? &thread->pending.items[thread->pending.count - 1] : NULL;
    /* Valgrind runs a string instruction a byte at a time. */
    if (last && last->counter == cell && last->metric == outcome && address - last->address < 64) {
        last->weight++;
        return NULL;
    }
    struct cb_pending_sample sample = {.address = address,
                                       .weight = 1,
                                       .fallback = cell->object,
                                       .metric = outcome,
                                       .counter = cell};
    return cb_add_pending(run->simulation->collector, thread, &sample);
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

static struct cb_error *simulate(const struct run *run, struct cb_sim_process *process,
                                 const struct cb_access *accesses, size_t count)
{
    struct cb_simulation *simulation = run->simulation;
    bool detail = simulation->setup.detail;
    struct cb_miss_observer *observer = simulation->collector->options.observer;
    /* A copy that the stores below cannot be suspected of changing. */
    const struct run local = *run;
    for (size_t i = 0; detail && i < count; i++) {
        __builtin_prefetch((const char *)&accesses[i] + 2048);
        CB_TRY(find_cell(local, &accesses[i], &simulation->cells[i]));
    }
    CB_TRY(cb_machine_run(process->machine, process->tid, accesses, count, simulation->cells));
    const struct cb_finding *end =
        simulation->setup.findings.items + simulation->setup.findings.count;
    for (struct cb_finding *finding = simulation->setup.findings.items; finding < end; finding++) {
        if (cb_unlikely(finding + 1 < end && finding[1].access == finding->access)) {
            finding[1].outcome = join_outcomes(finding->outcome, finding[1].outcome);

            continue;
        }
        const struct cb_access *access = &accesses[finding->access];
        struct cb_cell *cell = detail ? simulation->cells[finding->access] : NULL;
        if (!detail)
            CB_TRY(find_cell(local, access, &cell));
        if (!cell)
            continue;
        cb_cell_count(cell, finding->outcome, 1);
        if (cb_unlikely(cell->provisional))
            CB_TRY(keep_pending(run, cell, access->address, finding->outcome));
        if (cb_unlikely(observer) &&
            cb_result_at(finding->outcome, simulation->setup.geometry.level_count - 1) >= CB_MISS)
            CB_TRY(observer->observe(observer, run->thread, access->address, 1,
                                     simulation->status.accesses - count + finding->access));
    }
    return cb_run_shadows(simulation, process, accesses, count);
}

/**
 * Copies the accesses without the block marks, and takes the point from those that do not count.
 */
static size_t select_accesses(struct cb_simulation *simulation, struct cb_sim_process *process,
                              bool counting, const struct cb_access *accesses, size_t count)
{
    const struct cb_simulation_options *options = &simulation->options;
    struct cb_simulation_status *status = &simulation->status;
    struct cb_scope scope = process->running->scope;
    const struct cb_point *points = process->points.items;
    size_t kept = 0;
    for (size_t i = 0; i < count && !status->satisfied; i++) {
        struct cb_access access = accesses[i];
        uint32_t id = cb_access_point(access.info);
        const struct cb_point *point =
            &points[id < process->points.count ? id : CB_UNCOUNTED_POINT];
        if (!(access.info & (CB_ACCESS_READS | CB_ACCESS_WRITES))) {
            cb_scope_enter_block(&scope, point->block, access.address);
            continue;
        }
        bool counts = counting && (!options->within || point->inside || scope.callee_stack);
        if (counts && simulation->skipped < options->skip) {
            simulation->skipped++;
            counts = false;
        }
        if (counts)
            status->satisfied = ++status->counted_accesses == options->limit;
        else
            access.info &= (1 << CB_ACCESS_POINT_SHIFT) - 1;
        simulation->selected[kept++] = access;
    }
    process->running->scope = scope;
    return kept;
}

struct cb_error *cb_run_accesses(struct cb_simulation *simulation, struct cb_sim_process *process,
                                 const struct cb_access *accesses, size_t count)
{
    struct cb_thread *thread = cb_find_thread(&simulation->collector->tasks, process->tid);
    if (!count || !thread || !process->running || process->running->pauses)
        return NULL;
    const struct cb_simulation_options *options = &simulation->options;
    bool counting = cb_is_counting(simulation->collector, thread->process);
    if (!counting || options->within || options->limit || simulation->skipped < options->skip) {
        count = select_accesses(simulation, process, counting, accesses, count);
        accesses = simulation->selected;
    } else {
        simulation->status.counted_accesses += count;
    }
    simulation->status.accesses += count;

    struct cb_address_index **index = &thread->process->index;
    CB_TRY_ALLOC(*index || (*index = calloc(1, sizeof(**index))));
    uint32_t row;
    CB_TRY(cb_thread_row(thread, &row));
    struct run run = {
        simulation,         thread, *index, process->points.items, process->points.count,
        (uint64_t)row << 32};
    /* Detail goes over the accesses twice, so it takes as many as stay in this machine's cache. */
    size_t piece = simulation->setup.detail ? DETAIL_PIECE : count;
    for (size_t done = 0; done < count; done += piece)
        CB_TRY(simulate(&run, process, accesses + done, CB_MIN(piece, count - done)));
    return NULL;
}
