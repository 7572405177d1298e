/* SPDX-License-Identifier: MIT */
/**
 * @file Runs the first level ahead, on a spare core, while the caller deals with its misses.
 *
 * The results are the same. Whether it is faster depends on the misses, and on who else wants that
 * core, so both ways are timed now and then.
 */
#ifndef CB_SIM_HIERARCHY_SCOUT_H
#define CB_SIM_HIERARCHY_SCOUT_H

#include "base/batch.h"
#include "base/worker.h"
#include "sim/hierarchy/outcome.h"

#define CB_SCOUTED_PIECE 1024
/** An access touches at most three lines of this size. */
#define CB_LEAST_SCOUTED_LINE_BITS 6

/** A miss takes about as long as this many hits. */
#define CB_MISS_WORK 12

struct cb_unit;

struct cb_scouted_piece {
    struct cb_unit *unit;
    const struct cb_access *accesses;
    size_t count, missed;
    uint64_t lines[3 * CB_SCOUTED_PIECE];
    struct cb_finding findings[3 * CB_SCOUTED_PIECE];
};

/** A zeroed one is ready. */
struct cb_scout {
    struct cb_worker *worker;
    /** Pieces that have been sent and not yet taken. */
    size_t pending;

    /* The lap that is being timed. Work is in accesses, with more for a miss. */
    uint64_t lap_start_ns, lap_work;
    /** Since the last trial. */
    unsigned laps, laps_between_trials;
    /** Nanoseconds for a unit of work, in the last lap. */
    double usual_cost;
    /** Scouting is the usual way; and this lap tries the way that is not. */
    bool is_usual, is_trial;
};

void cb_scout_deinit(struct cb_scout *scout);

/** Has @p task done for each piece of the accesses, if that is likely to be faster. */
bool cb_scout_send(struct cb_scout *scout, cb_task *task, struct cb_unit *unit,
                   const struct cb_access *accesses, size_t count);
/** The next piece, or null if none is pending. */
const struct cb_scouted_piece *cb_scout_take(struct cb_scout *scout);
/** Waits for any pieces that will not be taken. */
void cb_scout_recall(struct cb_scout *scout);

/** Call for all accesses, scouted or not. */
static inline void cb_scout_note_work(struct cb_scout *scout, size_t accesses, size_t misses)
{
    scout->lap_work += accesses + CB_MISS_WORK * misses;
}

#endif
