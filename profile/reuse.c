/* SPDX-License-Identifier: MIT */
#include "profile/reuse.h"

#include "profile/query.h"

void cb_reuse_tables_deinit(struct cb_reuse_tables *tables)
{
    cb_vector_deinit(&tables->scopes);
    cb_vector_deinit(&tables->groups);
    cb_vector_deinit(&tables->points);
    cb_vector_deinit(&tables->bins);
    cb_vector_deinit(&tables->footprints);
}

void cb_bin_join(struct cb_bin *bin, struct cb_bin more)
{
    if (!bin->count || !more.count) {
        *bin = bin->count ? *bin : more;
        return;
    }
    bin->least = CB_MIN(bin->least, more.least);
    bin->most = CB_MAX(bin->most, more.most);
    bin->count += more.count;
    bin->mean += (more.mean - bin->mean) * cb_ratio(more.count, bin->count);
}

static struct cb_error *take_scope(struct cb_result *result, void *context)
{
    struct cb_reuse_scope scope;
    scope.loop = cb_result_number(result);
    scope.parent = cb_result_number(result);
    scope.place = cb_result_place(result);
    scope.entries = cb_result_number(result);
    CB_TRY_ALLOC(cb_vector_push(&((struct cb_reuse_tables *)context)->scopes, scope));
    return NULL;
}

static struct cb_error *take_group(struct cb_result *result, void *context)
{
    struct cb_reuse_group group;
    group.object = cb_result_number(result);
    group.scope = cb_result_number(result);
    group.stride = cb_result_number(result);
    group.irregular = cb_result_number(result);
    group.fragmentation = cb_result_real(result);
    group.accesses = cb_result_number(result);
    CB_TRY_ALLOC(cb_vector_push(&((struct cb_reuse_tables *)context)->groups, group));
    return NULL;
}

static struct cb_error *take_point(struct cb_result *result, void *context)
{
    struct cb_reuse_point point;
    point.group = cb_result_number(result);
    point.location = cb_result_number(result);
    point.accesses = cb_result_number(result);
    point.far = cb_result_number(result);
    CB_TRY_ALLOC(cb_vector_push(&((struct cb_reuse_tables *)context)->points, point));
    return NULL;
}

#define BIN_COLUMNS "coalesce(least, -1), coalesce(most, -1), mean, count"

static struct cb_bin result_bin(struct cb_result *result)
{
    struct cb_bin bin;
    bin.least = cb_result_number(result);
    bin.most = cb_result_number(result);
    bin.mean = cb_result_real(result);
    bin.count = cb_result_number(result);
    return bin;
}

static struct cb_error *take_bin(struct cb_result *result, void *context)
{
    struct cb_reuse_bin bin;
    bin.group = cb_result_number(result);
    bin.block = cb_result_number(result);
    bin.source = cb_result_number(result);
    bin.carrier = cb_result_number(result);
    bin.distances = result_bin(result);
    CB_TRY_ALLOC(cb_vector_push(&((struct cb_reuse_tables *)context)->bins, bin));
    return NULL;
}

static struct cb_error *take_footprint(struct cb_result *result, void *context)
{
    struct cb_footprint_bin bin;
    bin.scope = cb_result_number(result);
    bin.block = cb_result_number(result);
    bin.blocks = result_bin(result);
    CB_TRY_ALLOC(cb_vector_push(&((struct cb_reuse_tables *)context)->footprints, bin));
    return NULL;
}

/** Ids are used as indices, and an edited schema may lack the keys that validation goes by. */
static bool ids_are_in_range(const struct cb_reuse_tables *tables)
{
    size_t scopes = tables->scopes.count, groups = tables->groups.count;
    bool fine = true;
    for (size_t id = 1; id < scopes; id++)
        fine &= tables->scopes.items[id].parent < id;
    cb_vector_for_each (group, &tables->groups)
        fine &= group->scope < scopes;
    cb_vector_for_each (point, &tables->points)
        fine &= point->group < groups;
    cb_vector_for_each (bin, &tables->bins)
        fine &= bin->group < groups && bin->source < scopes && bin->carrier < scopes;
    cb_vector_for_each (bin, &tables->footprints)
        fine &= bin->scope < scopes;
    return fine;
}

struct cb_error *cb_read_reuse(struct cb_profile *profile, struct cb_reuse_tables *ret)
{
    /* Validation has made sure that ids have no gaps. */
    static const struct {
        const char *sql;
        cb_result_handler *take;
    } queries[] = {
        {"SELECT loop, parent, module, function, file, line, entries FROM scope ORDER BY id",
         take_scope},
        {"SELECT object, scope, stride, irregular, coalesce(fragmentation, -1), accesses"
         " FROM reuse_group ORDER BY id",
         take_group},
        {"SELECT reuse_group, location, accesses, far FROM reuse_point ORDER BY 1, 2", take_point},
        {"SELECT reuse_group, block, source, carrier, " BIN_COLUMNS
         " FROM reuse ORDER BY 1, 2, 3, 4, least NULLS LAST",
         take_bin},
        {"SELECT scope, block, " BIN_COLUMNS " FROM footprint ORDER BY 1, 2, 3", take_footprint},
    };
    CB_TRY_ALLOC(cb_vector_push(&ret->scopes, (struct cb_reuse_scope){0}));
    for (size_t i = 0; i < CB_ARRAY_SIZE(queries); i++)
        CB_TRY(cb_query(profile, queries[i].sql, NULL, 0, queries[i].take, ret));
    if (!ids_are_in_range(ret))
        return cb_error_create("%s is damaged: its reuse distances refer to rows that are missing",
                               profile->name);
    return NULL;
}

struct cb_error *cb_drop_reuse(struct cb_profile *profile)
{
    cb_vector_for_each (entry, &profile->meta) {
        if (cb_starts_with(entry->key, "reuse"))
            *entry = (struct cb_meta_entry){entry->key, "", 0};
    }
    return cb_execute(profile,
                      "DELETE FROM reuse; DELETE FROM reuse_point; DELETE FROM reuse_group;"
                      "DELETE FROM footprint; DELETE FROM scope;"
                      "DELETE FROM meta WHERE key GLOB 'reuse*'");
}
