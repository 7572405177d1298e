/* SPDX-License-Identifier: MIT */
/** @file The time model of a stored profile, with its hot loops. Reports and advice read this. */
#ifndef CB_ANALYZE_TIME_ANALYSIS_H
#define CB_ANALYZE_TIME_ANALYSIS_H

#include "analyze/time/bounds.h"

/** Loops with less of the time get no round. */
#define CB_HOT_LOOP_SHARE 0.01
/** A loop that waits for less of its time is not limited by memory. */
#define CB_NOTABLE_WAITING 0.1

struct cb_hot_loop {
    /** As it is without any supposed fix. */
    struct cb_timed_region region;
    /** The model's own, which follows suppositions. */
    const struct cb_timed_region *modelled;
    struct cb_source_place place;
    const char *text;
    /** Where it starts in its module. */
    uint64_t address;
    /** How many rounds it has each time that it is entered. */
    double rounds_per_entry;
    /** By class, how many instructions it has in a mean round. */
    double mix[CB_INSTRUCTION_CLASSES];
    /** The most that it goes on with at once. */
    unsigned streams;
    /** Both are empty if no excerpt has a whole round. */
    struct cb_round round;
    struct cb_round_bounds bounds;
};

struct cb_time_analysis {
    struct cb_time_model model;
    /** Of all that was counted, and the parts that wait for memory and that are unseen. */
    double cycles, waiting, unseen;
    /** The most cycles first. */
    CB_VECTOR(struct cb_hot_loop) loops;
    /** The prices are those of a supposition, and so not yet those of the run again. */
    bool has_supposed_code;
    /** The sum of all regions, without any supposition. */
    double region_cycles;
};

/** Gives null unless the profile has its code, and no selection has narrowed it. */
struct cb_error *cb_time_analysis_create(struct cb_profile *profile, struct cb_time_analysis **ret);
/** Accepts null. */
void cb_time_analysis_destroy(struct cb_time_analysis *analysis);

/** Null unless the accessor is in a hot loop. */
const struct cb_hot_loop *cb_hot_loop_of(const struct cb_time_analysis *analysis,
                                         const struct cb_accessor *accessor);

/**
 * In bytes a nanosecond: what a supplier and those behind it must deliver for the loop to run as
 * fast as its code allows; and what the machine's supplier can.
 */
double cb_needed_bandwidth(const struct cb_time_analysis *analysis, const struct cb_hot_loop *loop,
                           unsigned supplier);
double cb_supplied_bandwidth(const struct cb_time_analysis *analysis, unsigned supplier);

static inline double cb_seconds_of(const struct cb_time_analysis *analysis, double cycles)
{
    return cycles / analysis->model.machine->ghz / 1e9;
}

#endif
