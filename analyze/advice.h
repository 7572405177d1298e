/* SPDX-License-Identifier: MIT */
/** @file Why each object of a ranking misses, as facts. tools/advice_words.c puts them in words. */
#ifndef CB_ANALYZE_ADVICE_H
#define CB_ANALYZE_ADVICE_H

#include "profile/ranking.h"

enum cb_advice_kind {
    CB_ADVICE_FALSE_SHARING,
    CB_ADVICE_CONFLICT,
    CB_ADVICE_STRIDE,
    CB_ADVICE_LINE_USE,
    CB_ADVICE_CHASING,
    CB_ADVICE_IRREGULAR,
    CB_ADVICE_STREAMING,
    CB_ADVICE_REALLOCATION,
    CB_ADVICE_KINDS
};

extern const char *const cb_advice_kind_names[CB_ADVICE_KINDS];

/** Strings live as long as the profile. */
struct cb_advice {
    enum cb_advice_kind kind;
    /** The cache level, or null, and the unit of `explained`, `total` and `saving`. */
    const char *level, *unit;
    /** How much of the object's total this cause accounts for. */
    uint64_t explained, total;
    /** An estimate of what a fix would take off this object's count. */
    uint64_t saving;
    /** For reallocation, the pages that the object has at its largest. */
    uint64_t pages;
};

struct cb_diagnosis {
    /** A word or two on how the object is accessed, or null. */
    const char *pattern;
    /** The most valuable first. */
    CB_VECTOR(struct cb_advice) pieces;
};

/** One for each row of a ranking by object. Empty for other views. */
typedef CB_VECTOR(struct cb_diagnosis) cb_diagnoses;

/** @p ret must be zeroed, and is to be given to cb_diagnoses_deinit even after an error. */
struct cb_error *cb_advise(struct cb_profile *profile, const struct cb_ranking *ranking,
                           cb_diagnoses *ret);
void cb_diagnoses_deinit(cb_diagnoses *diagnoses);

#endif
