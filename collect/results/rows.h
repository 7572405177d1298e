/* SPDX-License-Identifier: MIT */
/** @file Merges and splits objects into the rows that a user would draw up, and names them. */
#ifndef CB_COLLECT_RESULTS_ROWS_H
#define CB_COLLECT_RESULTS_ROWS_H

#include "collect/results/tally.h"

/** Writes the rows that have samples, and tells the tally which counts go to each. */
struct cb_error *cb_rows_write(struct cb_tally *tally, uint64_t hit_capacity,
                               struct cb_writer *writer);

/** In place of writing them: gives each sampled object its row in @p rows, by its id. */
struct cb_error *cb_rows_describe(struct cb_objects *objects, struct cb_profile_object *rows);

/** Whether a user's @p pattern means a row that the object may end up in. */
struct cb_error *cb_object_matches(struct cb_objects *objects, struct cb_object *object,
                                   const char *pattern, bool *ret);

/* For a transcript: these ask the namer what the two above may ask it, and change nothing. */
struct cb_error *cb_ask_for_lone_name(struct cb_objects *objects, const struct cb_object *object);
struct cb_error *cb_ask_for_callers(struct cb_namer *namer, struct cb_call_path *path,
                                    size_t site_frame);

static inline struct cb_source_place cb_place_in(const struct cb_module *module,
                                                 struct cb_place place)
{
    return (struct cb_source_place){module ? cb_module_path(module) : NULL, place.function,
                                    place.file, place.line};
}

#endif
