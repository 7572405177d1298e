/* SPDX-License-Identifier: MIT */
/** @file Asks ahead what a replay may ask, so that the transcript has the answers. */
#include "collect/objects/object_notes.h"
#include "collect/results/rows.h"
#include "collect/state.h"

/** cb_object_find_type changes its arguments, so it is given copies. */
static struct cb_error *ask_for_type(const struct cb_objects *objects, struct cb_object object,
                                     struct cb_site_name name)
{
    struct cb_objects others = *objects;
    CB_AUTO_VECTOR(struct cb_override) overrides = {0};
    CB_TRY_ALLOC(cb_vector_append_all(&overrides, &objects->overrides));
    others.overrides.items = overrides.items;

    CB_AUTO_FREE struct cb_call_path *path = NULL;
    struct cb_site site = {.name = name};
    if (object.path) {
        size_t size = sizeof(*path) + object.path->frame_count * sizeof(*path->frames);
        CB_TRY_ALLOC(path = malloc(size));
        object.path = memcpy(path, object.path, size);
        path->site = &site;
        path->site_frame = name.frame_index;
    }
    return cb_object_find_type(&others, &object);
}

static struct cb_error *name_of(struct cb_namer *namer, const struct cb_call_path *path,
                                struct cb_site_name *ret)
{
    if (!path->has_given_name)
        return cb_name_site(namer, path->frames, path->frame_count, ret);
    *ret = path->site->name;
    return NULL;
}

/** Notes the name of a site whose rows may be split by callers: it has several large paths. */
static struct cb_error *watch_for_parting(struct cb_transcribed *done,
                                          const struct cb_call_path *path, const char *name)
{
    uint64_t hash = cb_hash_string(name);
    const void *first = cb_map_get(&done->large_paths, hash, false);
    if (first == path || cb_map_get(&done->large_paths, hash, true))
        return NULL;
    CB_TRY_ALLOC(cb_map_put(&done->large_paths, hash, first != NULL, (void *)path));
    /* The callers of its earlier paths matter now. */
    if (first)
        done->objects = 0;
    return NULL;
}

static struct cb_error *ask_about_object(struct cb_collector *collector, struct cb_object *object)
{
    struct cb_objects *objects = &collector->objects;
    struct cb_transcribed *done = &collector->transcribed;
    struct cb_site_name name = {0};
    if (object->path) {
        CB_TRY(name_of(objects->namer, object->path, &name));
        if (object->large)
            CB_TRY(watch_for_parting(done, object->path, name.name));
        if (object->large || cb_map_get(&done->large_paths, cb_hash_string(name.name), true))
            CB_TRY(cb_ask_for_callers(objects->namer, object->path, name.frame_index));
    } else {
        CB_TRY(cb_ask_for_lone_name(objects, object));
    }
    cb_object_debug_gap(object, name.frame_index);
    return object->layout_sought ? NULL : ask_for_type(objects, *object, name);
}

struct cb_error *cb_collector_transcribe(struct cb_collector *collector)
{
    struct cb_transcribed *done = &collector->transcribed;
    while (done->objects < collector->objects.all.count)
        CB_TRY(ask_about_object(collector, collector->objects.all.items[done->objects++]));
    while (done->locations < collector->tally.locations.count)
        CB_TRY(cb_ask_for_location(collector->namer,
                                   collector->tally.locations.items[done->locations++].frame));
    return NULL;
}
