/* SPDX-License-Identifier: MIT */
/** @file The sentences of the advice that comes from the time model, and of gains. */
#ifndef CB_REPORT_ADVICE_TIME_WORDS_H
#define CB_REPORT_ADVICE_TIME_WORDS_H

#include "report/advice/words.h"

/** They have no `saving`, since no misses are saved. */
struct cb_advice_words cb_word_time_advice(const struct cb_profile *profile,
                                           const struct cb_advice *piece);
/** Null if the gain is not known. */
const char *cb_word_gain(const struct cb_gain *gain);

/** "loop at heat.c:20 in relax" */
const char *cb_name_hot_loop(const struct cb_hot_loop *loop);
/** "a load, 2 float_add and a store" */
const char *cb_word_recurrence(const struct cb_hot_loop *loop);

#endif
