/* SPDX-License-Identifier: MIT */
/* Runs accesses through the caches and the bursts. */
#include "collect/attribute.h"
#include "sim/filtered.h"
#include "sim/run.h"

#define DETAIL_PIECE 512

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

static struct cb_error *simulate(const struct cb_run *run, struct cb_sim_process *process,
                                 const struct cb_access *accesses, size_t count)
{
    struct cb_simulation *simulation = run->simulation;
    bool detail = simulation->setup.detail;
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
    CB_TRY(cb_count_findings(run, accesses, simulation->status.accesses - count));
    return cb_run_shadows(simulation, process, simulated, count);
}

/** Gives the bursts their part of the accesses, the first of which is at @p time. */
static struct cb_error *sample(const struct cb_run *run, const struct cb_access *accesses,
                               size_t count, uint64_t time)
{
    struct cb_bursts *bursts = &run->simulation->bursts;
    for (;; cb_bursts_next(bursts)) {
        while (bursts->look < CB_MIN(bursts->start, time + count)) {
            struct cb_field_counter *counter = NULL;
            if (bursts->look >= time)
                CB_TRY(cb_find_counter(run, &accesses[bursts->look - time], &counter));
            cb_bursts_look(bursts, counter);
        }
        if (bursts->start >= time + count)
            break;
        uint64_t end = CB_MIN(bursts->end, time + count);
        for (uint64_t now = CB_MAX(bursts->start, time); now < end; now++) {
            const struct cb_access *access = &accesses[now - time];
            struct cb_field_counter *counter;
            CB_TRY(cb_find_counter(run, access, &counter));
            if (counter)
                CB_TRY(
                    cb_bursts_take(bursts, (struct cb_burst_access){access->address, counter,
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
