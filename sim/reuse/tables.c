/* SPDX-License-Identifier: MIT */
/* Gathers cells into groups of related access points, and makes the profile's tables of them. */
#include <stdio.h>

#include "sim/reuse/state.h"

/** A group or a pair of scopes is kept apart if it has one in this many of all far accesses. */
#define LEAST_FAR_PART 20000
/** A group is also kept for one in this many of all accesses. */
#define LEAST_ACCESS_PART 10000
/** The share of an instruction's steps that must repeat an earlier one. */
#define LEAST_REGULARITY 0.5
/** A pair of scopes with this share of its group's far reuses is kept apart in any case. */
#define LEADING_PAIR_SHARE 0.1

struct member {
    const struct cb_reuse_cell *cell;
    struct cb_reuse_group group;
    bool has_stride;
    uint64_t far;
    uint32_t group_id;
};

struct gathering {
    const struct cb_reuse *reuse;
    const struct cb_collector *collector;
    /** One for each cell, by one less than its id, and those that have accesses by group. */
    CB_VECTOR(struct member) members;
    CB_VECTOR(struct member *) sorted;
    uint64_t accesses, far;
    struct cb_reuse_tables tables;
};

static void gathering_deinit(struct gathering *gathering)
{
    cb_vector_deinit(&gathering->members);
    cb_vector_deinit(&gathering->sorted);
    cb_reuse_tables_deinit(&gathering->tables);
}

#define for_each_bin(bin, histograms)                                                              \
    for (const struct cb_counted_bin *(bin) = (histograms)->bins;                                  \
         (bin) && (bin) < (histograms)->bins + (histograms)->capacity; (bin)++)                    \
        if ((bin)->count)

static uint64_t near_accesses(const struct cb_reuse_cell *cell)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < CB_NEAR_DISTANCES; i++)
        sum += cell->near[0][i];
    return sum;
}

static void want(const struct cb_reuse_cell *cell, struct cb_collector *collector)
{
    collector->objects.all.items[cell->object]->sampled = true;
    collector->tally.locations.items[cell->location].wanted = true;
}

void cb_reuse_publish(const struct cb_reuse *reuse, struct cb_collector *collector)
{
    cb_vector_for_each (cell, &reuse->cells) {
        if (near_accesses(*cell))
            want(*cell, collector);
    }
    for_each_bin(bin, &reuse->far) want(reuse->cells.items[bin->key.owner - 1], collector);
    cb_vector_for_each (scope, &reuse->scopes)
        collector->tally.locations.items[(*scope)->location].wanted |= (*scope)->loop != 0;
}

static struct cb_error *list_members(struct gathering *gathering)
{
    const struct cb_reuse *reuse = gathering->reuse;
    cb_vector_for_each (cell, &reuse->cells) {
        struct member member = {*cell,
                                .group = {.object = gathering->collector->row_ids[(*cell)->object],
                                          .scope = (*cell)->scope->id,
                                          .fragmentation = -1,
                                          .accesses = near_accesses(*cell)}};
        CB_TRY_ALLOC(cb_vector_push(&gathering->members, member));
    }
    for_each_bin(bin, &reuse->far) gathering->members.items[bin->key.owner - 1].far +=
        bin->key.stack ? 0 : bin->count;
    cb_vector_for_each (steps, &gathering->collector->tally.strides) {
        const struct cb_reuse_cell *cell =
            cb_map_get(&reuse->cells_by_key, steps->object, steps->location);
        if (!cell)
            continue;
        struct member *member = &gathering->members.items[cell->id - 1];
        bool in_order = steps->near * 2 >= steps->steps;
        member->has_stride = true;
        member->group.irregular =
            !in_order && cb_ratio(steps->regular, steps->steps) < LEAST_REGULARITY;
        member->group.stride = in_order || member->group.irregular ? 0 : steps->stride;
    }
    cb_vector_for_each (member, &gathering->members) {
        member->group.accesses += member->far;
        gathering->accesses += member->group.accesses;
        gathering->far += member->far;
        CB_TRY_ALLOC(!member->group.accesses || cb_vector_push(&gathering->sorted, member));
    }
    return NULL;
}

static int compare_places(const struct cb_reuse_group *a, const struct cb_reuse_group *b)
{
    return CB_COMPARE(a->object, b->object) ?: CB_COMPARE(a->scope, b->scope);
}

static int compare_groups(const struct cb_reuse_group *a, const struct cb_reuse_group *b)
{
    return compare_places(a, b) ?: CB_COMPARE(a->irregular, b->irregular) ?: CB_COMPARE(a->stride, b->stride);
}

static int compare_members(const void *left, const void *right)
{
    const struct member *a = *(void *const *)left, *b = *(void *const *)right;
    return compare_groups(&a->group, &b->group) ?: CB_COMPARE(a->cell->location, b->cell->location);
}

/** The end of the run of sorted members that compare equal to the one at @p first. */
static size_t end_of_run(const struct gathering *gathering, size_t first,
                         int (*compare)(const struct cb_reuse_group *,
                                        const struct cb_reuse_group *))
{
    struct member *const *sorted = gathering->sorted.items;
    size_t end = first + 1;
    while (end < gathering->sorted.count && !compare(&sorted[first]->group, &sorted[end]->group))
        end++;
    return end;
}

/** An instruction that ran too seldom to show a stride, such as a peeled round, joins the rest. */
static void adopt_strays(struct gathering *gathering)
{
    struct member **sorted = gathering->sorted.items;
    for (size_t first = 0, end; first < gathering->sorted.count; first = end) {
        end = end_of_run(gathering, first, compare_places);
        const struct member *busiest = NULL;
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

static void dissolve_small_groups(struct gathering *gathering)
{
    struct member **sorted = gathering->sorted.items;
    for (size_t first = 0, end; first < gathering->sorted.count; first = end) {
        end = end_of_run(gathering, first, compare_groups);
        uint64_t accesses = 0, far = 0;
        for (size_t i = first; i < end; i++) {
            accesses += sorted[i]->group.accesses;
            far += sorted[i]->far;
        }
        if (accesses > gathering->accesses / LEAST_ACCESS_PART ||
            far > gathering->far / LEAST_FAR_PART)
            continue;
        for (size_t i = first; i < end; i++) {
            struct cb_reuse_group *group = &sorted[i]->group;
            *group = (struct cb_reuse_group){group->object, .fragmentation = -1,
                                             .accesses = group->accesses};
        }
    }
}

static struct cb_error *make_groups(struct gathering *gathering)
{
    cb_vector_sort(&gathering->sorted, compare_members);
    adopt_strays(gathering);
    cb_vector_sort(&gathering->sorted, compare_members);
    dissolve_small_groups(gathering);
    cb_vector_sort(&gathering->sorted, compare_members);
    struct cb_reuse_tables *tables = &gathering->tables;
    cb_vector_for_each (next, &gathering->sorted) {
        struct member *member = *next;
        bool joins =
            next > gathering->sorted.items && !compare_groups(&next[-1]->group, &member->group);
        if (joins)
            tables->groups.items[tables->groups.count - 1].accesses += member->group.accesses;
        else
            CB_TRY_ALLOC(cb_vector_push(&tables->groups, member->group));
        struct cb_reuse_group *group = &tables->groups.items[tables->groups.count - 1];
        if (!joins && !group->irregular)
            group->fragmentation =
                cb_fragmentation_of(&gathering->reuse->fragmentation, member->cell->object, group->scope);
        member->group_id = tables->groups.count - 1;
        if (!joins || next[-1]->cell->location != member->cell->location)
            CB_TRY_ALLOC(cb_vector_push(
                &tables->points,
                (struct cb_reuse_point){member->group_id, member->cell->location, 0, 0}));
        tables->points.items[tables->points.count - 1].accesses += member->group.accesses;
        tables->points.items[tables->points.count - 1].far += member->far;
    }
    return NULL;
}

static int compare_histograms(const struct cb_reuse_bin *a, const struct cb_reuse_bin *b)
{
    return CB_COMPARE(a->group, b->group) ?: CB_COMPARE(a->block, b->block);
}

static int compare_pairs(const struct cb_reuse_bin *a, const struct cb_reuse_bin *b)
{
    return compare_histograms(a, b) ?: CB_COMPARE(a->source, b->source) ?: CB_COMPARE(a->carrier, b->carrier);
}

static unsigned rank_of(struct cb_bin bin)
{
    return bin.least == CB_COLD ? UINT16_MAX : cb_bin_of(bin.least);
}

static int compare_bins(const void *left, const void *right)
{
    const struct cb_reuse_bin *a = left, *b = right;
    return compare_pairs(a, b) ?: CB_COMPARE(rank_of(a->distances), rank_of(b->distances));
}

static void join_equal_bins(struct cb_reuse_tables *tables)
{
    cb_vector_sort(&tables->bins, compare_bins);
    size_t kept = 0;
    cb_vector_for_each (bin, &tables->bins) {
        if (kept && !compare_bins(&tables->bins.items[kept - 1], bin))
            cb_bin_join(&tables->bins.items[kept - 1].distances, bin->distances);
        else
            tables->bins.items[kept++] = *bin;
    }
    tables->bins.count = kept;
}

/** Sums the far reuses of the bins from @p first that compare equal to it. */
static struct cb_reuse_bin *
sum_run(struct cb_reuse_bin *first, const struct cb_reuse_bin *end,
        int (*compare)(const struct cb_reuse_bin *, const struct cb_reuse_bin *), uint64_t *ret)
{
    struct cb_reuse_bin *bin = first;
    for (*ret = 0; bin < end && !compare(first, bin); bin++)
        *ret += bin->source ? bin->distances.count : 0;
    return bin;
}

static void forget_rare_pairs(struct gathering *gathering)
{
    struct cb_reuse_tables *tables = &gathering->tables;
    for (size_t next = 0; next < tables->bins.count;) {
        struct cb_reuse_bin *bin = &tables->bins.items[next];
        uint64_t all, own;
        const struct cb_reuse_bin *end =
            sum_run(bin, tables->bins.items + tables->bins.count, compare_histograms, &all);
        next = end - tables->bins.items;
        while (bin < end) {
            struct cb_reuse_bin *stop = sum_run(bin, end, compare_pairs, &own);
            bool kept =
                tables->groups.items[bin->group].scope &&
                (own > gathering->far / LEAST_FAR_PART || cb_ratio(own, all) >= LEADING_PAIR_SHARE);
            for (; !kept && bin < stop; bin++)
                bin->source = bin->carrier = 0;
            bin = stop;
        }
    }
}

static struct cb_error *make_bins(struct gathering *gathering)
{
    const struct cb_reuse *reuse = gathering->reuse;
    const unsigned *bits = reuse->options.block_bits;
    struct cb_reuse_tables *tables = &gathering->tables;
    cb_vector_for_each (member, &gathering->sorted) {
        for (unsigned stack = 0; stack < reuse->options.size_count; stack++) {
            for (uint64_t distance = 0; distance < CB_NEAR_DISTANCES; distance++) {
                struct cb_reuse_bin bin = {(*member)->group_id, 1u << bits[stack],
                                           .distances = {distance, distance, (double)distance,
                                                         (*member)->cell->near[stack][distance]}};
                CB_TRY_ALLOC(!bin.distances.count || cb_vector_push(&tables->bins, bin));
            }
        }
    }
    for_each_bin(counted, &reuse->far)
    {
        struct cb_bin_key key = counted->key;
        struct cb_reuse_bin bin = {gathering->members.items[key.owner - 1].group_id,
                                   1u << bits[key.stack], key.source, key.carrier,
                                   cb_bin_from(counted)};
        if (counted->least == CB_FIRST_USE)
            bin.distances = (struct cb_bin){CB_COLD, CB_COLD, 0, counted->count};
        CB_TRY_ALLOC(cb_vector_push(&tables->bins, bin));
    }
    join_equal_bins(tables);
    forget_rare_pairs(gathering);
    join_equal_bins(tables);
    return NULL;
}

static struct cb_error *list_scopes(struct gathering *gathering)
{
    const struct cb_reuse *reuse = gathering->reuse;
    struct cb_reuse_tables *tables = &gathering->tables;
    CB_TRY_ALLOC(cb_vector_push(&tables->scopes, (struct cb_reuse_scope){0}));
    cb_vector_for_each (entry, &reuse->scopes) {
        const struct cb_code_scope *scope = *entry;
        CB_TRY_ALLOC(cb_vector_push(&tables->scopes,
                                    (struct cb_reuse_scope){scope->loop,
                                                            scope->parent ? scope->parent->id : 0,
                                                            scope->place, scope->entries}));
    }
    for_each_bin(bin, &reuse->footprints) CB_TRY_ALLOC(
        cb_vector_push(&tables->footprints,
                       (struct cb_footprint_bin){bin->key.owner, 1u << reuse->options.block_bits[0],
                                                 cb_bin_from(bin)}));
    return NULL;
}

struct cb_error *cb_reuse_write(const struct cb_reuse *reuse, const struct cb_collector *collector,
                                struct cb_writer *writer)
{
    CB_CLEANUP(gathering_deinit) struct gathering gathering = {reuse, .collector = collector};
    cb_harvest_masks(&reuse->fragmentation);
    CB_TRY(list_members(&gathering));
    CB_TRY(make_groups(&gathering));
    CB_TRY(make_bins(&gathering));
    CB_TRY(list_scopes(&gathering));
    cb_write_reuse(writer, &gathering.tables);
    char sizes[CB_MAX_BLOCK_SIZES * sizeof("4294967296,")] = "";
    for (unsigned i = 0; i < reuse->options.size_count; i++)
        sprintf(strchr(sizes, '\0'), "%s%u", i ? "," : "", 1u << reuse->options.block_bits[i]);
    cb_write_meta_text(writer, "reuse", CB_REUSE_EXACT);
    cb_write_meta_text(writer, "reuse_blocks", sizes);
    return NULL;
}
