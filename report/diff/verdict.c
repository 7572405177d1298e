/* SPDX-License-Identifier: MIT */
/* The judgement of a diff, as a sentence. */
#include <math.h>

#include "base/text.h"
#include "report/diff/diff.h"

/** As a part of the CPU time. */
#define NOTABLE_KERNEL_CHANGE 0.05

static const char *const openings[CB_DIFF_RESULTS] = {[CB_RESULT_BETTER] = "Better",
                                                      [CB_RESULT_WORSE] = "Worse",
                                                      [CB_RESULT_UNCHANGED] = "No change",
                                                      [CB_RESULT_UNCLEAR] = "No clear change",
                                                      [CB_RESULT_WITHHELD] = "No verdict"};

static const char *describe_change(const char *name, struct cb_change change, const char *before,
                                   const char *after)
{
    if (cb_change_is_noise(change))
        return cb_format("%s went from %s to %s", name, before, after);
    if (!cb_change_amount(change))
        return cb_format("%s stayed at %s", name, after);
    if (!change.values[CB_BEFORE])
        return cb_format("%s rose from zero to %s", name, after);
    return cb_format("%s %s by %s, from %s to %s", name,
                     cb_change_amount(change) > 0 ? "rose" : "fell",
                     cb_format_percent_change(change), before, after);
}

static const char *describe_total(const struct cb_diff *diff)
{
    const struct cb_metric *metric = diff->total.metric;
    struct cb_change change = diff->total.change;
    return describe_change(cb_name_total(metric), change,
                           cb_format_value(metric, change.values[CB_BEFORE]),
                           cb_format_value(metric, change.values[CB_AFTER]));
}

static const char *describe_instructions(const struct cb_diff *diff)
{
    const uint64_t *values = diff->instructions.values;
    return describe_change("instructions", diff->instructions, cb_format_amount(values[CB_BEFORE]),
                           cb_format_amount(values[CB_AFTER]));
}

/** What the noise of the changes comes from. */
static const char *name_noise(const struct cb_diff *diff)
{
    return cb_diff_knows_spread(diff, CB_BEFORE) || cb_diff_knows_spread(diff, CB_AFTER)
               ? "the spread between runs"
               : "sampling noise";
}

static const char *explain_total(const struct cb_diff *diff, enum cb_diff_result result)
{
    const char *total = describe_total(diff);
    if (result == CB_RESULT_UNCLEAR)
        return cb_format("%s, within %s.", total, name_noise(diff));
    if (result == CB_RESULT_UNCHANGED && cb_change_amount(diff->total.change))
        return cb_format("%s, which is under %d%%.", total, CB_SMALLEST_PERCENT);
    if (result == CB_RESULT_BETTER && diff->instructions.values[CB_BEFORE] &&
        cb_change_exceeds(diff->instructions, CB_SMALLEST_PERCENT))
        return cb_format("%s. But the whole run's %s, which may cost more than that saves.", total,
                         describe_instructions(diff));
    return cb_format("%s.", total);
}

static const char *describe_estimated_time(const struct cb_diff *diff)
{
    const uint64_t *values = diff->estimated_time.values;
    struct cb_change time = diff->estimated_time;
    time.noise = cb_change_amount(time) ? time.noise : 0;
    return describe_change("estimated time", time,
                           cb_format_seconds((double)values[CB_BEFORE] / 1e9),
                           cb_format_seconds((double)values[CB_AFTER] / 1e9));
}

static const char *explain_estimated_time(const struct cb_diff *diff, enum cb_diff_result result)
{
    const char *time = describe_estimated_time(diff);
    if (result == CB_RESULT_UNCHANGED && cb_change_amount(diff->estimated_time))
        time = cb_format("%s, which is under %d%%", time, CB_SMALLEST_TIME_PERCENT);
    if (result == CB_RESULT_UNCLEAR)
        time = cb_format("%s, within the sampling noise of so short a run", time);
    double waiting = fabs(cb_ratio(1, diff->total.metric->hertz) * 1e9 *
                          (double)cb_change_amount(diff->total.change));
    if (100 * waiting >= CB_SMALLEST_PERCENT * (double)diff->estimated_time.values[CB_BEFORE])
        time = cb_format("%s; %s", time, describe_total(diff));
    if (diff->is_whole && diff->instructions.values[CB_BEFORE] &&
        fabs(cb_change_percent(diff->instructions)) >= CB_SMALLEST_PERCENT)
        time = cb_format("%s; %s", time, describe_instructions(diff));
    return cb_format("%s.", time);
}

struct named_time {
    const char *name;
    struct cb_change change;
};

static struct named_time judged_time(const struct cb_diff *diff, enum cb_diff_ground ground)
{
    return ground == CB_GROUND_USER_TIME ? (struct named_time){"user CPU time", diff->user_time}
                                         : (struct named_time){"CPU time", diff->cpu_time};
}

static const char *describe_time(const char *name, struct cb_change time)
{
    return describe_change(name, time, cb_format_duration(time.values[CB_BEFORE]),
                           cb_format_duration(time.values[CB_AFTER]));
}

static const char *explain_cpu_time(const struct cb_diff *diff, struct named_time judged)
{
    struct cb_change time = judged.change, kernel = diff->kernel_time;
    const char *text = describe_time(judged.name, time);
    if (cb_change_is_noise(time))
        text = cb_format("%s, within %s (%s)", text, name_noise(diff),
                         cb_format_duration((uint64_t)time.noise));
    if (fabs((double)cb_change_amount(kernel)) >=
        NOTABLE_KERNEL_CHANGE * (double)time.values[CB_BEFORE])
        text = cb_format("%s; time in the kernel went from %s to %s", text,
                         cb_format_duration(kernel.values[CB_BEFORE]),
                         cb_format_duration(kernel.values[CB_AFTER]));
    return cb_format(
        "%s; %s.%s", text, describe_total(diff),
        cb_change_is_noise(time)
            ? " To see a smaller change, record more runs, with the two builds in turns."
            : "");
}

static const char *explain_few_runs(const struct cb_diff *diff)
{
    const struct cb_profile *profile = diff->profiles[CB_AFTER];
    bool is_narrowed = profile->selection && profile->run.repeats;
    return cb_format("%s, but time varies from run to run, and %s", describe_total(diff),
                     is_narrowed ? "its spread is not kept by function, thread or time."
                                 : cb_format("it takes %d runs a side to know how much. Use "
                                             "`cacheblame record --repeat 5`.",
                                             CB_FEWEST_REPEATS));
}

static const char *describe_status(const struct cb_profile *profile)
{
    if (!profile->run.exit_status.is_known)
        return "one that it does not have (record it again)";
    intmax_t least = cb_least_status(&profile->run), most = profile->run.exit_status.value;
    return least == most ? cb_format("%jd", most) : cb_format("%jd and %jd", least, most);
}

/** A clause that names the run that failed. */
static const char *describe_failed_run(const struct cb_diff *diff,
                                       const struct cb_judgement *judgement)
{
    const struct cb_profile *faulty = diff->profiles[judgement->side],
                            *other = diff->profiles[!judgement->side];
    if (judgement->ground == CB_GROUND_SIGNAL)
        return cb_format("the program of %s died of a signal", faulty->name);
    if (judgement->ground == CB_GROUND_CUT_SHORT)
        return cb_format("%s covers only a part of its run", faulty->name);
    if (judgement->ground == CB_GROUND_MISSING_RANKS)
        return cb_format("%s lacks some of its ranks", faulty->name);
    return cb_format("the program of %s ended with status %s, and that of %s with %s", faulty->name,
                     describe_status(faulty), other->name, describe_status(other));
}

static const char *explain(const struct cb_diff *diff, const struct cb_judgement *judgement)
{
    switch (judgement->ground) {
    case CB_GROUND_TOTAL:
        return explain_total(diff, judgement->result);
    case CB_GROUND_ESTIMATED_TIME:
        return explain_estimated_time(diff, judgement->result);
    case CB_GROUND_CPU_TIME:
    case CB_GROUND_USER_TIME:
        return explain_cpu_time(diff, judged_time(diff, judgement->ground));
    case CB_GROUND_FEW_RUNS:
        return explain_few_runs(diff);
    default:
        return cb_format("%s, so the two may not have done the same work.",
                         describe_failed_run(diff, judgement));
    }
}

const char *cb_diff_verdict(const struct cb_diff_report *report)
{
    return cb_format("%s: %s", openings[report->judgement.result],
                     explain(report->diff, &report->judgement));
}

const char *cb_describe_excess(const struct cb_diff *diff, const struct cb_judgement *judgement,
                               double limit)
{
    if (isinf(limit))
        return NULL;
    if (cb_has_failed_run(judgement))
        return cb_format("--fail-above needs two whole runs, but %s",
                         describe_failed_run(diff, judgement));
    const char *too_much = cb_format("which is more than --fail-above %g%%", limit);
    /* Faster code waits longer for the same misses, so the waits alone must not fail a run. */
    if (judgement->ground == CB_GROUND_ESTIMATED_TIME)
        return cb_change_exceeds(diff->estimated_time, limit)
                   ? cb_format("estimated time rose by %s, %s",
                               cb_format_percent_change(diff->estimated_time), too_much)
                   : NULL;
    struct cb_change total = diff->total.change;
    if (cb_change_exceeds(total, limit)) {
        const char *doubt = "";
        if (judgement->ground == CB_GROUND_FEW_RUNS)
            doubt = "; time varies from run to run, so use `cacheblame record --repeat 5`";
        else if (cb_change_is_noise(total))
            doubt = cb_format("; that is within %s, so raise the limit or measure more",
                              name_noise(diff));
        return cb_format("%s rose %s, %s%s", cb_name_total(diff->total.metric),
                         total.values[CB_BEFORE]
                             ? cb_format("by %s", cb_format_percent_change(total))
                             : "from zero",
                         too_much, doubt);
    }
    struct named_time time = judged_time(diff, judgement->ground);
    if ((judgement->ground == CB_GROUND_CPU_TIME || judgement->ground == CB_GROUND_USER_TIME) &&
        judgement->result == CB_RESULT_WORSE && cb_change_exceeds(time.change, limit))
        return cb_format("%s rose by %s, %s", time.name, cb_format_percent_change(time.change),
                         too_much);
    return NULL;
}
