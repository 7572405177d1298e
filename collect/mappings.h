/* SPDX-License-Identifier: MIT */
/** @file Keeps the module and mapping layers of each object map in step with the kernel. */
#ifndef CB_COLLECT_MAPPINGS_H
#define CB_COLLECT_MAPPINGS_H

#include <limits.h>
#include <time.h>

#include "collect/collector.h"
#include "collect/tasks.h"

/** Every file that has been loaded anywhere. A zeroed one is empty. */
struct cb_modules {
    CB_VECTOR(struct cb_module *) all;
    struct cb_map numbers_by_file;
    /** Null if the processes are live. */
    struct cb_binary_opener *opener;
    /** Some file could not be opened for that reason. */
    bool lacked_descriptors;
    time_t started;
    /** The first file that was replaced before it could be opened, or empty. */
    char replaced[NAME_MAX + 1];
};

void cb_modules_deinit(struct cb_modules *modules);
/** Says which names are missing, and why. */
void cb_modules_write_notes(const struct cb_modules *modules, struct cb_writer *writer);

struct cb_mapping {
    uint64_t address, size, file_offset;
    bool executable;
    const char *path;
    /** 0 if unknown. */
    uint64_t inode;
};

struct cb_error *cb_apply_mapping(struct cb_modules *modules, struct cb_thread *thread,
                                  const struct cb_mapping *mapping);
/** Applies the mappings that the thread's process has right now, if it still runs. */
struct cb_error *cb_read_mappings(struct cb_modules *modules, struct cb_thread *thread);

/** Whether a block of the module layer is part of the profiler. */
bool cb_segment_is_profiler(const struct cb_block *segment);
/** Translates an address in a block of the module layer. */
struct cb_frame cb_segment_frame(const struct cb_modules *modules, const struct cb_block *segment,
                                 uint64_t address);
/** Translates a code address. @p in_profiler_ret may be null. */
struct cb_frame cb_frame_at(const struct cb_modules *modules, const struct cb_process *process,
                            uint64_t address, bool *in_profiler_ret);

#endif
