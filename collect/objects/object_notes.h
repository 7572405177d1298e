/* SPDX-License-Identifier: MIT */
/** @file Says why some objects have poor names or no types. */
#ifndef CB_COLLECT_OBJECTS_OBJECT_NOTES_H
#define CB_COLLECT_OBJECTS_OBJECT_NOTES_H

#include "collect/objects/objects.h"

/** As cb_debug_info_gap, for a global, or a block whose site is that frame of its path. */
const char *cb_object_debug_gap(const struct cb_object *object, size_t site_frame);

/** Call after the rows have been written, which names the paths. */
void cb_write_object_notes(const struct cb_objects *objects, struct cb_writer *writer);

#endif
