/* SPDX-License-Identifier: MIT */
#include "analyze/reuse/target.h"

#include <strings.h>

#include "base/text.h"

static struct cb_error *parse_caches(const char *spec, struct cb_geometry *ret)
{
    CB_TRY(cb_parse_geometry(spec, CB_HOST_CACHE_FOLDER, ret));
    const char *remedy = "give --cache without that, or simulate it with `cacheblame sim`";
    if (ret->prefetcher)
        return cb_error_create("reuse distances say nothing of a prefetcher; %s", remedy);
    for (const struct cb_shape *unit = ret->units; unit < ret->units + ret->unit_count; unit++) {
        if (unit->policy != CB_LRU || unit->write_through)
            return cb_error_create(
                "only write-back LRU caches can be predicted, and %s %s; %s", unit->name,
                unit->write_through ? "writes through" : "has another policy", remedy);
    }
    return NULL;
}

static struct cb_error *settle_level(const char *level, struct cb_prediction *prediction)
{
    const char *names = "";
    for (size_t i = 0; i < prediction->level_count; i++) {
        prediction->ranked_level = i;
        if (strcasecmp(level, prediction->levels[i].name) == 0)
            return NULL;
        names = cb_format("%s%s%s", names, i ? ", " : "", prediction->levels[i].name);
    }
    return cb_error_create("there is no level '%s'; there are %s", level, names);
}

static void list_levels(const struct cb_geometry *geometry, struct cb_predicted_level *ret)
{
    for (const struct cb_shape *unit = geometry->units;
         unit < geometry->units + geometry->unit_count; unit++)
        *ret++ = (struct cb_predicted_level){unit->name, cb_cache_shape_of(unit)};
}

static void add_simulated_levels(struct cb_target_caches *target, struct cb_prediction *prediction)
{
    const struct cb_profile *base = prediction->base;
    struct cb_error *error = parse_caches(base->run.cache, &target->simulated);
    if (!error && !cb_is_predicted(base)) {
        list_levels(&target->simulated, target->simulated_levels);
        prediction->simulated_levels = target->simulated_levels;
        prediction->simulated_level_count = target->simulated.unit_count;
    }
    cb_error_destroy(error);
}

/** Without distances for the machine's pages, there are no walks. */
static void add_walks(const struct cb_machine *machine, struct cb_target_caches *target,
                      struct cb_prediction *prediction)
{
    struct cb_predicted_level *tlb = &target->levels[prediction->level_count];
    *tlb = (struct cb_predicted_level){
        "TLB", {.block = machine->page_size, .sets = 1, .ways = machine->tlb_entries}};
    struct cb_error *error = cb_check_predictable(prediction->base, tlb, 1);
    prediction->counts_walks = !error;
    prediction->level_count += !error;
    cb_error_destroy(error);
}

struct cb_error *cb_choose_caches(const char *spec, const char *level,
                                  struct cb_target_caches *target, struct cb_prediction *prediction)
{
    const struct cb_profile *base = prediction->base;
    struct cb_geometry *geometry = &target->geometry;
    const struct cb_machine *machine = prediction->machine;
    CB_TRY(cb_check_predictable(base, NULL, 0));
    struct cb_error *error = parse_caches(spec
                                              ?: machine ? machine->cache
                                                         : base->run.cache,
                                          geometry);
    if (error)
        return cb_error_wrap(
            error, "%s",
            spec ? "--cache" : cb_format("the caches of %s", machine ? machine->name : base->name));
    if (machine && geometry->level_count < 2)
        return cb_error_create("--machine needs caches of two levels or more");
    list_levels(geometry, target->levels);
    add_simulated_levels(target, prediction);
    cb_format_geometry(geometry, target->spec);
    prediction->levels = target->levels;
    prediction->level_count = geometry->unit_count;
    prediction->cache = target->spec;
    prediction->cache_origin = spec      ? geometry->origin
                               : machine ? machine->name
                                         : base->run.cache_origin;
    CB_TRY(settle_level(level ?: geometry->units[geometry->level_count - 1].name, prediction));
    CB_TRY(cb_check_predictable(base, prediction->levels, prediction->level_count));
    prediction->ranks_by_time = machine && !level;
    if (machine && geometry->unit_count == geometry->level_count)
        add_walks(machine, target, prediction);
    return NULL;
}
