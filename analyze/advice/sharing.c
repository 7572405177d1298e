/* SPDX-License-Identifier: MIT */
/* False sharing: told by the simulator, or inferred from samples of loads and stores. */
#include "analyze/advice/rules.h"

/** Hardware samples do not say how long a line is. It is this on x86-64 and most of arm64. */
#define HARDWARE_LINE 64
/** A field or thread is named if it has one in this many of the events that the worst has. */
#define NAMED_RATIO 10

struct contention {
    /** Misses of the first level, or sampled loads; and those that were for a changed line. */
    uint64_t all, contended;
};

/** @p values are a row's or an access point's. */
static struct contention measure(const struct cb_evidence *evidence, const uint64_t *values)
{
    if (evidence->has_levels) {
        struct cb_level_counts counts =
            cb_level_counts(evidence->profile, evidence->levels->metric, values);
        return (struct contention){counts.misses, counts.true_sharing + counts.false_sharing};
    }
    struct cb_sample_counts counts = cb_sample_counts(evidence->profile, values);
    uint64_t loads = counts.of[CB_UNIT_LOADS], contended = counts.of[CB_UNIT_HITM];
    uint64_t missed = loads - CB_MIN(counts.of[CB_UNIT_FROM_L1], loads);
    return (struct contention){CB_MAX(missed, contended), contended};
}

static bool is_notable(struct contention contention)
{
    return cb_ratio(contention.contended, contention.all) >= CB_WORTHWHILE_SAVING;
}

/* The object's share of the ranking is ignored: the simulator counts far too few sharing misses. */
bool cb_may_be_contended(const struct cb_evidence *evidence)
{
    return measure(evidence, evidence->row->values).contended >= CB_ENOUGH_SAMPLES;
}

bool cb_is_contended(const struct cb_evidence *evidence)
{
    return cb_may_be_contended(evidence) && is_notable(measure(evidence, evidence->row->values));
}

/**
 * Looks at each access point, so that the object's other misses do not hide a contended field. A
 * sweep that only shares its last line with another thread's does not count.
 */
static bool has_contended_points(const struct cb_evidence *evidence)
{
    uint64_t contended = 0;
    cb_vector_for_each (point, &evidence->points) {
        struct contention contention = measure(evidence, point->values);
        contended += is_notable(contention) ? contention.contended : 0;
    }
    return contended >= CB_ENOUGH_SAMPLES;
}

/* Both queries give `party`: the offset and thread of each side, and `misses` for the reader. */
#define COUNTS_OF(metric) "(SELECT * FROM count WHERE metric = " metric " AND object = ?1)"
/* clang-format off */
/* If most misses in a field are for the very bytes that were written, padding does not help it. */
#define SIMULATED_PARTIES \
    "WITH falsely AS (SELECT offset FROM count WHERE metric IN (?3, ?4) AND object = ?1" \
    " GROUP BY 1 HAVING sum(iif(metric = ?3, value, -value)) > 0)," \
    " party AS (SELECT offset, thread, value AS weight, value AS misses FROM " COUNTS_OF("?3") \
    " WHERE offset IN falsely) "
/* A load waits falsely if others store to a field nearby, and none of them to its own. */
#define SUMS_OF(metric) \
    "(SELECT offset, thread, sum(value) AS n FROM " COUNTS_OF(metric) \
    " WHERE offset >= 0 GROUP BY 1, 2)"
#define SAMPLED_PARTIES \
    "WITH waits AS " SUMS_OF("?3") ", stores AS " SUMS_OF("?4") "," \
    " pair AS (SELECT w.*, s.offset AS s_offset, s.thread AS s_thread FROM waits w JOIN stores s" \
    " ON s.thread != w.thread AND abs(s.offset - w.offset) < ?6 AND s.n >= ?7 WHERE NOT EXISTS" \
    " (SELECT 1 FROM stores WHERE offset = w.offset AND thread != w.thread))," \
    " party AS (SELECT DISTINCT offset, thread, n AS weight, n AS misses FROM pair" \
    " UNION ALL SELECT s_offset, s_thread, n, 0 FROM pair) "
/* clang-format on */

#define SUM_SQL "SELECT sum(misses) FROM party"
#define FIELDS_SQL                                                                                 \
    ", sums AS (SELECT offset, sum(weight) AS n FROM party GROUP BY 1)"                            \
    " SELECT f.name FROM sums JOIN field f ON f.type = ?2 AND f.offset = sums.offset"              \
    " WHERE f.name IS NOT NULL AND n * ?5 >= (SELECT max(n) FROM sums) ORDER BY f.offset"
#define THREADS_SQL                                                                                \
    ", sums AS (SELECT thread, sum(weight) AS n FROM party GROUP BY 1)"                            \
    " SELECT t.name || coalesce(' (' || t.tid || ')', '') FROM sums"                               \
    " JOIN thread t ON t.id = thread WHERE n * ?5 >= (SELECT max(n) FROM sums) ORDER BY t.tid"

static const struct sharing_sql {
    const char *sum, *fields, *threads;
} simulated_sql = {SIMULATED_PARTIES SUM_SQL, SIMULATED_PARTIES FIELDS_SQL,
                   SIMULATED_PARTIES THREADS_SQL},
  sampled_sql = {SAMPLED_PARTIES SUM_SQL, SAMPLED_PARTIES FIELDS_SQL, SAMPLED_PARTIES THREADS_SQL};

struct cb_error *cb_find_false_sharing(const struct cb_evidence *evidence, struct cb_advice *ret)
{
    if (!cb_is_contended(evidence) && !has_contended_points(evidence))
        return NULL;
    struct cb_profile *profile = evidence->profile;
    bool has_levels = evidence->has_levels;
    const struct sharing_sql *sql = has_levels ? &simulated_sql : &sampled_sql;
    int64_t metric = cb_find_unit(profile, has_levels ? CB_UNIT_FALSE_SHARING : CB_UNIT_HITM);
    ret->line_size = ret->padding = has_levels ? evidence->levels->line : HARDWARE_LINE;
    const int64_t parameters[] = {
        evidence->row->object,
        evidence->row->type,
        metric,
        cb_find_unit(profile, has_levels ? CB_UNIT_TRUE_SHARING : CB_UNIT_STORES),
        NAMED_RATIO,
        (int64_t)ret->line_size,
        CB_ENOUGH_SAMPLES};
    const int count = CB_ARRAY_SIZE(parameters);
    int64_t sum = 0;
    CB_TRY(cb_query_number(profile, sql->sum, parameters, count, &sum));
    ret->explained = sum;
    if (ret->explained < CB_ENOUGH_SAMPLES)
        return NULL;
    struct contention contention = measure(evidence, evidence->row->values);
    ret->level = profile->metrics.items[metric].level;
    ret->unit = has_levels ? CB_UNIT_MISSES : CB_UNIT_HITM;
    ret->total = has_levels ? contention.all : contention.contended;
    ret->saving = ret->explained;
    ret->bound = !has_levels;
    /* False sharing costs more than its count shows, and is the easiest to cure. */
    ret->worth = 1;
    ret->metric = has_levels ? evidence->levels->metric : (size_t)metric;
    double named = cb_ratio(ret->saving, evidence->row->values[metric]);
    uint64_t most = 0;
    cb_vector_for_each (point, &evidence->points) {
        double part = cb_ratio(point->values[metric], point->values[ret->metric]);
        CB_TRY(cb_add_advised_point(evidence, point, named * part, ret));
        if (point->values[metric] > most) {
            most = point->values[metric];
            ret->place = point->place;
            ret->loop = point->loop;
            ret->loop_row = point->loop_row;
            ret->callee = point->callee;
        }
    }
    CB_TRY(cb_query(profile, sql->fields, parameters, count, cb_take_advice_name, &ret->fields));
    return cb_query(profile, sql->threads, parameters, count, cb_take_advice_name, &ret->threads);
}
