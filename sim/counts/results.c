/* SPDX-License-Identifier: MIT */
/* What the cache sink puts into the profile. */
#include "sim/counts/state.h"

static void reset(void *context)
{
    struct cb_caches *caches = context;
    cb_counts_reset(&caches->counts);
    cb_fields_reset(&caches->fields);
    cb_glimpses_reset(&caches->glimpses);
    cb_map_for_each (entry, &caches->hierarchies.all)
        cb_hierarchy_disown_lines(entry->value);
    caches->span = caches->findings = caches->next_sampled = 0;
}

static struct cb_error *publish(void *context, struct cb_tally *tally)
{
    const struct cb_caches *caches = context;
    CB_TRY(cb_counts_publish(&caches->counts, tally));
    CB_TRY(
        cb_fields_publish(&caches->fields, caches->span, cb_access_metric(&caches->counts), tally));
    return cb_glimpses_publish(&caches->glimpses, tally);
}

static struct cb_error *describe(void *context, const struct cb_tally *tally,
                                 struct cb_writer *writer)
{
    (void)tally;
    const struct cb_caches *caches = context;
    const struct cb_geometry *geometry = &caches->options->geometry;
    char spec[CB_GEOMETRY_TEXT_SIZE];
    cb_format_geometry(geometry, spec);
    struct cb_run_description *run = cb_writer_run(writer);
    run->source = "sim";
    run->cache = cb_writer_keep(writer, spec);
    run->cache_origin = geometry->origin;
    run->seed = cb_known((int64_t)geometry->seed);
    cb_moves_write(&caches->moves, writer);
    const char *last = geometry->units[geometry->level_count - 1].name;
    if (caches->counter.publish)
        cb_counts_write_metrics(&caches->counts, writer);
    else
        cb_write_row_with_id(writer, 0, &(struct cb_metric){last, .unit = CB_UNIT_MISSES});
    return NULL;
}

struct cb_counter cb_cache_counter(struct cb_caches *caches)
{
    const struct cb_miss_observer *observer = caches->options->observer;
    return (struct cb_counter){caches, .settle = cb_move_count, .reset = reset,
                               .publish = observer && observer->replaces_counts ? NULL : publish,
                               .write = describe};
}
