/* SPDX-License-Identifier: MIT */
#include "analyze/advice/reuse.h"

#include <math.h>

/**
 * A loop is over time steps if a part TIME_STEP_DATA of its footprint is reused at a distance of at
 * least a part TIME_STEP_DISTANCE of that footprint.
 */
#define TIME_STEP_DISTANCE 0.6
#define TIME_STEP_DATA 0.1
/** With less left to save, no other advice is worthwhile. */
#define FIRST_USE_SHARE (1 - CB_WORTHWHILE_SAVING)
/** What is hard to save counts this much when advice is put in order. */
#define HARD_WORTH 0.25
/** A block gets half of the cache, which leaves room for other data and for uneven sets. */
#define BLOCKS_PER_CACHE 2

/** The patterns of one object at one level. */
struct view {
    const struct cb_evidence *evidence;
    const struct cb_advice_level *level;
    const struct cb_reuse_scope *scopes;
    const struct cb_reuse_patterns *all;
    const struct cb_object_patterns *own;
};

#define for_each_pattern(pattern, view)                                                            \
    for (const struct cb_reuse_pattern *(pattern) = (view)->own->patterns;                         \
         (pattern) && (pattern) < (view)->own->patterns + (view)->own->count; (pattern)++)

static struct cb_error *find_time_steps(struct cb_reuse_evidence *reuse, uint64_t line)
{
    size_t count = reuse->tables.scopes.count;
    const struct cb_scope_misses *scopes = reuse->at_level->scopes.items;
    CB_AUTO_FREE double *waiting = calloc(count, sizeof(*waiting));
    CB_TRY_ALLOC(waiting && (reuse->steps_time = calloc(count, sizeof(*reuse->steps_time))));
    cb_vector_for_each (bin, &reuse->tables.bins) {
        uint32_t id = bin->carrier;
        if (bin->block != line ||
            bin->distances.mean * (double)line < TIME_STEP_DISTANCE * scopes[id].footprint)
            continue;
        waiting[id] += (double)(bin->distances.count * line);
        reuse->steps_time[id] = waiting[id] >= TIME_STEP_DATA * scopes[id].footprint *
                                                   (double)reuse->tables.scopes.items[id].entries;
    }
    return NULL;
}

struct cb_error *cb_reuse_evidence_gather(struct cb_profile *profile,
                                          const struct cb_advice_level *levels, size_t level_count,
                                          struct cb_reuse_evidence *ret)
{
    if (!level_count || !cb_has_reuse(profile))
        return NULL;
    CB_TRY(cb_read_reuse(profile, &ret->tables));
    for (size_t i = 0; i < level_count; i++) {
        const struct cb_advice_level *level = &levels[i];
        struct cb_cache_shape cache = {level->size / level->ways / level->line, level->ways,
                                       level->line};
        CB_TRY(cb_find_reuse_patterns(&ret->tables, cache, &ret->at_level[i]));
    }
    return find_time_steps(ret, levels->line);
}

void cb_reuse_evidence_deinit(struct cb_reuse_evidence *reuse)
{
    free(reuse->steps_time);
    cb_reuse_tables_deinit(&reuse->tables);
    for (size_t i = 0; i < CB_ADVICE_LEVELS; i++)
        cb_reuse_patterns_deinit(&reuse->at_level[i]);
}

static struct view view_at(const struct cb_evidence *evidence, const struct cb_advice_level *level)
{
    const struct cb_reuse_patterns *all = &evidence->reuse->at_level[level - evidence->levels];
    return (struct view){evidence, level, evidence->reuse->tables.scopes.items, all,
                         cb_patterns_of(all, evidence->row->object)};
}

/** A scope encloses itself. */
static bool encloses(const struct view *view, uint32_t outer, uint32_t inner)
{
    /* A parent comes first in the table. */
    while (inner > outer && view->scopes[inner].parent < inner)
        inner = view->scopes[inner].parent;
    return inner == outer;
}

static bool in_same_function(const struct cb_source_place *a, const struct cb_source_place *b)
{
    return strcmp(a->function ?: "", b->function ?: "") == 0;
}

static bool in_one_nest(const struct view *view, const struct cb_reuse_pattern *pattern)
{
    uint32_t outer = CB_MIN(pattern->source, pattern->destination),
             inner = CB_MAX(pattern->source, pattern->destination);
    return outer == inner || (view->scopes[outer].loop && encloses(view, outer, inner));
}

/** Whether the source runs before the destination in a round of the carrier. */
static bool runs_forward(const struct view *view, const struct cb_reuse_pattern *pattern)
{
    const struct cb_source_place *source = &view->scopes[pattern->source].place,
                                 *destination = &view->scopes[pattern->destination].place;
    if (source->line && destination->line && in_same_function(source, destination))
        return source->line < destination->line;
    /* Scopes are numbered as they first run. */
    return pattern->source < pattern->destination;
}

static double distance_of(const struct view *view, const struct cb_reuse_pattern *pattern)
{
    return pattern->distance * (double)view->level->line;
}

/** Assumes that the same bytes are reused. sharpen_stride handles the reuse of their neighbours. */
static enum cb_remedy remedy_for(const struct view *view, const struct cb_reuse_pattern *pattern)
{
    if (!pattern->source || !pattern->destination || !pattern->carrier)
        return CB_REMEDY_NONE;
    if (2 * pattern->misses.irregular > pattern->misses.all)
        return CB_REMEDY_REORDER;
    const struct cb_reuse_scope *carrier = &view->scopes[pattern->carrier];
    bool same = in_one_nest(view, pattern);
    if (carrier->loop && (same || !runs_forward(view, pattern)))
        return view->evidence->reuse->steps_time[pattern->carrier] ? CB_REMEDY_LEAVE
                                                                   : CB_REMEDY_BLOCK;
    bool local = !same && encloses(view, pattern->carrier, pattern->source) &&
                 encloses(view, pattern->carrier, pattern->destination) &&
                 in_same_function(&view->scopes[pattern->source].place,
                                  &view->scopes[pattern->destination].place);
    return local ? CB_REMEDY_FUSE : CB_REMEDY_STRIP_MINE;
}

static bool shortens(enum cb_remedy remedy)
{
    return remedy == CB_REMEDY_BLOCK || remedy == CB_REMEDY_FUSE || remedy == CB_REMEDY_STRIP_MINE;
}

/** Whether one change of one carrier cures both patterns, or both are first uses. */
static bool have_one_cause(const struct view *view, const struct cb_reuse_pattern *a,
                           const struct cb_reuse_pattern *b)
{
    return a->first_use == b->first_use && a->carrier == b->carrier &&
           remedy_for(view, a) == remedy_for(view, b);
}

/** The pattern with most misses among those whose distance a change of loops can shorten. */
static const struct cb_reuse_pattern *find_curable(const struct view *view)
{
    for_each_pattern (pattern, view) {
        if (shortens(remedy_for(view, pattern)))
            return pattern;
    }
    return NULL;
}

/** The point's pattern with most misses, or null if that has no carrier. */
static const struct cb_reuse_pattern *find_leading(const struct view *view,
                                                   const struct cb_access_point *point)
{
    for_each_pattern (pattern, view) {
        if (point->group && pattern->destination == point->group->scope && !pattern->first_use)
            return pattern->source && pattern->carrier ? pattern : NULL;
    }
    return NULL;
}

/** The point's counted misses that have the cause of @p leading. Distances explain no conflicts. */
static uint64_t misses_like(const struct view *view, const struct cb_access_point *point,
                            const struct cb_reuse_pattern *leading)
{
    uint64_t misses = point->values[view->level->metric], counted = 0;
    if (!leading || !misses || !point->group)
        return 0;
    double predicted = 0, alike = 0;
    for_each_pattern (pattern, view) {
        if (pattern->destination != point->group->scope)
            continue;
        predicted += pattern->misses.all;
        alike += have_one_cause(view, pattern, leading) ? pattern->misses.all : 0;
    }
    if (!(alike > 0))
        return 0;
    cb_vector_for_each (other, &view->evidence->points) {
        if (other->group && other->group->scope == point->group->scope)
            counted += other->values[view->level->metric];
    }
    return (uint64_t)((double)misses * alike / fmax(predicted, (double)counted));
}

uint64_t cb_point_first_uses(const struct cb_evidence *evidence,
                             const struct cb_access_point *point,
                             const struct cb_advice_level *level)
{
    struct view view = view_at(evidence, level);
    return misses_like(&view, point, &(struct cb_reuse_pattern){.first_use = true});
}

/** Whether its loop nest comes back for more of a line than one access takes. */
static bool uses_more_of_lines(const struct cb_evidence *evidence,
                               const struct cb_access_point *point)
{
    return (1 - point->group->fragmentation) * (double)evidence->levels->line >
           1.5 * (double)point->steps.size;
}

static bool outer_loop_carries(const struct view *view, const struct cb_reuse_pattern *pattern)
{
    return pattern && in_one_nest(view, pattern) && view->scopes[pattern->carrier].loop &&
           pattern->carrier != pattern->destination;
}

void cb_add_reuse_groups(struct cb_evidence *evidence)
{
    const struct cb_reuse_tables *tables = &evidence->reuse->tables;
    cb_vector_for_each (member, &tables->points) {
        const struct cb_reuse_group *group = &tables->groups.items[member->group];
        if (group->object != evidence->row->object || !group->scope)
            continue;
        cb_vector_for_each (point, &evidence->points) {
            if (point->instruction == member->location)
                point->group = group;
        }
    }
    /* Down the columns of a narrow matrix, the steps alone look like a walk that skips data. */
    struct view view = view_at(evidence, evidence->levels);
    cb_vector_for_each (point, &evidence->points) {
        if (point->walk == CB_WALK_IN_ORDER && point->group && !evidence->fields.count &&
            cb_step_length(point) >= evidence->levels->line && point->group->fragmentation >= 0 &&
            point->group->fragmentation < 1 - CB_LOW_LINE_USE &&
            2 * point->values[view.level->metric] > cb_point_accesses(evidence, point) &&
            uses_more_of_lines(evidence, point) &&
            outer_loop_carries(&view, find_leading(&view, point)))
            point->walk = CB_WALK_STRIDED;
    }
}

static struct cb_advised_scope describe_scope(const struct view *view, uint32_t id)
{
    return (struct cb_advised_scope){id, view->scopes[id].loop != 0, view->scopes[id].place};
}

/** The outermost loop around the destination, in its routine, that the carrier runs. */
static uint32_t loop_to_block(const struct view *view, const struct cb_reuse_pattern *pattern)
{
    uint32_t id = pattern->destination;
    while (id != pattern->carrier) {
        uint32_t parent = view->scopes[id].parent;
        if (parent >= id || parent == pattern->carrier || !view->scopes[parent].loop)
            break;
        id = parent;
    }
    return id;
}

static struct cb_reuse_cause describe(const struct view *view,
                                      const struct cb_reuse_pattern *pattern, enum cb_remedy remedy)
{
    struct cb_reuse_cause cause = {
        remedy,
        describe_scope(view, pattern->source),
        describe_scope(view, pattern->destination),
        describe_scope(view, pattern->carrier),
        .distance = (uint64_t)distance_of(view, pattern),
        .footprint = (uint64_t)view->all->scopes.items[pattern->carrier].footprint,
        .capacity = view->level->size};
    if (remedy == CB_REMEDY_BLOCK)
        cause.blocked = describe_scope(view, loop_to_block(view, pattern));
    if (remedy == CB_REMEDY_BLOCK || remedy == CB_REMEDY_STRIP_MINE) {
        cause.block = view->level->size / BLOCKS_PER_CACHE;
        cause.blocks = CB_MAX((uint64_t)ceil(cb_ratio(cause.distance, cause.block)), 2);
    }
    return cause;
}

static void advise_split(const struct view *view, const struct cb_advice_draft *draft)
{
    const struct cb_reuse_group *group = draft->point->group;
    if (group->fragmentation >= CB_WORTHWHILE_SAVING)
        draft->advice->reuse = (struct cb_reuse_cause){
            CB_REMEDY_SPLIT, .destination = describe_scope(view, group->scope),
            .fragmentation = group->fragmentation};
}

static void sharpen_stride(const struct view *view, const struct cb_advice_draft *draft)
{
    struct cb_advice *advice = draft->advice;
    const struct cb_reuse_pattern *leading = find_leading(view, draft->point);
    if (draft->point->group->fragmentation >= 0 &&
        !uses_more_of_lines(view->evidence, draft->point)) {
        advise_split(view, draft);
    } else if (outer_loop_carries(view, leading)) {
        advice->reuse = describe(view, leading,
                                 advice->objects.count ? CB_REMEDY_BLOCK : CB_REMEDY_INTERCHANGE);
        advice->reuse.fragmentation = CB_MAX(draft->point->group->fragmentation, 0);
    }
}

static uint64_t streamed_like(const struct view *view, const struct cb_reuse_pattern *leading)
{
    uint64_t sum = 0;
    cb_vector_for_each (point, &view->evidence->points) {
        if (cb_is_open(view->evidence, point) && point->walk == CB_WALK_IN_ORDER)
            sum += misses_like(view, point, leading);
    }
    return sum;
}

static void sharpen_streaming(const struct view *view, const struct cb_advice_draft *draft)
{
    struct cb_advice *advice = draft->advice;
    const struct cb_reuse_pattern *pattern = find_curable(view);
    uint64_t misses = streamed_like(view, pattern);
    if (cb_ratio(misses, advice->total) < CB_WORTHWHILE_SAVING) {
        pattern = find_leading(view, draft->point);
        misses = streamed_like(view, pattern);
        if (!pattern || remedy_for(view, pattern) != CB_REMEDY_LEAVE || 2 * misses < advice->saving)
            return;
    }
    advice->reuse = describe(view, pattern, remedy_for(view, pattern));
    uint64_t alike = misses;
    misses = CB_MIN(misses, advice->saving);
    bool hard = advice->reuse.remedy == CB_REMEDY_LEAVE;
    advice->worth *= cb_ratio(misses, advice->saving) * (hard ? HARD_WORTH : 1);
    advice->saving = misses;
    advice->bound = hard;
    size_t kept = 0;
    cb_vector_for_each (advised, &advice->points) {
        const struct cb_access_point *point = cb_point_at(view->evidence, advised->location);
        advised->removed =
            cb_ratio(misses_like(view, point, pattern), point->values[advice->metric]) *
            cb_ratio(misses, alike);
        if (advised->removed > 0)
            advice->points.items[kept++] = *advised;
    }
    advice->points.count = kept;
}

void cb_add_remedy(const struct cb_evidence *evidence, const struct cb_advice_draft *draft)
{
    if (!draft->point->group)
        return;
    struct view view = view_at(evidence, draft->level);
    const struct cb_reuse_pattern *leading = find_leading(&view, draft->point);
    switch (draft->advice->kind) {
    case CB_ADVICE_STRIDE:
        sharpen_stride(&view, draft);
        break;
    case CB_ADVICE_LINE_USE:
        if (!draft->advice->reorder)
            advise_split(&view, draft);
        break;
    case CB_ADVICE_CHASING:
    case CB_ADVICE_IRREGULAR:
        if (draft->advice->chain == CB_CHAIN_LIST && leading &&
            remedy_for(&view, leading) == CB_REMEDY_REORDER)
            draft->advice->reuse = describe(&view, leading, CB_REMEDY_REORDER);
        break;
    case CB_ADVICE_STREAMING:
        sharpen_streaming(&view, draft);
        break;
    default:
        break;
    }
}

static struct cb_effect assess_late_reuse(const struct cb_evidence *evidence,
                                          const struct cb_access_point *point,
                                          const struct cb_advice_level *level)
{
    if (!point->group || point->group->irregular)
        return (struct cb_effect){0};
    struct view view = view_at(evidence, level);
    uint64_t misses = misses_like(&view, point, find_curable(&view));
    return (struct cb_effect){misses, misses};
}

static struct cb_error *complete_late_reuse(const struct cb_evidence *evidence,
                                            const struct cb_advice_draft *draft)
{
    struct view view = view_at(evidence, draft->level);
    const struct cb_reuse_pattern *pattern = find_curable(&view);
    if (pattern)
        draft->advice->reuse = describe(&view, pattern, remedy_for(&view, pattern));
    return NULL;
}

const struct cb_rule cb_late_reuse_rule = {assess_late_reuse, complete_late_reuse, NULL};

void cb_find_first_uses(const struct cb_evidence *evidence, const struct cb_advice_level *level,
                        struct cb_advice *ret)
{
    struct view view = view_at(evidence, level);
    const struct cb_metric *metric = &evidence->profile->metrics.items[level->metric];
    uint64_t total = evidence->row->values[level->metric],
             first_uses = CB_MIN((uint64_t)view.own->misses.first_uses, total);
    if (cb_ratio(first_uses, total) < FIRST_USE_SHARE)
        return;
    ret->metric = level->metric;
    ret->level = metric->level;
    ret->unit = metric->unit;
    ret->total = total;
    ret->explained = first_uses;
    ret->bound = true;
    ret->saving = total - first_uses;
    ret->reuse.remedy = CB_REMEDY_LEAVE;
    for_each_pattern (pattern, &view) {
        if (pattern->first_use && !ret->reuse.destination.id)
            ret->reuse.destination = describe_scope(&view, pattern->destination);
    }
}
