/* SPDX-License-Identifier: MIT */
/** @file Keeps the module and mapping layers of each object map in step with the kernel. */
#ifndef CB_COLLECT_MAPPINGS_H
#define CB_COLLECT_MAPPINGS_H

#include "collect/modules.h"
#include "collect/tasks.h"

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
/** The same for a return address, whose call may be the last instruction of its segment. */
struct cb_frame cb_return_frame_at(const struct cb_modules *modules,
                                   const struct cb_process *process, uint64_t address);

#endif
