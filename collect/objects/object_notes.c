/* SPDX-License-Identifier: MIT */
#include "collect/objects/object_notes.h"

#include "symbolize/debug_gaps.h"

#define MOST_NOTES 3

const char *cb_object_debug_gap(const struct cb_object *object, size_t site_frame)
{
    if (object->path) {
        struct cb_frame site = object->path->frames[site_frame];
        return cb_debug_info_gap((struct cb_frame){site.module, site.address - 1});
    }
    return object->origin == CB_ORIGIN_VARIABLE && object->variable->symbol
               ? cb_debug_info_gap(
                     (struct cb_frame){object->frame.module, object->variable->address})
               : NULL;
}

void cb_write_object_notes(const struct cb_objects *objects, struct cb_writer *writer)
{
    /* One note for each module: its other units most likely lack the same. */
    const struct cb_module *noted[MOST_NOTES];
    size_t count = 0;
    cb_vector_for_each (entry, &objects->all) {
        const struct cb_object *object = *entry;
        if (object->sampled && object->note)
            cb_write_note(writer, "%s", object->note);
        if (!object->sampled || object->layout || count == MOST_NOTES)
            continue;
        size_t frame = object->path ? object->path->site_frame : 0;
        const struct cb_module *module =
            object->path ? object->path->frames[frame].module : object->frame.module;
        bool is_noted = false;
        for (size_t i = 0; i < count; i++)
            is_noted |= noted[i] == module;
        const char *gap = is_noted ? NULL : cb_object_debug_gap(object, frame);
        if (!gap)
            continue;
        cb_write_note(writer, "%s", gap);
        noted[count++] = module;
    }
}
