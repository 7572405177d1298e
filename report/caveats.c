/* SPDX-License-Identifier: MIT */
/* What every format says about how far its numbers can be trusted. */
#include "base/text.h"
#include "profile/reuse.h"
#include "report/report.h"

#define NOTABLE_UNCOVERED 0.05
#define LEAST_UNCOVERED_NS 20000000

static const char *describe_hardware_unit(const struct cb_profile *profile,
                                          const struct cb_metric *metric)
{
    if (metric->event)
        return cb_format("%s events%s", metric->event,
                         metric->exact ? "" : ", estimated from samples");
    if (cb_metric_is_level(metric) && cb_has_bursts(profile))
        return cb_format("%s misses, estimated from bursts and %s", metric->level,
                         cb_is_timed_level(profile, metric) ? "timed on this machine"
                                                            : "simulated for this machine's cache");
    if (cb_metric_is_level(metric))
        return cb_format("%s %smisses, estimated from hardware samples", metric->level,
                         strcmp(profile->run.source, "pebs") ? "" : "load ");
    if (metric->level)
        return cb_format("samples of %s misses, which give shares but no totals", metric->level);
    if (metric->unit == CB_UNIT_LATENCY)
        return "the latency of sampled loads, not cache misses";
    if (metric->unit == CB_UNIT_HITM)
        return "sampled loads of lines that another core had changed, not a count of misses";
    if (metric->unit == CB_UNIT_REMOTE)
        return "sampled loads from another NUMA node, not a count of misses";
    return cb_format("sampled %s, not cache misses", cb_unit_names[metric->unit]);
}

const char *cb_describe_unit(const struct cb_report *report)
{
    const struct cb_metric *metric = report->ranking->metric;
    const char *search = report->profile->run.search;
    bool simulated = cb_is_simulated(report->profile);
    bool stalls = metric->unit == CB_UNIT_STALLS, faults = metric->unit == CB_UNIT_FAULTS;
    bool cycles = metric->unit == CB_UNIT_CYCLES;
    const char *what = !cycles         ? cb_format("%s misses", metric->level ?: "")
                       : metric->hertz ? "time waiting for memory"
                                       : "stall cycles";
    if (*report->profile->run.size)
        return cb_format("%s, predicted for size %s from %s", what, report->profile->run.size,
                         report->profile->run.size_inputs);
    if (cb_is_predicted(report->profile))
        return cb_format("%s, predicted from %sreuse distances", what,
                         report->profile->run.reuse == CB_REUSE_SAMPLED ? "sampled " : "");
    if (cb_is_lossy(report->profile))
        return cb_format("%s %s a simulated cache, estimated from a lossy trace%s", what,
                         metric->hertz ? "behind" : "of",
                         *search ? cb_format(" by the %s", search) : "");
    if (*search && simulated)
        return cb_format("%s misses of a simulated cache, as estimated by the %s", metric->level,
                         search);
    if (cycles)
        return cb_format("%s, estimated from the exact misses of a simulated cache", what);
    if (simulated)
        return cb_format("exact %s misses of a simulated cache", metric->level);
    const char *unit = stalls    ? "time at memory instructions, not cache misses"
                       : !faults ? describe_hardware_unit(report->profile, metric)
                       : metric->exact || *search
                           ? "page faults, not cache misses"
                           : "page faults estimated from samples, not cache misses";
    return *search
               ? cb_format("%s, as estimated by the %s on counters that samples feed", unit, search)
               : unit;
}

cb_sentences cb_list_caveats(const struct cb_profile *profile)
{
    cb_sentences caveats = {0};
    if (cb_is_lossy(profile))
        cb_text_push(&caveats,
                     cb_format("%s is lossy: its addresses only resemble the program's, so the "
                               "counts are estimates, with an error that is not known.",
                               profile->run.merged ? "At least one trace" : "The trace"));
    /* A merge has a note that names the profile. */
    if (profile->run.state != CB_STATE_COMPLETE && !profile->run.merged)
        cb_text_push(&caveats,
                     cb_format("%s %s; this covers the first %s.",
                               cb_is_replayed(profile) ? "The replay" : "Recording",
                               profile->being_written ? "is still going on" : "was cut short",
                               cb_format_duration(profile->run.duration_ns)));
    double uncovered =
        cb_ratio(profile->run.uncovered_ns, profile->run.covered_ns + profile->run.uncovered_ns);
    if (uncovered >= NOTABLE_UNCOVERED && profile->run.uncovered_ns >= LEAST_UNCOVERED_NS)
        cb_text_push(&caveats,
                     cb_format("The misses of %.0f%% of the time are missing. Bursts leave out "
                               "short processes and "
                               "generated code, and need a few microseconds between system calls.",
                               100 * uncovered));
    uint64_t lost = profile->run.lost;
    if (lost)
        cb_text_push(&caveats,
                     cb_format("%s lost because the buffers were full, so counts are too low. A "
                               "longer %s avoids that.",
                               cb_format("%s %s", cb_format_plural(lost, "sample"),
                                         lost == 1 ? "was" : "were"),
                               cb_period_option(profile)));
    uint64_t throttled = profile->run.throttled;
    if (throttled)
        cb_text_push(&caveats,
                     cb_format("The kernel throttled sampling %s, so counts are too low. A longer "
                               "%s avoids that.",
                               cb_format_plural(throttled, "time"), cb_period_option(profile)));
    if (profile->run.threads > 1 && cb_is_predicted(profile))
        cb_text_push(&caveats,
                     "The prediction has no misses from threads that take lines from each other.");
    else if (profile->run.threads > 1 && strcmp(profile->run.tracer, "native") != 0)
        cb_text_push(
            &caveats,
            "The simulator runs one thread at a time, so a contended line moves once a turn and "
            "not at nearly every access: sharing misses show where, but are far too few.");
    if (profile->run.hertz && strstr(profile->run.cache, "prefetch"))
        cb_text_push(&caveats, "The estimated time is too low: it leaves out the lines that the "
                               "simulated prefetcher fetched. The time model has its own.");
    cb_vector_for_each (note, &profile->notes)
        cb_text_push(&caveats, note->text);
    return caveats;
}
