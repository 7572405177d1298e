/* SPDX-License-Identifier: MIT */
#include "analyze/scale/objects.h"

#include "profile/query.h"

typedef double measurer(const struct cb_scale_input *input, const struct cb_keyed_object *object,
                        int which);

static struct cb_formula fit_object(const struct cb_scale_request *request,
                                    const struct cb_keyed_object *object, measurer *measure,
                                    int which)
{
    struct cb_sizes sizes = {.basis = request->basis};
    double values[CB_MAX_SIZES] = {0};
    for (size_t i = 0; i < request->count; i++) {
        const struct cb_scale_input *input = request->inputs[i];
        const struct cb_keyed_object *same = cb_map_get(&input->objects_by_key, object->key, 0);
        if (!same)
            continue;
        values[sizes.count] = measure(input, same, which);
        sizes.values[sizes.count++] = input->size;
    }
    return cb_fit(&sizes, values, NULL);
}

static double stored_measure(const struct cb_scale_input *input,
                             const struct cb_keyed_object *object, int measure)
{
    (void)input;
    return object->measures[measure];
}

struct cb_formula cb_fit_measure(const struct cb_scale_request *request,
                                 const struct cb_keyed_object *object,
                                 enum cb_object_measure measure)
{
    return fit_object(request, object, stored_measure, measure);
}

static double count_accesses(const struct cb_scale_input *input,
                             const struct cb_keyed_object *object, int only_first_uses)
{
    double sum = 0;
    cb_vector_for_each (bin, &input->tables.bins) {
        if (bin->block == input->line &&
            input->tables.groups.items[bin->group].object == object->id &&
            (!only_first_uses || bin->distances.least == CB_COLD))
            sum += (double)bin->distances.count;
    }
    return sum;
}

struct cb_formula cb_fit_accesses(const struct cb_scale_request *request,
                                  const struct cb_keyed_object *object, bool only_first_uses)
{
    struct cb_formula accesses = fit_object(request, object, count_accesses, false);
    if (!only_first_uses)
        return accesses;
    struct cb_scale_request limited = *request;
    cb_basis_limit(&limited.basis, &accesses);
    return fit_object(&limited, object, count_accesses, true);
}

static double all_accesses(const struct cb_reuse_tables *tables)
{
    double sum = 0;
    cb_vector_for_each (group, &tables->groups)
        sum += (double)group->accesses;
    return sum;
}

uint64_t cb_scale_total(const struct cb_scale_request *request, const struct cb_scaled *scaled,
                        const char *key)
{
    const struct cb_scale_input *small = request->inputs[0],
                                *large = request->inputs[request->count - 1];
    double total = (double)cb_profile_number(large->profile, key);
    double step = total - (double)cb_profile_number(small->profile, key);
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
                            " WHERE object = ?1 AND location = ?2 AND stride = ?3",
                            values, CB_ARRAY_SIZE(values), NULL, NULL));
    }
    return NULL;
}
