/* SPDX-License-Identifier: MIT */
/** @file Misses by field, by position in the block and by slice of time. */
#ifndef CB_SIM_COUNTS_FIELDS_H
#define CB_SIM_COUNTS_FIELDS_H

#include "collect/results/tally.h"
#include "sim/hierarchy/outcome.h"

/**
 * Misses are stored by class, so that nearly every one adds 1 to a single value. For each level
 * there is a class, for each set of an outcome's flags, of the accesses that missed that far and no
 * further. Then come the TLB's misses, and each private level's true and its false sharing misses.
 */
#define CB_CLASSES_OF_LEVEL (1 << CB_OUTCOME_FLAG_BITS)
#define CB_MAX_MISS_VALUES                                                                         \
    (CB_CLASSES_OF_LEVEL * CB_MAX_CACHE_LEVELS + 1 + 2 * (CB_MAX_CACHE_LEVELS - 1))
#define CB_KNOWN_OUTCOME_BITS 10

/** Counts one instruction's accesses to one field of one object in one thread. */
struct cb_field_counter {
    uint32_t object, thread, location;
    /** As in a cb_count_key. */
    uint32_t field;
    /** Null unless the object's elements have fields. */
    const struct cb_layout *layout;
    /** For each value, the object's count at each position; or null until one of its misses has had
     * one. */
    uint64_t *positions;
    /** For earlier slices: a time in the slice, and then the values. */
    CB_VECTOR(uint64_t) past;
    /** From the glimpses: an estimate, and the instruction's steps in the object. */
    uint64_t accesses;
    struct cb_steps *steps;
    /** When the slice of `values` began. */
    uint64_t since;
    uint64_t values[];
};

struct cb_fields {
    const struct cb_geometry *geometry;
    unsigned value_count;
    struct cb_arena arena;
    struct cb_map counters, positions;
    /** Time is in accesses since the first that counted. Slices are 2^`width_bits` wide. */
    uint64_t slice_start;
    unsigned width_bits;
    /** By a hash of the outcome: recent outcomes that add to a single value, and which that is. */
    struct cb_known_outcome {
        uint32_t outcome, value;
    } known[1 << CB_KNOWN_OUTCOME_BITS];
};

void cb_fields_init(struct cb_fields *fields, const struct cb_geometry *geometry);
void cb_fields_deinit(struct cb_fields *fields);
/** Sets every counter and the time back to zero. */
void cb_fields_reset(struct cb_fields *fields);

/** Moves on to the slice that holds @p time, and returns how much of it is left. */
uint64_t cb_fields_advance(struct cb_fields *fields, uint64_t time);

/** Where an access fell in its block or variable. */
struct cb_spot {
    uint64_t offset, size;
};

CB_FAST_PATH struct cb_spot cb_spot_in(struct cb_extent block, uint64_t address)
{
    return (struct cb_spot){address - block.start, block.end - block.start};
}

CB_FAST_PATH uint32_t cb_field_key(const struct cb_layout *layout, struct cb_spot spot)
{
    const struct cb_field *field =
        layout && spot.offset < spot.size ? cb_layout_field_at(layout, spot.offset) : NULL;
    return field ? field->offset + 1 : 0;
}

/** Whether @p spot, which is in the counter's object, is also in its field. */
CB_FAST_PATH bool cb_counter_has_spot(const struct cb_field_counter *counter, struct cb_spot spot)
{
    return cb_likely(!counter->layout) || counter->field == cb_field_key(counter->layout, spot);
}

/** Finds or makes the counter for the object, location and thread of @p key. Null if no memory. */
struct cb_field_counter *cb_fields_counter(struct cb_fields *fields, struct cb_count_key key,
                                           const struct cb_layout *layout, struct cb_spot spot);

/** Adds @p amount outcomes, which may be negative, to the slice that began at @p since. */
struct cb_error *cb_fields_add(struct cb_fields *fields, struct cb_field_counter *counter,
                               struct cb_spot spot, uint32_t outcome, int64_t amount,
                               uint64_t since);

CB_FAST_PATH size_t cb_outcome_hash(uint32_t outcome)
{
    return outcome * CB_GOLDEN_32 >> (32 - CB_KNOWN_OUTCOME_BITS);
}

/** Adds one outcome, not 0, to the present slice. False, with nothing added, if cb_fields_add is
 * needed. */
CB_FAST_PATH bool cb_fields_count_quickly(const struct cb_fields *fields,
                                          struct cb_field_counter *counter, struct cb_spot spot,
                                          uint32_t outcome)
{
    struct cb_known_outcome known = fields->known[cb_outcome_hash(outcome)];
    if (cb_unlikely(known.outcome != outcome) || cb_unlikely(counter->since != fields->slice_start))
        return false;
    if (spot.offset < spot.size) {
        if (cb_unlikely(!counter->positions))
            return false;
        counter->positions[known.value * CB_POSITIONS + cb_position_in(spot.offset, spot.size)]++;
    }
    counter->values[known.value]++;
    return true;
}

/** Adds the counts of a run of @p span accesses to the tally. */
struct cb_error *cb_fields_publish(const struct cb_fields *fields, uint64_t span,
                                   uint32_t access_metric, struct cb_tally *tally);

#endif
