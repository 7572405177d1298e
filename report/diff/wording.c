/* SPDX-License-Identifier: MIT */
/* What every format of a diff says in words. */
#include <math.h>

#include "base/text.h"
#include "report/diff/diff.h"

const char *cb_describe_diff_unit(const struct cb_diff *diff)
{
    /* A difference is an estimate if either side is. */
    bool after_is_exact =
        diff->rankings[CB_AFTER].metric->exact && !cb_is_searched(diff->profiles[CB_AFTER]);
    int side = after_is_exact || cb_is_lossy(diff->profiles[CB_BEFORE]) ? CB_BEFORE : CB_AFTER;
    if (cb_is_predicted(diff->profiles[CB_BEFORE]) != cb_is_predicted(diff->profiles[CB_AFTER]))
        side = cb_is_predicted(diff->profiles[CB_BEFORE]) ? CB_BEFORE : CB_AFTER;
    return cb_describe_unit(
        &(struct cb_report){.profile = diff->profiles[side], .ranking = &diff->rankings[side]});
}

const char *cb_name_total(const struct cb_metric *metric)
{
    static const char *const names[CB_METRIC_UNITS] = {[CB_UNIT_FAULTS] = "page faults",
                                                       [CB_UNIT_STALLS] =
                                                           "time at memory instructions",
                                                       [CB_UNIT_CYCLES] = "estimated stall cycles"};
    if (metric->hertz)
        return "waiting for memory";
    if (names[metric->unit])
        return names[metric->unit];
    if (metric->event)
        return cb_format("%s events", metric->event);
    if (cb_metric_is_level(metric))
        return cb_format("%s%s misses", metric->exact ? "" : "estimated ", metric->level);
    return metric->level ? cb_format("samples of %s misses", metric->level)
                         : cb_format("sampled %s", cb_unit_names[metric->unit]);
}

const char *cb_format_percent_change(struct cb_change change)
{
    double percent = fabs(cb_change_percent(change));
    if (cb_change_amount(change) < 0 && change.values[CB_AFTER] && percent > 99.9)
        return "99.9%";
    return percent >= 999.95 ? cb_format("%.0f%%", percent) : cb_format_share(percent / 100);
}

/** The name of the program is left out, since two builds often have two names. */
static const char *arguments_of(const struct cb_profile *profile)
{
    const char *next = profile->run.command;
    for (bool quoted = false; *next && (quoted || *next != ' '); next++) {
        if (!quoted && next[0] == '\\' && next[1])
            next++;
        else
            quoted ^= *next == '\'';
    }
    return *next ? next + 1 : "none";
}

static const char *cache_of(const struct cb_profile *profile)
{
    return profile->run.cache;
}

static const char *extent_of(const struct cb_profile *profile)
{
    const char *within = profile->run.within;
    const char *extent = *within ? cb_format("the calls of %s", within) : "the run";
    if (profile->run.marked)
        extent = cb_format("%s between marks", extent);
    uint64_t skip = profile->run.skip, limit = profile->run.limit;
    if (profile->run.skips_to_start)
        extent = cb_format("%s after an unsimulated set-up", extent);
    if (skip)
        extent = cb_format("%s after %s accesses", extent, cb_format_count(skip));
    return limit ? cb_format("%s for at most %s accesses", extent, cb_format_count(limit)) : extent;
}

static const char *part_of(const struct cb_profile *profile)
{
    const char *part = profile->run.trace_part;
    return *part ? part : "all accesses";
}

static const char *host_of(const struct cb_profile *profile)
{
    if (profile->run.hertz)
        return profile->run.machine_name;
    bool matters = !*cache_of(profile) && strcmp(profile->run.source, "faults") != 0;
    return matters ? profile->run.host : "";
}

/** Empty if it is not known. Before profiles named their tracer, there was only one. */
static const char *tracer_of(const struct cb_profile *profile)
{
    bool ran_live = strcmp(profile->run.source, "sim") == 0 && !cb_is_replayed(profile);
    return *profile->run.tracer || !ran_live ? profile->run.tracer : "valgrind";
}

static const char *runs_of(const struct cb_profile *profile)
{
    return cb_format_count(profile->run.repeats ? 1 : cb_profile_runs(profile));
}

static void add_differences(const struct cb_diff *diff, cb_sentences *warnings)
{
    static const struct {
        const char *subject;
        const char *(*describe)(const struct cb_profile *);
    } settings[] = {{"The caches", cache_of},
                    {"The parts that were counted", extent_of},
                    {"The parts that were traced", part_of},
                    {"The commands' arguments", arguments_of},
                    {"The machines", host_of},
                    {"The numbers of profiles summed", runs_of}};
    for (size_t i = 0; i < CB_ARRAY_SIZE(settings); i++) {
        const char *before = settings[i].describe(diff->profiles[CB_BEFORE]),
                   *after = settings[i].describe(diff->profiles[CB_AFTER]);
        if (strcmp(before, after) != 0 && (settings[i].describe != host_of || (*before && *after)))
            cb_text_push(warnings, cb_format("%s differ: %s before, and %s after.",
                                             settings[i].subject, before, after));
    }
    const struct cb_run_description *old = &diff->profiles[CB_BEFORE]->run,
                                    *new = &diff->profiles[CB_AFTER]->run;
    if (strcmp(old->machine_name, new->machine_name) == 0 &&
        strcmp(old->machine, new->machine) != 0)
        cb_text_push(warnings, cb_format("The two descriptions of %s differ.", new->machine_name));
    const char *before = tracer_of(diff->profiles[CB_BEFORE]),
               *after = tracer_of(diff->profiles[CB_AFTER]);
    if (*before && *after && strcmp(before, after) != 0)
        cb_text_push(warnings,
                     cb_format("The tracers differ: %s before, and %s after.", before, after));
}

/** A caveat that both profiles have is listed once. */
static void add_caveats(const struct cb_diff *diff, cb_sentences *warnings)
{
    cb_sentences caveats[CB_SIDES];
    for (int side = 0; side < CB_SIDES; side++) {
        caveats[side] = cb_list_caveats(diff->profiles[side]);
        if (cb_is_searched(diff->profiles[side]))
            cb_text_push(&caveats[side],
                         "A search finds only the top objects, and its error is not known, "
                         "so no change is marked as noise.");
    }
    for (int side = 0; side < CB_SIDES; side++) {
        cb_vector_for_each (caveat, &caveats[side]) {
            bool shared = false;
            cb_vector_for_each (other, &caveats[!side])
                shared |= strcmp(*caveat, *other) == 0;
            if (!shared)
                cb_text_push(warnings, cb_format("%s: %s", diff->profiles[side]->name, *caveat));
            else if (side == CB_BEFORE)
                cb_text_push(warnings, *caveat);
        }
    }
    for (int side = 0; side < CB_SIDES; side++)
        cb_vector_deinit(&caveats[side]);
}

cb_sentences cb_list_diff_warnings(const struct cb_diff *diff)
{
    cb_sentences warnings = {0};
    add_differences(diff, &warnings);
    for (int side = 0; side < CB_SIDES; side++) {
        const char *moved = diff->profiles[side]->run.moved;
        if (*moved)
            cb_text_push(&warnings,
                         cb_format("%s was simulated with %s.", diff->profiles[side]->name, moved));
    }
    for (int side = 0; side < CB_SIDES; side++) {
        if (cb_is_predicted(diff->profiles[side]) && !cb_is_predicted(diff->profiles[!side]))
            cb_text_push(&warnings,
                         cb_format("%s is predicted and %s is not, so a change may be the "
                                   "prediction's error.",
                                   diff->profiles[side]->name, diff->profiles[!side]->name));
    }
    add_caveats(diff, &warnings);
    const struct cb_metric *metric = diff->total.metric;
    if (cb_metric_counts_samples(metric) || metric->unit == CB_UNIT_LATENCY)
        cb_text_push(&warnings,
                     "These are sums over samples, so they also change with the sampling rate.");
    return warnings;
}
