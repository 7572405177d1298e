/* SPDX-License-Identifier: MIT */
/* Makes a piece of advice from a rule: for a whole object, and for its part in each loop. */
#include "analyze/advice/reuse.h"

/** With fewer misses for each access of the run, a level does not hold the program up. */
#define NOTABLE_MISS_RATIO 0.001
/** Fewer misses take microseconds, and starting any program causes as many. */
#define NOTABLE_MISSES 1000
/** A miss costs about this many times as much as one at the level before. */
#define LEVEL_COST_RATIO 4

bool cb_matters_at(const struct cb_evidence *evidence, const struct cb_advice_level *level)
{
    const struct cb_row *row = evidence->row;
    if (!evidence->has_levels)
        return row->share.low >= CB_ADVISED_SHARE && row->amount.samples >= CB_ENOUGH_SAMPLES;
    bool by_level = false;
    for (size_t i = 0; i < evidence->level_count; i++)
        by_level |= evidence->levels[i].metric == cb_ranked_metric(evidence);
    const uint64_t *totals = evidence->ranking->totals;
    int64_t accesses = cb_find_unit(evidence->profile, CB_UNIT_ACCESSES);
    double miss_ratio =
        cb_ratio(totals[level->metric], cb_has_bursts(evidence->profile) && accesses >= 0
                                            ? totals[accesses]
                                            : evidence->profile->run.accesses);
    return (!by_level || level->metric == cb_ranked_metric(evidence)) &&
           row->share.value >= CB_ADVISED_SHARE && row->values[level->metric] >= NOTABLE_MISSES &&
           miss_ratio >= NOTABLE_MISS_RATIO;
}

/** Sums a rule's effects. Returns the access point with the largest saving, or null. */
static const struct cb_access_point *assess(const struct cb_evidence *evidence,
                                            const struct cb_rule *rule,
                                            const struct cb_advice_level *level,
                                            struct cb_advice *advice)
{
    const struct cb_metric *metric = &evidence->profile->metrics.items[level->metric];
    advice->level = metric->level;
    advice->metric = level->metric;
    advice->unit = metric->unit;
    advice->line_size = level->line;
    const struct cb_access_point *best = NULL;
    uint64_t largest = 0, samples = 0, used = 0, fetched = 0;
    cb_vector_for_each (point, &evidence->points) {
        advice->total += cb_is_in_focus(evidence, point) ? point->values[level->metric] : 0;
        if (!cb_is_open(evidence, point))
            continue;
        struct cb_effect effect = rule->assess(evidence, point, level);
        advice->explained += effect.explained;
        if (!effect.saving)
            continue;
        advice->saving += effect.saving;
        advice->worth +=
            cb_ratio(effect.saving, point->values[level->metric]) *
            cb_ratio(point->values[cb_ranked_metric(evidence)], evidence->ranking->total.value);
        samples += point->samples;
        if (evidence->has_levels) {
            struct cb_level_counts counts = cb_point_counts(evidence, point, level);
            used += counts.bytes_used;
            fetched += counts.bytes_fetched;
        }
        best = effect.saving > largest ? point : best;
        largest = CB_MAX(largest, effect.saving);
    }
    advice->line_use = cb_ratio(used, fetched);
    return evidence->has_levels || samples >= CB_ENOUGH_SAMPLES ? best : NULL;
}

static bool is_worthwhile(const struct cb_advice *advice)
{
    return cb_ratio(advice->saving, advice->total) >= CB_WORTHWHILE_SAVING &&
           advice->worth >= CB_ADVISED_SHARE * CB_WORTHWHILE_SAVING;
}

struct cb_error *cb_add_advised_point(const struct cb_evidence *evidence,
                                      const struct cb_access_point *point, double removed,
                                      struct cb_advice *advice)
{
    struct cb_advised_point advised = {point->location, evidence->row->object, CB_MIN(removed, 1)};
    CB_TRY_ALLOC(!(removed > 0) || cb_vector_push(&advice->points, advised));
    return NULL;
}

static struct cb_error *complete(const struct cb_evidence *evidence, const struct cb_rule *rule,
                                 const struct cb_advice_draft *draft)
{
    struct cb_advice *advice = draft->advice;
    advice->place = draft->point->place;
    advice->loop = draft->point->loop;
    advice->loop_row = draft->point->loop_row;
    advice->callee = draft->point->callee;
    advice->streams = draft->point->streams;
    advice->short_streams = draft->point->short_streams;
    cb_vector_for_each (point, &evidence->points) {
        if (!cb_is_open(evidence, point))
            continue;
        uint64_t saving = rule->assess(evidence, point, draft->level).saving;
        CB_TRY(cb_add_advised_point(evidence, point,
                                    cb_ratio(saving, point->values[advice->metric]), advice));
    }
    CB_TRY(rule->complete(evidence, draft));
    cb_add_remedy(evidence, draft);
    return NULL;
}

static bool is_first_in_its_loop(const struct cb_evidence *evidence,
                                 const struct cb_access_point *point)
{
    const struct cb_access_point *first = evidence->points.items;
    while (first->loop_row != point->loop_row)
        first++;
    return first == point;
}

/** The stride, the remedy and the other details of a piece may differ from loop to loop. */
static struct cb_error *split_by_loop(const struct cb_evidence *whole, const struct cb_rule *rule,
                                      const struct cb_advice_draft *draft, cb_advice_pieces *ret)
{
    struct cb_evidence evidence = *whole;
    cb_vector_for_each (point, &whole->points) {
        if (!point->loop_row || !is_first_in_its_loop(whole, point))
            continue;
        evidence.focus = point->loop_row;
        struct cb_advice part = {.kind = draft->advice->kind};
        const struct cb_access_point *best = assess(&evidence, rule, draft->level, &part);
        if (!best)
            continue;
        CB_TRY_ALLOC(cb_vector_push(ret, part));
        CB_TRY(
            complete(&evidence, rule,
                     &(struct cb_advice_draft){draft->level, best, &ret->items[ret->count - 1]}));
    }
    return NULL;
}

struct cb_error *cb_apply_rule(struct cb_evidence *evidence, const struct cb_rule *rule,
                               struct cb_advice *ret)
{
    struct cb_advice_draft draft = {.advice = ret};
    double cost = 1, best = 0;
    for (size_t i = 0; i < evidence->level_count; i++, cost *= LEVEL_COST_RATIO) {
        const struct cb_advice_level *level = &evidence->levels[i];
        struct cb_advice advice = {.kind = ret->kind};
        const struct cb_access_point *point =
            cb_matters_at(evidence, level) ? assess(evidence, rule, level, &advice) : NULL;
        if (point && is_worthwhile(&advice) && cost * (double)advice.saving > best) {
            best = cost * (double)advice.saving;
            *ret = advice;
            draft = (struct cb_advice_draft){level, point, ret};
        }
    }
    if (!draft.point)
        return NULL;
    CB_TRY(complete(evidence, rule, &draft));
    CB_TRY(split_by_loop(evidence, rule, &draft, &ret->in_loops));
    cb_vector_for_each (point, &evidence->points)
        point->explained |= 2 * rule->assess(evidence, point, draft.level).saving >
                            point->values[draft.level->metric];
    return NULL;
}
