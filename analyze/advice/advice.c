/* SPDX-License-Identifier: MIT */
#include "analyze/advice/advice.h"

#include "analyze/advice/gains.h"
#include "analyze/advice/reuse.h"

const char *const cb_advice_kind_names[CB_ADVICE_KINDS] = {
    "false_sharing", "conflict",  "stride",     "line_use",     "pointer_chasing", "irregular",
    "never_read",    "streaming", "late_reuse", "reallocation", "first_use",       "prefetch",
    "huge_pages",    "streams",   "recurrence", "busy_unit"};

const char *const cb_remedy_names[CB_REMEDIES] = {NULL,         "interchange", "block",   "fuse",
                                                  "strip_mine", "split",       "reorder", "leave"};

static const struct cb_rule *const rules[CB_ADVICE_KINDS] = {
    [CB_ADVICE_CONFLICT] = &cb_conflict_rule,     [CB_ADVICE_STRIDE] = &cb_stride_rule,
    [CB_ADVICE_LINE_USE] = &cb_line_use_rule,     [CB_ADVICE_CHASING] = &cb_chasing_rule,
    [CB_ADVICE_IRREGULAR] = &cb_irregular_rule,   [CB_ADVICE_STREAMING] = &cb_streaming_rule,
    [CB_ADVICE_NEVER_READ] = &cb_never_read_rule, [CB_ADVICE_LATE_REUSE] = &cb_late_reuse_rule};

static const char *const walk_names[CB_WALKS] = {[CB_WALK_IN_ORDER] = "streaming",
                                                 [CB_WALK_STRIDED] = "strided",
                                                 [CB_WALK_CHASING] = "pointer chasing",
                                                 [CB_WALK_IRREGULAR] = "irregular"};

struct cb_error *cb_take_advice_name(struct cb_result *result, void *context)
{
    CB_TRY_ALLOC(cb_vector_push((cb_advice_names *)context, cb_result_text(result, "unknown")));
    return NULL;
}

/** The cache levels that the profile has misses for, without the TLB. */
static size_t list_levels(const struct cb_profile *profile, struct cb_advice_level *ret)
{
    struct cb_geometry geometry = cb_profile_geometry(profile);
    size_t count = 0;
    for (size_t id = 0; id < profile->metrics.count && count < CB_ADVICE_LEVELS; id++) {
        const struct cb_metric *metric = &profile->metrics.items[id];
        const struct cb_shape *shape = cb_shape_of_metric(&geometry, metric);
        if (cb_metric_is_level(metric) && shape && shape < geometry.units + geometry.level_count)
            ret[count++] = (struct cb_advice_level){id, cb_shape_lines(shape) << shape->line_bits,
                                                    shape->ways, 1ULL << shape->line_bits};
    }
    return count;
}

static bool matters(const struct cb_evidence *evidence)
{
    bool any = false;
    for (size_t i = 0; i < evidence->level_count; i++)
        any |= cb_matters_at(evidence, &evidence->levels[i]);
    return any;
}

static void advice_deinit(struct cb_advice *advice)
{
    cb_vector_deinit(&advice->objects);
    cb_vector_deinit(&advice->fields);
    cb_vector_deinit(&advice->cold_fields);
    cb_vector_deinit(&advice->threads);
    cb_vector_deinit(&advice->moves);
    cb_vector_deinit(&advice->points);
    cb_vector_for_each (part, &advice->in_loops)
        advice_deinit(part);
    cb_vector_deinit(&advice->in_loops);
}

int cb_compare_worth(const void *left, const void *right)
{
    const struct cb_advice *a = left, *b = right;
    return CB_COMPARE(b->worth, a->worth) ?: CB_COMPARE(a->kind, b->kind);
}

static const char *name_pattern(const struct cb_evidence *evidence,
                                const struct cb_object_advice *advice)
{
    const struct cb_advice *first = NULL;
    cb_vector_for_each (piece, &advice->pieces)
        first = first ?: piece->kind < CB_ADVICE_PREFETCH ? piece : NULL;
    if (first) {
        enum cb_advice_kind kind = first->kind;
        if (kind == CB_ADVICE_FALSE_SHARING || kind == CB_ADVICE_REALLOCATION)
            return kind == CB_ADVICE_FALSE_SHARING ? "false sharing" : "reallocated";
        if (rules[kind] && rules[kind]->pattern)
            return rules[kind]->pattern;
    }
    if (cb_is_contended(evidence))
        return "contended";
    if (evidence->walk == CB_WALK_IRREGULAR && evidence->short_streams)
        return "short streams";
    return evidence->has_levels ? walk_names[evidence->walk] : NULL;
}

/** Only at the nearest level that matters: a first use there is one at the outer levels too. */
static void find_first_uses(const struct cb_evidence *evidence, struct cb_advice *ret)
{
    for (size_t i = 0; i < evidence->level_count; i++) {
        if (cb_matters_at(evidence, &evidence->levels[i])) {
            cb_find_first_uses(evidence, &evidence->levels[i], ret);
            return;
        }
    }
}

/** Whether an earlier piece has asked for a change of the same loop. */
static bool repeats(const struct cb_object_advice *earlier, const struct cb_advice *advice)
{
    bool found = false;
    cb_vector_for_each (piece, &earlier->pieces)
        found |= piece->reuse.carrier.id == advice->reuse.carrier.id;
    return found && advice->kind == CB_ADVICE_LATE_REUSE;
}

/**
 * What the allocator touches while it makes a block counts for that block. Unless it clears or
 * copies the block, that is its free lists.
 */
static bool is_in_free_lists(const struct cb_access_point *point)
{
    return point->walk != CB_WALK_IN_ORDER && cb_is_in_allocator(point);
}

/** For a piece that judges the object whole. */
static struct cb_error *spread_over_points(const struct cb_evidence *evidence,
                                           struct cb_advice *advice)
{
    cb_vector_for_each (point, &evidence->points) {
        if (point->values[advice->metric])
            CB_TRY(cb_add_advised_point(evidence, point, cb_ratio(advice->saving, advice->total),
                                        advice));
    }
    return NULL;
}

static struct cb_error *advise_on(struct cb_evidence *evidence, struct cb_object_advice *ret)
{
    CB_TRY(cb_evidence_gather(evidence));
    cb_vector_for_each (point, &evidence->points)
        point->explained = is_in_free_lists(point);
    for (int kind = 0; kind <= CB_ADVICE_HUGE_PAGES; kind++) {
        CB_CLEANUP(advice_deinit) struct cb_advice advice = {.kind = kind};
        if (rules[kind])
            CB_TRY(cb_apply_rule(evidence, rules[kind], &advice));
        else if (kind == CB_ADVICE_FALSE_SHARING)
            CB_TRY(cb_find_false_sharing(evidence, &advice));
        else if (kind == CB_ADVICE_REALLOCATION && matters(evidence))
            cb_find_reallocation(evidence, &advice);
        else if (kind == CB_ADVICE_FIRST_USE && !ret->pieces.count)
            find_first_uses(evidence, &advice);
        else if (kind == CB_ADVICE_PREFETCH && evidence->time)
            CB_TRY(cb_find_prefetch(evidence, &advice));
        else if (kind == CB_ADVICE_HUGE_PAGES && evidence->time)
            CB_TRY(cb_find_huge_pages(evidence, &advice));
        if ((!advice.saving && !advice.reuse.remedy && !advice.gain.kind) || repeats(ret, &advice))
            continue;
        if (kind == CB_ADVICE_REALLOCATION || kind == CB_ADVICE_FIRST_USE)
            CB_TRY(spread_over_points(evidence, &advice));
        CB_TRY_ALLOC(cb_vector_push(&ret->pieces, advice));
        advice = (struct cb_advice){0};
    }
    cb_vector_sort(&ret->pieces, cb_compare_worth);
    ret->pattern = name_pattern(evidence, ret);
    return NULL;
}

/** Whether the row sums unrelated data, for which no one piece of advice holds. */
static bool is_mixture(const struct cb_row *row)
{
    return row->kind == CB_KIND_UNKNOWN || (row->kind == CB_KIND_STACK && !row->type);
}

/** The program cannot arrange the allocator's free lists. */
static bool is_allocators_own(const struct cb_row *row)
{
    return !row->blocks && strcmp(row->name, CB_ALLOCATOR_ROW) == 0;
}

/** Advice on a selected object also needs the other objects, so it comes from the whole profile. */
static struct cb_error *advise_on_all(struct cb_profile *profile, struct cb_time_analysis *time,
                                      size_t metric, cb_advice_list *ret)
{
    CB_CLEANUP(cb_ranking_deinit) struct cb_ranking ranking = {0};
    CB_TRY(cb_ranking_init(profile, CB_BY_OBJECT, metric, &ranking));
    return cb_advise(profile, time, &ranking, ret);
}

struct cb_error *cb_advise(struct cb_profile *profile, struct cb_time_analysis *time,
                           const struct cb_ranking *ranking, cb_advice_list *ret)
{
    if (ranking->view == CB_BY_OBJECT && profile->all_objects)
        return advise_on_all(profile->all_objects, time, ranking->metric - profile->metrics.items,
                             ret);
    CB_TRY(cb_advise_in_loops(profile, time, ranking, &(struct cb_map){0}, ret));
    CB_TRY(cb_find_gains(profile, time, ret));
    cb_vector_for_each (advice, ret)
        cb_vector_sort(&advice->pieces, cb_compare_worth);
    return NULL;
}

struct cb_error *cb_advise_in_loops(struct cb_profile *profile, struct cb_time_analysis *time,
                                    const struct cb_ranking *ranking,
                                    const struct cb_map *loop_rows, cb_advice_list *ret)
{
    if (ranking->view != CB_BY_OBJECT || profile->selection || cb_is_searched(profile))
        return NULL;
    struct cb_advice_level levels[CB_ADVICE_LEVELS] = {
        {.metric = ranking->metric - profile->metrics.items}};
    size_t level_count = list_levels(profile, levels);
    CB_CLEANUP(cb_reuse_evidence_deinit) struct cb_reuse_evidence reuse = {0};
    CB_TRY(cb_reuse_evidence_gather(profile, levels, level_count, &reuse));
    cb_vector_for_each (row, &ranking->rows) {
        CB_CLEANUP(cb_evidence_deinit)
        struct cb_evidence evidence = {profile,
                                       ranking,
                                       row,
                                       levels,
                                       level_count ?: 1,
                                       &reuse,
                                       loop_rows,
                                       time,
                                       .has_levels = level_count};
        bool is_notable = row->share.value >= CB_ADVISED_SHARE || cb_is_contended(&evidence);
        if (is_mixture(row) || is_allocators_own(row) || row->hit_footprint ||
            !(is_notable || cb_may_be_contended(&evidence)))
            continue;
        CB_TRY_ALLOC(cb_vector_push(ret, (struct cb_object_advice){.object = row->object}));
        CB_TRY(advise_on(&evidence, &ret->items[ret->count - 1]));
        ret->count -= !is_notable && !ret->items[ret->count - 1].pieces.count;
    }
    return NULL;
}

void cb_advice_list_deinit(cb_advice_list *list)
{
    cb_vector_for_each (advice, list) {
        cb_vector_for_each (piece, &advice->pieces)
            advice_deinit(piece);
        cb_vector_deinit(&advice->pieces);
    }
    cb_vector_deinit(list);
}

const struct cb_object_advice *cb_advice_for(const cb_advice_list *list, int64_t object)
{
    static const struct cb_object_advice none;
    cb_vector_for_each (advice, list) {
        if (advice->object == object)
            return advice;
    }
    return &none;
}
