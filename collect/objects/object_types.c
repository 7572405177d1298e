/* SPDX-License-Identifier: MIT */
/* Gives objects the types of their elements, and writes those to the profile. */
#include <stdio.h>

#include "collect/objects/objects.h"
#include "profile/selection.h"
#include "symbolize/naming/typing.h"

#define CALLERS_TO_MATCH 3

/* The type may be known only to a caller of the function that allocates. */
static const struct cb_layout *overriding_layout(struct cb_namer *namer,
                                                 const struct cb_object *object,
                                                 struct cb_override *override)
{
    const struct cb_call_path *path = object->path;
    const struct cb_frame *frames = path ? path->frames : &object->frame;
    size_t count = path ? path->frame_count : 1;
    for (size_t i = path ? path->site_frame : 0; i < count; i++) {
        const struct cb_layout *layout = cb_layout_named(frames[i], override->given.type);
        if (!layout)
            continue;
        override->found = true;
        const struct cb_layout *fitted =
            cb_layout_fit(namer, layout, frames, count, object->block_size);
        if (!fitted) {
            override->element_size = layout->size;
            override->odd_size = object->block_size;
        }
        return fitted ?: layout;
    }
    return NULL;
}

static bool matches(const struct cb_override *override, const char *name, struct cb_place place)
{
    return cb_pattern_matches(override->given.site, name, place.file, place.line);
}

/* A row may be named after a caller, where that tells the blocks of one site apart. */
static struct cb_error *matches_path(struct cb_namer *namer, const struct cb_override *override,
                                     const struct cb_call_path *path, bool *ret)
{
    const struct cb_site_name *site = &path->site->name;
    *ret = matches(override, site->name, site->place);
    for (size_t next = path->site_frame + 1, depth = 0;
         !*ret && next < path->frame_count && depth < CALLERS_TO_MATCH; depth++) {
        struct cb_site_name outer;
        CB_TRY(cb_name_site(namer, path->frames + next, path->frame_count - next, &outer));
        next += outer.frame_index + 1;
        char joined[512], from[512];
        snprintf(joined, sizeof(joined), "%s (%s)", site->name, outer.name);
        snprintf(from, sizeof(from), "%s (from %s:%u)", site->name,
                 cb_base_name(outer.place.file ?: ""), outer.place.line);
        *ret = strcmp(override->given.site, joined) == 0 ||
               strcmp(override->given.site, from) == 0 ||
               (!site->names_variable && outer.names_variable &&
                matches(override, outer.name, outer.place));
    }
    return NULL;
}

static struct cb_error *apply_overrides(struct cb_objects *objects, struct cb_object *object)
{
    struct cb_variable_name name = {0};
    if (!object->path)
        CB_TRY(cb_name_variable(objects->namer, object->frame.module, object->variable, &name));
    cb_vector_for_each (override, &objects->overrides) {
        bool applies = !object->path && matches(override, name.name, name.place);
        if (object->path)
            CB_TRY(matches_path(objects->namer, override, object->path, &applies));
        override->matched |= applies;
        if (applies)
            object->layout = overriding_layout(objects->namer, object, override) ?: object->layout;
    }
    return NULL;
}

struct cb_error *cb_object_find_type(struct cb_objects *objects, struct cb_object *object)
{
    const struct cb_call_path *path = object->path;
    if (!path && !object->variable)
        return NULL;
    if (!path)
        object->block_size = object->variable->size;
    if (objects->overrides.count)
        CB_TRY(apply_overrides(objects, object));
    if (object->layout)
        return NULL;
    if (!path) {
        object->layout = cb_layout_of_variable(object->frame.module, object->variable);
        return NULL;
    }
    for (size_t i = 0; path->stated_type && !object->layout && i < path->frame_count; i++) {
        if (!i || path->frames[i].module != path->frames[i - 1].module)
            object->layout = cb_layout_named(path->frames[i], path->stated_type);
    }
    if (path->stated_type && !object->layout)
        objects->missing_type = path->stated_type;
    /* A named range keeps only its first block's path, which says nothing of the others. */
    if (path->stated_type || path->has_given_name || path->announced == CB_NAMED_RANGE)
        return NULL;
    CB_TRY(cb_layout_of_block(objects->namer, path->frames, path->frame_count, object->block_size,
                              &object->layout));
    object->checks_sizes = object->layout && object->layout->field_count &&
                           cb_layout_fits(object->layout, object->block_size);
    return NULL;
}

uint64_t cb_hash_layout(const struct cb_layout *layout)
{
    uint64_t hash = cb_hash_string(layout->name);
    for (size_t i = 0; i < layout->field_count; i++) {
        hash = cb_hash_add(cb_hash_add(hash, layout->fields[i].offset),
                           cb_hash_string(layout->fields[i].name));
    }
    return cb_hash_add(hash, layout->size);
}

const struct cb_layout *cb_shared_layout(struct cb_object *const *members, size_t count)
{
    bool has_records = false;
    for (size_t i = 0; i < count; i++)
        has_records |= members[i]->sampled && members[i]->layout && members[i]->layout->field_count;
    const struct cb_layout *layout = NULL;
    for (size_t i = 0; i < count; i++) {
        const struct cb_layout *own = members[i]->layout;
        if (!members[i]->sampled || !own || (has_records && !own->field_count))
            continue;
        if (members[i]->has_misfits ||
            (layout && own != layout && cb_hash_layout(own) != cb_hash_layout(layout)))
            return NULL;
        layout = own;
    }
    return layout;
}

struct cb_error *cb_write_type(struct cb_map *written, const struct cb_layout *layout,
                               struct cb_writer *writer, uint32_t *id_ret)
{
    *id_ret = 0;
    if (!layout)
        return NULL;
    uint64_t hash = cb_hash_layout(layout);
    if ((*id_ret = (uintptr_t)cb_map_get(written, hash, 0)))
        return NULL;
    *id_ret = written->count + 1;
    CB_TRY_ALLOC(cb_map_put(written, hash, 0, (void *)(uintptr_t)*id_ret));
    cb_write_row_with_id(writer, *id_ret, &(struct cb_profile_type){layout->name, layout->size});
    for (const struct cb_field *at = layout->fields;
         at && at < layout->fields + layout->field_count; at++)
        cb_write_row(writer,
                     &(struct cb_type_field){*id_ret, {at->offset, at->size, at->name, at->type}});
    return NULL;
}

void cb_write_override_notes(const struct cb_objects *objects, struct cb_writer *writer)
{
    cb_vector_for_each (override, &objects->overrides) {
        const char *site = override->given.site, *type = override->given.type;
        if (!override->matched)
            cb_write_note(writer,
                          "--type %s=%s had no effect: no block or global variable with counts "
                          "has that name or site.",
                          site, type);
        else if (!override->found)
            cb_write_note(writer,
                          "--type %s=%s had no effect: the debug information defines no such type, "
                          "or several. Check that the program uses it, or add the namespace.",
                          site, type);
        else if (override->odd_size)
            cb_write_note(writer,
                          "--type %s=%s may be wrong: a block of %ju bytes is no whole number of "
                          "its %u-byte elements.",
                          site, type, (uintmax_t) override->odd_size, override->element_size);
    }
}
