/* SPDX-License-Identifier: MIT */
#include "sim/reuse/groups.h"

/** A group is also kept for one in this many of all accesses. */
#define LEAST_ACCESS_PART 10000
/** Fewer sampled steps tell nothing of how an instruction moves. */
#define LEAST_STEPS 8
/** The share of an instruction's steps that must repeat an earlier one. */
#define LEAST_REGULARITY 0.5

static struct cb_error *list_members(const struct cb_reuse *reuse, const struct cb_tally *tally,
                                     struct cb_grouping *grouping)
{
    cb_vector_for_each (cell, &reuse->cells) {
        struct cb_group_member member = {*cell, .group = {.object = tally->row_ids[(*cell)->object],
                                                          .scope = (*cell)->scope->id,
                                                          .fragmentation = -1,
                                                          .accesses = cb_near_accesses(*cell)}};
        CB_TRY_ALLOC(cb_vector_push(&grouping->members, member));
    }
    cb_for_each_bin (bin, &reuse->far)
        grouping->members.items[bin->key.owner - 1].far += bin->key.stack ? 0 : bin->count;
    cb_vector_for_each (steps, &tally->strides) {
        const struct cb_reuse_cell *cell =
            cb_map_get(&reuse->cells_by_key, steps->object, steps->location);
        if (!cell || steps->steps < LEAST_STEPS)
            continue;
        struct cb_group_member *member = &grouping->members.items[cell->id - 1];
        bool in_order = steps->near * 2 >= steps->steps;
        member->has_stride = true;
        member->group.irregular =
            !in_order && cb_ratio(steps->regular, steps->steps) < LEAST_REGULARITY;
        member->group.stride = in_order || member->group.irregular ? 0 : steps->stride;
    }
    cb_vector_for_each (member, &grouping->members) {
        member->group.accesses += member->far;
        grouping->accesses += member->group.accesses;
        grouping->far += member->far;
        CB_TRY_ALLOC(!member->group.accesses || cb_vector_push(&grouping->sorted, member));
    }
    return NULL;
}

static int compare_places(const struct cb_reuse_group *a, const struct cb_reuse_group *b)
{
    return CB_COMPARE(a->object, b->object) ?: CB_COMPARE(a->scope, b->scope);
}

static int compare_groups(const struct cb_reuse_group *a, const struct cb_reuse_group *b)
{
    int order = compare_places(a, b) ?: CB_COMPARE(a->irregular, b->irregular);
    return order ?: CB_COMPARE(a->stride, b->stride);
}

static int compare_members(const void *left, const void *right)
{
    const struct cb_group_member *a = *(void *const *)left, *b = *(void *const *)right;
    return compare_groups(&a->group, &b->group) ?: CB_COMPARE(a->cell->location, b->cell->location);
}

/** The index after the sorted members that compare equal to the one at @p first. */
static size_t end_of_run(const struct cb_grouping *grouping, size_t first,
                         int (*compare)(const struct cb_reuse_group *,
                                        const struct cb_reuse_group *))
{
    struct cb_group_member *const *sorted = grouping->sorted.items;
    size_t end = first + 1;
    while (end < grouping->sorted.count && !compare(&sorted[first]->group, &sorted[end]->group))
        end++;
    return end;
}

/** An instruction that ran too seldom to show a stride, such as a peeled round, joins the rest. */
static void adopt_strays(struct cb_grouping *grouping)
{
    struct cb_group_member **sorted = grouping->sorted.items;
    for (size_t first = 0, end; first < grouping->sorted.count; first = end) {
        end = end_of_run(grouping, first, compare_places);
        const struct cb_group_member *busiest = NULL;
        for (size_t i = first; i < end; i++) {
            if (sorted[i]->has_stride &&
                (!busiest || sorted[i]->group.accesses > busiest->group.accesses))
                busiest = sorted[i];
        }
        for (size_t i = first; busiest && i < end; i++) {
            if (sorted[i]->has_stride)
                continue;
            sorted[i]->group.stride = busiest->group.stride;
            sorted[i]->group.irregular = busiest->group.irregular;
        }
    }
}

static void dissolve_small_groups(struct cb_grouping *grouping)
{
    struct cb_group_member **sorted = grouping->sorted.items;
    for (size_t first = 0, end; first < grouping->sorted.count; first = end) {
        end = end_of_run(grouping, first, compare_groups);
        uint64_t accesses = 0, far = 0;
        for (size_t i = first; i < end; i++) {
            accesses += sorted[i]->group.accesses;
            far += sorted[i]->far;
        }
        if (accesses > grouping->accesses / LEAST_ACCESS_PART ||
            far > grouping->far / CB_LEAST_FAR_PART)
            continue;
        for (size_t i = first; i < end; i++) {
            struct cb_reuse_group *group = &sorted[i]->group;
            *group = (struct cb_reuse_group){group->object, .fragmentation = -1,
                                             .accesses = group->accesses};
        }
    }
}

static struct cb_error *list_groups(const struct cb_grouping *grouping,
                                    const struct cb_fragmentation *fragmentation,
                                    struct cb_reuse_tables *tables)
{
    struct cb_group_member **sorted = grouping->sorted.items;
    for (size_t first = 0, end; first < grouping->sorted.count; first = end) {
        end = end_of_run(grouping, first, compare_groups);
        struct cb_reuse_group group = sorted[first]->group;
        group.accesses = 0;
        bool has_stride = false;
        for (size_t i = first; i < end; i++) {
            struct cb_group_member *member = sorted[i];
            member->group_id = tables->groups.count;
            group.accesses += member->group.accesses;
            has_stride |= member->has_stride;
            struct cb_reuse_point point = {member->group_id, member->cell->location, 0, 0};
            if (i > first && sorted[i - 1]->cell->location == point.location)
                point = tables->points.items[--tables->points.count];
            point.accesses += member->group.accesses;
            point.far += member->far;
            CB_TRY_ALLOC(cb_vector_push(&tables->points, point));
        }
        if (has_stride && !group.irregular)
            group.fragmentation =
                cb_fragmentation_of(fragmentation, sorted[first]->cell->object, group.scope);
        CB_TRY_ALLOC(cb_vector_push(&tables->groups, group));
    }
    return NULL;
}

struct cb_error *cb_group_cells(const struct cb_reuse *reuse, const struct cb_tally *tally,
                                struct cb_reuse_tables *tables, struct cb_grouping *ret)
{
    CB_TRY(list_members(reuse, tally, ret));
    cb_vector_sort(&ret->sorted, compare_members);
    adopt_strays(ret);
    cb_vector_sort(&ret->sorted, compare_members);
    dissolve_small_groups(ret);
    cb_vector_sort(&ret->sorted, compare_members);
    return list_groups(ret, &reuse->fragmentation, tables);
}

void cb_grouping_deinit(struct cb_grouping *grouping)
{
    cb_vector_deinit(&grouping->members);
    cb_vector_deinit(&grouping->sorted);
}
