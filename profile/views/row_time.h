/* SPDX-License-Identifier: MIT */
/** @file The estimated time of each row of a ranking. */
#ifndef CB_PROFILE_VIEWS_ROW_TIME_H
#define CB_PROFILE_VIEWS_ROW_TIME_H

#include "profile/views/ranking.h"

/** In seconds. Only functions and loops have the time of their code. */
struct cb_row_time {
    double waiting, code;
};

/** Gives one for each row, for the caller to free; or null unless the profile has a machine. */
struct cb_error *cb_find_row_times(struct cb_profile *profile, const struct cb_ranking *ranking,
                                   struct cb_row_time **ret);

#endif
