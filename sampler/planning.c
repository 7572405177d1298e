/* SPDX-License-Identifier: MIT */
#include "sampler/planning.h"

#include <errno.h>

#include "sampler/hardware/planner.h"
#include "sampler/perf_record.h"
#include "sampler/timer.h"

/** The kernel rounds shorter timer periods up to this, in nanoseconds. */
#define SHORTEST_TIMER_PERIOD 10000
/**
 * An interrupt costs a guest up to 40 microseconds: at most 4% at this period, and 0.05 s in all
 * during the dense first stage.
 */
#define TIMER_PERIOD 1000000
#define DENSE_TIMER_PERIOD 250000
#define DENSE_TIMER_NS 400000000

static struct cb_planned_event *add_stage(struct cb_sampling_plan *plan,
                                          const struct cb_sampling_request *request, uint64_t event,
                                          uint64_t period)
{
    struct cb_planned_event *stage = &plan->events[plan->event_count++];
    cb_period_init(&stage->period, request->period_mode, period, request->seed);
    /* No PERF_SAMPLE_PERIOD: with it, a software event samples every occurrence. */
    stage->attributes = (struct perf_event_attr){
        .type = PERF_TYPE_SOFTWARE,
        .config = event,
        .sample_period = stage->period.mean,
        .sample_type = CB_IDENTITY_FIELDS | PERF_SAMPLE_IP,
        .exclude_kernel = 1,
        .exclude_hv = 1,
    };
    return stage;
}

static void add_timer_stage(struct cb_sampling_plan *plan,
                            const struct cb_sampling_request *request, uint64_t period)
{
    struct cb_planned_event *stage = add_stage(plan, request, PERF_COUNT_SW_TASK_CLOCK, period);
    stage->meaning = (struct cb_meaning){CB_SOURCE_TIMER, CB_COUNTS_TIME, .name = "task-clock"};
    stage->second_stage = plan->first_stage_ns;
    stage->attributes.sample_type |= PERF_SAMPLE_REGS_USER;
    stage->attributes.sample_regs_user = cb_timer_registers;
    cb_sample_stack(&stage->attributes, CB_MAX_SAMPLED_STACK);
    if (request->period_mode == CB_PERIOD_RANDOM)
        stage->attributes.sample_period = cb_next_prime(period / CB_SAMPLES_PER_RANDOM_PERIOD);
}

static struct cb_error *plan_timer(const struct cb_sampling_request *request,
                                   struct cb_sampling_plan *plan)
{
    if (!cb_timer_registers)
        return cb_error_create("the timer source needs an x86-64 processor; try --source faults");
    bool random = request->period_mode == CB_PERIOD_RANDOM;
    unsigned shortest = SHORTEST_TIMER_PERIOD * (random ? CB_SAMPLES_PER_RANDOM_PERIOD : 1);
    if (request->period && request->period < shortest)
        return cb_error_create("the timer's --period is in nanoseconds and must be at least %u%s",
                               shortest, random ? " when it is random" : "");
    plan->infers_addresses = true;
    plan->ring_size = 1 << 20;
    if (!request->period && !random) {
        add_timer_stage(plan, request, DENSE_TIMER_PERIOD);
        plan->first_stage_ns = DENSE_TIMER_NS;
    }
    add_timer_stage(plan, request, request->period ?: TIMER_PERIOD);
    return NULL;
}

static void plan_faults(const struct cb_sampling_request *request, struct cb_sampling_plan *plan)
{
    /* A sample costs little beside the fault itself, so the default is to take them all. */
    struct cb_planned_event *stage =
        add_stage(plan, request, PERF_COUNT_SW_PAGE_FAULTS, request->period ?: 1);
    stage->attributes.sample_type |= PERF_SAMPLE_ADDR;
    cb_sample_stack(&stage->attributes, CB_SHORT_STACK);
    if (request->period_mode == CB_PERIOD_RANDOM)
        stage->attributes.sample_period = 1;
    stage->meaning = (struct cb_meaning){CB_SOURCE_FAULTS, CB_COUNTS_FAULTS, .name = "page-faults"};
    plan->ring_size = 4 << 20;
}

static struct cb_error *plan_hardware(const struct cb_platform *platform,
                                      const struct cb_sampling_request *request,
                                      struct cb_sampling_plan *plan)
{
    static const struct {
        unsigned vendor;
        const char *needs;
    } sources[CB_SOURCES] = {
        [CB_SOURCE_PEBS] = {CB_INTEL, "PEBS needs an Intel processor"},
        [CB_SOURCE_IBS] = {CB_AMD, "IBS needs an AMD processor"},
        [CB_SOURCE_SPE] = {CB_ARM64, "SPE needs an arm64 processor"},
    };
    struct cb_planner planner = {.platform = platform, .request = request, .plan = plan};
    for (size_t i = 0; i < request->event_count; i++)
        CB_TRY(cb_parse_event_name(request->events[i], &planner.names[i]));
    if (platform->processor.vendor != sources[plan->source].vendor)
        return cb_error_create("%s; use --source auto", sources[plan->source].needs);
    if (!platform->permissions.supported)
        return cb_explain_refusal(ENOSYS, platform->permissions);
    if (plan->source == CB_SOURCE_PEBS)
        return cb_plan_pebs(&planner);
    return plan->source == CB_SOURCE_IBS ? cb_plan_ibs(&planner) : cb_plan_spe(&planner);
}

struct cb_error *cb_plan_sampling(const struct cb_platform *platform,
                                  const struct cb_sampling_request *request,
                                  struct cb_sampling_plan *ret)
{
    *ret = (struct cb_sampling_plan){.source = request->source};
    if (cb_source_is_hardware(ret->source))
        return plan_hardware(platform, request, ret);
    if (request->event_count)
        return cb_error_create(
            "--event needs a hardware source, which %s is not; leave out --event "
            "or --source",
            cb_source_names[ret->source]);
    if (ret->source == CB_SOURCE_BURSTS || ret->source == CB_SOURCE_TIMER)
        return plan_timer(request, ret);
    plan_faults(request, ret);
    return NULL;
}
