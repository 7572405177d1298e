/* SPDX-License-Identifier: MIT */
/** @file Takes a simulation's input in place of its caches, to store it for a later one. */
#ifndef CB_SIM_RECORDER_H
#define CB_SIM_RECORDER_H

#include "base/batch.h"
#include "base/error.h"

/**
 * The collector has seen whatever it is given, so the objects and code locations are known.
 * Accesses come without the profiler's own and without block marks; with `within`, `skip` or
 * `limit`, only those come that would count.
 */
struct cb_recorder {
    struct cb_error *(*start_process)(struct cb_recorder *recorder, uint32_t pid);
    struct cb_error *(*end_process)(struct cb_recorder *recorder, uint32_t pid);
    struct cb_error *(*accesses)(struct cb_recorder *recorder, uint32_t pid,
                                 const struct cb_access *accesses, size_t count);
    struct cb_error *(*event)(struct cb_recorder *recorder, uint32_t pid,
                              const struct cb_event *event);
    void (*instructions)(struct cb_recorder *recorder, uint64_t count);
};

#endif
