/* SPDX-License-Identifier: MIT */
/** @file What advice is worth in time: by the time model, or else by a timer's samples. */
#ifndef CB_ANALYZE_ADVICE_GAINS_H
#define CB_ANALYZE_ADVICE_GAINS_H

#include "analyze/advice/advice.h"

/** Sets the gain and the worth of pieces that have one fix. @p time may be null. */
struct cb_error *cb_find_gain(struct cb_profile *profile, struct cb_time_analysis *time,
                              struct cb_advice *const *pieces, size_t count);
/** The same for all pieces that lack a gain. A change of a loop counts for all its objects. */
struct cb_error *cb_find_gains(struct cb_profile *profile, struct cb_time_analysis *time,
                               cb_advice_list *list);

void cb_set_gain(const struct cb_time_analysis *time, enum cb_gain_kind kind, double cycles,
                 struct cb_advice *piece);

#endif
