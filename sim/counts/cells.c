/* SPDX-License-Identifier: MIT */
#include "sim/counts/cells.h"

#include "sim/options.h"

#define EVICTORS_KEPT 8
#define UNIT_BITS 7

enum quantity {
    /* Worked out from the profile, by analyze/time/. */
    CYCLES,
    /* Counted by sim/counts/fields.c. */
    MISSES,
    TRUE_SHARING,
    FALSE_SHARING,
    SOFTWARE_PREFETCHES,
    WALKS,
    /* Only with detail. */
    TEMPORAL_HITS,
    COMPULSORY,
    CAPACITY,
    CONFLICT,
    /* Only with detail, and not for a TLB. */
    SPATIAL_HITS,
    BYTES_FETCHED,
    BYTES_USED,
    WRITE_BACKS,
    /* Estimated by sim/counts/glimpses.c. */
    ACCESSES,
    QUANTITIES,
};

static const enum cb_metric_unit quantity_units[QUANTITIES] = {CB_UNIT_CYCLES,
                                                               CB_UNIT_MISSES,
                                                               CB_UNIT_TRUE_SHARING,
                                                               CB_UNIT_FALSE_SHARING,
                                                               CB_UNIT_SOFTWARE_PREFETCHES,
                                                               CB_UNIT_WALKS,
                                                               CB_UNIT_TEMPORAL_HITS,
                                                               CB_UNIT_COMPULSORY,
                                                               CB_UNIT_CAPACITY,
                                                               CB_UNIT_CONFLICT,
                                                               CB_UNIT_SPATIAL_HITS,
                                                               CB_UNIT_BYTES_FETCHED,
                                                               CB_UNIT_BYTES_USED,
                                                               CB_UNIT_WRITE_BACKS,
                                                               CB_UNIT_ACCESSES};

struct metric_list {
    struct metric {
        enum quantity quantity;
        unsigned unit;
    } items[QUANTITIES * CB_MAX_UNITS];
    size_t count;
};

static size_t units_size(const struct cb_counts *counts)
{
    return counts->setup->geometry.unit_count * sizeof(struct cb_unit_counts);
}

void cb_counts_deinit(struct cb_counts *counts)
{
    cb_map_deinit(&counts->cells);
    cb_arena_deinit(&counts->arena);
}

struct cb_cell *cb_counts_cell(struct cb_counts *counts, uint32_t object, uint32_t location,
                               uint32_t thread)
{
    uint64_t key = (uint64_t)object << 32 | location;
    struct cb_cell *cell = cb_map_obtain(&counts->cells, key, thread, &counts->arena,
                                         sizeof(*cell) + units_size(counts));
    if (cell)
        *cell = (struct cb_cell){object, location, thread, cb_object_is_provisional(object)};
    return cell;
}

void cb_counts_reset(struct cb_counts *counts)
{
    cb_map_for_each (entry, &counts->cells)
        memset(((struct cb_cell *)entry->value)->units, 0, units_size(counts));
    cb_map_deinit(&counts->setup->evictions);
}

static struct metric_list list_metrics(const struct cb_hierarchy_setup *setup)
{
    const struct cb_geometry *geometry = &setup->geometry;
    struct metric_list list = {0};
    if (geometry->level_count > 1)
        list.items[list.count++] = (struct metric){CYCLES, 0};
    for (enum quantity quantity = MISSES; quantity < ACCESSES; quantity++) {
        unsigned units = geometry->unit_count;
        if (quantity == TRUE_SHARING || quantity == FALSE_SHARING)
            units = geometry->level_count - 1;
        else if (quantity == SOFTWARE_PREFETCHES || quantity == WALKS)
            units = geometry->level_count == 1 ? 0 : quantity == WALKS ? 1 : geometry->level_count;
        else if (quantity >= TEMPORAL_HITS && !setup->detail)
            units = 0;
        else if (quantity >= SPATIAL_HITS)
            units = geometry->level_count;
        for (unsigned unit = 0; unit < units; unit++)
            list.items[list.count++] = (struct metric){quantity, unit};
    }
    list.items[list.count++] = (struct metric){ACCESSES, 0};
    return list;
}

uint32_t cb_access_metric(const struct cb_counts *counts)
{
    return list_metrics(counts->setup).count - 1;
}

void cb_counts_write_metrics(const struct cb_counts *counts, struct cb_writer *writer)
{
    struct metric_list list = list_metrics(counts->setup);
    for (size_t id = 0; id < list.count; id++) {
        struct metric metric = list.items[id];
        bool exact =
            metric.quantity != CYCLES && metric.quantity != WALKS && metric.quantity != ACCESSES;
        const char *level = exact ? counts->setup->geometry.units[metric.unit].name : NULL;
        cb_write_row_with_id(
            writer, id,
            &(struct cb_metric){level, quantity_units[metric.quantity], .exact = exact});
    }
}

/** Gives 0 for the metrics that are counted elsewhere. */
static uint64_t value_of(const struct cb_cell *cell, struct metric metric)
{
    static const enum cb_access_result results[QUANTITIES] = {[TEMPORAL_HITS] = CB_TEMPORAL_HIT,
                                                              [SPATIAL_HITS] = CB_SPATIAL_HIT,
                                                              [COMPULSORY] = CB_COMPULSORY_MISS,
                                                              [CAPACITY] = CB_CAPACITY_MISS,
                                                              [CONFLICT] = CB_CONFLICT_MISS};
    const struct cb_unit_counts *counts = &cell->units[metric.unit];
    switch (metric.quantity) {
    case BYTES_FETCHED:
        return counts->bytes_fetched;
    case BYTES_USED:
        return counts->bytes_used;
    case WRITE_BACKS:
        return counts->write_backs;
    default:
        return results[metric.quantity] ? counts->results[results[metric.quantity]] : 0;
    }
}

/** With @p always, even a cell without counts gets its row and location. */
static struct cb_error *publish_cell(const struct metric_list *list, const struct cb_cell *cell,
                                     bool always, struct cb_tally *tally)
{
    bool any = always;
    for (size_t id = 0; id < list->count && !any; id++)
        any = value_of(cell, list->items[id]);
    for (size_t id = 0; id < list->count && any; id++) {
        uint64_t value = value_of(cell, list->items[id]);
        /* A zero of the first metric keeps the cell's row. */
        if (value || !id)
            CB_TRY(cb_tally_add(
                tally, (struct cb_count_key){id, cell->object, cell->location, cell->thread, 0, 0},
                value));
    }
    return NULL;
}

static int compare_victims(const struct cb_eviction *a, const struct cb_eviction *b)
{
    return CB_COMPARE(a->metric, b->metric) ?: CB_COMPARE(a->object, b->object) ?: CB_COMPARE(a->location, b->location);
}

static int compare_parties(const void *left, const void *right)
{
    const struct cb_eviction *a = left, *b = right;
    return compare_victims(a, b) ?: CB_COMPARE(a->by_object, b->by_object) ?: CB_COMPARE(a->by_location, b->by_location);
}

static int compare_frequency(const void *left, const void *right)
{
    const struct cb_eviction *a = left, *b = right;
    return compare_victims(a, b) ?: CB_COMPARE(b->value, a->value) ?: compare_parties(a, b);
}

static void merge_equal_evictions(struct cb_tally *tally)
{
    cb_vector_sort(&tally->evictions, compare_parties);
    struct cb_eviction *items = tally->evictions.items;
    size_t kept = 0;
    for (size_t i = 0; i < tally->evictions.count; i++) {
        if (kept && compare_parties(&items[kept - 1], &items[i]) == 0)
            items[kept - 1].value += items[i].value;
        else
            items[kept++] = items[i];
    }
    tally->evictions.count = kept;
}

/** Any access point may evict any other, so only the commonest pairs keep both locations. */
static void condense_evictions(struct cb_tally *tally)
{
    merge_equal_evictions(tally);
    cb_vector_sort(&tally->evictions, compare_frequency);
    struct cb_eviction *items = tally->evictions.items;
    for (size_t i = EVICTORS_KEPT; i < tally->evictions.count; i++) {
        if (compare_victims(&items[i - EVICTORS_KEPT], &items[i]) == 0)
            items[i].by_location = CB_OTHER_LOCATIONS;
    }
    merge_equal_evictions(tally);
}

struct cb_error *cb_counts_publish(const struct cb_counts *counts, struct cb_tally *tally)
{
    const struct cb_geometry *geometry = &counts->setup->geometry;
    struct metric_list list = list_metrics(counts->setup);
    struct cb_map parties = {0};
    bool complete = true;
    cb_map_for_each (entry, &counts->setup->evictions) {
        struct cb_cell *victim = (void *)entry->first,
                       *evictor = (void *)(entry->second & ~(uint64_t)UNIT_BITS);
        struct cb_eviction eviction = {cb_miss_metric(geometry, entry->second & UNIT_BITS),
                                       victim->object,
                                       victim->location,
                                       evictor->object,
                                       evictor->location,
                                       (uintptr_t)entry->value};
        complete = complete && cb_vector_push(&tally->evictions, eviction) &&
                   cb_map_put(&parties, (uintptr_t)victim, 0, victim) &&
                   cb_map_put(&parties, (uintptr_t)evictor, 0, evictor);
    }
    condense_evictions(tally);
    struct cb_error *error = complete ? NULL : &cb_out_of_memory;
    cb_map_for_each (entry, &counts->cells)
        error = error
                    ?: publish_cell(&list, entry->value,
                                    cb_map_get(&parties, (uintptr_t)entry->value, 0), tally);
    cb_map_deinit(&parties);
    return error;
}
