/* SPDX-License-Identifier: MIT */
/* The order of accesses: large strides, pointer chasing, irregular access and streaming. */
#include "analyze/advice/reuse.h"

/** Data that is written and then read is fetched twice, so it takes more to show a loop over it. */
#define REPEATED_PASSES 2.5
/** Cold fields are worth a word if they are this much of a record. */
#define NOTABLE_COLD_PART 0.25

static struct cb_effect assess_stride(const struct cb_evidence *evidence,
                                      const struct cb_access_point *point,
                                      const struct cb_advice_level *level)
{
    if (point->walk != CB_WALK_STRIDED)
        return (struct cb_effect){0};
    struct cb_level_counts counts = cb_point_counts(evidence, point, level);
    /* Walked in order, it would miss once for each line's worth of elements. */
    uint64_t element = evidence->fields.count ? evidence->row->type_size : point->steps.size;
    uint64_t accesses = CB_MAX(cb_point_accesses(evidence, point), counts.misses);
    uint64_t left = counts.has_line_use
                        ? CB_MAX(cb_dense_misses(&counts), counts.compulsory)
                        : CB_MAX((uint64_t)((double)accesses * cb_ratio(element, level->line)),
                                 cb_point_first_uses(evidence, point, level));
    return (struct cb_effect){counts.misses, counts.misses - CB_MIN(left, counts.misses)};
}

static struct cb_error *complete_stride(const struct cb_evidence *evidence,
                                        const struct cb_advice_draft *draft)
{
    draft->advice->stride = draft->point->steps.stride;
    /* Without detail, the rest of a line may be in use by other instructions. */
    draft->advice->bound = !draft->advice->line_use;
    const int64_t parameters[] = {draft->point->location, (int64_t)draft->level->line,
                                  (int64_t)evidence->levels->size};
    return cb_query(evidence->profile,
                    "SELECT o.name FROM stride s JOIN object o ON o.id = s.object"
                    " WHERE s.location IN " CB_SQL_NEIGHBOURS
                    " AND abs(s.stride) BETWEEN 1 AND ?2 AND 2 * s.regular > s.steps"
                    " AND o.bytes > ?3 GROUP BY o.id ORDER BY 1",
                    parameters, CB_ARRAY_SIZE(parameters), cb_take_advice_name,
                    &draft->advice->objects);
}

/** No order of accesses avoids the first fetch of a line. */
static struct cb_effect avoidable(const struct cb_evidence *evidence,
                                  const struct cb_access_point *point,
                                  const struct cb_advice_level *level, enum cb_access_order walk)
{
    uint64_t value = point->walk == walk ? point->values[level->metric] : 0, fixed = 0;
    if (value && evidence->has_levels) {
        struct cb_level_counts counts = cb_point_counts(evidence, point, level);
        fixed = counts.compulsory + counts.true_sharing + counts.false_sharing;
        if (!counts.has_detail && walk != CB_WALK_IN_ORDER)
            fixed = cb_point_first_uses(evidence, point, level);
    }
    return (struct cb_effect){value, value - CB_MIN(fixed, value)};
}

static struct cb_effect assess_chasing(const struct cb_evidence *evidence,
                                       const struct cb_access_point *point,
                                       const struct cb_advice_level *level)
{
    const struct cb_metric *metric = &evidence->profile->metrics.items[level->metric];
    bool counts_waiting = metric->unit == CB_UNIT_MISSES || metric->unit == CB_UNIT_MISS_SAMPLES ||
                          cb_metric_is_timed(metric);
    return counts_waiting ? avoidable(evidence, point, level, CB_WALK_CHASING)
                          : (struct cb_effect){0};
}

static struct cb_effect assess_irregular(const struct cb_evidence *evidence,
                                         const struct cb_access_point *point,
                                         const struct cb_advice_level *level)
{
    return avoidable(evidence, point, level, CB_WALK_IRREGULAR);
}

static struct cb_error *complete_bound(const struct cb_evidence *evidence,
                                       const struct cb_advice_draft *draft)
{
    struct cb_advice *advice = draft->advice;
    const struct cb_stride *steps = &draft->point->steps;
    advice->bound = true;
    if (steps->steps >= CB_ENOUGH_SAMPLES)
        advice->jumps = 1 - cb_ratio(steps->near, steps->steps);
    uint64_t cold_bytes = 0;
    cb_vector_for_each (use, &evidence->fields)
        cold_bytes += use->hot || draft->point->streams_whole_records ? 0 : use->field.size;
    advice->all_fields = !cold_bytes && evidence->fields.count > 1 ? evidence->fields.count : 0;
    double cold = cb_ratio(cold_bytes, evidence->row->type_size);
    if (cold < NOTABLE_COLD_PART || !cb_has_hot_field(evidence))
        return NULL;
    advice->hot_bytes = evidence->row->type_size - CB_MIN(cold_bytes, evidence->row->type_size);
    cb_vector_for_each (use, &evidence->fields)
        CB_TRY_ALLOC(use->hot || cb_vector_push(&advice->cold_fields, use->field.name));
    return NULL;
}

static struct cb_error *complete_chasing(const struct cb_evidence *evidence,
                                         const struct cb_advice_draft *draft)
{
    draft->advice->chain = draft->point->chain;
    draft->advice->rounds = draft->point->rounds;
    return complete_bound(evidence, draft);
}

static double count_passes(const struct cb_evidence *evidence, const struct cb_advice_level *level)
{
    double lines = cb_ratio(evidence->row->bytes, level->line) * (double)evidence->processes;
    return lines > 0 ? (double)evidence->streamed[level - evidence->levels] / lines : 0;
}

static struct cb_effect assess_streaming(const struct cb_evidence *evidence,
                                         const struct cb_access_point *point,
                                         const struct cb_advice_level *level)
{
    double passes = count_passes(evidence, level);
    if (passes < REPEATED_PASSES)
        return (struct cb_effect){0};
    struct cb_effect effect = avoidable(evidence, point, level, CB_WALK_IN_ORDER);
    /* Without detail, which pass is the first is unknown. */
    if (!cb_point_counts(evidence, point, level).has_detail)
        effect.saving = (uint64_t)((double)effect.saving * (1 - 1 / passes));
    return effect;
}

static struct cb_error *complete_streaming(const struct cb_evidence *evidence,
                                           const struct cb_advice_draft *draft)
{
    struct cb_advice *advice = draft->advice;
    advice->passes = count_passes(evidence, draft->level);
    advice->stride = draft->point->steps.stride;
    return complete_bound(evidence, draft);
}

const struct cb_rule cb_stride_rule = {assess_stride, complete_stride, "strided"},
                     cb_chasing_rule = {assess_chasing, complete_chasing, "pointer chasing"},
                     cb_irregular_rule = {assess_irregular, complete_bound, NULL},
                     cb_streaming_rule = {assess_streaming, complete_streaming, NULL};
