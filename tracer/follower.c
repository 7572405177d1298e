/* SPDX-License-Identifier: MIT */
#include "tracer/follower.h"

#include "collect/process/segments.h"
#include "collect/process/stack_variables.h"
#include "tracer/state.h"

/** Each thread and forked process takes memory, so these bound what a damaged trace can claim. */
#define MAX_THREADS 4096
#define MAX_HEIRS 16384

static void reset(void *context)
{
    struct cb_follower *follower = context;
    follower->status.counted_accesses = follower->status.skipped = 0;
    follower->status.reached_limit = false;
}

static struct cb_error *describe(void *context, const struct cb_tally *tally,
                                 struct cb_writer *writer)
{
    (void)tally;
    const struct cb_follower *follower = context;
    const struct cb_counted_part *part = &follower->options.part;
    const struct cb_follower_status *status = &follower->status;
    struct cb_run_description *description = cb_writer_run(writer);
    description->within = part->within;
    description->skip = part->skip;
    description->skips_to_start = part->skips_to_start;
    description->limit = part->limit;
    description->accesses = status->counted_accesses;
    description->all_accesses = status->accesses - status->hinted;
    description->instructions = status->instructions;
    description->threads = status->most_threads;
    if (part->within && !status->entered)
        cb_write_note(writer, CB_NEVER_ENTERED_NOTE, part->within);
    else if (part->skips_to_start && !status->has_started)
        cb_write_note(writer, CB_NEVER_STARTED_NOTE);
    else if (part->skip && !status->counted_accesses)
        cb_write_note(writer, "Nothing was counted: --skip passed over all %ju accesses.",
                      (uintmax_t)status->skipped);
    if (status->undecoded_at)
        cb_write_note(
            writer,
            "The tracer could not run an %sinstruction in %s, so the program got SIGILL there.",
            status->undecoded_is_avx512 ? "AVX-512 " : "", status->undecoded_at);
    return NULL;
}

struct cb_error *cb_follower_create(const struct cb_follower_options *options,
                                    struct cb_collector *collector, struct cb_follower **ret)
{
    struct cb_follower *follower = *ret = calloc(1, sizeof(*follower));
    CB_TRY_ALLOC(follower);
    follower->options = *options;
    follower->collector = collector;
    follower->counter = (struct cb_counter){follower, .reset = reset, .write = describe};
    return cb_collector_add_counter(collector, &follower->counter);
}

static void destroy_thread(struct cb_traced_thread *thread)
{
    if (thread)
        cb_vector_deinit(&thread->stack.calls);
    free(thread);
}

static void destroy_process(struct cb_traced_process *process)
{
    if (!process)
        return;
    for (size_t i = 0; i < CB_MAX_SINKS; i++)
        free(process->memos[i]);
    cb_map_for_each (entry, &process->threads)
        destroy_thread(entry->value);
    free(process->transfers.hints);
    cb_map_deinit(&process->threads);
    cb_vector_deinit(&process->points);
    free(process);
}

static void destroy_sink(const struct cb_sink *sink)
{
    if (sink->destroy)
        sink->destroy(sink->context);
}

void cb_follower_destroy(struct cb_follower *follower)
{
    if (!follower)
        return;
    for (size_t i = 0; i < follower->sink_count; i++)
        destroy_sink(&follower->sinks[i]);
    cb_map_for_each (entry, &follower->processes)
        destroy_process(entry->value);
    cb_map_for_each (entry, &follower->heirs)
        destroy_process(entry->value);
    cb_map_deinit(&follower->processes);
    cb_map_deinit(&follower->heirs);
    free((char *)follower->status.undecoded_at);
    free(follower);
}

struct cb_error *cb_follower_add_sink(struct cb_follower *follower, struct cb_sink sink,
                                      const struct cb_counter *counter)
{
    if (follower->sink_count == CB_MAX_SINKS) {
        destroy_sink(&sink);
        return cb_error_create("a run has at most %d sinks", CB_MAX_SINKS);
    }
    follower->sinks[follower->sink_count++] = sink;
    if (!follower->options.drops_uncounted)
        follower->warm_up = CB_MAX(follower->warm_up, sink.warm_up ?: UINT64_MAX);
    return counter ? cb_collector_add_counter(follower->collector, counter) : NULL;
}

struct cb_collector *cb_follower_collector(const struct cb_follower *follower)
{
    return follower->collector;
}

const struct cb_follower_status *cb_follower_status(const struct cb_follower *follower)
{
    return &follower->status;
}

static bool switch_thread(struct cb_traced_process *process, uint32_t tid)
{
    process->tid = tid;
    if ((process->running = cb_map_get(&process->threads, tid, 0)))
        return true;
    process->running = calloc(1, sizeof(*process->running));
    if (process->running && !cb_map_put(&process->threads, tid, 0, process->running))
        free(CB_TAKE(process->running));
    return process->running;
}

/** Copies the calls that the forking thread is in. False if memory ran out. */
static bool inherit_calls(struct cb_traced_process *child, const struct cb_traced_process *parent)
{
    struct cb_call_stack *stack = &child->running->stack;
    memset(&stack->calls, 0, sizeof(stack->calls));
    size_t size = parent->transfers.size;
    if (!size)
        return true;
    if (!(child->transfers.hints = malloc(size)))
        return false;
    memcpy(child->transfers.hints, parent->transfers.hints, child->transfers.size = size);
    return !parent->running || cb_vector_append_all(&stack->calls, &parent->running->stack.calls);
}

/** A child of @p parent, or with null a process that knows only the uncounted point. */
static struct cb_traced_process *create_process(uint32_t pid,
                                                const struct cb_traced_process *parent)
{
    struct cb_traced_process *process = calloc(1, sizeof(*process));
    size_t points = parent ? parent->points.count : 1;
    if (!process || !(process->points.items = calloc(points, sizeof(struct cb_point))) ||
        !switch_thread(process, pid)) {
        destroy_process(process);
        return NULL;
    }
    process->pid = pid;
    process->points.count = process->points.capacity = points;
    if (!parent)
        return process;
    memcpy(process->points.items, parent->points.items, points * sizeof(struct cb_point));
    process->first_hinted = parent->first_hinted;
    process->last_hinted = parent->last_hinted;
    if (parent->running)
        *process->running = *parent->running;
    if (inherit_calls(process, parent))
        return process;
    destroy_process(process);
    return NULL;
}

bool cb_follower_has_forked(const struct cb_follower *follower, uint32_t pid)
{
    return cb_map_get(&follower->heirs, pid, 0);
}

/** Zeroes the sinks' memos of @p count points from @p first on, after making room for them. */
static struct cb_error *clear_memos(const struct cb_follower *follower,
                                    struct cb_traced_process *process, size_t first, size_t count)
{
    size_t capacity = process->points.capacity;
    for (size_t i = 0; i < follower->sink_count; i++) {
        size_t size = follower->sinks[i].memo_size;
        if (!size)
            continue;
        if (capacity > process->memo_capacity) {
            char *grown = reallocarray(process->memos[i], capacity, size);
            CB_TRY_ALLOC(grown);
            process->memos[i] = grown;
        }
        memset(process->memos[i] + first * size, 0, count * size);
    }
    process->memo_capacity = capacity;
    return NULL;
}

struct cb_error *cb_follower_start_process(struct cb_follower *follower, uint32_t pid)
{
    struct cb_traced_process *process =
        cb_map_remove(&follower->heirs, pid, 0) ?: create_process(pid, NULL);
    if (!process || !cb_map_put(&follower->processes, pid, 0, process)) {
        destroy_process(process);
        return &cb_out_of_memory;
    }
    CB_TRY(clear_memos(follower, process, 0, process->points.count));
    CB_TELL_SINKS(follower, start_process, pid);
    return NULL;
}

struct cb_error *cb_follower_end_process(struct cb_follower *follower, uint32_t pid)
{
    destroy_process(cb_map_remove(&follower->processes, pid, 0));
    CB_TRY(cb_collector_end_process(follower->collector, pid));
    CB_TELL_SINKS(follower, end_process, pid);
    return NULL;
}

static struct cb_error *note_fork(struct cb_follower *follower,
                                  const struct cb_traced_process *parent, uint32_t pid)
{
    destroy_process(cb_map_remove(&follower->heirs, pid, 0));
    if (follower->heirs.count == MAX_HEIRS)
        return cb_error_create("over %d processes were forked and never ran", MAX_HEIRS);
    struct cb_traced_process *heir = create_process(pid, parent);
    if (heir && cb_map_put(&follower->heirs, pid, 0, heir))
        return NULL;
    destroy_process(heir);
    return &cb_out_of_memory;
}

static struct cb_frame frame_at(const struct cb_follower *follower,
                                const struct cb_traced_process *process, uint64_t code)
{
    const struct cb_process *known = cb_collector_process(follower->collector, process->pid);
    return known ? cb_frame_at(known, code, NULL) : (struct cb_frame){NULL, code};
}

static struct cb_error *place_within(struct cb_follower *follower,
                                     const struct cb_traced_process *process,
                                     const struct cb_point_event *event, struct cb_point *point)
{
    struct cb_frame frame = frame_at(follower, process, event->block_end ?: event->code);
    if (!frame.module)
        return NULL;
    CB_TRY(cb_code_is_within(cb_collector_namer(follower->collector), frame,
                             follower->options.part.within, &point->inside));
    follower->status.entered |= point->inside;
    uint64_t start = frame.address, end;
    if (event->block_end)
        cb_module_function_bounds(frame.module, frame.address, &start, &end);
    point->block.function = event->block_end - (frame.address - start);
    point->block.may_call_from_inside = point->inside && event->block_exit != CB_EXIT_RETURN;
    return NULL;
}

static struct cb_error *define_point(struct cb_follower *follower,
                                     struct cb_traced_process *process,
                                     const struct cb_point_event *event)
{
    uint32_t id = event->header.value;
    if (id == CB_UNCOUNTED_POINT) {
        struct cb_thread *thread = cb_collector_thread(follower->collector, process->tid);
        return thread ? cb_enter_scope(thread, event->code) : NULL;
    }
    /* Ids are given in order. */
    if (id > process->points.count)
        return NULL;
    struct cb_point point = {.code = event->code};
    if (event->block_end)
        point.block = (struct cb_block_facts){.calls = event->block_exit == CB_EXIT_CALL,
                                              .last_offset = event->block_end - event->code};
    else if (event->hint <= CB_HINT_NON_TEMPORAL)
        point.hint = event->hint;
    if (point.hint) {
        process->first_hinted = CB_MIN(process->first_hinted ?: id, id);
        process->last_hinted = CB_MAX(process->last_hinted, id);
    }
    if (follower->options.follows_calls)
        CB_TRY(cb_transfer_table_set(&process->transfers, id,
                                     event->block_end ? CB_HINT_NONE : event->hint));
    if (follower->options.part.within)
        CB_TRY(place_within(follower, process, event, &point));
    if (id < process->points.count)
        process->points.items[id] = point;
    else
        CB_TRY_ALLOC(cb_vector_push(&process->points, point));
    return clear_memos(follower, process, id, 1);
}

static struct cb_error *follow_tasks(struct cb_follower *follower,
                                     struct cb_traced_process *process,
                                     const struct cb_task_event *event)
{
    if (event->header.type == CB_EVENT_FORK)
        return event->pid == process->pid ? NULL : note_fork(follower, process, event->pid);
    if (event->header.type == CB_EVENT_THREAD) {
        CB_TRY_ALLOC(switch_thread(process, event->tid));
        follower->status.most_threads =
            CB_MAX(follower->status.most_threads, process->threads.count);
        return process->threads.count > MAX_THREADS
                   ? cb_error_create("a process has over %d threads at once", MAX_THREADS)
                   : NULL;
    }
    if (event->tid == process->tid)
        process->running = NULL;
    destroy_thread(cb_map_remove(&process->threads, event->tid, 0));
    return NULL;
}

static struct cb_error *tell_collector(struct cb_follower *follower,
                                       const struct cb_traced_process *process,
                                       struct cb_event *event)
{
    /* The collector's clock is the count of accesses. */
    event->time = follower->status.accesses;
    struct cb_event_span span = {
        .next = (const char *)event, (const char *)event + event->size, process->tid};
    return cb_collector_apply(follower->collector, &span, UINT64_MAX);
}

static struct cb_error *apply_event(struct cb_follower *follower, struct cb_traced_process *process,
                                    struct cb_event *event)
{
    const struct cb_task_event *task = (const struct cb_task_event *)event;
    const struct cb_undecoded_event *undecoded = (const struct cb_undecoded_event *)event;
    switch (event->type) {
    case CB_EVENT_PAUSE:
        if (process->running && (event->value || process->running->pauses))
            process->running->pauses += event->value ? 1 : -1;
        return NULL;
    case CB_EVENT_POINT:
        CB_TRY(define_point(follower, process, (const struct cb_point_event *)event));
        break;
    case CB_EVENT_UNDECODED:
        CB_TRY(
            cb_note_undecoded(follower, frame_at(follower, process, undecoded->code), undecoded));
        break;
    case CB_EVENT_THREAD:
    case CB_EVENT_FORK:
    case CB_EVENT_EXIT:
        CB_TRY(follow_tasks(follower, process, task) ?: tell_collector(follower, process, event));
        break;
    default:
        follower->status.has_started |= event->type == CB_EVENT_MARK && event->value;
        CB_TRY(tell_collector(follower, process, event));
    }
    if (event->type == CB_EVENT_EXIT)
        CB_TELL_SINKS(follower, end_thread, process->pid, task->tid);
    CB_TELL_SINKS(follower, take_event, process->pid, event);
    return NULL;
}

/** Ends a stretch where it enters a DWARF scope, whose variables may reuse stack bytes. */
static struct cb_error *hand_on_by_scope(struct cb_follower *follower,
                                         struct cb_traced_process *process,
                                         const struct cb_batch *batch, size_t first, size_t end)
{
    struct cb_thread *thread =
        first < end ? cb_collector_thread(follower->collector, process->tid) : NULL;
    if (!thread)
        return NULL;
    for (size_t i = thread->waiting_scopes.end ? first : end; i < end; i++) {
        uint32_t id = cb_access_point(batch->accesses[i].info);
        uint64_t code = id < process->points.count ? process->points.items[id].code : 0;
        if (cb_likely(!cb_may_enter_scope(thread, code)) || !cb_is_waiting_scope(thread, code))
            continue;
        CB_TRY(cb_hand_on(follower, process, thread, batch, first, i));
        first = i;
        CB_TRY(cb_enter_scope(thread, code));
        CB_TELL_SINKS(follower, enter_scope, process->pid, code);
    }
    return cb_hand_on(follower, process, thread, batch, first, end);
}

struct cb_error *cb_follower_apply(struct cb_follower *follower, uint32_t pid,
                                   const struct cb_batch *batch)
{
    struct cb_traced_process *process = cb_map_get(&follower->processes, pid, 0);
    follower->status.instructions += batch->instructions;
    for (size_t i = 0; i < follower->sink_count; i++) {
        if (follower->sinks[i].start_batch)
            follower->sinks[i].start_batch(follower->sinks[i].context, batch);
    }
    struct cb_task_event turn = {
        {CB_EVENT_THREAD, sizeof(turn), 0, 0}, .pid = pid, .tid = batch->tid};
    if (batch->tid &&
        (batch->tid != process->tid || !cb_collector_thread(follower->collector, batch->tid)))
        CB_TRY(apply_event(follower, process, &turn.header));
    char *next = batch->events, *end = next ? next + batch->event_bytes : NULL;
    size_t done = 0;
    while (next < end) {
        struct cb_event *event = (struct cb_event *)next;
        if (!cb_event_is_whole(&(struct cb_event_span){.next = next, end, 0}) ||
            event->time < done || event->time > batch->access_count)
            return cb_error_create("the program overwrote the tracer's memory");
        next += event->size;
        CB_TRY(hand_on_by_scope(follower, process, batch, done, event->time));
        done = event->time;
        CB_TRY(apply_event(follower, process, event));
    }
    return hand_on_by_scope(follower, process, batch, done, batch->access_count);
}
