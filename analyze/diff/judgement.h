/* SPDX-License-Identifier: MIT */
/** @file Whether a diff shows that the program got better, as far as its profiles can tell. */
#ifndef CB_ANALYZE_DIFF_JUDGEMENT_H
#define CB_ANALYZE_DIFF_JUDGEMENT_H

#include "analyze/diff/diff.h"

/** A simulated count that changes by less is unchanged: moving data by a line does as much. */
#define CB_SMALLEST_PERCENT 1
/** The same for the time model, which gets other excerpts from another build. */
#define CB_SMALLEST_TIME_PERCENT 3

enum cb_diff_result {
    CB_RESULT_BETTER,
    CB_RESULT_WORSE,
    CB_RESULT_UNCHANGED,
    /** The figures leave it open. */
    CB_RESULT_UNCLEAR,
    /** The runs are not fit to be judged. */
    CB_RESULT_WITHHELD,
    CB_DIFF_RESULTS
};

/** What the result rests on. */
enum cb_diff_ground {
    CB_GROUND_TOTAL,
    CB_GROUND_ESTIMATED_TIME,
    CB_GROUND_CPU_TIME,
    CB_GROUND_USER_TIME,
    /* The rest withhold it. */
    CB_GROUND_FEW_RUNS,
    CB_GROUND_CUT_SHORT,
    CB_GROUND_SIGNAL,
    CB_GROUND_MISSING_RANKS,
    CB_GROUND_EXIT_STATUS,
};

struct cb_judgement {
    enum cb_diff_result result;
    enum cb_diff_ground ground;
    /** The side that is at fault, where one is. */
    int side;
};

struct cb_judgement cb_judge_diff(const struct cb_diff *diff);

/** Whether a run did not do the work that its partner did. */
static inline bool cb_has_failed_run(const struct cb_judgement *judgement)
{
    return judgement->result == CB_RESULT_WITHHELD && judgement->ground != CB_GROUND_FEW_RUNS;
}

#endif
