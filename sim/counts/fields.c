/* SPDX-License-Identifier: MIT */
#include "sim/counts/fields.h"

#include "sim/options.h"

#define NARROWEST_SLICE_BITS 10
/** A counter's `past` is merged into slices of the current width when it has this many entries. */
#define LONGEST_PAST (CB_MAX_SLICES + 16)
/** Slices are widened, though not to fewer than these, until they add no more than these rows. */
#define FEWEST_SLICES 16
#define MOST_EXTRA_ROWS 60000

typedef uint64_t slice_values[CB_MAX_SLICES][CB_MAX_MISS_VALUES];

static unsigned first_sharing_class(const struct cb_geometry *geometry)
{
    return (CB_CLASSES_OF_LEVEL - 1) * geometry->level_count + geometry->unit_count;
}

void cb_fields_init(struct cb_fields *fields, const struct cb_geometry *geometry)
{
    *fields = (struct cb_fields){.geometry = geometry,
                                 .value_count = first_sharing_class(geometry) +
                                                2 * (geometry->level_count - 1),
                                 .width_bits = NARROWEST_SLICE_BITS};
}

void cb_fields_deinit(struct cb_fields *fields)
{
    cb_map_for_each (entry, &fields->counters)
        cb_vector_deinit(&((struct cb_field_counter *)entry->value)->past);
    cb_map_deinit(&fields->counters);
    cb_map_deinit(&fields->positions);
    cb_arena_deinit(&fields->arena);
}

static size_t values_size(const struct cb_fields *fields)
{
    return fields->value_count * sizeof(uint64_t);
}

void cb_fields_reset(struct cb_fields *fields)
{
    cb_map_for_each (entry, &fields->counters) {
        struct cb_field_counter *counter = entry->value;
        counter->past.count = counter->accesses = counter->since = 0;
        memset(counter->values, 0, values_size(fields));
    }
    cb_map_for_each (entry, &fields->positions)
        memset(entry->value, 0, CB_POSITIONS * values_size(fields));
    fields->slice_start = 0;
    fields->width_bits = NARROWEST_SLICE_BITS;
}

uint64_t cb_fields_advance(struct cb_fields *fields, uint64_t time)
{
    while (time >> fields->width_bits >= CB_MAX_SLICES)
        fields->width_bits++;
    fields->slice_start = time >> fields->width_bits << fields->width_bits;
    return fields->slice_start + (1ULL << fields->width_bits) - time;
}

struct cb_field_counter *cb_fields_counter(struct cb_fields *fields, struct cb_count_key key,
                                           const struct cb_layout *layout, struct cb_spot spot)
{
    uint32_t field = cb_field_key(layout, spot);
    uint64_t first = (uint64_t)key.object << 32 | key.location,
             second = (uint64_t)field << 32 | key.thread;
    struct cb_field_counter *counter = cb_map_get(&fields->counters, first, second);
    if (counter)
        return counter;
    counter = cb_arena_alloc(&fields->arena, sizeof(*counter) + values_size(fields));
    if (!counter || !cb_map_put(&fields->counters, first, second, counter))
        return NULL;
    *counter = (struct cb_field_counter){.object = key.object,
                                         .thread = key.thread,
                                         .location = key.location,
                                         .field = field,
                                         .layout = layout && layout->field_count ? layout : NULL,
                                         .since = fields->slice_start};
    return counter;
}

/** What an outcome adds to each class. Returns how many classes that changes. */
static unsigned classify(const struct cb_geometry *geometry, uint32_t outcome,
                         uint64_t ret[CB_MAX_MISS_VALUES])
{
    memset(ret, 0, CB_MAX_MISS_VALUES * sizeof(*ret));
    size_t levels = geometry->level_count;
    bool is_prefetch = outcome & CB_OUTCOME_OF_PREFETCH;
    uint64_t *by_level = ret + (outcome & CB_OUTCOME_FLAGS),
             *sharing = ret + first_sharing_class(geometry);
    for (size_t level = 0; level < levels; level++) {
        enum cb_access_result result = cb_result_at(outcome, level);
        if (result < CB_MISS)
            continue;
        /* The class stands for misses in all nearer levels too, so take those back. */
        by_level[CB_CLASSES_OF_LEVEL * level]++;
        if (level)
            by_level[CB_CLASSES_OF_LEVEL * (level - 1)]--;
        if (result >= CB_TRUE_SHARING_MISS && !is_prefetch)
            sharing[(result == CB_FALSE_SHARING_MISS ? levels - 1 : 0) + level] = 1;
    }
    if (geometry->unit_count > levels)
        ret[CB_CLASSES_OF_LEVEL * levels] =
            !is_prefetch && cb_result_at(outcome, levels) >= CB_MISS;
    unsigned changed = 0;
    for (size_t i = 0; i < CB_MAX_MISS_VALUES; i++)
        changed += ret[i] != 0;
    return changed;
}

/**
 * Turns counts by class into the values of metrics, in their order: each unit's misses, the sharing
 * misses, each level's misses of software prefetches, and the page walks. There are fewer of those
 * than classes, and the rest become 0.
 */
static void evaluate(const struct cb_fields *fields, uint64_t values[CB_MAX_MISS_VALUES])
{
    size_t levels = CB_MIN(fields->geometry->level_count, CB_MAX_CACHE_LEVELS);
    size_t others = fields->value_count - CB_CLASSES_OF_LEVEL * levels;
    uint64_t metrics[CB_MAX_MISS_VALUES] = {0}, misses = 0, fetches = 0;
    uint64_t *prefetches = metrics + levels + others, *walks = prefetches + levels;
    for (size_t level = levels; level--;) {
        const uint64_t *classes = values + CB_CLASSES_OF_LEVEL * level;
        metrics[level] = misses += classes[0] + classes[CB_OUTCOME_WALKS];
        prefetches[level] = fetches += classes[CB_OUTCOME_OF_PREFETCH] + classes[CB_OUTCOME_FLAGS];
        *walks += classes[CB_OUTCOME_WALKS] + classes[CB_OUTCOME_FLAGS];
    }
    memcpy(metrics + levels, values + CB_CLASSES_OF_LEVEL * levels, others * sizeof(*values));
    /* With one level there is no time model, which alone needs those. */
    if (levels == 1)
        *prefetches = *walks = 0;
    memcpy(values, metrics, sizeof(metrics));
}

static void add_values(uint64_t *sums, const uint64_t *values, unsigned count, int64_t factor)
{
    for (unsigned i = 0; i < count; i++)
        sums[i] += values[i] * factor;
}

/** Sums a counter's past by slices of 2^@p bits. Returns a mask of those that it has filled in. */
static uint64_t gather_past(const struct cb_fields *fields, const struct cb_field_counter *counter,
                            unsigned bits, slice_values sums)
{
    uint64_t used = 0;
    for (size_t at = 0; at < counter->past.count; at += 1 + fields->value_count) {
        uint64_t slice = counter->past.items[at] >> bits;
        if (!(used >> slice & 1))
            memset(sums[slice], 0, sizeof(sums[slice]));
        used |= 1ULL << slice;
        add_values(sums[slice], &counter->past.items[at + 1], fields->value_count, 1);
    }
    return used;
}

static void shorten_past(const struct cb_fields *fields, struct cb_field_counter *counter)
{
    slice_values sums;
    uint64_t used = gather_past(fields, counter, fields->width_bits, sums);
    for (counter->past.count = 0; used; used &= used - 1) {
        uint64_t slice = __builtin_ctzll(used), *entry = counter->past.items + counter->past.count;
        entry[0] = slice << fields->width_bits;
        memcpy(entry + 1, sums[slice], values_size(fields));
        counter->past.count += 1 + fields->value_count;
    }
}

/** Makes `values` those of the slice that began at @p since. */
static bool turn_to(const struct cb_fields *fields, struct cb_field_counter *counter,
                    uint64_t since)
{
    size_t length = 1 + fields->value_count;
    if ((counter->since ^ since) >> fields->width_bits) {
        if (counter->past.count >= LONGEST_PAST * length)
            shorten_past(fields, counter);
        if (!cb_vector_reserve(&counter->past, counter->past.count + length))
            return false;
        uint64_t *entry = counter->past.items + counter->past.count;
        entry[0] = counter->since;
        memcpy(entry + 1, counter->values, values_size(fields));
        counter->past.count += length;
        memset(counter->values, 0, values_size(fields));
    }
    counter->since = since;
    return true;
}

struct cb_error *cb_fields_add(struct cb_fields *fields, struct cb_field_counter *counter,
                               struct cb_spot spot, uint32_t outcome, int64_t amount,
                               uint64_t since)
{
    if (!cb_outcome_misses(outcome))
        return NULL;
    uint64_t added[CB_MAX_MISS_VALUES];
    bool is_single = classify(fields->geometry, outcome, added) == 1;
    for (uint32_t i = 0; is_single && i < fields->value_count; i++) {
        if (added[i])
            fields->known[cb_outcome_hash(outcome)] = (struct cb_known_outcome){outcome, i};
    }
    CB_TRY_ALLOC(turn_to(fields, counter, since));
    add_values(counter->values, added, fields->value_count, amount);
    if (spot.offset >= spot.size)
        return NULL;
    if (!counter->positions)
        CB_TRY_ALLOC(counter->positions =
                         cb_map_obtain(&fields->positions, counter->object, 0, &fields->arena,
                                       CB_POSITIONS * values_size(fields)));
    size_t position = cb_position_in(spot.offset, spot.size);
    for (size_t i = 0; i < fields->value_count; i++)
        counter->positions[i * CB_POSITIONS + position] += added[i] * amount;
    return NULL;
}

/** As gather_past, with the latest slice too, and as the values of metrics. */
static uint64_t gather(const struct cb_fields *fields, const struct cb_field_counter *counter,
                       unsigned bits, slice_values sums)
{
    uint64_t used = gather_past(fields, counter, bits, sums), slice = counter->since >> bits;
    if (!(used >> slice & 1))
        memset(sums[slice], 0, sizeof(sums[slice]));
    add_values(sums[slice], counter->values, fields->value_count, 1);
    used |= 1ULL << slice;
    for (uint64_t left = used; left; left &= left - 1)
        evaluate(fields, sums[__builtin_ctzll(left)]);
    return used;
}

/** How many more rows the counts take in slices of 2^@p bits than in none. */
static size_t extra_rows(const struct cb_fields *fields, unsigned bits)
{
    size_t rows = 0;
    slice_values sums;
    cb_map_for_each (entry, &fields->counters) {
        uint32_t seen = 0;
        for (uint64_t used = gather(fields, entry->value, bits, sums); used; used &= used - 1) {
            for (unsigned i = 0; i < fields->value_count; i++) {
                uint32_t present = sums[__builtin_ctzll(used)][i] != 0;
                rows += present & seen >> i;
                seen |= present << i;
            }
        }
    }
    return rows;
}

static struct cb_error *publish_positions(const struct cb_fields *fields, uint32_t object,
                                          const uint64_t *counts, struct cb_tally *tally)
{
    uint64_t values[CB_POSITIONS][CB_MAX_MISS_VALUES] = {0};
    for (size_t part = 0; part < CB_POSITIONS; part++) {
        for (size_t i = 0; i < fields->value_count; i++)
            values[part][i] = counts[i * CB_POSITIONS + part];
        evaluate(fields, values[part]);
    }
    for (unsigned i = 0; i < fields->value_count; i++) {
        uint64_t *published = NULL;
        for (size_t part = 0; part < CB_POSITIONS; part++) {
            uint64_t value = values[part][i];
            if (!value)
                continue;
            CB_TRY_ALLOC(published || (published = cb_tally_positions(
                                           tally, cb_miss_metric(fields->geometry, i), object)));
            published[part] = value;
        }
    }
    return NULL;
}

struct cb_error *cb_fields_publish(const struct cb_fields *fields, uint64_t span,
                                   uint32_t access_metric, struct cb_tally *tally)
{
    if (!span)
        return NULL;
    unsigned bits = fields->width_bits;
    while (span >> (bits + 1) >= FEWEST_SLICES && extra_rows(fields, bits) > MOST_EXTRA_ROWS)
        bits++;
    tally->timeline = (struct cb_timeline){CB_SLICES_OF_ACCESSES, 0, span, 1ULL << bits};

    slice_values sums;
    cb_map_for_each (entry, &fields->counters) {
        const struct cb_field_counter *counter = entry->value;
        struct cb_count_key key = {access_metric,   counter->object, counter->location,
                                   counter->thread, counter->field,  0};
        if (counter->accesses)
            CB_TRY(cb_tally_add(tally, key, counter->accesses));
        for (uint64_t used = gather(fields, counter, bits, sums); used; used &= used - 1) {
            const uint64_t *values = sums[__builtin_ctzll(used)];
            key.slice = 1 + __builtin_ctzll(used);
            for (unsigned i = 0; i < fields->value_count; i++) {
                key.metric = cb_miss_metric(fields->geometry, i);
                if (values[i])
                    CB_TRY(cb_tally_add(tally, key, values[i]));
            }
        }
    }
    cb_map_for_each (entry, &fields->positions)
        CB_TRY(publish_positions(fields, entry->first, entry->value, tally));
    return NULL;
}
