/* SPDX-License-Identifier: MIT */
#include "analyze/diff/diff.h"

#include <math.h>

#include "base/map.h"
#include "profile/flow.h"
#include "profile/levels.h"
#include "profile/query.h"
#include "profile/selection.h"

/** Stricter than the 95% of a share, which would call one row in twenty changed. */
#define NOISE_DEVIATIONS 3
/** With so many on each side, chance puts all of one beyond all of the other once in 126 times. */
#define RUNS_FOR_NO_OVERLAP 5
/** There is only one estimated time, and its error is bounded. */
#define TIME_NOISE_DEVIATIONS 2

static double magnitude(struct cb_change change)
{
    return fabs((double)cb_change_amount(change));
}

double cb_change_percent(struct cb_change change)
{
    if (!change.values[CB_BEFORE])
        return change.values[CB_AFTER] ? INFINITY : 0;
    return 100 * (double)cb_change_amount(change) / (double)change.values[CB_BEFORE];
}

bool cb_change_is_noise(struct cb_change change)
{
    return change.noise > 0 && magnitude(change) <= change.noise;
}

bool cb_change_exceeds(struct cb_change change, double percent)
{
    return cb_change_percent(change) > percent;
}

static bool same_text(const char *a, const char *b)
{
    return strcmp(a ?: "", b ?: "") == 0;
}

/** The profile's metric that counts the same, or null. */
static const struct cb_metric *find_metric(const struct cb_profile *profile,
                                           const struct cb_metric *wanted)
{
    cb_vector_for_each (metric, &profile->metrics) {
        if (metric->unit == wanted->unit && same_text(metric->level, wanted->level) &&
            same_text(metric->event, wanted->event))
            return metric;
    }
    return NULL;
}

/** Bursts rank by the timer's samples. */
static bool is_of_time(const struct cb_profile *profile)
{
    return cb_has_bursts(profile) || same_text(profile->run.source, "timer");
}

static struct cb_error *check_sources(struct cb_profile *const *profiles)
{
    const struct cb_profile *before = profiles[CB_BEFORE], *after = profiles[CB_AFTER];
    const char *first = before->run.source, *second = after->run.source;
    if (same_text(first, second) || (is_of_time(before) && is_of_time(after)) ||
        (cb_is_simulated(before) && cb_is_simulated(after)))
        return NULL;
    return cb_error_create("%s is from the source %s and %s from %s, which count different things; "
                           "measure both in the same way",
                           before->name, first, after->name, second);
}

static struct cb_error *check_levels(struct cb_profile *const *profiles)
{
    for (int side = 0; side < CB_SIDES; side++) {
        cb_vector_for_each (metric, &profiles[side]->metrics) {
            if (cb_metric_is_level(metric) && !find_metric(profiles[!side], metric))
                return cb_error_create("%s has the level %s and %s does not; choose one that both "
                                       "have with --level",
                                       profiles[side]->name, metric->level, profiles[!side]->name);
        }
    }
    return NULL;
}

/** Cycles are by fixed latencies, by a machine alone, or by a machine and the code. */
static bool have_like_cycles(const struct cb_run_description *a, const struct cb_run_description *b)
{
    return !a->hertz == !b->hertz && !a->flow == !b->flow;
}

/** Null, or the level to compare because the two have no cycles that were estimated alike. */
static const char *fallback_level(struct cb_profile *const *profiles)
{
    const struct cb_metric *defaults[CB_SIDES];
    for (int side = CB_AFTER; side >= CB_BEFORE; side--) {
        defaults[side] = &profiles[side]->metrics.items[cb_profile_default_metric(profiles[side])];
        if (cb_is_predicted(profiles[side]) && defaults[side]->level)
            return defaults[side]->level;
    }
    const char *last = NULL;
    cb_vector_for_each (metric, &profiles[CB_AFTER]->metrics) {
        if (cb_metric_is_level(metric) && strcmp(metric->level, "TLB") != 0)
            last = metric->level;
    }
    return defaults[CB_BEFORE]->unit == CB_UNIT_CYCLES &&
                   defaults[CB_AFTER]->unit == CB_UNIT_CYCLES &&
                   !have_like_cycles(&profiles[CB_BEFORE]->run, &profiles[CB_AFTER]->run)
               ? last
               : NULL;
}

/** Puts the first profile's cycles in those of the second one's clock. */
static struct cb_error *match_clocks(struct cb_profile *const *profiles)
{
    uint64_t before = profiles[CB_BEFORE]->run.hertz, after = profiles[CB_AFTER]->run.hertz;
    if (!before || !after || before == after)
        return NULL;
    return cb_execute_format(profiles[CB_BEFORE],
                             "UPDATE count SET value = CAST(round(value * %!.15g) AS INTEGER)"
                             " WHERE metric IN (SELECT id FROM metric WHERE unit = 'cycles')",
                             cb_ratio(after, before));
}

static struct cb_error *choose_metrics(const struct cb_diff_request *request, size_t *ret)
{
    CB_TRY(check_sources(request->profiles));
    if (!request->level && !is_of_time(request->profiles[CB_AFTER]))
        CB_TRY(check_levels(request->profiles));
    const char *level = request->level ?: fallback_level(request->profiles);
    const struct cb_metric *metrics[CB_SIDES];
    const char *names[CB_SIDES];
    for (int side = 0; side < CB_SIDES; side++) {
        struct cb_profile *profile = request->profiles[side];
        ret[side] = cb_profile_default_metric(profile);
        if (level)
            CB_TRY(cb_profile_find_level(profile, level, &ret[side]));
        metrics[side] = &profile->metrics.items[ret[side]];
        const char *prefix = metrics[side]->level ?: metrics[side]->event;
        CB_TRY_ALLOC(names[side] =
                         cb_arena_printf(&profile->strings, "%s%s%s", prefix ?: "",
                                         prefix ? " " : "", cb_unit_names[metrics[side]->unit]));
    }
    if (find_metric(request->profiles[CB_AFTER], metrics[CB_BEFORE]) == metrics[CB_AFTER])
        return NULL;
    return cb_error_create("%s counts %s and %s counts %s; %s", request->profiles[CB_BEFORE]->name,
                           names[CB_BEFORE], request->profiles[CB_AFTER]->name, names[CB_AFTER],
                           request->level ? "measure both in the same way"
                                          : "choose what both have with --level");
}

bool cb_diff_knows_spread(const struct cb_diff *diff, int side)
{
    return diff->rankings[side].has_spreads &&
           diff->profiles[side]->run.repeats >= CB_FEWEST_REPEATS;
}

/**
 * The 99% margin of the mean of @p runs values, as a part of their range: Student's t, over the
 * root of their number and the range that so many normal values are expected to have.
 */
static double margin_for_range(uint64_t runs)
{
    static const struct {
        uint64_t runs;
        double margin;
    } margins[] = {{100, 0.052}, {50, 0.084}, {30, 0.123}, {20, 0.171}, {15, 0.221},
                   {12, 0.275},  {10, 0.334}, {9, 0.377},  {8, 0.435},  {7, 0.518},
                   {6, 0.650},   {5, 0.885},  {4, 1.42},   {0, 3.39}};
    size_t row = 0;
    while (margins[row].runs > runs)
        row++;
    return margins[row].margin;
}

/** Of repeated runs: the least and the greatest value of one run. */
struct extremes {
    uint64_t least, most;
};

/** One side of a change. */
struct measured {
    /** Summed over repeated runs. */
    struct cb_amount amount;
    struct extremes extremes;
    /** What a sample stands for where the amount has none, or 0 if counts are exact. */
    double usual_weight;
    /** True for bursts, where one sample can outweigh the rest and be the whole change. */
    bool has_uneven_weights;
};

/** How much one sample stands for, or @p if_none. */
static double weight_of(struct cb_amount amount, double if_none)
{
    return amount.value ? amount.squares / (double)amount.value : if_none;
}

/**
 * A sum of samples of weight w varies by w times its mean. If nothing changed, both sums have one
 * mean, and its best estimate gives this variance of their difference. Unlike the sum of `squares`,
 * it allows for a side that has no sample only because its period is long.
 */
static struct cb_change change_of(const struct cb_diff *diff, const struct measured *sides)
{
    struct cb_change change = {0};
    uint64_t runs[CB_SIDES];
    for (int side = 0; side < CB_SIDES; side++) {
        runs[side] = diff->profiles[side]->run.repeats ?: 1;
        change.values[side] = (sides[side].amount.value + runs[side] / 2) / runs[side];
    }
    double variance = 0, margin = 0;
    for (int side = 0; side < CB_SIDES; side++) {
        uint64_t mean =
            CB_MAX(change.values[!side], sides[side].has_uneven_weights ? change.values[side] : 0);
        if (sides[side].usual_weight > 0)
            variance += (double)mean * weight_of(sides[side].amount, sides[side].usual_weight) /
                        (double)runs[side];
        struct extremes extremes = sides[side].extremes;
        if (cb_diff_knows_spread(diff, side))
            margin = hypot(margin,
                           (double)(extremes.most - extremes.least) * margin_for_range(runs[side]));
    }
    /* One slow run widens the margin, but runs that do not overlap are no chance either. */
    if (CB_MIN(runs[CB_BEFORE], runs[CB_AFTER]) >= RUNS_FOR_NO_OVERLAP) {
        int high = change.values[CB_AFTER] > change.values[CB_BEFORE] ? CB_AFTER : CB_BEFORE;
        double gap = (double)sides[high].extremes.least - (double)sides[!high].extremes.most;
        if (gap > 0)
            margin = fmin(margin, fmax(magnitude(change) - gap, 0));
    }
    change.noise = fmax(NOISE_DEVIATIONS * sqrt(variance), margin);
    return change;
}

/** One metric of one profile, summed over all objects and over those that the diff shows. */
struct sums {
    const struct cb_map *shown;
    int side;
    struct cb_amount all, of_shown;
    struct extremes extremes_of_all, extremes_of_shown;
};

static struct cb_error *take_sum(struct cb_result *result, void *context)
{
    struct sums *sums = context;
    int64_t object = cb_result_number(result);
    struct cb_amount amount = {.value = cb_result_number(result)};
    amount.squares = cb_result_real(result);
    cb_amount_add(&sums->all, amount);
    if (cb_map_get(sums->shown, object, sums->side))
        cb_amount_add(&sums->of_shown, amount);
    return NULL;
}

static struct cb_error *take_extremes(struct cb_result *result, void *context)
{
    struct sums *sums = context;
    bool is_total = cb_result_number(result);
    int64_t object = cb_result_number(result);
    uint64_t least = cb_result_number(result), most = cb_result_number(result);
    if (is_total) {
        sums->extremes_of_all = (struct extremes){least, most};
    } else if (cb_map_get(sums->shown, object, sums->side)) {
        sums->extremes_of_shown.least += least;
        sums->extremes_of_shown.most += most;
    }
    return NULL;
}

/** Both profiles have @p metric. Also gives both sides of the total. */
static struct cb_error *find_total(const struct cb_diff *diff, const struct cb_map *shown,
                                   const struct cb_metric *metric, struct cb_diff_total *ret,
                                   struct measured *sides_ret)
{
    /* The error of a search is unknown, and so is that of any difference from it. */
    bool searched =
        cb_is_searched(diff->profiles[CB_BEFORE]) || cb_is_searched(diff->profiles[CB_AFTER]);
    for (int side = 0; side < CB_SIDES; side++) {
        struct cb_profile *profile = diff->profiles[side];
        const struct cb_metric *own = find_metric(profile, metric);
        int64_t id = own - profile->metrics.items;
        struct sums sums = {.shown = shown, .side = side};
        CB_TRY(cb_query(
            profile,
            "SELECT object, sum(value), sum(squares) FROM count JOIN object o ON"
            " o.id = object WHERE metric = ?1 AND (hit_footprint IS NULL OR metric > 0) GROUP BY 1",
            &id, 1, take_sum, &sums));
        if (cb_diff_knows_spread(diff, side))
            CB_TRY(cb_query(profile,
                            "SELECT object IS NULL, object, least, most FROM spread"
                            " WHERE metric = ?1",
                            &id, 1, take_extremes, &sums));
        double period = cb_metric_counts_samples(own) ? 1 : (double)profile->run.period;
        bool shows_all = sums.of_shown.value == sums.all.value;
        sums.of_shown.value += diff->is_narrowed ? 0 : cb_not_found(profile, id);
        sides_ret[side] = (struct measured){
            sums.of_shown, shows_all ? sums.extremes_of_all : sums.extremes_of_shown,
            own->exact || searched ? 0 : weight_of(sums.all, period),
            cb_has_bursts(profile) && cb_metric_is_level(own)};
    }
    *ret = (struct cb_diff_total){metric, change_of(diff, sides_ret)};
    return NULL;
}

/** It is of the whole run, so it does not go with the samples of a marked part. */
static bool has_kernel_time(const struct cb_profile *profile)
{
    return profile->run.kernel_ns.is_known && cb_profile_user_time(profile) && !profile->run.marked;
}

static void add_whole_runs(struct cb_diff *diff)
{
    struct measured instructions[CB_SIDES] = {0}, times[CB_SIDES] = {0},
                    kernel_times[CB_SIDES] = {0};
    diff->is_whole = !diff->is_narrowed;
    diff->counts_kernel =
        has_kernel_time(diff->profiles[CB_BEFORE]) && has_kernel_time(diff->profiles[CB_AFTER]);
    for (int side = 0; side < CB_SIDES; side++) {
        const struct cb_profile *profile = diff->profiles[side];
        diff->is_whole &= !profile->selection && !profile->run.marked &&
                          !*profile->run.trace_part &&
                          (!profile->run.limit || profile->run.accesses < profile->run.limit) &&
                          profile->run.accesses == profile->run.all_accesses;
        instructions[side].amount.value = profile->run.instructions;
        double period = (double)profile->run.period;
        uint64_t time = cb_profile_user_time(profile);
        times[side] = (struct measured){{.value = time, .squares = (double)time * period},
                                        {profile->run.least_cpu_ns, profile->run.most_cpu_ns},
                                        .usual_weight = period};
        if (diff->counts_kernel)
            kernel_times[side] = (struct measured){
                .amount.value = profile->run.kernel_ns.value,
                .extremes = {profile->run.least_kernel_ns, profile->run.most_kernel_ns}};
    }
    diff->instructions = change_of(diff, instructions);
    diff->user_time = change_of(diff, times);
    diff->kernel_time = change_of(diff, kernel_times);
    diff->cpu_time.noise = hypot(diff->user_time.noise, diff->kernel_time.noise);
    for (int side = 0; side < CB_SIDES; side++)
        diff->cpu_time.values[side] = diff->user_time.values[side] + diff->kernel_time.values[side];
}

/** A limit ends the two counts after as many accesses, and not after the same work. */
static struct cb_error *add_estimated_time(struct cb_diff *diff)
{
    struct cb_change time = {0};
    for (int side = 0; side < CB_SIDES; side++) {
        struct cb_profile *profile = diff->profiles[side];
        double seconds;
        CB_TRY(cb_profile_seconds(profile, &seconds));
        int64_t unseen = 0;
        CB_TRY(cb_count_unseen_cycles(profile, &unseen));
        if (diff->is_narrowed || !(seconds > 0) || cb_run_reached_limit(&profile->run) ||
            cb_ratio(unseen, profile->run.hertz) > CB_MOSTLY_UNSEEN * seconds)
            return NULL;
        time.values[side] = (uint64_t)fmin(round(1e9 * seconds), 0x1p62);
        time.noise = hypot(time.noise, TIME_NOISE_DEVIATIONS * (double)time.values[side] *
                                           (double)profile->run.flow_error_ppm / 1e6);
    }
    diff->estimated_time = time;
    return NULL;
}

static bool is_wanted(const struct cb_pair *pair, const char *pattern)
{
    bool wanted = !pattern;
    for (int side = 0; side < CB_SIDES && !wanted; side++) {
        const struct cb_row *row = pair->rows[side];
        wanted = row && cb_pattern_matches(pattern, row->name, row->place.file, row->place.line);
    }
    return wanted;
}

static int compare_rows(const void *left, const void *right)
{
    const struct cb_diff_row *a = left, *b = right;
    const struct cb_row *first = cb_latest_row(a), *second = cb_latest_row(b);
    return CB_COMPARE(cb_change_is_noise(a->change), cb_change_is_noise(b->change))
               ?: CB_COMPARE(magnitude(b->change), magnitude(a->change))
               ?: CB_COMPARE(b->change.values[CB_AFTER], a->change.values[CB_AFTER])
               ?: strcmp(first->name, second->name) ?: CB_COMPARE(first->id, second->id);
}

static struct cb_error *add_changes(struct cb_diff *diff, const cb_pairs *pairs)
{
    CB_CLEANUP(cb_map_deinit) struct cb_map shown = {0};
    cb_vector_for_each (pair, pairs) {
        for (int side = 0; side < CB_SIDES; side++)
            CB_TRY_ALLOC(!pair->rows[side] ||
                         cb_map_put(&shown, pair->rows[side]->object, side, pair));
    }
    struct measured sides[CB_SIDES];
    bool lacks_misses =
        cb_lacks_misses(diff->profiles[CB_BEFORE]) || cb_lacks_misses(diff->profiles[CB_AFTER]);
    cb_vector_for_each (metric, &diff->profiles[CB_AFTER]->metrics) {
        if (lacks_misses || !cb_metric_is_level(metric) ||
            !find_metric(diff->profiles[CB_BEFORE], metric))
            continue;
        struct cb_diff_total level;
        CB_TRY(find_total(diff, &shown, metric, &level, sides));
        CB_TRY_ALLOC(cb_vector_push(&diff->levels, level));
    }
    CB_TRY(find_total(diff, &shown, diff->rankings[CB_AFTER].metric, &diff->total, sides));
    cb_vector_for_each (pair, pairs) {
        for (int side = 0; side < CB_SIDES; side++) {
            const struct cb_row *row = pair->rows[side];
            sides[side].amount = row ? row->amount : (struct cb_amount){0};
            sides[side].extremes =
                row ? (struct extremes){row->spread.least, row->spread.most} : (struct extremes){0};
        }
        if (sides[CB_BEFORE].amount.value || sides[CB_AFTER].amount.value)
            CB_TRY_ALLOC(
                cb_vector_push(&diff->rows, (struct cb_diff_row){*pair, change_of(diff, sides)}));
    }
    cb_vector_sort(&diff->rows, compare_rows);
    return NULL;
}

struct cb_error *cb_diff_init(const struct cb_diff_request *request, struct cb_diff *ret)
{
    ret->is_narrowed = request->object;
    size_t metrics[CB_SIDES] = {0};
    CB_TRY(choose_metrics(request, metrics));
    CB_TRY(match_clocks(request->profiles));
    for (int side = 0; side < CB_SIDES; side++) {
        ret->profiles[side] = request->profiles[side];
        CB_TRY(cb_ranking_init(ret->profiles[side], CB_BY_OBJECT, metrics[side],
                               &ret->rankings[side]));
    }
    CB_AUTO_FREE cb_pairs pairs = {0};
    CB_TRY(cb_match_objects(&ret->rankings[CB_BEFORE], &ret->rankings[CB_AFTER], &pairs));
    size_t kept = 0;
    cb_vector_for_each (pair, &pairs) {
        if (is_wanted(pair, request->object))
            pairs.items[kept++] = *pair;
    }
    pairs.count = kept;
    if (!kept)
        return cb_error_create("neither %s nor %s has a data structure '%s' with counts",
                               ret->profiles[CB_BEFORE]->name, ret->profiles[CB_AFTER]->name,
                               request->object);
    add_whole_runs(ret);
    CB_TRY(add_estimated_time(ret));
    return add_changes(ret, &pairs);
}

void cb_diff_deinit(struct cb_diff *diff)
{
    for (int side = 0; side < CB_SIDES; side++)
        cb_ranking_deinit(&diff->rankings[side]);
    cb_vector_deinit(&diff->rows);
    cb_vector_deinit(&diff->levels);
}
