/* SPDX-License-Identifier: MIT */
/* What was run, and how it was measured. */
#include "base/text.h"
#include "report/report.h"

#define FEW_SAMPLES 100

static const char *describe_simulation(const struct cb_profile *profile)
{
    const char *origin = profile->run.cache_origin, *within = profile->run.within;
    const char *cache = profile->run.cache;
    uint64_t counted = profile->run.accesses, all = profile->run.all_accesses;
    const char *moved = profile->run.moved;
    bool scaled = *profile->run.size;
    const char *text = cb_format(
        "%s%s%s%s%s%s%s. %s%s accesses", cache, *origin ? " (" : "", origin, *origin ? ")" : "",
        strstr(cache, "prefetch") ? "" : ", no prefetcher", *moved ? ", with " : "", moved,
        scaled ? "At that size, an estimated " : "", cb_format_amount(counted));
    if (*profile->run.trace_filter)
        text = cb_format("%s past the filter", text);
    if (*within)
        text = cb_format("%s within %s", text, within);
    if (profile->run.marked)
        text = cb_format("%s between marks", text);
    if (profile->run.skip)
        text = cb_format("%s after the first %s", text, cb_format_amount(profile->run.skip));
    if (counted && counted == profile->run.limit * cb_profile_runs(profile))
        return cb_format("%s, up to the limit.", text);
    if (counted != all)
        return cb_format("%s, of %s.", text, cb_format_amount(all));
    if (!profile->run.instructions)
        return cb_format("%s.", text);
    return cb_format("%s in %s instructions.", text, cb_format_amount(profile->run.instructions));
}

const char *cb_describe_trace(const struct cb_profile *profile)
{
    if (!cb_is_replayed(profile) || profile->run.merged)
        return "";
    return cb_format(" Replayed from %s (%s)%s.", profile->run.trace, profile->run.trace_codec,
                     profile->run.trace_nameless
                         ? ", which has no names: objects are ranges of nearby addresses"
                         : "");
}

static const char *describe_samples(const struct cb_report *report)
{
    uint64_t all = report->profile->run.samples;
    if (report->ranking->metric->exact)
        return "Every one was counted.";
    const char *text = cb_format_plural(all, "sample");
    uint64_t without = report->profile->run.no_address;
    if (without || (all && report->ranking->metric->unit == CB_UNIT_STALLS))
        text = cb_format("%s: %.0f%% gave no address", text, 100 * cb_ratio(without, all));
    double hits = cb_ratio(report->ranking->likely_hits.samples, all);
    if (hits >= 0.005)
        text = cb_format("%s, %.0f%% were likely hits", text, 100 * hits);
    double own = cb_ratio(report->profile->run.in_profiler, all);
    if (own >= 0.005)
        text = cb_format("%s, %.0f%% fell in the profiler", text, 100 * own);
    return cb_format("%s.", text);
}

static const char *describe_bursts(const struct cb_report *report)
{
    const struct cb_profile *profile = report->profile;
    const char *timed = "";
    cb_vector_for_each (metric, &profile->metrics) {
        if (cb_metric_is_level(metric) && cb_is_timed_level(profile, metric))
            timed = cb_format("%s%s%s", timed, *timed ? ", " : "; ", metric->level);
    }
    const char *bursts = cb_format_plural(profile->run.bursts, "burst");
    if (cb_metric_is_level(report->ranking->metric))
        return cb_format("%s.", bursts);
    return cb_format("%s Misses are estimated from %s (L1 simulated%s%s).",
                     describe_samples(report), bursts, timed, *timed ? " timed" : "");
}

static const char *describe_model(const struct cb_profile *profile)
{
    const char *errors = profile->run.model_errors;
    if (!*errors)
        return "";
    return cb_format(" On the caches of the measured run, the %s model is off by: %s.",
                     profile->run.model, errors);
}

static const char *describe_counting(const struct cb_report *report)
{
    if (cb_is_simulated(report->profile))
        return cb_format("%s%s%s", describe_simulation(report->profile),
                         cb_describe_trace(report->profile), describe_model(report->profile));
    return cb_format(
        "%s%s", cb_has_bursts(report->profile) ? describe_bursts(report) : describe_samples(report),
        report->profile->run.marked ? " Only the marked parts count." : "");
}

static const char *describe_ranks(const struct cb_report *report)
{
    const struct cb_profile *profile = report->profile;
    if (profile->run.merged)
        return cb_format(" Summed over %s%s.",
                         cb_format_plural(profile->run.merged, profile->run.repeats ? "run"
                                                               : profile->run.ranks ? "rank"
                                                                                    : "profile"),
                         report->ranking->has_spreads ? "; min, mean, max and size are for one"
                                                      : "");
    if (profile->run.ranks > 1)
        return cb_format(" This is rank %jd of %ju.", (intmax_t)profile->run.rank.value,
                         (uintmax_t)profile->run.ranks);
    return "";
}

static const char *describe_not_found(const struct cb_report *report)
{
    if (!cb_not_found(report->profile, 0) || !report->ranking->total.value)
        return "";
    return cb_format(
        " The search did not find the objects of %s of the total.",
        cb_format_share(cb_ratio(cb_not_found(report->profile, 0), report->ranking->total.value)));
}

static const char *describe_run(const struct cb_report *report)
{
    return cb_format("%s%s%s", describe_counting(report), describe_not_found(report),
                     describe_ranks(report));
}

static const char *describe_time(const struct cb_report *report)
{
    const struct cb_run_description *run = &report->profile->run;
    const struct cb_time_analysis *time = report->time;
    if (!run->hertz || (!time && !report->ranking->metric->hertz))
        return NULL;
    if (!run->flow)
        return cb_format("The waits are for %s, and rough, since the profile lacks the code.",
                         run->machine_name);
    if (!time || report->profile->selection)
        return cb_format("Time is estimated for %s.", run->machine_name);
    const char *seconds = cb_format_seconds(cb_seconds_of(time, time->cycles));
    if (time->unseen > CB_MOSTLY_UNSEEN * time->cycles)
        return cb_format("Most of the code is generated, or ran too seldom to be scheduled. So the "
                         "CPU time on %s, %s, is only a guess.",
                         run->machine_name, seconds);
    double waiting = time->waiting / time->cycles;
    return cb_format("Estimated CPU time on %s%s: %s, of which %.0f%% is waiting for memory%s",
                     run->machine_name, time->model.has_spins ? ", without spin-waits" : "",
                     seconds, 100 * waiting,
                     waiting >= CB_NOTABLE_WAITING || report->shows_costs
                         ? "."
                         : ". So memory does not limit it; `report --costs` shows what does.");
}

const char *cb_describe_busiest(const struct cb_spread *spread)
{
    if (!spread->file)
        return NULL;
    return spread->rank < 0 ? spread->file : cb_format("rank %jd", (intmax_t)spread->rank);
}

static const char *describe_scarcity(const struct cb_report *report)
{
    if (cb_has_bursts(report->profile) && cb_metric_is_level(report->ranking->metric))
        return report->profile->run.bursts >= FEW_SAMPLES
                   ? NULL
                   : "Too few bursts were made for firm shares. Run for longer, or give a shorter "
                     "--burst-interval.";
    if (cb_is_simulated(report->profile) || cb_is_searched(report->profile) ||
        report->ranking->metric->exact || report->ranking->total.samples >= FEW_SAMPLES)
        return NULL;
    return cb_format(
        "Too few samples are ranked for firm shares. Run for longer, or give a shorter %s.",
        cb_period_option(report->profile));
}

void cb_describe_heading(const struct cb_report *report, struct cb_report_description *description)
{
    const struct cb_profile *profile = report->profile;
    const enum cb_topic topic = CB_TOPIC_HEADING;
    cb_add_statement(description, (struct cb_statement){CB_STATEMENT_LINE, topic, .style = CB_BOLD,
                                                        .text = profile->run.command});
    const char *unit = cb_format("%s: %s.", profile->run.source, cb_describe_unit(report));
    if (cb_is_simulated(profile)) {
        cb_add_note(description, topic, CB_PLAIN, unit);
        cb_add_note(description, topic, CB_PLAIN, describe_run(report));
    } else {
        cb_add_note(description, topic, CB_PLAIN, cb_format("%s %s", unit, describe_run(report)));
    }
    cb_add_note(description, CB_TOPIC_TIME, CB_PLAIN, describe_time(report));
    if (profile->selection)
        cb_add_note(description, topic, CB_ACCENT, cb_format("Only %s.", profile->selection));
    if (*profile->run.fallback)
        cb_add_note(
            description, topic, CB_DIM,
            cb_format("No hardware samples: %s. See `cacheblame doctor`.", profile->run.fallback));
    CB_AUTO_FREE cb_sentences caveats = cb_list_caveats(profile);
    cb_vector_for_each (caveat, &caveats)
        cb_add_note(description, topic, CB_WARNING, *caveat);
    cb_add_note(description, topic, CB_WARNING, describe_scarcity(report));
}

void cb_print_heading(const struct cb_report *report, const struct cb_terminal *terminal)
{
    struct cb_report_description description = {.unicode = terminal->unicode};
    cb_describe_heading(report, &description);
    cb_print_description(&description, terminal);
    fputc('\n', terminal->out);
}
