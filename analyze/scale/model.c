/* SPDX-License-Identifier: MIT */
/* The result has the rows of the largest input, with the counts and distances of the models. */
#include "analyze/scale/model.h"

#include <math.h>

#include "analyze/scale/exact.h"
#include "analyze/scale/objects.h"
#include "analyze/scale/pages.h"
#include "analyze/scale/reuses.h"

/** The pages at the two ends of an object may be partly used, or first used by a neighbour. */
#define PAGES_AT_ENDS 2

uint64_t cb_whole_number(double value)
{
    return (uint64_t)round(fmin(fmax(value, 0), CB_MOST_SCALED));
}

struct cb_sizes cb_sizes_of(const struct cb_scale_request *request)
{
    struct cb_sizes sizes = {.count = request->count, .basis = request->basis};
    for (size_t i = 0; i < request->count; i++)
        sizes.values[i] = request->inputs[i]->size;
    return sizes;
}

double cb_scale_count(const struct cb_scale_request *request, const double *counts)
{
    struct cb_sizes sizes = cb_sizes_of(request);
    struct cb_formula formula = cb_fit(&sizes, counts, NULL);
    return cb_formula_at(&formula, request->size);
}

void cb_scaled_deinit(struct cb_scaled *scaled)
{
    cb_reuse_tables_deinit(&scaled->tables);
    cb_vector_deinit(&scaled->bins);
    free(scaled->has_rough_stride);
}

struct job {
    const struct cb_scale_request *request;
    const struct cb_scale_input *largest;
    /** No count is expected to outgrow the run's accesses, and no distance its first uses. */
    struct cb_sizes for_counts, for_distances;
    /** A bit for each block size, and by that bit's number the blocks of the whole run. */
    uint32_t blocks;
    double footprints[32];
    struct cb_scaled *result;
};

/** The cohort's members from the largest input, whose rows the result has too. */
static struct cb_cohort own_part(const struct job *job, struct cb_cohort cohort)
{
    struct cb_cohort own = {cohort.end, cohort.end, 1};
    while (own.first > cohort.first && own.first[-1].input + 1 == job->request->count)
        own.first--;
    return own;
}

typedef uint64_t *counter_of(const struct cb_reuse_tables *tables, size_t row);

static uint64_t *accesses_of(const struct cb_reuse_tables *tables, size_t row)
{
    return &tables->groups.items[row].accesses;
}

static uint64_t *entries_of(const struct cb_reuse_tables *tables, size_t row)
{
    return &tables->scopes.items[row].entries;
}

/** Each member keeps its share of the cohort's sum. */
static void scale_counter(struct job *job, struct cb_cohort cohort, counter_of *counter)
{
    double sums[CB_MAX_SIZES] = {0};
    cb_cohort_for_each (member, cohort)
        sums[member->input] +=
            (double)*counter(&job->request->inputs[member->input]->tables, member->row);
    double before = sums[job->request->count - 1];
    if (!before)
        return;
    struct cb_formula formula = cb_fit(&job->for_counts, sums, NULL);
    double growth = cb_formula_at(&formula, job->request->size) / before;
    cb_cohort_for_each (member, own_part(job, cohort)) {
        uint64_t *count = counter(&job->result->tables, member->row);
        *count = cb_whole_number((double)*count * growth);
    }
}

static struct cb_bin bin_of(const struct cb_bin_part *piece, uint64_t count)
{
    struct cb_bin bin = {cb_whole_number(piece->least), cb_whole_number(piece->most), piece->mean,
                         count};
    bin.mean = fmin(fmax(bin.mean, (double)bin.least), (double)bin.most);
    return bin;
}

/**
 * A group's bins were fitted apart, and must add up to its accesses. The accesses vary with the
 * remainders of vectorised loops, while the lines touched do not. So the bins of constant distances
 * take up the difference. @p ret gets the factor for the other bins, and then theirs.
 */
static void reconcile(struct job *job, const struct cb_scaled_reuses *reuses, uint32_t group,
                      uint32_t block, double ret[2])
{
    const cb_pieces *pieces = &reuses->scaling.pieces;
    double sums[2] = {0};
    for (size_t i = 0; i < pieces->count; i++) {
        if (job->largest->tables.bins.items[pieces->items[i].row].group == group)
            sums[i < reuses->constant] += pieces->items[i].count;
    }
    uint64_t *accesses = &job->result->tables.groups.items[group].accesses;
    double wanted = (double)*accesses, all = sums[0] + sums[1];
    if (sums[1] && sums[0] < wanted) {
        ret[0] = 1;
        ret[1] = (wanted - sums[0]) / sums[1];
        return;
    }
    if (block == job->largest->line && all)
        *accesses = cb_whole_number(all);
    ret[0] = ret[1] = all ? (double)*accesses / all : 0;
}

static struct cb_error *add_bins(struct job *job, const struct cb_scaled_reuses *reuses,
                                 uint32_t group, uint32_t block)
{
    double factors[2], due = 0;
    reconcile(job, reuses, group, block, factors);
    const struct cb_reuse_bin *rows = job->largest->tables.bins.items;
    const cb_pieces *pieces = &reuses->scaling.pieces;
    size_t end = pieces->count;
    while (end && rows[pieces->items[end - 1].row].group != group)
        end--;
    uint64_t given = 0, accesses = job->result->tables.groups.items[group].accesses;
    for (size_t i = 0; i < end; i++) {
        const struct cb_bin_part *piece = &pieces->items[i];
        struct cb_reuse_bin bin = rows[piece->row];
        if (bin.group != group)
            continue;
        /* What rounding takes from one piece goes to the next. */
        due += piece->count * factors[i < reuses->constant];
        uint64_t count = (i + 1 == end ? accesses : CB_MIN(cb_whole_number(due), accesses)) - given;
        given += count;
        if (bin.distances.least == CB_COLD) {
            bin.distances.count = count;
            job->footprints[__builtin_ctz(block)] += (double)count;
        } else {
            bin.distances = bin_of(piece, count);
        }
        CB_TRY_ALLOC(!count || cb_vector_push(&job->result->tables.bins, bin));
    }
    return NULL;
}

static double first_uses_of(const struct cb_keyed_object *object, uint32_t block)
{
    return object->measures[CB_OBJECT_FIRST_USES + __builtin_ctz(block)];
}

/** A small object's pages are too few to fit. Where its lines fill them, they follow from those. */
static double scale_first_uses(const struct job *job, const struct cb_keyed_object *object,
                               uint32_t block)
{
    uint32_t line = job->largest->line;
    double filled = first_uses_of(object, line) * line / block;
    double at_ends = first_uses_of(object, block) - filled;
    bool follows_lines = cb_is_input_page(job->largest, block) && fabs(at_ends) <= PAGES_AT_ENDS;
    struct cb_formula formula = cb_fit_measure(
        job->request, object, CB_OBJECT_FIRST_USES + __builtin_ctz(follows_lines ? line : block));
    double fitted = cb_formula_at(&formula, job->request->size);
    return follows_lines ? fmax(fitted * line / block + at_ends, 0) : fitted;
}

/**
 * Which group touches a line first depends on alignment, so all grow as their object's first uses.
 */
static struct cb_error *add_first_uses(const struct job *job, uint32_t group, uint32_t block,
                                       cb_pieces *pieces)
{
    const size_t *first = &job->largest->first_bins.items[group];
    for (size_t row = first[0]; row < first[1]; row++) {
        const struct cb_reuse_bin *bin = &job->largest->tables.bins.items[row];
        if (bin->block != block || bin->distances.least != CB_COLD || !bin->distances.count)
            continue;
        const struct cb_keyed_object *object = cb_object_of_group(job->largest, group);
        double share = (double)bin->distances.count / first_uses_of(object, block);
        struct cb_bin_part piece = {.count = share * scale_first_uses(job, object, block),
                                    .row = row};
        CB_TRY_ALLOC(cb_vector_push(pieces, piece));
    }
    return NULL;
}

static void scale_strides(struct job *job, struct cb_cohort cohort)
{
    const struct cb_scale_request *request = job->request;
    double strides[CB_MAX_SIZES] = {0};
    cb_cohort_for_each (member, cohort) {
        int64_t stride = request->inputs[member->input]->tables.groups.items[member->row].stride;
        strides[member->input] = fmax(strides[member->input], fabs((double)stride));
    }
    bool all_have_one = true;
    for (size_t i = 0; i < request->count; i++)
        all_have_one &= strides[i] > 0;
    double before = strides[request->count - 1], after = before;
    bool is_exact = all_have_one && cb_scale_exactly(request, strides, &after) && after > 0;
    if (all_have_one && !is_exact) {
        struct cb_formula formula = cb_fit(&job->for_distances, strides, NULL);
        after = cb_formula_at(&formula, request->size);
    }
    cb_cohort_for_each (member, own_part(job, cohort)) {
        int64_t *stride = &job->result->tables.groups.items[member->row].stride;
        double own = fabs((double)*stride);
        job->result->has_rough_stride[member->row] = own && (!is_exact || own != before);
        if (own)
            *stride = CB_COMPARE(*stride, 0) * (int64_t)cb_whole_number(own * after / before);
    }
}

static struct cb_error *scale_groups(struct job *job)
{
    CB_AUTO_FREE cb_members groups = {0};
    CB_TRY(cb_match_groups(job->request->inputs, job->request->count, &groups));
    cb_for_each_cohort (cohort, &groups) {
        scale_counter(job, cohort, accesses_of);
        scale_strides(job, cohort);
    }
    double accesses = 0;
    cb_vector_for_each (group, &job->result->tables.groups)
        accesses += (double)group->accesses;
    if (accesses >= CB_MOST_SCALED)
        return cb_error_create("at size %s there would be too many accesses to count",
                               cb_format_size(&job->request->basis.parameters, job->request->size));
    return NULL;
}

static struct cb_error *keep_models(struct job *job, const struct cb_scaling *scaling)
{
    const struct cb_reuse_tables *tables = &job->largest->tables;
    cb_vector_for_each (model, &scaling->models) {
        const struct cb_reuse_group *group =
            &tables->groups.items[tables->bins.items[model->row].group];
        CB_TRY_ALLOC(cb_vector_push(&job->result->bins,
                                    (struct cb_object_bin){group->object, group->scope, *model}));
    }
    return NULL;
}

static struct cb_error *scale_object(struct job *job, struct cb_cohort groups)
{
    const struct cb_scale_request *request = job->request;
    struct cb_cohort own = own_part(job, groups);
    if (own.first == own.end)
        return NULL;
    for (uint32_t left = job->blocks; left; left &= left - 1) {
        uint32_t block = left & -left;
        CB_CLEANUP(cb_scaled_reuses_deinit)
        struct cb_scaled_reuses reuses = {
            .scaling = {job->for_counts, job->for_distances, .size = request->size}};
        CB_TRY(cb_scale_reuses(request->inputs, groups, block, &reuses));
        cb_cohort_for_each (member, own) {
            CB_TRY(add_first_uses(job, member->row, block, &reuses.scaling.pieces));
            CB_TRY(add_bins(job, &reuses, member->row, block));
        }
        if (block == job->largest->line)
            CB_TRY(keep_models(job, &reuses.scaling));
    }
    return NULL;
}

static void limit_to_footprint(const struct job *job, uint32_t block, struct cb_bin *bin)
{
    uint64_t most = cb_whole_number(job->footprints[__builtin_ctz(block)]);
    if (bin->least == CB_COLD)
        return;
    bin->least = CB_MIN(bin->least, most);
    bin->most = CB_MIN(bin->most, most);
    bin->mean = fmin(bin->mean, (double)most);
}

static struct cb_error *scale_footprint(struct job *job, struct cb_cohort cohort)
{
    const struct cb_scale_request *request = job->request;
    CB_CLEANUP(cb_series_deinit) struct cb_series series = {0};
    CB_CLEANUP(cb_scaling_deinit)
    struct cb_scaling scaling = {job->for_counts, job->for_distances, .size = request->size};
    cb_cohort_for_each (member, cohort) {
        const struct cb_reuse_tables *tables = &request->inputs[member->input]->tables;
        CB_TRY(cb_series_add(&series, member, tables->footprints.items[member->row].blocks));
    }
    CB_TRY(cb_scale_histogram(&scaling, &series));
    double due = 0;
    cb_vector_for_each (piece, &scaling.pieces) {
        struct cb_footprint_bin bin = job->largest->tables.footprints.items[piece->row];
        bin.blocks = bin_of(piece, cb_whole_number(due + piece->count) - cb_whole_number(due));
        due += piece->count;
        limit_to_footprint(job, bin.block, &bin.blocks);
        CB_TRY_ALLOC(!bin.blocks.count || cb_vector_push(&job->result->tables.footprints, bin));
    }
    return NULL;
}

static struct cb_error *scale_scopes(struct job *job)
{
    const struct cb_scale_request *request = job->request;
    CB_AUTO_FREE cb_members scopes = {0};
    CB_AUTO_FREE cb_members footprints = {0};
    for (size_t i = 0; i < request->count; i++) {
        const struct cb_scale_input *input = request->inputs[i];
        for (size_t row = 1; row < input->scope_keys.count; row++)
            CB_TRY_ALLOC(
                cb_vector_push(&scopes, (struct cb_member){input->scope_keys.items[row], i, row}));
        for (size_t row = 0; !request->without_footprints && row < input->tables.footprints.count;
             row++) {
            const struct cb_footprint_bin *bin = &input->tables.footprints.items[row];
            uint64_t key = cb_hash_add(input->scope_keys.items[bin->scope], bin->block);
            CB_TRY_ALLOC(cb_vector_push(&footprints, (struct cb_member){key, i, row}));
        }
    }
    cb_members_sort(&scopes);
    cb_for_each_cohort (cohort, &scopes)
        scale_counter(job, cohort, entries_of);
    cb_members_sort(&footprints);
    cb_for_each_cohort (cohort, &footprints)
        CB_TRY(scale_footprint(job, cohort));
    return NULL;
}

/** Each point keeps its share of its group's accesses, and of the group's far accesses. */
static struct cb_error *scale_points(struct job *job)
{
    const struct cb_reuse_tables *before = &job->largest->tables;
    struct cb_reuse_tables *after = &job->result->tables;
    CB_AUTO_FREE uint64_t(*far)[2] = calloc(before->groups.count, sizeof(*far));
    CB_TRY_ALLOC(far);
    cb_vector_for_each (point, &before->points)
        far[point->group][0] += point->far;
    cb_vector_for_each (bin, &after->bins) {
        if (bin->block == job->largest->line && bin->distances.least >= CB_NEAREST_REUSES)
            far[bin->group][1] += bin->distances.count;
    }
    cb_vector_for_each (old, &before->points) {
        struct cb_reuse_point point = *old;
        double share = cb_ratio(old->accesses, before->groups.items[old->group].accesses);
        point.accesses = cb_whole_number(share * (double)after->groups.items[old->group].accesses);
        share = far[old->group][0] ? cb_ratio(old->far, far[old->group][0]) : share;
        point.far = CB_MIN(cb_whole_number(share * (double)far[old->group][1]), point.accesses);
        CB_TRY_ALLOC(cb_vector_push(&after->points, point));
    }
    return NULL;
}

static int compare_bins(const void *left, const void *right)
{
    const struct cb_reuse_bin *a = left, *b = right;
    return CB_COMPARE(a->group, b->group) ?: CB_COMPARE(a->block, b->block) ?: CB_COMPARE(a->source, b->source) ?: CB_COMPARE(a->carrier, b->carrier) ?: CB_COMPARE(a->distances.least, b->distances.least);
}

static int compare_footprints(const void *left, const void *right)
{
    const struct cb_footprint_bin *a = left, *b = right;
    return CB_COMPARE(a->scope, b->scope) ?: CB_COMPARE(a->block, b->block) ?: CB_COMPARE(a->blocks.least, b->blocks.least);
}

static void bound_growth(struct job *job)
{
    const struct cb_scale_request *request = job->request;
    struct cb_sizes sizes = cb_sizes_of(request);
    double accesses[CB_MAX_SIZES] = {0}, lines[CB_MAX_SIZES] = {0};
    for (size_t i = 0; i < request->count; i++) {
        cb_vector_for_each (object, &request->inputs[i]->objects) {
            accesses[i] += object->measures[CB_OBJECT_ACCESSES];
            lines[i] += object->measures[CB_OBJECT_FIRST_USES + __builtin_ctz(job->largest->line)];
        }
    }
    struct cb_formula work = cb_fit(&sizes, accesses, NULL), data = cb_fit(&sizes, lines, NULL);
    job->for_counts = job->for_distances = sizes;
    cb_basis_limit(&job->for_counts.basis, &work);
    cb_basis_limit(&job->for_distances.basis, &data);
    /* Accesses vary with vectorisation, and may seem to grow more slowly than the data. */
    for (size_t p = 0; p < CB_MAX_PARAMETERS; p++) {
        size_t *too_fast = &job->for_counts.basis.of[p].too_fast;
        *too_fast = CB_MIN(*too_fast, job->for_distances.basis.of[p].too_fast ?: SIZE_MAX);
    }
}

struct cb_error *cb_scale(const struct cb_scale_request *request, struct cb_scaled *ret)
{
    struct job job = {request, request->inputs[request->count - 1], .result = ret};
    bound_growth(&job);
    cb_vector_for_each (scope, &job.largest->tables.scopes)
        CB_TRY_ALLOC(cb_vector_push(&ret->tables.scopes, *scope));
    cb_vector_for_each (group, &job.largest->tables.groups)
        CB_TRY_ALLOC(cb_vector_push(&ret->tables.groups, *group));
    CB_TRY_ALLOC(ret->has_rough_stride = calloc(ret->tables.groups.count + 1, sizeof(bool)));
    job.blocks = request->blocks | job.largest->line;
    CB_TRY(scale_groups(&job));
    CB_AUTO_FREE cb_members objects = {0};
    CB_TRY(cb_groups_by_object(request->inputs, request->count, &objects));
    cb_for_each_cohort (groups, &objects)
        CB_TRY(scale_object(&job, groups));
    cb_vector_for_each (bin, &ret->tables.bins)
        limit_to_footprint(&job, bin->block, &bin->distances);
    CB_TRY(scale_scopes(&job));
    CB_TRY(scale_points(&job));
    for (uint32_t left = job.blocks; left; left &= left - 1) {
        if (cb_is_input_page(job.largest, left & -left))
            CB_TRY(cb_derive_pages(job.largest, left & -left, &ret->tables));
    }
    cb_vector_for_each (bin, &ret->tables.bins)
        limit_to_footprint(&job, bin->block, &bin->distances);
    cb_vector_sort(&ret->tables.bins, compare_bins);
    cb_vector_sort(&ret->tables.footprints, compare_footprints);
    return NULL;
}
