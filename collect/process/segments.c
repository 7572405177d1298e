/* SPDX-License-Identifier: MIT */
#include "collect/process/segments.h"

bool cb_segment_is_profiler(const struct cb_block *segment)
{
    return segment->owner & CB_PROFILER_SEGMENT;
}

bool cb_segment_is_permanent(const struct cb_process *process, const struct cb_block *segment)
{
    return segment->owner & CB_STARTUP_SEGMENT && process->tracking != CB_TRACKS_NOTHING;
}

bool cb_overlaps_permanent_segment(const struct cb_process *process, struct cb_extent extent)
{
    const struct cb_block *segment =
        cb_block_tree_next(&process->map->layers[CB_LAYER_MODULES], extent.start);
    return segment && segment->start < extent.end && cb_segment_is_permanent(process, segment);
}

const struct cb_segment *cb_segment_of(const struct cb_modules *modules,
                                       const struct cb_block *block)
{
    size_t count;
    return &cb_module_segments(modules->all.items[block->id],
                               &count)[block->owner & ~(CB_PROFILER_SEGMENT | CB_STARTUP_SEGMENT)];
}

struct cb_frame cb_segment_frame(const struct cb_modules *modules, const struct cb_block *segment,
                                 uint64_t address)
{
    return (struct cb_frame){modules->all.items[segment->id],
                             address - segment->start + cb_segment_of(modules, segment)->address};
}

struct cb_frame cb_frame_at(const struct cb_process *process, uint64_t address,
                            bool *in_profiler_ret)
{
    struct cb_extent extent = {0, UINT64_MAX};
    const struct cb_block *segment =
        cb_block_tree_find(&process->map->layers[CB_LAYER_MODULES], address, &extent);
    if (in_profiler_ret)
        *in_profiler_ret = segment && cb_segment_is_profiler(segment);
    return segment ? cb_segment_frame(process->tasks->modules, segment, address)
                   : (struct cb_frame){NULL, address};
}

struct cb_frame cb_return_frame_at(const struct cb_process *process, uint64_t address)
{
    struct cb_frame frame = cb_frame_at(process, address - 1, NULL);
    frame.address++;
    return frame;
}
