/* SPDX-License-Identifier: MIT */
/** @file Translates a process's addresses to those of its modules. */
#ifndef CB_COLLECT_PROCESS_SEGMENTS_H
#define CB_COLLECT_PROCESS_SEGMENTS_H

#include "collect/process/tasks.h"

/* In the module layer, a block's id is the module's index, and its owner the segment's. */
#define CB_PROFILER_SEGMENT (1u << 31)
/** The module was loaded before the interposer had set itself up, and so rarely by dlopen. */
#define CB_STARTUP_SEGMENT (1u << 30)

const struct cb_segment *cb_segment_of(const struct cb_modules *modules,
                                       const struct cb_block *block);
/** Whether a block of the module layer is part of the profiler. */
bool cb_segment_is_profiler(const struct cb_block *segment);
/** Whether a block of the module layer is of a module that only another library can replace. */
bool cb_segment_is_permanent(const struct cb_process *process, const struct cb_block *segment);
/** Whether @p extent overlaps such a block. */
bool cb_overlaps_permanent_segment(const struct cb_process *process, struct cb_extent extent);
/** Translates an address in a block of the module layer. */
struct cb_frame cb_segment_frame(const struct cb_modules *modules, const struct cb_block *segment,
                                 uint64_t address);
/** Translates a code address. @p in_profiler_ret may be null. */
struct cb_frame cb_frame_at(const struct cb_process *process, uint64_t address,
                            bool *in_profiler_ret);
/** The same for a return address, whose call may be the last instruction of its segment. */
struct cb_frame cb_return_frame_at(const struct cb_process *process, uint64_t address);

#endif
