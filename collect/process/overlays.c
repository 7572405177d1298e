/* SPDX-License-Identifier: MIT */
#include "collect/process/overlays.h"

#include "collect/process/mappings.h"
#include "symbolize/naming/known_code.h"

/** The program's own mapping that holds all of @p extent, or null. */
static const struct cb_object *mapping_around(const struct cb_process *process,
                                              struct cb_extent extent)
{
    const struct cb_block *region = cb_block_tree_find(
        &process->map->layers[CB_LAYER_REGIONS], extent.start, &(struct cb_extent){0, UINT64_MAX});
    const struct cb_object *object = region ? process->tasks->objects->all.items[region->id] : NULL;
    return object && object->path && extent.end <= region->start + region->size ? object : NULL;
}

/** A mapping that goes to `p` or to no variable is better called after what it is in. */
static bool has_telling_name(const struct cb_call_path *path)
{
    return !path->has_given_name && path->site->name.names_variable &&
           !cb_is_generic_name(path->site->name.name) && strcmp(path->site->name.name, "map") != 0;
}

struct cb_error *cb_keeps_name_under_mapping(struct cb_process *process, struct cb_call_path *path,
                                             struct cb_extent extent, bool *ret)
{
    struct cb_objects *objects = process->tasks->objects;
    const struct cb_block *mapping = cb_mapping_at(process, extent.start);
    struct cb_object *mapped = mapping ? objects->all.items[mapping->id] : NULL;
    const struct cb_object *around = mapping_around(process, extent);
    *ret = cb_overlaps_permanent_segment(process, extent) || (mapped && mapped->note) ||
           (around && around->note);
    bool is_file = mapped && mapping->start == extent.start && !around &&
                   cb_starts_with(mapped->label ?: "", CB_FILE_LABEL);
    if (*ret || !(around || is_file))
        return NULL;
    if (!path->site)
        CB_TRY(cb_path_resolve(objects, path));
    *ret = !has_telling_name(path);
    if (*ret && is_file)
        mapped->usage.peak = CB_MAX(mapped->usage.peak, extent.end - extent.start);
    return NULL;
}

bool cb_keeps_name_under_move(const struct cb_process *process, struct cb_block moved,
                              struct cb_extent extent)
{
    /* A copy is younger than its original. Room for a block to grow into has another size. */
    const struct cb_object *around = mapping_around(process, extent);
    return cb_overlaps_permanent_segment(process, extent) ||
           (around && around->id < moved.id && moved.size == extent.end - extent.start);
}
