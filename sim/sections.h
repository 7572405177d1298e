/* SPDX-License-Identifier: MIT */
/**
 * @file Counts the regular sections of batches by object and location: METRIC's stream metrics.
 *
 * A section that stays in one block is booked whole when it begins, and its other accesses are not
 * looked at. Any other is followed an access at a time, and cut where its object changes.
 */
#ifndef CB_SIM_SECTIONS_H
#define CB_SIM_SECTIONS_H

#include "base/batch.h"
#include "collect/address_index.h"
#include "collect/tally.h"

/** Zero it, and then set `detects`. */
struct cb_sections {
    /** It finds the sections itself, and ignores those of batches. */
    bool detects;
    CB_VECTOR(struct cb_progression) progressions;
    struct cb_arena arena;
    /** From object and location to cb_section_sums. */
    struct cb_map sums;
    /** Each point's latest section. To a codec, points of the same id are one in all processes. */
    CB_VECTOR(struct cb_open_section) open;
    /** How many of those are being followed. */
    size_t followed;
    /** The batch's accesses, and those of its sections that are still to come. */
    const struct cb_access *batch;
    const struct cb_section *next, *end;
};

/** Accesses of a batch among which there are no events. */
struct cb_stretch {
    const struct cb_access *accesses;
    size_t count;
    /**
     * The first few again, without block marks, and without a point if they do not count. Null if
     * that would change nothing, though the count is set.
     */
    const struct cb_access *selected;
    size_t selected_count;
    bool all_count;
    /** The run may be broken off before a section is over. */
    bool may_end;

    const struct cb_address_index *index;
    struct cb_point *points;
    size_t point_count;
    /** For when the index lacks the access's entry, or its point a location. */
    struct cb_error *(*identify)(const void *context, struct cb_point *point,
                                 const struct cb_access *access, struct cb_index_entry *ret);
    const void *context;
};

void cb_sections_deinit(struct cb_sections *sections);
/** Forgets the counts. What is left of the sections under way will count. */
void cb_sections_reset(struct cb_sections *sections);

/** The batch must stay until its last stretch has been taken. */
static inline void cb_sections_start_batch(struct cb_sections *sections,
                                           const struct cb_batch *batch)
{
    sections->batch = batch->accesses;
    sections->next = batch->sections;
    sections->end = batch->sections ? batch->sections + batch->section_count : NULL;
}

static inline bool cb_sections_are_in_use(const struct cb_sections *sections)
{
    return sections->detects || sections->open.count || sections->next != sections->end;
}

struct cb_error *cb_sections_take(struct cb_sections *sections, const struct cb_stretch *stretch);

/** Adds the streams of the objects that have counts, with those under way as they stand. */
struct cb_error *cb_sections_publish(const struct cb_sections *sections,
                                     const struct cb_objects *objects, struct cb_tally *tally);

#endif
