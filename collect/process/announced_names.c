/* SPDX-License-Identifier: MIT */
/* The objects of the ranges and pool blocks that a program announces. */
#include "base/announcement.h"
#include "collect/attribute.h"
#include "collect/process/announced.h"
#include "collect/state.h"

/** Keeps a program that makes up ever new names or types from growing its profile. */
#define MAX_TEXTS 4096
#define OTHER_NAMES "other named memory"

/** What an event says, beside the addresses. Empty strings were not given. */
struct label {
    enum cb_announced role;
    const char *name, *type;
    const struct cb_frame *frames;
    size_t frame_count;
};

/** Swaps a text for the lasting copy of it, or for @p otherwise if there are too many. */
static struct cb_error *keep_text(struct cb_objects *objects, const char **text,
                                  const char *otherwise)
{
    if (!**text)
        return NULL;
    uint64_t hash = cb_hash_string(*text);
    const char *kept = cb_map_get(&objects->announced_texts, hash, 0);
    if (!kept && objects->announced_texts.count < MAX_TEXTS)
        CB_TRY_ALLOC((kept = cb_arena_strdup(&objects->arena, *text)) &&
                     cb_map_put(&objects->announced_texts, hash, 0, (void *)kept));
    objects->dropped_texts |= !kept;
    *text = kept ?: otherwise;
    return NULL;
}

/** A given name is a site of its own, placed where it was first given. */
static struct cb_error *add_site(struct cb_objects *objects, struct cb_call_path *path,
                                 const char *name)
{
    struct cb_site *site = cb_arena_new(&objects->arena, struct cb_site);
    CB_TRY_ALLOC(site && cb_vector_push(&objects->sites, site));
    struct cb_frame call = {path->frames->module, path->frames->address - 1};
    *site = (struct cb_site){
        .name = {.name = name, .names_variable = true}, .module = call.module, .paths = path};
    path->site = site;
    return cb_name_code(objects->namer, call, &site->name.place);
}

static struct cb_error *find_path(struct cb_objects *objects, const struct label *label,
                                  struct cb_call_path **ret)
{
    uint64_t key = *label->name ? (uintptr_t)label->name : 0;
    for (size_t i = 0; !*label->name && i < label->frame_count; i++)
        key = cb_hash_add(cb_hash_add(key, (uintptr_t)label->frames[i].module),
                          label->frames[i].address);
    uint64_t sort = (*label->type ? (uintptr_t)label->type : 0) << 2 | label->role;
    if ((*ret = cb_map_get(&objects->announced_paths, key, sort)))
        return NULL;
    size_t bytes = label->frame_count * sizeof(*label->frames);
    struct cb_call_path *path = *ret = cb_arena_alloc(&objects->arena, sizeof(*path) + bytes);
    CB_TRY_ALLOC(path && cb_map_put(&objects->announced_paths, key, sort, path));
    path->frame_count = label->frame_count;
    memcpy(path->frames, label->frames, bytes);
    path->announced = label->role;
    path->stated_type = *label->type ? label->type : NULL;
    path->has_given_name = *label->name;
    return *label->name ? add_site(objects, path, label->name) : NULL;
}

struct cb_error *cb_announced_object(struct cb_collector *collector, struct cb_thread *thread,
                                     const struct cb_announce_event *event, struct cb_object **ret)
{
    *ret = NULL;
    struct cb_objects *objects = &collector->objects;
    const char *end = (const char *)event + event->header.size;
    const char *name_end = memchr(event->texts, '\0', end - event->texts);
    if (!name_end || !memchr(name_end + 1, '\0', end - name_end - 1))
        return NULL;
    bool is_range = event->header.value % (1 << CB_ACTION_BITS) == CACHEBLAME_NAME_;
    struct cb_frame caller = {0};
    struct label label = {is_range ? CB_NAMED_RANGE : CB_POOL_BLOCK, event->texts, name_end + 1,
                          &caller, 1};
    const struct cb_call_path *whole =
        thread->paths ? thread->paths[(event->header.value >> CB_ACTION_BITS) % CB_PATH_SLOTS]
                      : NULL;
    if (event->caller) {
        caller = cb_return_frame_at(thread->process, event->caller);
    } else if (whole) {
        /* The innermost frame is the inline function of cacheblame.h. */
        label.frames = whole->frames + (whole->frame_count > 1);
        label.frame_count = whole->frame_count - (whole->frame_count > 1);
    }
    CB_TRY(keep_text(objects, &label.name, OTHER_NAMES));
    CB_TRY(keep_text(objects, &label.type, ""));
    if (objects->dropped_texts && strcmp(label.name, OTHER_NAMES) == 0)
        label.type = "";
    struct cb_call_path *path;
    CB_TRY(find_path(objects, &label, &path));

    unsigned stated = event->header.value >> CB_STATED_KIND_SHIFT;
    enum cb_object_kind known = path->kind ?: stated < CB_KINDS ? stated : CB_NO_KIND;
    enum cb_object_kind kind = known ?: CB_KIND_HEAP;
    if (!known && is_range) {
        struct cb_attribution holder;
        CB_TRY(cb_attribute(collector, thread->process, event->address, &holder));
        if (holder.object->kind != CB_KIND_UNKNOWN)
            kind = holder.object->kind;
    }
    /* One name is one row, however large its blocks are. */
    CB_TRY_ALLOC(*ret = cb_path_part(objects, path, kind, *label.name ? 0 : event->size));
    return NULL;
}

void cb_write_announcement_notes(const struct cb_objects *objects, struct cb_writer *writer)
{
    if (objects->dropped_texts)
        cb_write_note(writer,
                      "The program gave more than %d names and types through cacheblame.h. Later "
                      "names share the row \"" OTHER_NAMES "\", and later types are ignored.",
                      MAX_TEXTS);
    if (objects->missing_type)
        cb_write_note(writer,
                      "The program gave the type \"%s\" through cacheblame.h, but the debug "
                      "information defines no such type, or several. Check that the program uses "
                      "it, or add the namespace.",
                      objects->missing_type);
}
