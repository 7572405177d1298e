/* SPDX-License-Identifier: MIT */
#include "analyze/scale/objects.h"

#include <math.h>

#include "profile/query.h"

/** An object with first uses for this part of its bytes is taken to be used as a whole. */
#define WHOLE_USE 0.5

struct cb_formula cb_fit_measure(const struct cb_scale_request *request,
                                 const struct cb_keyed_object *object, int measure)
{
    struct cb_sizes sizes = {.basis = request->basis};
    double values[CB_MAX_SIZES] = {0}, accesses[CB_MAX_SIZES] = {0}, bytes[CB_MAX_SIZES] = {0};
    bool is_first_uses = measure >= CB_OBJECT_FIRST_USES, used_whole = is_first_uses;
    for (size_t i = 0; i < request->count; i++) {
        const struct cb_scale_input *input = request->inputs[i];
        const struct cb_keyed_object *same = cb_map_get(&input->objects_by_key, object->key, 0);
        if (!same)
            continue;
        values[sizes.count] = same->measures[measure];
        accesses[sizes.count] = same->measures[CB_OBJECT_ACCESSES];
        bytes[sizes.count] = same->measures[CB_OBJECT_BYTES];
        sizes.values[sizes.count++] = input->size;
        used_whole &= ldexp(same->measures[measure], measure - CB_OBJECT_FIRST_USES) >=
                      WHOLE_USE * same->measures[CB_OBJECT_BYTES];
    }
    if (is_first_uses) {
        struct cb_formula most = cb_fit(&sizes, accesses, NULL),
                          least = cb_fit(&sizes, bytes, NULL);
        cb_basis_limit(&sizes.basis, &most);
        if (used_whole)
            cb_basis_demand(&sizes.basis, &least);
    }
    return cb_fit(&sizes, values, NULL);
}

static double all_accesses(const struct cb_reuse_tables *tables)
{
    double sum = 0;
    cb_vector_for_each (group, &tables->groups)
        sum += (double)group->accesses;
    return sum;
}

uint64_t cb_scale_total(const struct cb_scale_request *request, const struct cb_scaled *scaled,
                        uint64_t in_smallest, uint64_t in_largest)
{
    const struct cb_scale_input *small = request->inputs[0],
                                *large = request->inputs[request->count - 1];
    double total = (double)in_largest, step = total - (double)in_smallest;
    double accesses = all_accesses(&large->tables), more = accesses - all_accesses(&small->tables);
    double rate = more > 0 && step > 0 ? step / more : 0;
    return cb_whole_number(total + rate * (all_accesses(&scaled->tables) - accesses));
}

struct cb_error *cb_scale_strides(struct cb_profile *profile,
                                  const struct cb_scale_request *request,
                                  const struct cb_scaled *scaled)
{
    const struct cb_reuse_tables *before = &request->inputs[request->count - 1]->tables;
    cb_vector_for_each (point, &before->points) {
        const struct cb_reuse_group *group = &before->groups.items[point->group];
        const int64_t values[] = {group->object, point->location, group->stride,
                                  scaled->tables.groups.items[point->group].stride};
        if (values[2] != values[3])
            CB_TRY(cb_query(profile,
                            "UPDATE stride SET stride = ?4"
                            " WHERE object = ?1 AND stride = ?3 AND (SELECT " CB_SQL_INSTRUCTION
                            " FROM location l WHERE l.id = stride.location) = ?2",
                            values, CB_ARRAY_SIZE(values), NULL, NULL));
    }
    return NULL;
}
