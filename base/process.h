/* SPDX-License-Identifier: MIT */
/** @file Small facts about this machine and its processes. */
#ifndef CB_BASE_PROCESS_H
#define CB_BASE_PROCESS_H

#include <sys/types.h>

#include "base/error.h"
#include "base/vector.h"

/**
 * Reads the start of a small file, as in /proc and /sys, as a string without its final newline.
 * Returns the length, or -1 with errno set and an empty string.
 */
ssize_t cb_read_small_file(char *buffer, size_t capacity, const char *path_format, ...)
    CB_PRINTF(3, 4);

/**
 * The number under which /proc lists the process or thread that we know as @p id, or 0 if that is
 * unknown. The two differ in a PID namespace that has kept the /proc of an outer one.
 */
pid_t cb_proc_id(pid_t id);
/** The process that a thread is part of, or 0. */
pid_t cb_process_of(pid_t tid);
/** Identifies our PID namespace. 0 if there is no /proc to tell. */
uint64_t cb_own_pid_namespace(void);

/** The fields of /proc/PID/stat that we use. */
struct cb_process_stat {
    char name[16];
    /** As ps shows it: R, S, T, Z and so on. */
    char state;
    bool is_exiting, is_kernel_thread;
    /** Of a zombie, as waitpid would give it. */
    int wait_status;
    pid_t parent;
    uint64_t mapped_bytes;
    /** An exec changes it, and a fork does not. 0 during an exec, or if we may not know. */
    uint64_t image;
};

/** False, with @p ret zeroed, if the process is gone or /proc does not show it. */
bool cb_read_process_stat(pid_t pid, struct cb_process_stat *ret);

/** The same for one thread, and far quicker in a process that has many. The ids are those of /proc.
 */
bool cb_read_thread_stat(pid_t pid, pid_t tid, struct cb_process_stat *ret);

/** False once every thread has exited, even if nobody has waited for the process. */
bool cb_process_is_running(pid_t pid);
/** Whether a signal has stopped it, as after Ctrl-Z. */
bool cb_process_is_stopped(pid_t pid);

/** For a running process that is not our child. Returns a descriptor to watch it by, or -1. */
int cb_watch_process(pid_t pid);
/**
 * Gives the status as waitpid would. False if the process still runs, or if its parent has taken
 * the status and the kernel is older than 6.15, which keeps no copy.
 */
bool cb_find_wait_status(int watch, pid_t pid, int *ret);

/** False unless all the bytes could be read. Any thread's id will do. */
bool cb_read_process_memory(pid_t pid, uint64_t address, void *buffer, size_t size);

/** A line of /proc/PID/maps. */
struct cb_listed_mapping {
    uint64_t start, end, file_offset, inode;
    const char *path;
    bool is_readable, is_writable, is_executable, is_shared;
};

/** Visits them in order, until an error. There are none if the process is gone or hidden. */
struct cb_error *
cb_visit_mappings(pid_t pid,
                  struct cb_error *(*visit)(void *context, const struct cb_listed_mapping *mapping),
                  void *context);

/** Whether the process has asked for huge pages there. It walks all of its page tables. */
bool cb_wants_huge_pages(pid_t pid, uint64_t address);

typedef CB_VECTOR(pid_t) cb_thread_list;

/** Appends @p pid and then its other threads. A @p pid of 0 has no others. */
CB_MUST_CHECK bool cb_list_threads(pid_t pid, cb_thread_list *threads);

const char *cb_host_name(void);

/** Allows this process as many descriptors as it may have. */
void cb_raise_descriptor_limit(void);

#endif
