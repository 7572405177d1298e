/* SPDX-License-Identifier: MIT */
/** @file Multiplies the prices of a time model by the counts of the run, and names the causes. */
#ifndef CB_ANALYZE_TIME_CAUSES_H
#define CB_ANALYZE_TIME_CAUSES_H

#include "analyze/time/model.h"

typedef CB_VECTOR(struct cb_profile_time) cb_time_list;

/** Appends the rows of the table `time`, after cb_sum_regions. Names live as long as the model. */
struct cb_error *cb_list_time(const struct cb_time_model *model, cb_time_list *ret);

#endif
