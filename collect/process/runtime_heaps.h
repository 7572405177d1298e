/* SPDX-License-Identifier: MIT */
/**
 * @file The heaps of Java, Go and Python.
 *
 * Their runtimes allocate on behalf of code that has no debug information, so a call path would
 * name only the runtime's insides. Each heap is one object, with a note that says so.
 */
#ifndef CB_COLLECT_PROCESS_RUNTIME_HEAPS_H
#define CB_COLLECT_PROCESS_RUNTIME_HEAPS_H

#include "collect/process/tasks.h"

/** Whether the kernel's @p mapping is a part of Go's heap. Go maps it without the C library. */
bool cb_is_go_arena(const struct cb_process *process, const struct cb_mapping *mapping);
/** Null if memory ran out. */
struct cb_object *cb_go_heap(struct cb_objects *objects, const struct cb_mapping *arena);

/** If the Python interpreter allocates on @p path, swaps it for the path of Python's heap. */
struct cb_error *cb_divert_python_path(struct cb_objects *objects, struct cb_call_path **path);
/** The same where the JVM or Go maps memory. It reads symbols, so it is not for every malloc. */
struct cb_error *cb_divert_mapping_path(struct cb_objects *objects, struct cb_call_path **path);

#endif
