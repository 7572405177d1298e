/* SPDX-License-Identifier: MIT */
#include "profile/selection.h"

#include <fnmatch.h>
#include <math.h>
#include <stdio.h>

#include "profile/query.h"
#include "profile/reuse.h"
#include "profile/rows.h"
#include "profile/time_range.h"

/** Names such as "a[i]" and "*out" look like patterns, so they are tried as they are first. */
static bool text_matches(const char *pattern, const char *text)
{
    size_t length = strlen(text);
    /* People also write a function with its parameters, which names here do not have. */
    if (length && strncmp(pattern, text, length) == 0 && pattern[length] == '(')
        return true;
    return strcmp(pattern, text) == 0 || fnmatch(pattern, text, FNM_NOESCAPE) == 0;
}

bool cb_pattern_matches(const char *pattern, const char *name, const char *file, unsigned line)
{
    char text[1024];
    /* The row of a pool's type goes by the pool's name too. */
    if (name && name[cb_pool_name_length(name)]) {
        snprintf(text, sizeof(text), "%.*s", cb_pool_name_length(name), name);
        if (cb_pattern_matches(pattern, text, NULL, 0))
            return true;
    }
    for (const char *rest = name; rest; rest = strstr(rest, "::") ? strstr(rest, "::") + 2 : NULL) {
        /* Also without template arguments, and without a remark such as "(in parse)". */
        const char *remark = strstr(rest, " (") ?: rest + strlen(rest);
        snprintf(text, sizeof(text), "%.*s",
                 (int)CB_MIN(strcspn(rest, "<"), (size_t)(remark - rest)), rest);
        if (text_matches(pattern, rest) || text_matches(pattern, text))
            return true;
    }
    for (const char *rest = line ? file : NULL; rest;
         rest = strchr(rest, '/') ? strchr(rest, '/') + 1 : NULL) {
        snprintf(text, sizeof(text), "%s:%u", rest, line);
        if (strchr(pattern, ':') && text_matches(pattern, text))
            return true;
    }
    return false;
}

struct dimension {
    const char *noun, *column;
    /** Gives the id, a name, a file, a line, and for threads two more names. */
    const char *candidates;
};

static const struct dimension objects = {"data structure", "object",
                                         "SELECT id, name, file, line, NULL, NULL FROM object"};
static const struct dimension functions = {
    "function", "location",
    "SELECT id, function, NULL, 0, NULL, NULL FROM location UNION ALL"
    " SELECT id, callee, NULL, 0, NULL, NULL FROM location WHERE callee IS NOT NULL UNION ALL"
    " SELECT l.id, i.function, NULL, 0, NULL, NULL FROM location l"
    " JOIN location i ON i.id = l.instruction"};
static const struct dimension threads = {"thread", "thread",
                                         "SELECT t.id, t.name, NULL, 0, t.tid, p.pid || '/' || "
                                         "t.tid FROM thread t JOIN process p ON p.id = t.process"};

/** Deletes the rows whose @p column meets @p condition, and counts that have no such column. */
static struct cb_error *delete_others(struct cb_profile *profile, const char *column,
                                      const char *condition)
{
    for (enum cb_table_id id = 0; id < CB_PROFILE_TABLES; id++) {
        const struct cb_profile_table *table = cb_profile_tables[id];
        if (table->role & (CB_ROLE_COUNTS | CB_ROLE_STREAMS | CB_ROLE_TRAITS | CB_ROLE_REUSE) &&
            cb_find_column(id, column) >= 0)
            CB_TRY(cb_execute_format(profile, "DELETE FROM %s WHERE (%s %s) IS NOT FALSE",
                                     table->name, column, condition));
        else if (table->role & (CB_ROLE_COUNTS | CB_ROLE_STREAMS | CB_ROLE_STUDY))
            CB_TRY(cb_execute_format(profile, "DELETE FROM %s", table->name));
    }
    return NULL;
}

/** Closes the gaps in the ids of groups. They pass through negative numbers, to stay unique. */
static struct cb_error *renumber_groups(struct cb_profile *profile)
{
    CB_TRY(cb_execute(
        profile,
        "CREATE TEMP TABLE renumbered(old INTEGER PRIMARY KEY, new);"
        "INSERT INTO renumbered SELECT id, row_number() OVER (ORDER BY id) - 1 FROM reuse_group;"
        "UPDATE reuse_group SET id = -1 - (SELECT new FROM renumbered WHERE old = id);"
        "UPDATE reuse_group SET id = -1 - id"));
    for (enum cb_table_id id = 0; id < CB_PROFILE_TABLES; id++) {
        const char *name = cb_profile_tables[id]->name;
        if (cb_find_column(id, "reuse_group") >= 0)
            CB_TRY(cb_execute_format(
                profile,
                "DELETE FROM %s WHERE reuse_group NOT IN (SELECT old FROM renumbered);"
                "UPDATE %s SET reuse_group = (SELECT new FROM renumbered WHERE old = reuse_group)",
                name, name));
    }
    return cb_execute(profile, "DROP TABLE renumbered");
}

struct matches {
    const char *pattern;
    CB_VECTOR(int64_t) ids;
    /** The shortest name that has the pattern in it, in any letter case. */
    const char *similar;
};

static struct cb_error *take_candidate(struct cb_result *result, void *context)
{
    struct matches *matches = context;
    int64_t id = cb_result_number(result);
    const char *name = cb_result_text(result, NULL), *file = cb_result_text(result, NULL);
    bool is_match = cb_pattern_matches(matches->pattern, name, file, cb_result_number(result));
    for (int i = 0; i < 2; i++)
        is_match |= strcmp(matches->pattern, cb_result_text(result, "\n")) == 0;
    if (name && *matches->pattern && strcasestr(name, matches->pattern) &&
        (!matches->similar || strlen(name) < strlen(matches->similar)))
        matches->similar = name;
    CB_TRY_ALLOC(!is_match || cb_vector_push(&matches->ids, id));
    return NULL;
}

static struct cb_error *describe(struct cb_profile *profile, const char *what, const char *value)
{
    const char *earlier = profile->selection ?: "";
    CB_TRY_ALLOC(profile->selection = cb_arena_printf(&profile->strings, "%s%s%s %s", earlier,
                                                      *earlier ? ", " : "", what, value));
    return NULL;
}

static struct cb_error *narrow(struct cb_profile *profile, const struct dimension *dimension,
                               const char *pattern)
{
    if (!pattern)
        return NULL;
    struct matches matches = {.pattern = pattern};
    struct cb_error *error =
        cb_query(profile, dimension->candidates, NULL, 0, take_candidate, &matches)
            ?: cb_execute(profile, "CREATE TEMP TABLE kept(id INTEGER PRIMARY KEY)");
    if (!error && !matches.ids.count && matches.similar)
        error = cb_error_create("%s has no %s '%s'; did you mean '%s'?", profile->name,
                                dimension->noun, pattern, matches.similar);
    if (!error && !matches.ids.count)
        error = cb_error_create("%s has no %s '%s' with counts", profile->name, dimension->noun,
                                pattern);
    cb_vector_for_each (id, &matches.ids)
        error =
            error ?: cb_query(profile, "INSERT OR IGNORE INTO kept VALUES(?1)", id, 1, NULL, NULL);
    cb_vector_deinit(&matches.ids);
    CB_TRY(error);
    CB_TRY(delete_others(profile, dimension->column, "NOT IN kept"));
    CB_TRY(cb_execute(profile, "DROP TABLE kept"));
    return describe(profile, dimension->noun, pattern);
}

static struct cb_error *hide_metric(struct cb_result *result, void *context)
{
    struct cb_profile *profile = context;
    uint64_t id = cb_result_number(result);
    if (id < profile->metrics.count)
        profile->metrics.items[id] = (struct cb_metric){.unit = CB_NO_UNIT};
    return NULL;
}

/**
 * A metric that is not kept by slice would seem to be zero. Metrics without any counts are hidden
 * with those: a level that has no conflict misses would otherwise still seem to have detail.
 */
static struct cb_error *hide_timeless_metrics(struct cb_profile *profile)
{
    return cb_query(profile,
                    "WITH kept AS (SELECT metric, max(slice) AS last FROM count WHERE value > 0"
                    " GROUP BY 1) SELECT id FROM metric LEFT JOIN kept ON kept.metric = id"
                    " WHERE last < 0 OR (last IS NULL AND unit NOT IN ('misses', 'cycles') AND "
                    "(SELECT min(last) FROM kept) < 0)",
                    NULL, 0, hide_metric, profile);
}

static struct cb_error *narrow_time(struct cb_profile *profile, struct cb_time_range range)
{
    double span = (double)cb_profile_span(profile);
    double width = (double)profile->run.slice_width;
    const int64_t slices[] = {(int64_t)floor(range.from * span / width),
                              (int64_t)ceil(range.until * span / width)};
    char outside[64];
    snprintf(outside, sizeof(outside), "NOT BETWEEN %jd AND %jd", (intmax_t)slices[0],
             (intmax_t)slices[1] - 1);
    CB_TRY(delete_others(profile, "slice", outside));
    char words[64];
    snprintf(words, sizeof(words), "%.1f%% to %.1f%% of the run",
             100 * (double)slices[0] * width / span,
             100 * fmin(1, (double)slices[1] * width / span));
    return describe(profile, "from", words);
}

struct cb_error *cb_profile_select(struct cb_profile *profile, const struct cb_selection *selection)
{
    struct cb_time_range range = {0};
    if (selection->time) {
        CB_TRY(cb_parse_time_range(selection->time, profile, &range));
        CB_TRY(hide_timeless_metrics(profile));
    }
    /* A histogram is of a group of access points over the whole run, and cannot be divided. */
    if (selection->function || selection->thread || selection->time)
        CB_TRY(cb_drop_reuse(profile));
    else if (selection->object)
        CB_TRY(cb_profile_copy(profile, &profile->all_objects));
    CB_TRY(narrow(profile, &objects, selection->object));
    if (selection->object)
        CB_TRY(renumber_groups(profile));
    CB_TRY(narrow(profile, &functions, selection->function));
    CB_TRY(narrow(profile, &threads, selection->thread));
    return selection->time ? narrow_time(profile, range) : NULL;
}
