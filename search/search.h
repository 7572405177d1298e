/* SPDX-License-Identifier: MIT */
/**
 * @file The n-way search of one address space, after Buck and Hollingsworth (SC 2000).
 *
 * A pass finds objects, which are then measured until the program ends. If their share drops, the
 * program is in another phase, and another pass follows. Phases are weighted by their misses.
 */
#ifndef CB_SEARCH_SEARCH_H
#define CB_SEARCH_SEARCH_H

#include "search/queue.h"

struct cb_search;

struct cb_search_finding {
    /** More than one if their blocks are interleaved. */
    uint32_t objects[CB_MAX_INTERLEAVED];
    size_t object_count;
    double misses;
};

struct cb_search_result {
    CB_VECTOR(struct cb_search_finding) findings;
    uint64_t total, interrupts;
    unsigned passes;
    /** Whether a pass came to its end. */
    bool finished;
};

/** Told of the regions of each iteration, once they are measured. */
typedef void cb_iteration_visitor(void *context, unsigned pass, unsigned iteration,
                                  const struct cb_plan *plan);

struct cb_error *cb_search_create(const struct cb_search_options *options,
                                  cb_iteration_visitor *visit, void *context,
                                  struct cb_search **ret);
void cb_search_destroy(struct cb_search *search);

/** To be fed until their interval has passed. They stay where they are. */
struct cb_region_counters *cb_search_counters(struct cb_search *search);

/** The timer's handler: reads the counters and sets them anew. */
struct cb_error *cb_search_expire(struct cb_search *search, struct cb_search_space space);

/** What is known so far. The caller frees the findings, even after an error. */
struct cb_error *cb_search_result(const struct cb_search *search, struct cb_search_result *ret);

#endif
