/* SPDX-License-Identifier: MIT */
/**
 * @file The rules of advice. analyze/advice/rules.c tries each at every level, and keeps the best.
 */
#ifndef CB_ANALYZE_ADVICE_RULES_H
#define CB_ANALYZE_ADVICE_RULES_H

#include "analyze/advice/advice.h"
#include "analyze/advice/evidence.h"
#include "profile/query.h"

/** Removing all the misses of an object with a smaller share would not show in a timing. */
#define CB_ADVISED_SHARE 0.02
/** A fix that leaves more than three quarters of an object's count is not worth an edit. */
#define CB_WORTHWHILE_SAVING 0.25
/** Lines count as wasted up to this use. It is clearly above a half, which one AVX vector takes. */
#define CB_LOW_LINE_USE 0.6

/** What a cause does to the misses of one access point at one level. */
struct cb_effect {
    uint64_t explained, saving;
};

/** A piece of advice that is being made. */
struct cb_advice_draft {
    const struct cb_advice_level *level;
    /** The access point with the largest saving. */
    const struct cb_access_point *point;
    struct cb_advice *advice;
};

struct cb_rule {
    struct cb_effect (*assess)(const struct cb_evidence *evidence,
                               const struct cb_access_point *point,
                               const struct cb_advice_level *level);
    /** Adds the details. */
    struct cb_error *(*complete)(const struct cb_evidence *evidence,
                                 const struct cb_advice_draft *draft);
    /** The word for the ranking's column, or null to leave that to the object's walk. */
    const char *pattern;
};

/* These explain misses, by access point. */
extern const struct cb_rule cb_conflict_rule, cb_stride_rule, cb_line_use_rule, cb_chasing_rule,
    cb_irregular_rule, cb_never_read_rule, cb_streaming_rule, cb_late_reuse_rule;

/** Whether the object has enough misses at the level for a fix to show. */
bool cb_matters_at(const struct cb_evidence *evidence, const struct cb_advice_level *level);
/**
 * Tries a rule at each level, and completes it for the one where it saves most time. @p ret has
 * only its kind, and keeps a saving of 0 if the rule does not apply.
 */
struct cb_error *cb_apply_rule(struct cb_evidence *evidence, const struct cb_rule *rule,
                               struct cb_advice *ret);
/** Leaves out a point of which nothing is removed. */
struct cb_error *cb_add_advised_point(const struct cb_evidence *evidence,
                                      const struct cb_access_point *point, double removed,
                                      struct cb_advice *advice);

/* These judge the object whole, and leave the saving at 0 if they do not apply. */
struct cb_error *cb_find_false_sharing(const struct cb_evidence *evidence, struct cb_advice *ret);
void cb_find_reallocation(const struct cb_evidence *evidence, struct cb_advice *ret);

/* These need only the row. */
/** Whether threads take enough of the object's lines from each other to look closer. */
bool cb_may_be_contended(const struct cb_evidence *evidence);
/** Whether that makes up much of its misses. */
bool cb_is_contended(const struct cb_evidence *evidence);

/* These need the time model, and leave the gain unknown unless it is notable. */
struct cb_error *cb_find_prefetch(const struct cb_evidence *evidence, struct cb_advice *ret);
struct cb_error *cb_find_huge_pages(const struct cb_evidence *evidence, struct cb_advice *ret);

/** For sorting pieces, the most valuable first. */
int cb_compare_worth(const void *left, const void *right);

/** Appends the first column to the cb_advice_names that @p context is. */
struct cb_error *cb_take_advice_name(struct cb_result *result, void *context);

/** SQL for the locations in the same innermost loop as ?1, or without one in the same function. */
#define CB_SQL_NEIGHBOURS                                                                          \
    "(SELECT n.id FROM location n JOIN location p ON p.id = ?1 AND n.loop IS p.loop"               \
    " AND (p.loop IS NOT NULL OR (n.module IS p.module AND n.function IS p.function)))"

static inline bool cb_wastes_lines(const struct cb_level_counts *counts)
{
    return counts->bytes_fetched &&
           cb_ratio(counts->bytes_used, counts->bytes_fetched) <= CB_LOW_LINE_USE;
}

/** The misses that would remain if every byte fetched were used. It needs detail. */
static inline uint64_t cb_dense_misses(const struct cb_level_counts *counts)
{
    double use = counts->bytes_fetched ? cb_ratio(counts->bytes_used, counts->bytes_fetched) : 1;
    return (uint64_t)((double)counts->misses * CB_MIN(use, 1));
}

#endif
