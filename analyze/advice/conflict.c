/* SPDX-License-Identifier: MIT */
/*
 * Conflicts that padding cures. Any data that nearly fills a cache has conflict misses too, so the
 * count alone is not enough: the accesses must keep to a few sets, or evict lines in mid-use.
 */
#include "analyze/advice/rules.h"

/** A stride crowds the cache if it reaches at most one set in this many. */
#define CROWDING 4
/** A walk in order misses once a line. With this many misses a line, it thrashes. */
#define THRASHING 1.5
/** Arrays are staggered by two lines, so that their offsets within a line cannot cancel that. */
#define STAGGER_LINES 2
/** An object takes part if it has one in this many of the conflict misses that the worst has. */
#define PARTY_RATIO 10

static uint64_t way_size(const struct cb_advice_level *level)
{
    return level->size / level->ways;
}

static uint64_t sets_reached(const struct cb_access_point *point,
                             const struct cb_advice_level *level)
{
    uint64_t divisor = way_size(level);
    for (uint64_t rest = cb_step_length(point); rest;) {
        uint64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return way_size(level) / CB_MAX(divisor, level->line);
}

static bool thrashes(const struct cb_evidence *evidence, const struct cb_access_point *point,
                     const struct cb_advice_level *level, const struct cb_level_counts *counts)
{
    /* Records waste lines anyway when some of their fields are not used. */
    double lines =
        (double)cb_point_accesses(evidence, point) * cb_ratio(cb_step_length(point), level->line);
    return cb_wastes_lines(counts) &&
           (!evidence->fields.count || (double)counts->misses >= THRASHING * lines);
}

static struct cb_effect assess(const struct cb_evidence *evidence,
                               const struct cb_access_point *point,
                               const struct cb_advice_level *level)
{
    if (point->walk != CB_WALK_STRIDED && point->walk != CB_WALK_IN_ORDER)
        return (struct cb_effect){0};
    struct cb_level_counts counts = cb_point_counts(evidence, point, level);
    bool curable = CROWDING * sets_reached(point, level) <= way_size(level) / level->line ||
                   (point->walk == CB_WALK_IN_ORDER && thrashes(evidence, point, level, &counts));
    return curable ? (struct cb_effect){counts.conflict, counts.conflict} : (struct cb_effect){0};
}

struct parties {
    const struct cb_evidence *evidence;
    const struct cb_advice_draft *draft;
};

static struct cb_error *take_party(struct cb_result *result, void *context)
{
    const struct parties *parties = context;
    struct cb_advice *advice = parties->draft->advice;
    const struct cb_advice_level *level = parties->draft->level;
    const char *name = cb_result_text(result, "unknown"), *file = cb_result_text(result, NULL);
    unsigned line = cb_result_number(result);
    bool has_namesakes = cb_result_number(result) > 1;
    uint64_t address = cb_result_number(result), way = way_size(level);
    advice->joint_saving += cb_result_number(result);

    uint64_t distance = (address % way + way - parties->evidence->row->address % way) % way;
    advice->aligned += address && CB_MIN(distance, way - distance) < level->line;
    struct cb_advised_move move = {name, advice->objects.count * STAGGER_LINES * level->line, 0};
    if (advice->stride)
        move =
            (struct cb_advised_move){name, advice->padding, cb_step_length(parties->draft->point)};
    if (has_namesakes && file && line)
        CB_TRY_ALLOC(move.object = cb_arena_printf(&result->profile->strings, "%s:%u",
                                                   cb_base_name(file), line));
    /* One type of a pool cannot be moved or padded on its own. */
    CB_TRY_ALLOC(!move.bytes || name[cb_pool_name_length(name)] ||
                 cb_vector_push(&advice->moves, move));
    CB_TRY_ALLOC(cb_vector_push(&advice->objects, name));
    return NULL;
}

/**
 * The objects with conflict misses in the loop. The table `eviction` would show only some: with
 * LRU, twelve arrays in eight ways evict each other in four separate cycles.
 */
static const char parties_sql[] =
    "WITH party AS (SELECT object, sum(value) AS misses FROM count WHERE metric ="
    " (SELECT m.id FROM metric m JOIN metric l ON l.id = ?2 AND m.level = l.level"
    " AND m.unit = 'conflict') AND location IN " CB_SQL_NEIGHBOURS " GROUP BY 1)"
    " SELECT o.name, o.file, o.line, (SELECT count(*) FROM object WHERE name = o.name), o.address,"
    " misses FROM party JOIN object o ON o.id = object"
    " WHERE o.id = ?3 OR (o.address AND misses * ?4 >= (SELECT max(misses) FROM party))"
    " ORDER BY o.file, o.line, o.name";

static struct cb_error *complete(const struct cb_evidence *evidence,
                                 const struct cb_advice_draft *draft)
{
    struct cb_advice *advice = draft->advice;
    const struct cb_advice_level *level = draft->level;
    advice->sets = way_size(level) / level->line;
    advice->ways = level->ways;
    advice->padding = level->line;
    uint64_t reached = sets_reached(draft->point, level);
    bool alone = CROWDING * reached <= advice->sets;
    if (alone) {
        advice->stride = draft->point->steps.stride;
        advice->sets_reached = reached;
    }
    const int64_t parameters[] = {draft->point->location, (int64_t)level->metric,
                                  evidence->row->object, alone ? 0 : PARTY_RATIO};
    CB_TRY(cb_query(evidence->profile, parties_sql, parameters, CB_ARRAY_SIZE(parameters),
                    take_party, &(struct parties){evidence, draft}));
    if (advice->objects.count > 1) {
        advice->padding = STAGGER_LINES * level->line;
        advice->worth *= CB_MAX(1, cb_ratio(advice->joint_saving, advice->saving));
    } else {
        advice->joint_saving = 0;
    }
    /* The addresses are from before any `sim --move`, and a check would have to repeat that. */
    if (*evidence->profile->run.moved)
        advice->aligned = advice->moves.count = 0;
    return NULL;
}

const struct cb_rule cb_conflict_rule = {assess, complete, "conflict"};
