/* SPDX-License-Identifier: MIT */
/* Low line use: records whose rarely used fields are fetched along with the others. */
#include "analyze/advice/rules.h"

/** Fields mostly start on a word, so the last word of a line adds no chance of crossing its end. */
#define WORD 8

struct density {
    uint64_t hot;
    /** The bytes that a visit to a record fetches on average: now, and with no gaps. */
    uint64_t fetched, packed;
};

/** A gap between used bytes is fetched with them, but never more than a line of it. */
static struct density measure(const struct cb_evidence *evidence, bool in_order, uint64_t line)
{
    struct density density = {0};
    uint64_t longest = line > WORD ? line - WORD : 0, first = 0, end = 0;
    cb_vector_for_each (use, &evidence->fields) {
        if (!use->hot || use->field.offset < end)
            continue;
        if (density.hot)
            density.fetched += CB_MIN(use->field.offset - end, longest);
        else
            first = use->field.offset;
        density.hot += use->field.size;
        end = (uint64_t)use->field.offset + use->field.size;
    }
    uint64_t size = CB_MAX(evidence->row->type_size, end);
    density.fetched += density.hot + (in_order ? CB_MIN(size - end + first, longest) : longest);
    density.packed = density.hot + (in_order ? 0 : longest);
    return density;
}

static bool has_cold_fields(const struct cb_evidence *evidence)
{
    bool cold = false;
    cb_vector_for_each (use, &evidence->fields)
        cold |= !use->hot;
    return cold && cb_has_hot_field(evidence);
}

/** Whether the level would hold the used fields of all records, with as much again for others. */
static bool would_fit(const struct cb_evidence *evidence, const struct cb_advice_level *level)
{
    const struct cb_row *row = evidence->row;
    double share = cb_ratio(measure(evidence, true, level->line).hot, row->type_size);
    return row->bytes > level->size && 2 * share * (double)row->bytes <= (double)level->size;
}

static struct cb_effect assess(const struct cb_evidence *evidence,
                               const struct cb_access_point *point,
                               const struct cb_advice_level *level)
{
    if (!evidence->has_levels || point->walk == CB_WALK_UNKNOWN || point->walk == CB_WALK_STRIDED)
        return (struct cb_effect){0};
    struct cb_level_counts counts = cb_point_counts(evidence, point, level);
    bool in_order = point->walk == CB_WALK_IN_ORDER;
    if (counts.has_line_use && !cb_wastes_lines(&counts))
        return (struct cb_effect){0};
    bool skips = in_order && point->regular && cb_step_length(point) > point->steps.size;
    uint64_t left = skips ? cb_dense_misses(&counts) : counts.misses;
    double unused = point->group ? point->group->fragmentation : 0;
    if (skips && !counts.has_line_use && unused >= 1 - CB_LOW_LINE_USE)
        left = (uint64_t)((double)counts.misses * (1 - unused));
    if (has_cold_fields(evidence) && !point->streams_whole_records) {
        struct density density = measure(evidence, in_order, level->line);
        left = (uint64_t)((double)counts.misses * cb_ratio(density.packed, density.fetched));
        if (!in_order && would_fit(evidence, level))
            left = CB_MIN(left, counts.compulsory);
    }
    if (left >= counts.misses)
        return (struct cb_effect){0};
    return (struct cb_effect){counts.misses, counts.misses - left};
}

static struct cb_error *complete(const struct cb_evidence *evidence,
                                 const struct cb_advice_draft *draft)
{
    struct cb_advice *advice = draft->advice;
    bool in_order = draft->point->walk == CB_WALK_IN_ORDER;
    advice->stride = in_order ? draft->point->steps.stride : 0;
    if (!has_cold_fields(evidence) || draft->point->streams_whole_records)
        return NULL;
    advice->hot_bytes = measure(evidence, in_order, draft->level->line).hot;
    advice->reorder = !in_order && !would_fit(evidence, draft->level);
    cb_vector_for_each (use, &evidence->fields) {
        cb_advice_names *names = use->hot ? &advice->fields : &advice->cold_fields;
        CB_TRY_ALLOC(cb_vector_push(names, use->field.name));
    }
    return NULL;
}

const struct cb_rule cb_line_use_rule = {assess, complete, "low line use"};
