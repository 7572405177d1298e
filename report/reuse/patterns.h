/* SPDX-License-Identifier: MIT */
/** @file Reuse patterns at one level, with the groups of access points and the loops. */
#ifndef CB_REPORT_REUSE_PATTERNS_H
#define CB_REPORT_REUSE_PATTERNS_H

#include "analyze/reuse/loops.h"
#include "report/output/json.h"
#include "report/reuse/view.h"

struct cb_listed_group {
    const struct cb_reuse_group *group;
    /** Of all block sizes. */
    const struct cb_reuse_bin *bins;
    size_t bin_count, points;
    double misses;
};

struct cb_listed_scope {
    const struct cb_reuse_scope *scope;
    const struct cb_scope_misses *misses;
    /** `within` is the function if the name is only a file and line, and otherwise null. */
    const char *name, *within;
    /** In bytes, or 0 if unknown. */
    uint64_t most_footprint;
};

struct cb_pattern_view {
    const struct cb_reuse_view *reuse;
    const struct cb_shape *level;
    struct cb_reuse_patterns found;
    /** By object, and then the most misses first. */
    CB_VECTOR(struct cb_listed_group) groups;
    /** By id. Scope 0 has no name. */
    CB_VECTOR(struct cb_listed_scope) scopes;
    /** The scopes that carry misses, most first, and then the others that have footprints. */
    CB_VECTOR(const struct cb_listed_scope *) loops;
    /** Empty unless the report's ranking is by loop. */
    cb_patterns_by_loop by_loop;
};

/**
 * The metric's level. If it has none, the farthest where most misses are not first uses, or else
 * the nearest. Null if its line size was not collected.
 */
const struct cb_shape *cb_level_for_patterns(const struct cb_reuse_view *reuse,
                                             const struct cb_metric *metric);
/** @p ret must be zeroed, and is to be deinitialised even after an error. */
struct cb_error *cb_pattern_view_init(const struct cb_reuse_view *reuse,
                                      const struct cb_metric *metric, struct cb_pattern_view *ret);
void cb_pattern_view_deinit(struct cb_pattern_view *view);

/** The first of an object's groups. */
const struct cb_listed_group *cb_groups_of(const struct cb_pattern_view *view, int64_t object,
                                           size_t *count_ret);
/** "512 B", "up to a line" or "irregular"; null for the rest of an object. */
const char *cb_describe_stride(const struct cb_reuse_group *group);
/** Null if it is unknown. */
const char *cb_describe_fragmentation(const struct cb_reuse_group *group);
/** The scope's name, or "(various)" for scope 0. */
const char *cb_scope_label(const struct cb_pattern_view *view, uint32_t scope);
const char *cb_source_label(const struct cb_pattern_view *view,
                            const struct cb_reuse_pattern *pattern);

/** The first piece of the loop's advice that has a remedy, or null. */
const struct cb_loop_piece *cb_remedy_of_loop(const struct cb_report *report,
                                              const struct cb_row *row);
/** The first @p most names, with commas, and the number of the others. */
const char *cb_list_missing_objects(const cb_missing_objects *objects, size_t most);

static inline uint64_t cb_whole(double estimate)
{
    return (uint64_t)(estimate + 0.5);
}

/** The mean over its misses, in bytes. */
static inline uint64_t cb_pattern_distance(const struct cb_pattern_view *view,
                                           const struct cb_reuse_pattern *pattern)
{
    return cb_whole(pattern->distance * (double)(1ULL << view->level->line_bits));
}

void cb_print_patterns(const struct cb_report *report, const struct cb_pattern_view *view,
                       const struct cb_terminal *terminal);
/** A line for each pattern of each row. */
void cb_write_csv_patterns(const struct cb_report *report, const struct cb_pattern_view *view,
                           FILE *out);
/** Adds the level, the misses of all objects, and the loops. */
void cb_add_json_pattern_totals(const struct cb_pattern_view *view, json_t *entry);
json_t *cb_json_patterns(const struct cb_pattern_view *view, int64_t object, bool histograms);
/** For a row of the view by loop. */
json_t *cb_json_loop_patterns(const struct cb_report *report, const struct cb_pattern_view *view,
                              const struct cb_row *row);

#endif
