/* SPDX-License-Identifier: MIT */
#include "analyze/scale/reuses.h"

#include <math.h>

/** By how much the share of a constant distance may vary between inputs. */
#define MOST_DRIFT 3.0
/** A bin with less than this part of the accesses from it on says nothing either way. */
#define NEGLIGIBLE_PART 0.05
/** Pairs of scopes stay apart unless their error is above this, and their union's this much less.
 */
#define GOOD_ERROR 0.005
#define UNION_ADVANTAGE 0.9

/** The key of what is modelled together. Shorter distances are their own keys, and pairs hashed. */
#define MIXED CB_NEAREST_REUSES

struct sorting {
    const struct cb_scale_input *const *inputs;
    size_t count;
    cb_members bins;
    /** Distances below this do not depend on the size. */
    uint64_t constant;
    double near[CB_MAX_SIZES][CB_NEAREST_REUSES], reuses[CB_MAX_SIZES];
};

static void sorting_deinit(struct sorting *sorting)
{
    cb_vector_deinit(&sorting->bins);
}

struct cb_error *cb_series_add(struct cb_series *series, const struct cb_member *member,
                               struct cb_bin bin)
{
    struct cb_piece piece = {(double)bin.least, (double)bin.most, bin.mean, (double)bin.count,
                             member->row};
    CB_TRY_ALLOC(!bin.count || cb_vector_push(&series->at[member->input], piece));
    return NULL;
}

static struct cb_bin bin_of(const struct sorting *sorting, const struct cb_member *member)
{
    return sorting->inputs[member->input]->tables.bins.items[member->row].distances;
}

static struct cb_error *add_group(struct sorting *sorting, const struct cb_member *group,
                                  uint32_t block)
{
    const struct cb_scale_input *input = sorting->inputs[group->input];
    const size_t *first = &input->first_bins.items[group->row];
    for (size_t row = first[0]; row < first[1]; row++) {
        const struct cb_reuse_bin *bin = &input->tables.bins.items[row];
        if (bin->block != block)
            continue;
        uint64_t key = bin->distances.least;
        sorting->reuses[group->input] += (double)bin->distances.count;
        if (key == CB_COLD)
            continue;
        if (key < CB_NEAREST_REUSES)
            sorting->near[group->input][key] += (double)bin->distances.count;
        else if (!bin->source)
            key = MIXED;
        else
            key = cb_hash_add(cb_hash_add(0, input->scope_keys.items[bin->source]),
                              input->scope_keys.items[bin->carrier]);
        CB_TRY_ALLOC(cb_vector_push(&sorting->bins, (struct cb_member){key, group->input, row}));
    }
    return NULL;
}

/**
 * The first distance that is short only because the size is small, if any. Unlike a constant one,
 * it has a large share in some inputs and a far smaller one in others.
 */
static uint64_t end_of_constant_distances(const struct sorting *sorting)
{
    double passed[CB_MAX_SIZES] = {0};
    for (uint64_t distance = 1; distance < CB_NEAREST_REUSES; distance++) {
        double least = 1, most = 0;
        for (size_t i = 0; i < sorting->count; i++) {
            passed[i] += sorting->near[i][distance - 1];
            double share = sorting->near[i][distance] / fmax(sorting->reuses[i] - passed[i], 1);
            least = fmin(least, share);
            most = fmax(most, share);
        }
        if (most > NEGLIGIBLE_PART && most > least * MOST_DRIFT)
            return distance;
    }
    return CB_NEAREST_REUSES;
}

/** A pair is of no use if some input lacks it, or has a part of it among the nearest reuses. */
static bool is_steady(const struct sorting *sorting, struct cb_unit pair)
{
    double all[CB_MAX_SIZES] = {0}, nearly_near[CB_MAX_SIZES] = {0};
    cb_unit_for_each (member, pair) {
        struct cb_bin bin = bin_of(sorting, member);
        all[member->input] += (double)bin.count;
        nearly_near[member->input] += bin.least < 2 * CB_NEAREST_REUSES ? (double)bin.count : 0;
    }
    for (size_t i = 0; i < sorting->count; i++) {
        if (!all[i] ||
            (sorting->constant < CB_NEAREST_REUSES && nearly_near[i] > all[i] * NEGLIGIBLE_PART))
            return false;
    }
    return true;
}

static struct cb_error *scale_kind(const struct sorting *sorting, struct cb_unit kind,
                                   struct cb_scaling *scaling)
{
    CB_CLEANUP(cb_series_deinit) struct cb_series series = {0};
    cb_unit_for_each (member, kind)
        CB_TRY(cb_series_add(&series, member, bin_of(sorting, member)));
    return kind.first->key < MIXED ? cb_scale_counts(scaling, &series)
                                   : cb_scale_histogram(scaling, &series);
}

/** Gives the key MIXED to what is not to be modelled by itself. True if some pair remains. */
static bool mix(struct sorting *sorting, bool keep_pairs)
{
    bool has_pairs = false;
    cb_for_each_unit (kind, &sorting->bins) {
        uint64_t key = kind.first->key;
        bool stays = key > MIXED && keep_pairs && is_steady(sorting, kind);
        has_pairs |= stays;
        if (stays || key < sorting->constant)
            continue;
        cb_unit_for_each (member, kind)
            member->key = MIXED;
    }
    cb_members_sort(&sorting->bins);
    return has_pairs;
}

/** @p error_ret is the mean error of the formulas for distances that are not constant. */
static struct cb_error *scale_kinds(const struct sorting *sorting, struct cb_scaled_reuses *ret,
                                    double *error_ret)
{
    struct cb_scaling *scaling = &ret->scaling;
    size_t constant_models = 0;
    cb_for_each_unit (kind, &sorting->bins) {
        CB_TRY(scale_kind(sorting, kind, scaling));
        if (kind.first->key < sorting->constant) {
            ret->constant = scaling->pieces.count;
            constant_models = scaling->models.count;
        }
    }
    double all = 0, errors = 0;
    for (size_t i = constant_models; i < scaling->models.count; i++) {
        const struct cb_bin_model *model = &scaling->models.items[i];
        double count = cb_formula_at(&model->count, sorting->inputs[sorting->count - 1]->size);
        all += count;
        errors += count * (model->count.error + model->distance.error);
    }
    *error_ret = all ? errors / all : 0;
    return NULL;
}

struct cb_error *cb_scale_reuses(const struct cb_scale_input *const *inputs, struct cb_unit groups,
                                 uint32_t block, struct cb_scaled_reuses *ret)
{
    CB_CLEANUP(cb_scaled_reuses_deinit) struct cb_scaled_reuses other = *ret;
    CB_CLEANUP(sorting_deinit)
    struct sorting sorting = {inputs, .count = ret->scaling.for_counts.count};
    cb_unit_for_each (group, groups)
        CB_TRY(add_group(&sorting, group, block));
    sorting.constant = end_of_constant_distances(&sorting);
    cb_members_sort(&sorting.bins);
    bool has_pairs = mix(&sorting, true);
    double error_of_pairs, error_of_union;
    CB_TRY(scale_kinds(&sorting, ret, &error_of_pairs));
    if (!has_pairs || error_of_pairs < GOOD_ERROR)
        return NULL;
    /* The alignment of rows to lines moves reuses between pairs, and leaves their sum alone. */
    mix(&sorting, false);
    CB_TRY(scale_kinds(&sorting, &other, &error_of_union));
    if (error_of_union < error_of_pairs * UNION_ADVANTAGE) {
        struct cb_scaled_reuses by_pairs = *ret;
        *ret = other;
        other = by_pairs;
    }
    return NULL;
}
