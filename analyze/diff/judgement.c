/* SPDX-License-Identifier: MIT */
#include "analyze/diff/judgement.h"

#include <math.h>

#include "profile/levels.h"

static struct cb_judgement withhold(enum cb_diff_ground ground, int side)
{
    return (struct cb_judgement){CB_RESULT_WITHHELD, ground, .side = side};
}

static bool lacks_ranks(const struct cb_profile *profile, const struct cb_profile *partner)
{
    uint64_t present = profile->run.merged;
    return present && !profile->run.repeats && present < cb_profile_runs(partner) &&
           present < profile->run.ranks;
}

/** Some programs always exit with 1, so only a worse status than the partner's is a failure. */
static bool ends_worse(const struct cb_run_description *own,
                       const struct cb_run_description *partner)
{
    bool varies = own->repeats && cb_least_status(own) != own->exit_status.value;
    return varies || own->exit_status.value > partner->exit_status.value ||
           cb_least_status(own) > cb_least_status(partner);
}

static bool find_failed_run(const struct cb_diff *diff, struct cb_judgement *ret)
{
    struct cb_profile *const *profiles = diff->profiles;
    for (int side = CB_AFTER; side >= CB_BEFORE; side--) {
        if (profiles[side]->run.signal)
            *ret = withhold(CB_GROUND_SIGNAL, side);
        else if (cb_run_is_cut_short(&profiles[side]->run))
            *ret = withhold(CB_GROUND_CUT_SHORT, side);
        else if (lacks_ranks(profiles[side], profiles[!side]))
            *ret = withhold(CB_GROUND_MISSING_RANKS, side);
        else
            continue;
        return true;
    }
    for (int side = CB_AFTER; side >= CB_BEFORE; side--) {
        if (ends_worse(&profiles[side]->run, &profiles[!side]->run)) {
            *ret = withhold(CB_GROUND_EXIT_STATUS, side);
            return true;
        }
    }
    return false;
}

static enum cb_diff_result result_of(struct cb_change change, double smallest_percent)
{
    if (cb_change_is_noise(change))
        return CB_RESULT_UNCLEAR;
    if (!cb_change_amount(change) || fabs(cb_change_percent(change)) < smallest_percent)
        return CB_RESULT_UNCHANGED;
    return cb_change_amount(change) > 0 ? CB_RESULT_WORSE : CB_RESULT_BETTER;
}

static struct cb_judgement judge_estimated_time(struct cb_change time)
{
    bool is_small = round(10 * fabs(cb_change_percent(time))) < 10 * CB_SMALLEST_TIME_PERCENT;
    return (struct cb_judgement){is_small ? CB_RESULT_UNCHANGED : result_of(time, 0),
                                 .ground = CB_GROUND_ESTIMATED_TIME};
}

/**
 * The cost of page faults varies much in a virtual machine. That must not hide a clear change of
 * the user time, as long as the kernel's time does not undo half of it.
 */
static struct cb_judgement judge_cpu_time(const struct cb_diff *diff)
{
    double user = (double)cb_change_amount(diff->user_time);
    bool user_decides = cb_change_is_noise(diff->cpu_time) &&
                        !cb_change_is_noise(diff->user_time) &&
                        2 * (double)cb_change_amount(diff->cpu_time) * user > user * user;
    if (user_decides || !diff->counts_kernel)
        return (struct cb_judgement){result_of(diff->user_time, 0), .ground = CB_GROUND_USER_TIME};
    return (struct cb_judgement){result_of(diff->cpu_time, 0), .ground = CB_GROUND_CPU_TIME};
}

static bool has_both(struct cb_change change)
{
    return change.values[CB_BEFORE] && change.values[CB_AFTER];
}

struct cb_judgement cb_judge_diff(const struct cb_diff *diff)
{
    struct cb_judgement failure;
    if (find_failed_run(diff, &failure))
        return failure;
    const struct cb_metric *metric = diff->total.metric;
    for (int side = 0; side < CB_SIDES; side++) {
        if (cb_metric_is_timed(metric) && !cb_diff_knows_spread(diff, side))
            return withhold(CB_GROUND_FEW_RUNS, side);
    }
    if (metric->unit == CB_UNIT_CYCLES && has_both(diff->estimated_time))
        return judge_estimated_time(diff->estimated_time);
    /* Time that only moved from memory instructions to others is no gain. */
    if (cb_metric_is_timed(metric) && diff->is_whole && has_both(diff->cpu_time))
        return judge_cpu_time(diff);
    bool simulated = cb_is_simulated(diff->profiles[CB_AFTER]);
    return (struct cb_judgement){result_of(diff->total.change, simulated ? CB_SMALLEST_PERCENT : 0),
                                 .ground = CB_GROUND_TOTAL};
}
