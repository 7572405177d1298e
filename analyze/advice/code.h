/* SPDX-License-Identifier: MIT */
/** @file Advice on the code of hot loops: too many streams, a recurrence, or a busy unit. */
#ifndef CB_ANALYZE_ADVICE_CODE_H
#define CB_ANALYZE_ADVICE_CODE_H

#include "analyze/advice/advice.h"

/** Appends those with a notable gain, the most valuable first. Only the vector is to be freed. */
struct cb_error *cb_advise_code(struct cb_time_analysis *time, cb_advice_pieces *ret);

#endif
