/* SPDX-License-Identifier: MIT */
#include "collect/process/tasks.h"

#include <stdio.h>

#include "base/process.h"

/** Keeps a program that starts threads or processes without end from growing its profile. */
#define MAX_ROWS 1024

void cb_process_release_visitor(void *process, const struct cb_block *block)
{
    cb_process_note_change(process, block->start, block->size);
    cb_process_disown(process, block);
}

static void destroy_process(struct cb_process *process)
{
    if (process->index)
        cb_address_index_deinit(process->index);
    free(CB_TAKE(process->index));
    struct cb_object_map *map = process->map;
    /* A process that never changed its map owns nothing in it. */
    if (map && map->context == process) {
        for (int layer = 0; layer <= CB_LAYER_REGIONS; layer++)
            cb_block_tree_visit(&map->layers[layer], cb_process_release_visitor, process);
        map->context = NULL;
    }
    cb_object_map_destroy(map);
    cb_vector_deinit(&process->tls_modules);
    cb_block_tree_deinit(&process->stack_variables);
    cb_map_remove(&process->tasks->processes, process->pid, 0);
    free(process);
}

static struct cb_process *create_process(struct cb_tasks *tasks, uint32_t pid,
                                         const struct cb_thread *parent)
{
    struct cb_process *process = malloc(sizeof(*process));
    if (!process)
        return NULL;
    *process = (struct cb_process){.serial = ++tasks->serials, .pid = pid, .tasks = tasks};
    if (parent) {
        process->map = cb_object_map_share(parent->process->map);
        process->tracking = parent->process->tracking;
        process->has_allocator_library = parent->process->has_allocator_library;
        process->mark = parent->process->mark;
        memcpy(process->name, parent->name, sizeof(process->name));
    } else {
        process->map = cb_object_map_create(cb_process_release_visitor, process);
    }
    if (process->map && cb_map_put(&tasks->processes, pid, 0, process))
        return process;
    destroy_process(process);
    return NULL;
}

/** The one thread of a forked child goes on with its parent's stack and TLS. */
static bool inherit_locals(struct cb_thread *thread, const struct cb_thread *parent)
{
    struct cb_process *process = thread->process;
    thread->stack = parent->stack;
    thread->tls = parent->tls;
    thread->thread_pointer = parent->thread_pointer;
    thread->waiting_scopes = parent->waiting_scopes;
    return cb_vector_append_all(&process->tls_modules, &parent->process->tls_modules) &&
           cb_vector_append_all(&thread->slots, &parent->slots) &&
           cb_block_tree_copy(&parent->process->stack_variables, &process->stack_variables);
}

struct cb_error *cb_thread_create(struct cb_tasks *tasks, uint32_t pid, uint32_t tid,
                                  const struct cb_thread *parent, struct cb_thread **ret)
{
    CB_AUTO_FREE struct cb_thread *thread = calloc(1, sizeof(*thread));
    CB_TRY_ALLOC(thread);
    struct cb_process *process = cb_find_process(tasks, pid);
    CB_TRY_ALLOC(process || (process = create_process(tasks, pid, parent)));
    if (!cb_map_put(&tasks->threads, tid, 0, thread)) {
        if (!process->threads)
            destroy_process(process);
        return &cb_out_of_memory;
    }
    thread->tid = tid;
    thread->process = process;
    memcpy(thread->name, parent ? parent->name : process->name, sizeof(thread->name));
    thread->next = process->threads;
    process->threads = thread;
    *ret = CB_TAKE(thread);
    CB_TRY_ALLOC(!parent || (*ret)->next || inherit_locals(*ret, parent));
    return NULL;
}

void cb_thread_destroy(struct cb_thread *thread)
{
    struct cb_process *process = thread->process;
    struct cb_thread **link = &process->threads;
    while (*link != thread)
        link = &(*link)->next;
    *link = thread->next;
    cb_map_remove(&process->tasks->threads, thread->tid, 0);
    cb_vector_deinit(&thread->pending);
    cb_vector_deinit(&thread->slots);
    cb_vector_deinit(&thread->stack_top);
    free(thread->paths);
    free(thread);
    if (!process->threads)
        destroy_process(process);
}

void cb_tasks_deinit(struct cb_tasks *tasks)
{
    /* Nobody needs live sizes any more, so skip the walk over every block. */
    cb_map_for_each (entry, &tasks->processes) {
        struct cb_process *process = entry->value;
        cb_object_map_destroy(CB_TAKE(process->map));
    }
    while (tasks->threads.count)
        cb_thread_destroy(cb_map_next(&tasks->threads, NULL)->value);
    cb_map_deinit(&tasks->threads);
    cb_map_deinit(&tasks->processes);
    cb_perf_maps_deinit(&tasks->perf_maps);
    cb_vector_deinit(&tasks->process_rows);
    cb_vector_deinit(&tasks->thread_rows);
}

static void set_name(char *to, const char *name)
{
    snprintf(to, CB_TASK_NAME_SIZE, "%.*s", CB_TASK_NAME_SIZE - 1, name);
}

void cb_thread_rename(struct cb_thread *thread, const char *name)
{
    struct cb_process *process = thread->process;
    struct cb_tasks *tasks = process->tasks;
    set_name(thread->name, name);
    if (thread->row && thread->row <= MAX_ROWS)
        set_name(tasks->thread_rows.items[thread->row - 1].name, name);
    if (thread->tid != process->pid)
        return;
    set_name(process->name, name);
    if (process->row && process->row <= MAX_ROWS)
        set_name(tasks->process_rows.items[process->row - 1].name, name);
}

void cb_process_set_tracking(struct cb_process *process, enum cb_tracking tracking)
{
    process->tracking = tracking;
    cb_process_note_change(process, 0, UINT64_MAX);
    if (process->row)
        process->tasks->process_rows.items[process->row - 1].tracking = tracking;
}

void cb_process_check_departure(const struct cb_process *process)
{
    struct cb_process_stat stat;
    if (cb_read_process_stat((pid_t)process->pid, &stat) && !stat.is_exiting)
        set_name(process->tasks->privileged, stat.name);
}

static bool add_process_row(struct cb_tasks *tasks, struct cb_process *process)
{
    struct cb_task_row row = {.id = process->pid, .tracking = process->tracking};
    set_name(row.name, process->name);
    if (tasks->process_rows.count == MAX_ROWS)
        row = (struct cb_task_row){.tracking = CB_TRACKS_HEAP, .name = "(others)"};
    if (tasks->process_rows.count <= MAX_ROWS && !cb_vector_push(&tasks->process_rows, row))
        return false;
    process->row = tasks->process_rows.count;
    return true;
}

struct cb_error *cb_thread_row(struct cb_thread *thread, uint32_t *ret)
{
    struct cb_process *process = thread->process;
    struct cb_tasks *tasks = process->tasks;
    if (!thread->row) {
        CB_TRY_ALLOC(process->row || add_process_row(tasks, process));
        struct cb_task_row row = {.id = thread->tid, .process = process->row - 1};
        set_name(row.name, thread->name);
        size_t index = tasks->thread_rows.count;
        if (index >= MAX_ROWS) {
            /* One row for the rest of each process, so that processes still add up. */
            row = (struct cb_task_row){.process = row.process, .name = "(others)"};
            for (index = MAX_ROWS; index < tasks->thread_rows.count &&
                                   tasks->thread_rows.items[index].process != row.process;)
                index++;
        }
        CB_TRY_ALLOC(index < tasks->thread_rows.count || cb_vector_push(&tasks->thread_rows, row));
        thread->row = index + 1;
    }
    *ret = thread->row - 1;
    return NULL;
}

static void write_note(const struct cb_tasks *tasks, enum cb_tracking tracking, const char *what,
                       struct cb_writer *writer)
{
    const char *name = NULL;
    bool several = false;
    cb_vector_for_each (row, &tasks->process_rows) {
        if (row->tracking != tracking)
            continue;
        name = name ?: row->name;
        several |= strcmp(name, row->name) != 0;
    }
    if (name)
        cb_write_note(writer, "%s%s %s", name, several ? " and other programs" : "", what);
}

void cb_tasks_write(const struct cb_tasks *tasks, struct cb_writer *writer)
{
    for (size_t i = 0; i < tasks->process_rows.count; i++) {
        const struct cb_task_row *row = &tasks->process_rows.items[i];
        cb_write_row_with_id(writer, i, &(struct cb_profile_process){row->id, row->name});
    }
    for (size_t i = 0; i < tasks->thread_rows.count; i++) {
        const struct cb_task_row *row = &tasks->thread_rows.items[i];
        cb_write_row_with_id(writer, i,
                             &(struct cb_profile_thread){row->process, row->id, row->name});
    }
}

void cb_tasks_write_notes(const struct cb_tasks *tasks, struct cb_writer *writer)
{
    if (tasks->attached) {
        cb_write_note(writer,
                      "The process was already running, so heap blocks have no names: they "
                      "are in \"untracked heap\" and the anonymous rows. To name them, "
                      "have cacheblame start it, as in `cacheblame record -- COMMAND`, or for "
                      "sampling start it with LD_PRELOAD=libcacheblame.so.");
        return;
    }
    write_note(tasks, CB_TRACKS_NOTHING,
               "did not load libcacheblame.so, so heap blocks there have no names. Static and "
               "set-ID programs ignore LD_PRELOAD, a cleared environment drops it, and another "
               "user or IPC namespace cannot reach the collector.",
               writer);
    write_note(tasks, CB_TRACKS_MAPPINGS,
               "used a malloc that comes before libcacheblame.so, so heap blocks there have no "
               "names. It is defined in the executable, or earlier in LD_PRELOAD.",
               writer);
    if (*tasks->privileged)
        cb_write_note(writer,
                      "%s and its descendants are missing: the kernel stops sampling a process "
                      "that runs a set-ID program.",
                      tasks->privileged);
    if (*tasks->bypassed_in)
        cb_write_note(writer,
                      "%s loaded a library with RTLD_DEEPBIND or dlmopen, which allocates and "
                      "frees unseen. Its blocks have no names, and may count for a block that it "
                      "freed.",
                      tasks->bypassed_in);
}
