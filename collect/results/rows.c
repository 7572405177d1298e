/* SPDX-License-Identifier: MIT */
#include "collect/results/rows.h"

#include "collect/results/accessed_types.h"
#include "profile/selection.h"
#include "symbolize/naming/block_clues.h"

/** How many callers out a site's blocks may be told apart. */
#define MAX_CONTEXT_DEPTH 6

/** Bursts decide whether an object hits once they have seen this many accesses to it. */
#define ENOUGH_GLIMPSED 500
/** A mean wait for each access that is a sixth of what a hit takes anyway. */
#define NOTABLE_WAIT_NS 0.05

struct row_writer {
    struct cb_objects *objects;
    uint64_t hit_capacity;
    struct cb_writer *writer;
    uint32_t *row_ids;
    uint32_t rows;
    /** If `row_ids` is null, the rows go here, by object id, and not to the writer. */
    struct cb_profile_object *described;
    struct cb_arena names;
    struct cb_map types;
    struct cb_accessed_types accessed;
};

typedef CB_VECTOR(struct cb_object *) object_list;

static void row_writer_deinit(struct row_writer *out)
{
    cb_map_deinit(&out->types);
    cb_arena_deinit(&out->names);
    cb_accessed_types_deinit(&out->accessed);
}

static struct cb_error *find_hit_footprint(const struct row_writer *out,
                                           struct cb_object *const *members, size_t count,
                                           struct cb_profile_object *row)
{
    if (!out->hit_capacity || row->kind == CB_KIND_UNKNOWN)
        return NULL;
    CB_CLEANUP(cb_footprint_deinit) struct cb_footprint footprint = {0};
    for (size_t i = 0; i < count; i++)
        CB_TRY_ALLOC(cb_footprint_merge(&footprint, &members[i]->footprint));
    uint64_t fitting = row->bytes && row->bytes <= out->hit_capacity
                           ? row->bytes
                           : cb_footprint_if_fits(&footprint, out->hit_capacity);
    bool is_glimpsed = footprint.glimpsed >= ENOUGH_GLIMPSED;
    if (is_glimpsed && footprint.waits_ns >= NOTABLE_WAIT_NS * footprint.accesses)
        return NULL;
    /* Bursts can miss contention, since the collector may take the other thread's core. */
    if (fitting && cb_footprint_is_contended(&footprint))
        cb_write_note(out->writer,
                      "%s fits in L1, but is ranked: threads take turns on its lines while one "
                      "writes. `cacheblame sim` tells false sharing from true.",
                      row->name);
    else
        row->hit_footprint = fitting ?: is_glimpsed ? out->hit_capacity : 0;
    return NULL;
}

static struct cb_error *write_typed_rows(struct row_writer *out, struct cb_object *const *members,
                                         size_t count, struct cb_profile_object whole)
{
    const struct cb_layout *layout = cb_shared_layout(members, count);
    struct cb_typed_rows typed = {0};
    if (cb_is_raw_bytes(layout))
        CB_TRY(cb_type_by_accesses(&out->accessed, members, count, out->rows, &typed));
    for (size_t i = 0; i < count; i++)
        members[i]->is_split = typed.count > 1;
    if (typed.count)
        whole.address = 0;
    else
        typed.items[typed.count++] = (struct cb_typed_row){layout, .has_size = true};
    for (const struct cb_typed_row *at = typed.items; at < typed.items + typed.count; at++) {
        struct cb_profile_object row = whole;
        if (at->suffix)
            CB_TRY_ALLOC(row.name = cb_arena_printf(&out->names, "%s" CB_TYPE_SEPARATOR "%s",
                                                    whole.name, at->suffix));
        if (!at->has_size)
            row.bytes = row.blocks = row.allocated = 0;
        CB_TRY(cb_write_type(&out->types, at->layout, out->writer, &row.type));
        cb_write_row_with_id(out->writer, out->rows++, &row);
    }
    return NULL;
}

static struct cb_error *write_row(struct row_writer *out, struct cb_object *const *members,
                                  size_t count, struct cb_profile_object row)
{
    CB_TRY_ALLOC(row.name);
    if (!out->row_ids) {
        CB_TRY_ALLOC(row.name = cb_arena_strdup(&out->objects->arena, row.name));
        for (size_t i = 0; i < count; i++)
            out->described[members[i]->id] = row;
        return NULL;
    }
    bool sampled = false;
    for (size_t i = 0; i < count; i++) {
        out->row_ids[members[i]->id] = out->rows;
        sampled |= members[i]->sampled;
        row.allocated += members[i]->allocated;
        row.huge_pages |= members[i]->has_huge_pages;
        row.address = members[i]->sampled ? members[i]->address : row.address;
    }
    if (!sampled)
        return NULL;
    CB_TRY(find_hit_footprint(out, members, count, &row));
    return write_typed_rows(out, members, count, row);
}

static struct cb_error *describe_lone_object(struct row_writer *out, const struct cb_object *object,
                                             struct cb_profile_object *ret)
{
    struct cb_namer *namer = out->objects->namer;
    struct cb_profile_object row = {
        .name = object->label, .kind = object->kind, .bytes = object->usage.peak};
    if (object->origin == CB_ORIGIN_VARIABLE) {
        struct cb_variable_name name;
        CB_TRY(cb_name_variable(namer, object->frame.module, object->variable, &name));
        row.name = name.name;
        row.place = cb_place_in(object->frame.module, name.place);
    } else if (object->origin == CB_ORIGIN_LOCAL) {
        row.place = cb_place_in(object->frame.module, object->place);
    } else if (object->origin == CB_ORIGIN_THREAD_STACK) {
        struct cb_place routine = {0};
        if (object->frame.address)
            CB_TRY(cb_name_code(namer, object->frame, &routine));
        row.name = cb_arena_printf(&out->names, "stack of %s threads", routine.function ?: "other");
        row.place = cb_place_in(object->frame.module, routine);
    }
    *ret = row;
    return NULL;
}

static struct cb_error *write_range(struct row_writer *out, struct cb_object *range)
{
    CB_AUTO_FREE object_list members = {0};
    struct cb_object *member = range;
    do {
        member = member->next_in_range;
        member->address = range->address;
        CB_TRY_ALLOC(cb_vector_push(&members, member));
    } while (member != range);
    struct cb_profile_object row;
    CB_TRY(describe_lone_object(out, range, &row));
    return write_row(out, members.items, members.count, row);
}

/** A call path of a site, and a caller further out that may tell it from the others. */
struct context {
    struct cb_call_path *path;
    /** The caller's frame in the path, and what it does with the block. */
    size_t frame;
    struct cb_site_name name;
};

typedef CB_VECTOR(struct context) context_list;

static int compare_contexts(const void *left, const void *right)
{
    const struct context *first = left, *second = right;
    struct cb_frame a = first->path->frames[first->frame], b = second->path->frames[second->frame];
    return a.module != b.module ? CB_COMPARE((uintptr_t)a.module, (uintptr_t)b.module)
                                : CB_COMPARE(a.address, b.address);
}

static bool has_large_blocks(const struct cb_call_path *path)
{
    return path->parts[1];
}

/** Whether the site's large blocks live side by side, and not just while one replaces another. */
static bool has_lasting_company(const struct cb_site *site)
{
    return site->time_with_several && site->time_with_several * 2 >= site->time_with_large;
}

static struct cb_error *move_outwards(struct cb_namer *namer, struct context *context)
{
    const struct cb_call_path *path = context->path;
    size_t next = context->frame + 1;
    if (next < path->frame_count) {
        CB_TRY(cb_name_site(namer, path->frames + next, path->frame_count - next, &context->name));
        context->frame = next + context->name.frame_index;
    }
    return NULL;
}

/** Moves each context outwards until two paths with large blocks part ways. */
static struct cb_error *find_parting(struct cb_namer *namer, context_list *contexts,
                                     bool *found_ret)
{
    *found_ret = false;
    for (int depth = 0; depth <= MAX_CONTEXT_DEPTH && !*found_ret; depth++) {
        const struct context *first_large = NULL;
        cb_vector_for_each (context, contexts) {
            CB_TRY(move_outwards(namer, context));
            if (!has_large_blocks(context->path))
                continue;
            *found_ret |= first_large && compare_contexts(first_large, context);
            first_large = first_large ?: context;
        }
    }
    return NULL;
}

/** Whether the callers make different things, and do not just reach one thing in several ways. */
static bool contexts_differ(const struct cb_site *site, const context_list *contexts)
{
    if (!site->name.names_variable)
        return true;
    const struct context *first = NULL;
    cb_vector_for_each (context, contexts) {
        if (!has_large_blocks(context->path))
            continue;
        first = first ?: context;
        if (first->name.names_variable && context->name.names_variable &&
            strcmp(first->name.name, context->name.name) != 0)
            return true;
        if (has_lasting_company(site) &&
            first->path->parts[1]->usage.peak != context->path->parts[1]->usage.peak)
            return true;
    }
    return false;
}

/** Whether the path holds a few large blocks, each of a size of its own. */
static bool parts_differ(const struct cb_call_path *path)
{
    bool differ = false;
    for (size_t i = 1; i <= CB_MAX_LARGE_PARTS && path->parts[i]; i++) {
        if (path->parts[i]->size_varies)
            return false;
        differ |= path->parts[i]->usage.peak != path->parts[1]->usage.peak;
    }
    bool crowded = path->parts[CB_MAX_LARGE_PARTS] && path->parts[0];
    return differ && !crowded && has_lasting_company(path->site);
}

static struct cb_error *write_parts(struct row_writer *out, const struct cb_call_path *path,
                                    struct cb_profile_object whole)
{
    for (size_t i = 0; i <= CB_MAX_LARGE_PARTS; i++) {
        if (!path->parts[i])
            continue;
        struct cb_profile_object row = whole;
        if (i)
            row.name = cb_arena_printf(&out->names, "%s #%zu", whole.name, i);
        row.bytes = path->parts[i]->usage.peak;
        row.blocks = path->parts[i]->usage.blocks;
        CB_TRY(write_row(out, &path->parts[i], 1, row));
    }
    return NULL;
}

static struct cb_error *write_paths(struct row_writer *out, const struct context *contexts,
                                    size_t count, struct cb_profile_object row)
{
    CB_TRY_ALLOC(row.name);
    if (count == 1 && parts_differ(contexts->path))
        return write_parts(out, contexts->path, row);
    CB_AUTO_FREE object_list members = {0};
    for (size_t i = 0; i < count; i++) {
        for (size_t part = 0; part <= CB_MAX_LARGE_PARTS; part++) {
            struct cb_object *object = contexts[i].path->parts[part];
            CB_TRY_ALLOC(!object || cb_vector_push(&members, object));
        }
    }
    return write_row(out, members.items, members.count, row);
}

static struct cb_profile_object describe_context(struct row_writer *out, const struct cb_site *site,
                                                 const struct context *context,
                                                 struct cb_profile_object row)
{
    const struct cb_site_name *outer = &context->name;
    if (context->frame == context->path->site_frame)
        return row;
    if (!site->name.names_variable && (outer->names_variable || !site->name.place.line)) {
        row.name = outer->name;
        row.place = cb_place_in(context->path->frames[context->frame].module, outer->place);
    } else if (outer->names_variable || !outer->place.file) {
        row.name = cb_arena_printf(&out->names, "%s (%s)", row.name, outer->name);
    } else {
        row.name = cb_arena_printf(&out->names, "%s (from %s:%u)", row.name,
                                   cb_base_name(outer->place.file), outer->place.line);
    }
    return row;
}

static struct cb_error *write_site(struct row_writer *out, struct cb_site *site)
{
    CB_AUTO_FREE context_list contexts = {0};
    size_t with_large = 0;
    bool sampled = false;
    for (struct cb_call_path *path = site->paths; path; path = path->next_of_site) {
        CB_TRY_ALLOC(
            cb_vector_push(&contexts, (struct context){path, path->site_frame, site->name}));
        with_large += has_large_blocks(path);
        for (size_t part = 0; part <= CB_MAX_LARGE_PARTS; part++)
            sampled |= path->parts[part] && path->parts[part]->sampled;
    }
    if (!sampled)
        return NULL;
    if (out->row_ids && strcmp(site->name.name, CB_OWN_HEAP) == 0)
        cb_write_note(out->writer, "The program has its own allocator, whose blocks are not seen. "
                                   "It can name them through cacheblame.h.");
    cb_site_count_large(site, out->objects->now, 0);
    struct cb_profile_object whole = {.name = site->name.name,
                                      .kind = site->paths->kind,
                                      .place = cb_place_in(site->module, site->name.place),
                                      .bytes = site->usage.peak,
                                      .blocks = site->usage.blocks};
    bool parted = false;
    if (with_large > 1)
        CB_TRY(find_parting(out->objects->namer, &contexts, &parted));
    if (!parted || !contexts_differ(site, &contexts))
        return write_paths(out, contexts.items, contexts.count, whole);

    cb_vector_sort(&contexts, compare_contexts);
    for (size_t first = 0, end = 0; first < contexts.count; first = end) {
        struct cb_profile_object row = describe_context(out, site, &contexts.items[first], whole);
        row.bytes = row.blocks = 0;
        for (; end < contexts.count &&
               !compare_contexts(&contexts.items[first], &contexts.items[end]);
             end++) {
            row.bytes = CB_MAX(row.bytes, contexts.items[end].path->usage.peak);
            row.blocks += contexts.items[end].path->usage.blocks;
        }
        CB_TRY(write_paths(out, &contexts.items[first], end - first, row));
    }
    return NULL;
}

static struct cb_error *write_all(struct row_writer *out)
{
    cb_vector_for_each (entry, &out->objects->all) {
        struct cb_object *object = *entry;
        if (object->origin == CB_ORIGIN_RANGE && !object->absorbed)
            CB_TRY(write_range(out, object));
        if (!object->sampled || object->origin == CB_ORIGIN_RANGE)
            continue;
        if (!object->layout_sought)
            CB_TRY(cb_object_seek_layout(out->objects, object));
        if (object->origin == CB_ORIGIN_ALLOCATION)
            continue;
        struct cb_profile_object row;
        CB_TRY(describe_lone_object(out, object, &row));
        CB_TRY(write_row(out, &object, 1, row));
    }
    cb_vector_for_each (site, &out->objects->sites)
        CB_TRY(write_site(out, *site));
    return NULL;
}

struct cb_error *cb_rows_write(struct cb_tally *tally, uint64_t hit_capacity,
                               struct cb_writer *writer)
{
    struct cb_objects *objects = tally->objects;
    cb_map_deinit(&tally->redirections);
    free(tally->row_ids);
    CB_TRY_ALLOC(tally->row_ids = calloc(objects->all.count, sizeof(*tally->row_ids)));
    CB_CLEANUP(row_writer_deinit)
    struct row_writer out = {objects, hit_capacity, writer, tally->row_ids,
                             .accessed.tally = tally};
    struct cb_error *error = write_all(&out);
    cb_write_override_notes(objects, writer);
    return error;
}

struct cb_error *cb_rows_describe(struct cb_objects *objects, struct cb_profile_object *rows)
{
    CB_CLEANUP(row_writer_deinit) struct row_writer out = {.objects = objects, .described = rows};
    return write_all(&out);
}

/** Tries the row's name, and for a large block also the name that it has as a part of that row. */
static bool row_matches(struct row_writer *out, const struct cb_object *object,
                        struct cb_profile_object row, const char *pattern)
{
    for (size_t i = 1; object->path && row.name && i <= CB_MAX_LARGE_PARTS; i++) {
        if (object->path->parts[i] == object &&
            cb_pattern_matches(pattern, cb_arena_printf(&out->names, "%s #%zu", row.name, i), NULL,
                               0))
            return true;
    }
    return cb_pattern_matches(pattern, row.name, row.place.file, row.place.line);
}

struct cb_error *cb_object_matches(struct cb_objects *objects, struct cb_object *object,
                                   const char *pattern, bool *ret)
{
    CB_CLEANUP(row_writer_deinit) struct row_writer out = {.objects = objects};
    struct cb_profile_object row;
    struct cb_call_path *path = object->path;
    if (!path) {
        CB_TRY(describe_lone_object(&out, object, &row));
        *ret = row_matches(&out, object, row, pattern);
        return NULL;
    }
    if (!path->site)
        CB_TRY(cb_path_resolve(objects, path));
    const struct cb_site *site = path->site;
    row = (struct cb_profile_object){.name = site->name.name,
                                     .place = cb_place_in(site->module, site->name.place)};
    *ret = row_matches(&out, object, row, pattern);
    /* Which caller will tell the site's rows apart is not known until the run ends. */
    struct context context = {path, path->site_frame, site->name};
    for (int depth = 0; !*ret && object->large && depth <= MAX_CONTEXT_DEPTH; depth++) {
        CB_TRY(move_outwards(objects->namer, &context));
        *ret = row_matches(&out, object, describe_context(&out, site, &context, row), pattern);
    }
    return NULL;
}

struct cb_error *cb_ask_for_lone_name(struct cb_objects *objects, const struct cb_object *object)
{
    CB_CLEANUP(row_writer_deinit) struct row_writer out = {.objects = objects};
    return describe_lone_object(&out, object, &(struct cb_profile_object){0});
}

struct cb_error *cb_ask_for_callers(struct cb_namer *namer, struct cb_call_path *path,
                                    size_t site_frame)
{
    struct context context = {.path = path, .frame = site_frame};
    for (int depth = 0; depth <= MAX_CONTEXT_DEPTH; depth++)
        CB_TRY(move_outwards(namer, &context));
    return NULL;
}
