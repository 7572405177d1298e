/* SPDX-License-Identifier: MIT */
/** @file Small facts about this machine and its processes. */
#ifndef CB_BASE_PROCESS_H
#define CB_BASE_PROCESS_H

#include <sys/types.h>

#include "base/vector.h"

/**
 * Reads the start of a small file, as in /proc and /sys, as a string without its final newline.
 * Returns the length, or -1 with errno set and an empty string.
 */
ssize_t cb_read_small_file(char *buffer, size_t capacity, const char *path_format, ...)
    CB_PRINTF(3, 4);

/** False once every thread has exited, even if nobody has waited for the process. */
bool cb_process_is_running(pid_t pid);
/** By a signal, as after Ctrl-Z. */
bool cb_process_is_stopped(pid_t pid);

/** False unless all the bytes could be read. Any thread's id will do. */
bool cb_read_process_memory(pid_t pid, uint64_t address, void *buffer, size_t size);

typedef CB_VECTOR(pid_t) cb_thread_list;

/** Appends @p pid and then its other threads. For a @p pid of 0, only that. */
CB_MUST_CHECK bool cb_list_threads(pid_t pid, cb_thread_list *threads);

const char *cb_host_name(void);

/** Allows this process as many descriptors as it may have. */
void cb_raise_descriptor_limit(void);

#endif
