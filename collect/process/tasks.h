/* SPDX-License-Identifier: MIT */
/** @file The processes and threads that are being followed. */
#ifndef CB_COLLECT_PROCESS_TASKS_H
#define CB_COLLECT_PROCESS_TASKS_H

#include "base/map.h"
#include "collect/counting.h"
#include "collect/objects/objects.h"
#include "collect/process/address_index.h"
#include "collect/process/modules.h"
#include "collect/process/perf_maps.h"
#include "symbolize/object_map.h"

#define CB_TASK_NAME_SIZE 16

enum cb_tracking {
    /** The interposer is not in the process. */
    CB_TRACKS_NOTHING,
    CB_TRACKS_MAPPINGS,
    CB_TRACKS_HEAP,
};

/** What the profile keeps of a thread or process that had a sample. */
struct cb_task_row {
    /** The pid or tid, or 0 in the row that stands for all beyond the limit. */
    uint32_t id;
    /** For a thread, its process's row. */
    uint32_t process;
    /** For a process. */
    enum cb_tracking tracking;
    char name[CB_TASK_NAME_SIZE];
};

/** A module's block, at an offset from the start of each thread's static TLS. */
struct cb_tls_module {
    struct cb_module *module;
    uint64_t offset;
};

/** Where a variable is in a frame that has not returned. */
struct cb_stack_slot {
    const struct cb_stack_variable *variable;
    struct cb_module *module;
    uint64_t bias;
    struct cb_extent extent;
    /** The stack pointer once it was made, and an address that tells its frame from others. */
    uint64_t floor, frame;
    /** The stack grew by one page, as it does while a prologue probes a large frame. */
    bool in_steps;
    /** False until its DWARF scope is entered, and while a rival (sharing its bytes) has them. */
    bool occupied;
};

/** The `owner` of a stack variable's block that may lack its first bytes. No process has it. */
#define CB_START_UNKNOWN UINT32_MAX

/** One program image: an exec ends it and starts another. */
struct cb_process {
    /** Marks its blocks, to tell them from those that it inherited. Unique, unlike the pid. */
    uint32_t serial;
    /** Grows whenever its map may have changed. */
    uint64_t changes;
    uint32_t pid;
    /** 0, or a thread to read /proc through, since the first has ended. */
    uint32_t stand_in;
    /** One more than its row's index, or 0. */
    uint32_t row;
    bool has_allocator_library;
    enum cb_tracking tracking;
    char name[CB_TASK_NAME_SIZE];
    struct cb_object_map *map;
    /** Null until a follower has made one. */
    struct cb_address_index *index;
    /** The last mark of cacheblame.h that it or an ancestor passed. */
    enum {
        CB_UNMARKED,
        CB_STARTED,
        CB_STOPPED
    } mark;
    CB_VECTOR(struct cb_tls_module) tls_modules;
    /** The occupied slots of all its threads. Only a tracer reports them. */
    struct cb_block_tree stack_variables;
    struct cb_thread *threads;
    struct cb_tasks *tasks;
};

struct cb_thread {
    uint32_t tid, row;
    /** As in cb_event_span, of its latest THREAD event. */
    uint32_t greeting;
    char name[CB_TASK_NAME_SIZE];
    struct cb_process *process;
    struct cb_thread *next;
    /** CB_PATH_SLOTS entries, or null. */
    struct cb_call_path **paths;
    /** The block or pages being resized; its start is 0 if there are none. */
    struct cb_block moving;
    enum cb_layer moving_layer;
    CB_VECTOR(struct cb_pending) pending;
    /** Regions that end with the thread. */
    struct cb_extent stack, tls;
    uint64_t thread_pointer;
    /** Outermost first. */
    CB_VECTOR(struct cb_stack_slot) slots;
    /** The code that covers all unoccupied slots' DWARF scopes, and a part known to be in none. */
    struct cb_extent waiting_scopes, quiet_code;
    /** At its latest sample, with the top of its stack then, and at its latest pthread_create. */
    struct cb_stack_registers sampled_at, started_thread_at;
    CB_VECTOR(uint64_t) stack_top;
    /** The interposer is setting itself up on this thread. */
    bool in_setup;
    /** Its stack and TLS have been looked for from outside. */
    bool explored;
};

struct cb_tasks {
    struct cb_objects *objects;
    struct cb_modules *modules;
    struct cb_perf_maps perf_maps;
    struct cb_map processes, threads;
    CB_VECTOR(struct cb_task_row) process_rows, thread_rows;
    uint32_t serials, greetings;
    /** The processes were already running, so none has the interposer. */
    bool attached;
    /** Allocations are not seen, so large anonymous mappings get a row each. */
    bool by_mapping;
    /** A program with a library that passes the interposer by, or empty. */
    char bypassed_in[CB_TASK_NAME_SIZE];
    /** A program that the kernel would not let us follow, or empty. */
    char privileged[CB_TASK_NAME_SIZE];
};

void cb_tasks_deinit(struct cb_tasks *tasks);

static inline struct cb_thread *cb_find_thread(const struct cb_tasks *tasks, uint32_t tid)
{
    return cb_map_get(&tasks->threads, tid, 0);
}

static inline struct cb_process *cb_find_process(const struct cb_tasks *tasks, uint32_t pid)
{
    return cb_map_get(&tasks->processes, pid, 0);
}

static inline bool cb_thread_is_alone(const struct cb_thread *thread)
{
    return thread->process->threads == thread && !thread->next;
}

/** The id through which the process's memory and its files in /proc can be read. */
static inline uint32_t cb_process_live_id(const struct cb_process *process)
{
    return process->stand_in ?: process->pid;
}

/** Adds a thread, and its process if that is new: a copy of @p parent's, or empty without one. */
struct cb_error *cb_thread_create(struct cb_tasks *tasks, uint32_t pid, uint32_t tid,
                                  const struct cb_thread *parent, struct cb_thread **ret);
/** Its process ends with its last thread. */
void cb_thread_destroy(struct cb_thread *thread);

void cb_thread_rename(struct cb_thread *thread, const char *name);
void cb_process_set_tracking(struct cb_process *process, enum cb_tracking tracking);
/** The kernel reports the exec of a set-ID program as an exit. This notes one that still runs. */
void cb_process_check_departure(const struct cb_process *process);

/** The index of the thread's row, which is made on first use. */
struct cb_error *cb_thread_row(struct cb_thread *thread, uint32_t *ret);

/** Call for addresses whose object changes. */
static inline void cb_process_note_change(struct cb_process *process, uint64_t start, uint64_t size)
{
    if (process->index)
        cb_address_index_forget(process->index, start, size);
}

/** Takes a block that leaves the process's heap or regions off its object's live size. */
static inline void cb_process_disown(struct cb_process *process, const struct cb_block *block)
{
    if (block->owner == process->serial)
        cb_object_shrink(process->tasks->objects, block->id, block->size);
}

/** Does both of the above, as a cb_block_visitor. */
void cb_process_release_visitor(void *process, const struct cb_block *block);

/** Call before any change to the process's map. */
CB_MUST_CHECK static inline bool cb_process_own_map(struct cb_process *process)
{
    if (cb_unlikely(process->map->sharers > 1) && !cb_object_map_unshare(&process->map))
        return false;
    process->map->context = process;
    process->changes++;
    return true;
}

void cb_tasks_write(const struct cb_tasks *tasks, struct cb_writer *writer);
/** Says which programs the interposer could not follow. */
void cb_tasks_write_notes(const struct cb_tasks *tasks, struct cb_writer *writer);

#endif
