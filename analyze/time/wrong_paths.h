/* SPDX-License-Identifier: MIT */
/**
 * @file What a core fetches while a mispredicted branch waits for a miss.
 *
 * The wrong path soon joins the right one, and its loads then fetch the lines that will be needed,
 * unless their addresses come from the part where the paths differ. So the look-ups of a hash table
 * overlap in spite of their branches, and the steps of a binary search do not. Times are in cycles,
 * and places in slots.
 */
#ifndef CB_ANALYZE_TIME_WRONG_PATHS_H
#define CB_ANALYZE_TIME_WRONG_PATHS_H

#include "analyze/time/work.h"

#define CB_MOST_WRONG_PATHS 64

struct cb_wrong_paths {
    /** Each reaches further than those before it. */
    struct cb_wrong_path {
        double place, reach, start, end, slots_per_cycle;
    } paths[CB_MOST_WRONG_PATHS];
    size_t oldest, newest;
    /** The code that runs now is not on the latest wrong path. The caller clears it. */
    bool differs;
    /** When each would have its value if no branch held it up. */
    double registers[CB_REGISTERS];
};

void cb_forget_wrong_paths(struct cb_wrong_paths *paths);
/** For a branch that has entered the window at @p start, and has its outcome at @p end. */
void cb_add_wrong_path(struct cb_wrong_paths *paths, const struct cb_machine *machine, double place,
                       double start, double end);

double cb_early_ready(const struct cb_wrong_paths *paths, uint64_t registers);
/** When a wrong path has started a load whose address is @p ready. Infinite if none has. */
double cb_early_start(struct cb_wrong_paths *paths, double place, double ready);
/** Follows an instruction that really has its result at @p result. Returns when it could have. */
double cb_run_early(struct cb_wrong_paths *paths, const struct cb_machine *machine,
                    const struct cb_generic_instruction *generic, double loaded, double result);

#endif
