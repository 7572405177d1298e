/* SPDX-License-Identifier: MIT */
#include <stdio.h>

#include "collect/heap.h"
#include "collect/stack_variables.h"
#include "sim/filtered.h"
#include "sim/state.h"

#define EVEX_PREFIX 0x62
/** No tracer comes near these, but a file can claim anything, and each has tables of its own. */
#define MAX_THREADS 4096
#define MAX_HEIRS 16384

static void reset_counts(struct cb_own_counts *hooks)
{
    struct cb_simulation *simulation = (struct cb_simulation *)hooks;
    cb_counts_reset(&simulation->counts);
    cb_fields_reset(&simulation->fields);
    cb_bursts_reset(&simulation->bursts);
    cb_sections_reset(&simulation->sections);
    if (simulation->reuse)
        cb_reuse_reset(simulation->reuse);
    cb_map_for_each (entry, &simulation->processes) {
        struct cb_sim_process *process = entry->value;
        cb_machine_disown_lines(process->machine);
        if (process->reuse)
            cb_reuse_process_reset(process->reuse);
    }
    simulation->status.counted_accesses = simulation->skipped = simulation->span = 0;
    for (size_t i = 0; i < CB_MAX_SHADOWS; i++)
        simulation->shadows[i].extra_misses = 0;
    simulation->status.satisfied = false;
}

static struct cb_error *claim_reuses(struct cb_own_counts *hooks, const struct cb_thread *thread,
                                     const struct cb_claim *claims, size_t count)
{
    const struct cb_sim_process *process =
        cb_map_get(&((struct cb_simulation *)hooks)->processes, thread->process->pid, 0);
    return process ? cb_reuse_claim(process->reuse, thread->tid, claims, count) : NULL;
}

static struct cb_geometry simulated_geometry(const struct cb_simulation_options *options)
{
    struct cb_geometry geometry = options->geometry;
    if (options->filtered && options->recorder) {
        /* Threads share the last level, so one is added that nobody asks about. */
        geometry.units[geometry.level_count++] = cb_filter_stand_in(geometry.units[0]);
        geometry.unit_count = geometry.level_count;
    } else if (options->filtered) {
        geometry.units[0] = cb_filter_stand_in(geometry.units[0]);
    }
    return geometry;
}

struct cb_error *cb_simulation_create(const struct cb_simulation_options *options,
                                      struct cb_simulation **ret)
{
    struct cb_simulation *simulation = calloc(1, sizeof(*simulation));
    CB_TRY_ALLOC(simulation);
    simulation->hooks = (struct cb_own_counts){cb_move_count, reset_counts, claim_reuses};
    simulation->options = *options;
    simulation->setup.geometry = simulated_geometry(options);
    simulation->setup.detail = options->detail;
    simulation->setup.kernel = cb_best_lru_kernel();
    simulation->counts.setup = &simulation->setup;
    cb_fields_init(&simulation->fields, &simulation->setup.geometry);
    simulation->sections.detects = options->streams;
    simulation->bursts.line_bits = options->geometry.units[0].line_bits;
    *ret = simulation;
    if (options->reuse.size_count)
        CB_TRY_ALLOC(simulation->reuse = cb_reuse_create(&options->reuse));
    return cb_moves_init(&simulation->moves, &simulation->options);
}

static void destroy_process(struct cb_sim_process *process)
{
    if (!process)
        return;
    cb_machine_destroy(process->machine);
    cb_reuse_process_destroy(process->reuse);
    for (size_t i = 0; i < CB_MAX_SHADOWS; i++)
        cb_machine_destroy(process->shadows[i]);
    cb_map_for_each (entry, &process->threads)
        free(entry->value);
    cb_map_deinit(&process->threads);
    cb_vector_deinit(&process->points);
    free(process);
}

void cb_simulation_destroy(struct cb_simulation *simulation)
{
    if (!simulation)
        return;
    cb_map_for_each (entry, &simulation->processes)
        destroy_process(entry->value);
    cb_map_for_each (entry, &simulation->heirs)
        destroy_process(entry->value);
    cb_map_deinit(&simulation->processes);
    cb_map_deinit(&simulation->heirs);
    cb_counts_deinit(&simulation->counts);
    cb_fields_deinit(&simulation->fields);
    cb_bursts_deinit(&simulation->bursts);
    cb_sections_deinit(&simulation->sections);
    cb_reuse_destroy(simulation->reuse);
    cb_moves_deinit(&simulation->moves);
    cb_machine_setup_deinit(&simulation->setup);
    free((char *)simulation->status.undecoded_at);
    free(simulation);
}

struct cb_own_counts *cb_simulation_counts(struct cb_simulation *simulation)
{
    return &simulation->hooks;
}

void cb_simulation_use(struct cb_simulation *simulation, struct cb_collector *collector)
{
    simulation->collector = collector;
}

const struct cb_simulation_status *cb_simulation_status(const struct cb_simulation *simulation)
{
    return &simulation->status;
}

static bool switch_thread(struct cb_sim_process *process, uint32_t tid)
{
    process->tid = tid;
    if ((process->running = cb_map_get(&process->threads, tid, 0)))
        return true;
    process->running = calloc(1, sizeof(*process->running));
    if (process->running && !cb_map_put(&process->threads, tid, 0, process->running))
        free(CB_TAKE(process->running));
    return process->running;
}

/** A child of @p parent, or with null a process that knows only the uncounted point. */
static struct cb_sim_process *create_process(uint32_t pid, const struct cb_sim_process *parent)
{
    struct cb_sim_process *process = calloc(1, sizeof(*process));
    size_t points = parent ? parent->points.count : 1;
    if (!process || !(process->points.items = calloc(points, sizeof(struct cb_point))) ||
        !switch_thread(process, pid)) {
        destroy_process(process);
        return NULL;
    }
    process->pid = pid;
    process->points.count = process->points.capacity = points;
    if (parent)
        memcpy(process->points.items, parent->points.items, points * sizeof(struct cb_point));
    if (parent && parent->running)
        *process->running = *parent->running;
    return process;
}

bool cb_simulation_has_forked(const struct cb_simulation *simulation, uint32_t pid)
{
    return cb_map_get(&simulation->heirs, pid, 0);
}

struct cb_error *cb_simulation_start_process(struct cb_simulation *simulation, uint32_t pid,
                                             struct cb_sim_process **ret)
{
    struct cb_sim_process *process =
        cb_map_remove(&simulation->heirs, pid, 0) ?: create_process(pid, NULL);
    if (!process || !(process->machine = cb_machine_create(&simulation->setup)) ||
        (simulation->reuse && !(process->reuse = cb_reuse_process_create(simulation->reuse))) ||
        !cb_map_put(&simulation->processes, pid, 0, process)) {
        destroy_process(process);
        return &cb_out_of_memory;
    }
    *ret = process;
    struct cb_recorder *recorder = simulation->options.recorder;
    if (!recorder)
        return NULL;
    CB_TRY(recorder->start_process(recorder, pid));
    return simulation->options.filtered ? cb_record_miss_points(recorder, pid) : NULL;
}

struct cb_error *cb_simulation_end_process(struct cb_simulation *simulation,
                                           struct cb_sim_process *process)
{
    uint32_t pid = process->pid;
    cb_bursts_study(&simulation->bursts);
    destroy_process(cb_map_remove(&simulation->processes, pid, 0));
    CB_TRY(cb_collector_end_process(simulation->collector, pid));
    struct cb_recorder *recorder = simulation->options.recorder;
    return recorder ? recorder->end_process(recorder, pid) : NULL;
}

static struct cb_error *note_fork(struct cb_simulation *simulation,
                                  const struct cb_sim_process *parent, uint32_t pid)
{
    destroy_process(cb_map_remove(&simulation->heirs, pid, 0));
    if (simulation->heirs.count == MAX_HEIRS)
        return cb_error_create("over %d processes were forked and never ran", MAX_HEIRS);
    struct cb_sim_process *heir = create_process(pid, parent);
    if (heir && cb_map_put(&simulation->heirs, pid, 0, heir))
        return NULL;
    destroy_process(heir);
    return &cb_out_of_memory;
}

static struct cb_frame frame_at(const struct cb_simulation *simulation,
                                const struct cb_sim_process *process, uint64_t code)
{
    const struct cb_process *known = cb_find_process(&simulation->collector->tasks, process->pid);
    return known ? cb_frame_at(&simulation->collector->modules, known, code, NULL)
                 : (struct cb_frame){NULL, code};
}

static struct cb_error *place_in_scope(struct cb_simulation *simulation,
                                       const struct cb_sim_process *process,
                                       const struct cb_point_event *event, struct cb_point *point)
{
    struct cb_frame frame = frame_at(simulation, process, event->block_end ?: event->code);
    if (!frame.module)
        return NULL;
    CB_TRY(cb_code_is_within(simulation->collector->namer, frame, simulation->options.within,
                             &point->inside));
    simulation->status.entered |= point->inside;
    uint64_t start = frame.address, end;
    if (event->block_end)
        cb_module_function_bounds(frame.module, frame.address, &start, &end);
    point->block.function = event->block_end - (frame.address - start);
    point->block.may_call_from_inside = point->inside && event->block_exit != CB_EXIT_RETURN;
    return NULL;
}

static struct cb_error *define_point(struct cb_simulation *simulation,
                                     struct cb_sim_process *process,
                                     const struct cb_point_event *event)
{
    uint32_t id = event->header.value;
    if (id == CB_UNCOUNTED_POINT && simulation->options.filtered) {
        struct cb_thread *thread = cb_find_thread(&simulation->collector->tasks, process->tid);
        return thread ? cb_enter_scope(thread, event->code) : NULL;
    }
    /* Ids are given in order. */
    if (id == CB_UNCOUNTED_POINT || id > process->points.count)
        return NULL;
    struct cb_point point = {.code = event->code, .block.calls = event->block_exit == CB_EXIT_CALL};
    if (simulation->options.within)
        CB_TRY(place_in_scope(simulation, process, event, &point));
    if (id < process->points.count)
        process->points.items[id] = point;
    else
        CB_TRY_ALLOC(cb_vector_push(&process->points, point));
    return NULL;
}

static bool is_avx512(const uint8_t *bytes)
{
    while (*bytes == 0x64 || *bytes == 0x65 || *bytes == 0x67)
        bytes++;
    /* The instructions on mask registers have a VEX prefix. */
    uint8_t opcode = *bytes == 0xc5                             ? bytes[2]
                     : *bytes == 0xc4 && (bytes[1] & 0x1f) == 1 ? bytes[3]
                                                                : 0;
    return *bytes == EVEX_PREFIX || (opcode >= 0x41 && opcode <= 0x4b) ||
           (opcode >= 0x90 && opcode <= 0x99);
}

static struct cb_error *note_undecoded(struct cb_simulation *simulation,
                                       const struct cb_sim_process *process,
                                       const struct cb_undecoded_event *event)
{
    uint8_t bytes[2 * sizeof(event->bytes)] = {0};
    memcpy(bytes, event->bytes, sizeof(event->bytes));
    /* ud2 is meant to fail. */
    if (simulation->status.undecoded_at || (bytes[0] == 0x0f && bytes[1] == 0x0b))
        return NULL;
    struct cb_place place;
    CB_TRY(cb_name_code(simulation->collector->namer, frame_at(simulation, process, event->code),
                        &place));
    const char *function = place.function ?: "unknown code";
    char *where;
    CB_TRY_ALLOC(
        (place.file ? asprintf(&where, "%s (%s:%u)", function, cb_base_name(place.file), place.line)
                    : asprintf(&where, "%s", function)) >= 0);
    simulation->status.undecoded_at = where;
    simulation->status.undecoded_is_avx512 = is_avx512(bytes);
    return NULL;
}

static struct cb_error *follow_tasks(struct cb_simulation *simulation,
                                     struct cb_sim_process *process,
                                     const struct cb_task_event *event)
{
    if (event->header.type == CB_EVENT_FORK)
        return event->pid == process->pid ? NULL : note_fork(simulation, process, event->pid);
    if (event->header.type == CB_EVENT_THREAD) {
        CB_TRY_ALLOC(switch_thread(process, event->tid));
        simulation->most_threads = CB_MAX(simulation->most_threads, process->threads.count);
        return process->threads.count > MAX_THREADS
                   ? cb_error_create("a process has over %d threads at once", MAX_THREADS)
                   : NULL;
    }
    if (event->tid == process->tid)
        process->running = NULL;
    free(cb_map_remove(&process->threads, event->tid, 0));
    if (process->reuse)
        CB_TRY(cb_reuse_end_thread(process->reuse, event->tid));
    for (size_t i = 0; i < CB_MAX_SHADOWS && process->shadows[i]; i++)
        CB_TRY(cb_machine_end_thread(process->shadows[i], event->tid));
    return cb_machine_end_thread(process->machine, event->tid);
}

static struct cb_error *apply_event(struct cb_simulation *simulation,
                                    struct cb_sim_process *process, struct cb_event *event)
{
    switch (event->type) {
    case CB_EVENT_POINT:
        return define_point(simulation, process, (const struct cb_point_event *)event);
    case CB_EVENT_UNDECODED:
        return note_undecoded(simulation, process, (const struct cb_undecoded_event *)event);
    case CB_EVENT_PAUSE:
        if (process->running && (event->value || process->running->pauses))
            process->running->pauses += event->value ? 1 : -1;
        return NULL;
    case CB_EVENT_THREAD:
    case CB_EVENT_FORK:
    case CB_EVENT_EXIT:
        CB_TRY(follow_tasks(simulation, process, (const struct cb_task_event *)event));
        break;
    default:
        break;
    }
    /* The collector's clock is the count of accesses. */
    event->time = simulation->status.accesses;
    struct cb_event_span span = {(const char *)event, (const char *)event + event->size,
                                 process->tid};
    return cb_collector_apply(simulation->collector, &span, UINT64_MAX);
}

/** The accesses of a pause are left out, and a filtered trace has points of its own. */
static bool is_recorded(const struct cb_simulation *simulation, const struct cb_event *event)
{
    return event->type != CB_EVENT_PAUSE &&
           !(event->type == CB_EVENT_POINT && simulation->options.filtered);
}

struct cb_error *cb_simulation_apply(struct cb_simulation *simulation,
                                     struct cb_sim_process *process, const struct cb_batch *batch)
{
    simulation->status.instructions += batch->instructions;
    struct cb_recorder *recorder = simulation->options.recorder;
    if (recorder)
        recorder->instructions(recorder, batch->instructions);
    if (!simulation->options.last_level_only)
        cb_sections_start_batch(&simulation->sections, batch);
    char *next = batch->events, *end = next + batch->event_bytes;
    size_t done = 0;
    while (next < end) {
        struct cb_event *event = (struct cb_event *)next;
        if (!cb_event_is_whole(&(struct cb_event_span){next, end, 0}) || event->time < done ||
            event->time > batch->access_count)
            return cb_error_create("the program overwrote the tracer's memory");
        next += event->size;
        CB_TRY(cb_run_in_frames(simulation, process, batch->accesses + done, event->time - done));
        done = event->time;
        CB_TRY(apply_event(simulation, process, event));
        if (recorder && is_recorded(simulation, event))
            CB_TRY(recorder->event(recorder, process->pid, event));
    }
    return cb_run_in_frames(simulation, process, batch->accesses + done,
                            batch->access_count - done);
}
