/* SPDX-License-Identifier: MIT */
/**
 * @file Decides which accesses of an excerpt miss, so that each instruction has its true rates.
 *
 * An excerpt holds no outcomes. That lets it serve for other caches, and for a supposed fix.
 */
#ifndef CB_ANALYZE_TIME_MISSES_H
#define CB_ANALYZE_TIME_MISSES_H

#include "analyze/time/model.h"

struct cb_drawn_miss {
    /** Null for a hit, and for a non-temporal store. */
    struct cb_accessor *accessor;
    bool misses;
    /** A cb_supplier. */
    uint8_t supplier;
    bool walks;
    /** It is asked for ahead of time, by a prefetcher that follows its stream. */
    bool is_streamed;

    /* In cycles. */
    double latency, walk, occupancy;
    /** The least time since the accessor's last line, if its stride keeps to a few sets. */
    double spacing;
    /** The pipeline sets these: from when until when a load waited for it. */
    double from, until;
};

/** Sets the accessors' estimates and chances, from the excerpts. */
struct cb_error *cb_survey_accessors(struct cb_time_model *model);

/** Fills in one for each access. The chances are the same in each call. */
void cb_draw_misses(const struct cb_time_model *model, const struct cb_timed_excerpt *timed,
                    struct cb_drawn_miss *ret);

/** The cycles of a page walk among pages of so many bytes. */
double cb_walk_latency(const struct cb_machine *machine, uint64_t bytes);

#endif
