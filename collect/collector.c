/* SPDX-License-Identifier: MIT */
#include "collect/collector.h"

#include "base/process.h"
#include "collect/preload/protocol.h"
#include "collect/process/heap.h"
#include "collect/samples.h"
#include "collect/state.h"

#define RECOVERY_INTERVAL_NS 200000000

struct cb_error *cb_collector_create(const struct cb_collector_options *options,
                                     struct cb_collector **ret)
{
    struct cb_collector *collector = calloc(1, sizeof(*collector));
    CB_TRY_ALLOC(collector);
    collector->options = *options;
    collector->modules.opener = options->imported;
    collector->modules.transcript = options->transcript;
    collector->modules.started = time(NULL);
    collector->tally.has_bare_code = options->makes_ranges;
    collector->tally.objects = collector->tasks.objects = &collector->objects;
    collector->tally.perf_maps = &collector->tasks.perf_maps;
    collector->tasks.modules = &collector->modules;
    collector->sample_counter = cb_sample_counter(collector);
    collector->sample_taker = &collector->sample_counter;
    collector->tasks.by_mapping = options->imported;
    struct cb_error *error =
        cb_namer_create(options->wrappers, options->wrapper_count, &collector->namer)
            ?: cb_objects_init(&collector->objects, collector->namer);
    for (size_t i = 0; i < options->type_count && !error; i++) {
        struct cb_override override = {.given = options->types[i]};
        error = cb_vector_push(&collector->objects.overrides, override) ? NULL : &cb_out_of_memory;
    }
    if (error)
        cb_collector_destroy(collector);
    else
        *ret = collector;
    return error;
}

void cb_collector_destroy(struct cb_collector *collector)
{
    if (!collector)
        return;
    cb_tasks_deinit(&collector->tasks);
    cb_tally_deinit(&collector->tally);
    cb_objects_deinit(&collector->objects);
    cb_namer_destroy(collector->namer);
    cb_modules_deinit(&collector->modules);
    cb_vector_deinit(&collector->counters);
    cb_map_deinit(&collector->aliases);
    cb_map_deinit(&collector->frame_variables);
    cb_map_deinit(&collector->stack_moves);
    cb_map_deinit(&collector->unwind_steps);
    cb_map_deinit(&collector->recent_callers);
    cb_map_deinit(&collector->transcribed.large_paths);
    free(collector);
}

static struct cb_error *end_thread(struct cb_thread *thread)
{
    CB_TRY(cb_settle_pending(thread, NULL, 0));
    CB_TRY(cb_remove_thread_regions(thread));
    cb_thread_destroy(thread);
    return NULL;
}

struct cb_error *cb_collector_end_process(struct cb_collector *collector, uint32_t pid)
{
    struct cb_process *process;
    while ((process = cb_find_process(&collector->tasks, pid)))
        CB_TRY(end_thread(process->threads));
    return NULL;
}

/** Finds a thread, or makes do with /proc if it began before recording or its birth was lost. */
static struct cb_error *meet_thread(struct cb_collector *collector, uint32_t pid, uint32_t tid,
                                    struct cb_thread **ret)
{
    if ((*ret = cb_find_thread(&collector->tasks, tid)))
        return NULL;
    bool process_known = cb_find_process(&collector->tasks, pid);
    CB_TRY(cb_thread_create(&collector->tasks, pid, tid, NULL, ret));
    if (!cb_processes_are_live(collector))
        return NULL;
    char name[CB_TASK_NAME_SIZE + 1];
    if (cb_read_small_file(name, sizeof(name), "/proc/%d/task/%d/comm", cb_proc_id((pid_t)pid),
                           cb_proc_id((pid_t)tid)) > 0)
        cb_thread_rename(*ret, name);
    return process_known ? NULL : cb_read_mappings(&collector->modules, *ret);
}

struct cb_error *cb_collector_adopt(struct cb_collector *collector, uint32_t pid)
{
    struct cb_thread *thread;
    return meet_thread(collector, pid, pid, &thread);
}

void cb_collector_expect_no_exits(struct cb_collector *collector)
{
    collector->hears_no_exits = true;
}

struct cb_error *cb_collector_attach(struct cb_collector *collector, uint32_t pid)
{
    collector->tasks.attached = collector->tasks.by_mapping = true;
    CB_AUTO_FREE cb_thread_list tids = {0};
    CB_TRY_ALLOC(cb_list_threads((pid_t)pid, &tids));
    struct cb_thread *thread;
    cb_vector_for_each (tid, &tids) {
        CB_TRY(meet_thread(collector, pid, *tid, &thread));
        /* A first thread that has ended shows no mappings. */
        if (!thread->process->map->layers[CB_LAYER_MAPPINGS].count) {
            thread->process->stand_in = *tid;
            CB_TRY(cb_read_mappings(&collector->modules, thread));
        }
        CB_TRY(cb_explore_thread(collector, thread, NULL));
    }
    return NULL;
}

static struct cb_error *apply_fork(struct cb_collector *collector,
                                   const struct cb_task_event *event)
{
    if (event->tid == event->parent_tid ||
        (event->header.value && cb_find_process(&collector->tasks, event->pid)))
        return NULL;
    /* The ids may be in use if the exit that freed them was lost. */
    if (event->pid != event->parent_pid)
        CB_TRY(cb_collector_end_process(collector, event->pid));
    struct cb_thread *parent, *thread = cb_find_thread(&collector->tasks, event->tid);
    if (thread)
        CB_TRY(end_thread(thread));
    CB_TRY(meet_thread(collector, event->parent_pid, event->parent_tid, &parent));
    return cb_thread_create(&collector->tasks, event->pid, event->tid, parent, &thread);
}

static struct cb_error *apply_exit(struct cb_collector *collector,
                                   const struct cb_task_event *event)
{
    if (event->header.value)
        return cb_collector_end_process(collector, event->pid);
    struct cb_thread *thread = cb_find_thread(&collector->tasks, event->tid);
    if (!thread)
        return NULL;
    bool from_kernel = cb_processes_are_live(collector) && !collector->options.traced;
    if (from_kernel && event->tid == event->pid && cb_thread_is_alone(thread))
        cb_process_check_departure(thread->process);
    return end_thread(thread);
}

static struct cb_error *apply_name(struct cb_collector *collector,
                                   const struct cb_name_event *event)
{
    if (memcmp(event->name, CB_ALIAS, strlen(CB_ALIAS)) == 0 &&
        !event->name[sizeof(event->name) - 1]) {
        CB_TRY_ALLOC(cb_map_put(&collector->aliases,
                                strtoul(event->name + strlen(CB_ALIAS), NULL, 10), 0,
                                (void *)((uintptr_t)event->pid << 32 | event->tid)));
        return NULL;
    }
    struct cb_thread *thread;
    if (event->header.value) {
        CB_TRY(cb_collector_end_process(collector, event->pid));
        if ((thread = cb_find_thread(&collector->tasks, event->tid)))
            CB_TRY(end_thread(thread));
        CB_TRY(cb_thread_create(&collector->tasks, event->pid, event->tid, NULL, &thread));
    } else {
        CB_TRY(meet_thread(collector, event->pid, event->tid, &thread));
    }
    cb_thread_rename(thread, event->name);
    return NULL;
}

static struct cb_error *apply_mapping(struct cb_collector *collector,
                                      const struct cb_mapping_event *event)
{
    if (!memchr(event->path, '\0', event->header.size - sizeof(*event)))
        return NULL;
    struct cb_thread *thread;
    CB_TRY(meet_thread(collector, event->pid, event->tid, &thread));
    struct cb_mapping mapping = {event->address,      event->size, event->file_offset,
                                 event->header.value, event->path, event->inode};
    return cb_apply_mapping(&collector->modules, thread, &mapping);
}

/** News of a library may have been among the records that were lost. */
static struct cb_error *recover_from_loss(struct cb_collector *collector)
{
    uint64_t now = cb_clock_nanoseconds();
    if (!cb_processes_are_live(collector) || now - collector->last_recovery < RECOVERY_INTERVAL_NS)
        return NULL;
    collector->last_recovery = now;
    cb_map_for_each (entry, &collector->tasks.processes)
        CB_TRY(cb_read_mappings(&collector->modules, ((struct cb_process *)entry->value)->threads));
    return NULL;
}

/** A thread keeps its channel for life, so the next one there shows that it has ended. */
static struct cb_error *end_predecessor(struct cb_collector *collector,
                                        const struct cb_event_span *span)
{
    struct cb_thread *thread = cb_find_thread(&collector->tasks, span->tid);
    struct cb_process_stat stat;
    return thread && thread->greeting == span->greeting &&
                   !cb_read_thread_stat((pid_t)thread->process->pid, (pid_t)thread->tid, &stat)
               ? end_thread(thread)
               : NULL;
}

static struct cb_error *apply_thread(struct cb_collector *collector, struct cb_event_span *span,
                                     const struct cb_task_event *event)
{
    uint64_t ids = (uint64_t)event->pid << 32 | event->tid;
    if (event->header.value)
        ids = (uintptr_t)cb_map_remove(&collector->aliases, event->header.value, 0);
    if (collector->hears_no_exits && span->tid != (uint32_t)ids)
        CB_TRY(end_predecessor(collector, span));
    span->tid = (uint32_t)ids;
    if (!ids)
        return NULL;
    struct cb_thread *thread;
    const struct cb_process *parent = cb_find_process(&collector->tasks, event->parent_pid);
    if (collector->hears_no_exits && parent && !cb_find_process(&collector->tasks, ids >> 32) &&
        !cb_find_thread(&collector->tasks, span->tid))
        CB_TRY(cb_thread_create(&collector->tasks, ids >> 32, span->tid, parent->threads, &thread));
    CB_TRY(meet_thread(collector, ids >> 32, span->tid, &thread));
    thread->greeting = span->greeting = ++collector->tasks.greetings;
    return NULL;
}

static struct cb_error *apply_burst(struct cb_collector *collector,
                                    const struct cb_task_event *event)
{
    struct cb_thread *thread;
    CB_TRY(meet_thread(collector, event->pid, event->tid, &thread));
    cb_vector_for_each (counter, &collector->counters) {
        if ((*counter)->take_burst)
            CB_TRY((*counter)->take_burst((*counter)->context, thread, &event->header));
    }
    return NULL;
}

static struct cb_error *apply_event(struct cb_collector *collector, struct cb_event_span *span,
                                    const struct cb_event *event)
{
    const struct cb_task_event *task = (const struct cb_task_event *)event;
    const struct cb_sample_event *sample = (const struct cb_sample_event *)event;
    struct cb_thread *thread;
    switch (event->type) {
    case CB_EVENT_THREAD:
        return apply_thread(collector, span, task);
    case CB_EVENT_FORK:
        return apply_fork(collector, task);
    case CB_EVENT_EXIT:
        return apply_exit(collector, task);
    case CB_EVENT_NAME:
        return apply_name(collector, (const struct cb_name_event *)event);
    case CB_EVENT_MAPPING:
        return apply_mapping(collector, (const struct cb_mapping_event *)event);
    case CB_EVENT_SAMPLE:
        if (collector->options.drops_strangers && !cb_find_process(&collector->tasks, sample->pid))
            return NULL;
        CB_TRY(meet_thread(collector, sample->pid, sample->tid, &thread));
        if (collector->tasks.attached)
            CB_TRY(cb_explore_thread(collector, thread, sample));
        return cb_apply_sample(collector, thread, sample);
    case CB_EVENT_BURST:
        return apply_burst(collector, task);
    case CB_EVENT_LOST:
        return recover_from_loss(collector);
    case CB_EVENT_THROTTLED:
        collector->throttled++;
        return NULL;
    default:
        return NULL;
    }
}

struct cb_error *cb_collector_apply(struct cb_collector *collector, struct cb_event_span *span,
                                    uint64_t until)
{
    while (span->next < span->end) {
        if (!cb_event_is_whole(span))
            return cb_error_create(
                "the program overwrote the memory that it shares with cacheblame");
        const struct cb_event *event = (const struct cb_event *)span->next;
        if (event->time > until)
            break;
        struct cb_thread *thread =
            cb_is_heap_event(event) ? cb_find_thread(&collector->tasks, span->tid) : NULL;
        if (thread) {
            CB_TRY(cb_apply_heap_events(collector, thread, span, until));
            continue;
        }
        span->next += event->size;
        collector->objects.now = event->time;
        CB_TRY(apply_event(collector, span, event));
    }
    return NULL;
}

struct cb_error *cb_collector_finish(struct cb_collector *collector)
{
    cb_map_for_each (entry, &collector->tasks.threads)
        CB_TRY(cb_settle_pending(entry->value, NULL, 0));
    return NULL;
}
