/* SPDX-License-Identifier: MIT */
/** @file Advice as sentences, which live until the command exits. */
#ifndef CB_REPORT_ADVICE_WORDS_H
#define CB_REPORT_ADVICE_WORDS_H

#include "analyze/advice/loops.h"

struct cb_advice_words {
    /** What the profile shows, what to try, and what that could save. */
    const char *evidence, *suggestion, *saving;
    /** What the whole program would gain in time, or null. */
    const char *gain;
    /** A command that tries the fix without an edit, or null. */
    const char *check;
};

/** @p row is null for advice on code. */
struct cb_advice_words cb_word_advice(const struct cb_profile *profile, const struct cb_row *row,
                                      const struct cb_advice *piece);

struct cb_advice_words cb_word_loop_advice(const struct cb_profile *profile,
                                           const struct cb_loop_piece *piece);

/** "a, b and c", with only the first of many names. */
const char *cb_word_list(const cb_advice_names *names);
/** "92% of its 1.2M L1 misses" */
const char *cb_word_share(const struct cb_advice *piece);
/** Sentences on how far it is known that data is never read. */
const char *cb_word_missing_reads(const struct cb_advice *piece);
/** "file:line", or else the function or module, or null. */
const char *cb_word_place(const struct cb_source_place *place);

#endif
