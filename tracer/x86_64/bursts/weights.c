/* SPDX-License-Identifier: MIT */
/* How long each burst is to be, and how much of the program's time and work it stands for. */
#include <math.h>

#include "tracer/x86_64/bursts/state.h"

/** Counting: its unsteady part, and the mean of the rest. */
#define UNSTEADY_NS 200000
#define STEADY_NS 400000
#define FEWEST_TURNS 3
#define LEAST_LENGTH (1.0 / 32)
/** Planning looks keeps us awake. After the first bursts, one in so many has them. */
#define FIRST_BURSTS 16
#define BURSTS_FOR_A_LOOK 3
/** A burst that comes to nothing is tried again at once, this many times, each at this length. */
#define MOST_RETRIES 2
#define RETRY_LENGTH 0.25
/** A visit that seems to delay the thread more has waited for a processor. */
#define LONGEST_DELAY_NS 1500000
/** About what it takes to get a processor going that has been idle. */
#define WAKING_NS 60000
/** About how fast the counting copy is beside the program. Only the schedule assumes this. */
#define USUAL_COPY_SPEED 0.85

static void account(struct cb_burst_tracer *tracer, uint64_t covered_ns, uint64_t uncovered_ns)
{
    pthread_mutex_lock(&tracer->lock);
    tracer->news.bursts += covered_ns != 0;
    tracer->news.covered_ns += covered_ns;
    tracer->news.uncovered_ns += uncovered_ns;
    pthread_mutex_unlock(&tracer->lock);
}

void cb_write_off_time(struct cb_burst_process *process)
{
    uint64_t seen = CB_MAX(process->seen_ns, process->visited_ns);
    account(process->tracer, 0, process->carried_ns + seen - process->visited_ns);
    process->carried_ns = 0;
    process->visited_ns = seen;
}

static void follow_delay(struct cb_burst_process *process, double ns)
{
    cb_update_mean(&process->delay_ns, fmax(fmin(WAKING_NS + ns, LONGEST_DELAY_NS), 1));
}

void cb_write_off_carried_time(struct cb_burst_process *process)
{
    account(process->tracer, 0, process->carried_ns);
    process->carried_ns = 0;
}

void cb_write_off_visit(struct cb_burst_process *process)
{
    process->carried_ns += process->visit.cpu_ns;
    cb_write_off_carried_time(process);
    follow_delay(process, (double)(cb_clock_nanoseconds() - process->visit.start_ns));
}

void cb_carry_over(struct cb_burst_process *process)
{
    process->carried_ns += process->visit.cpu_ns;
    if (process->retries < MOST_RETRIES && process->length > LEAST_LENGTH)
        process->visit.wants_retry = true;
    else
        cb_write_off_carried_time(process);
}

void cb_plan_burst(struct cb_burst_process *process)
{
    struct cb_burst_area *area = process->image->copies.area;
    uint64_t *random_state = &process->tracer->random_state;
    double length = fmax(process->length * pow(RETRY_LENGTH, process->retries), LEAST_LENGTH);
    area->unsteady_cycles =
        (uint64_t)(UNSTEADY_NS * length * process->tracer->options.cycles_per_ns);
    /* With a length at random, the trace begins at any of the work with the same chance. */
    uint64_t percent = 100 * STEADY_NS / UNSTEADY_NS;
    area->steady_percent = percent / 2 + cb_random_below(random_state, percent);
    area->unsteady = area->steady = area->wanted = (struct cb_work_rate){0};
    area->turns_left = (uint32_t)fmax(CB_MOST_TRACING_TURNS * sqrt(length), FEWEST_TURNS);
    bool looks =
        process->bursts < FIRST_BURSTS || !cb_random_below(random_state, BURSTS_FOR_A_LOOK);
    area->looking = looks ? CB_LOOKS_WANTED : CB_NOT_LOOKING;
    process->visit.entered_ns = cb_clock_nanoseconds();
    double sleep_ns = process->retries ? 0 : process->shortest_ns;
    if (looks)
        sleep_ns = UNSTEADY_NS * length * (0.75 + (double)area->steady_percent / 100);
    process->visit.stop_due_ns = process->visit.entered_ns + (uint64_t)sleep_ns;
    area->phase = CB_COUNTING;
    area->unfuelled_accesses = area->string_work = area->mark_count = 0;
    area->look_count = area->looks_made = 0;
    area->first_timed = CB_BURST_ACCESSES;
    area->copy.fuel = UINT16_MAX;
    area->copy.cursor = area->copy.self + offsetof(struct cb_burst_area, accesses);
}

/** In work for each nanosecond, or 0 if the thread did not have its processor throughout. */
static double find_speed(const struct cb_burst_process *process, uint64_t own_ns)
{
    const struct cb_burst_area *area = process->image->copies.area;
    struct cb_work_rate rate = area->steady;
    if (rate.cycles < area->unsteady.cycles / 2)
        rate = (struct cb_work_rate){rate.work + area->unsteady.work,
                                     rate.cycles + area->unsteady.cycles};
    double ns = (double)rate.cycles / process->tracer->options.cycles_per_ns;
    return !rate.cycles || (own_ns && ns > (double)own_ns) ? 0 : (double)rate.work / ns;
}

/** Settles where one burst in four is shorter. We sleep for so long, and spin from then on. */
static void follow_shortest(struct cb_burst_process *process)
{
    double ns = (double)(process->visit.end_ns - process->visit.entered_ns) - WAKING_NS;
    process->shortest_ns = process->shortest_ns > 0
                               ? process->shortest_ns * (ns < process->shortest_ns ? 0.91 : 1.03)
                               : STEADY_NS;
}

struct cb_error *cb_hand_on_burst(struct cb_burst_process *process, uint64_t own_ns)
{
    const struct cb_visit *visit = &process->visit;
    const struct cb_burst_copies *copies = &process->image->copies;
    const struct cb_burst_area *area = copies->area;
    process->visited_ns += own_ns;
    size_t marks = CB_MIN(cb_load_relaxed(&area->mark_count), CB_BURST_MARKS);
    struct cb_burst_mark last = area->marks[marks ? marks - 1 : 0];
    bool is_whole = area->phase >= CB_BURST_PHASES;
    if (!process->retries)
        follow_shortest(process);
    if (visit->requests < CB_MOST_REQUESTS && !process->retries)
        process->length =
            is_whole ? fmin(process->length * 1.1, 1) : fmax(process->length * 0.7, LEAST_LENGTH);
    double speed = find_speed(process, own_ns);
    double own_work = (double)(area->unsteady.work + area->steady.work + (marks ? last.work : 0));
    process->burst_ns = speed > 0 ? (uint64_t)(own_work / speed) : own_ns;
    /* Copying code is done only once, and the sooner the better. */
    follow_delay(process, (double)(visit->end_ns - visit->start_ns) -
                              (double)visit->copying_ns * 0.75 -
                              (speed > 0 ? (double)process->burst_ns * USUAL_COPY_SPEED : 0));
    if (!(speed > 0) || marks < 2 ||
        (!is_whole && last.accesses < FEWEST_TURNS * CB_TRACING_TURN / 2)) {
        process->visit.cpu_ns += process->burst_ns;
        cb_carry_over(process);
        return NULL;
    }
    uint64_t cpu_ns = visit->cpu_ns + process->carried_ns + process->burst_ns;
    process->carried_ns = 0;
    process->bursts++;
    account(process->tracer, cpu_ns, 0);
    struct cb_burst burst = {process->pid,
                             visit->tid,
                             visit->start_ns,
                             cpu_ns,
                             (double)cpu_ns * speed,
                             area->accesses,
                             area->times,
                             CB_MIN(last.accesses, CB_BURST_ACCESSES),
                             CB_MIN(area->first_timed, CB_BURST_ACCESSES),
                             area->marks,
                             marks,
                             area->looks,
                             CB_MIN(area->looks_made, CB_MOST_LOOKS_AHEAD),
                             copies->points.items,
                             copies->points.count};
    const struct cb_burst_options *options = &process->tracer->options;
    return options->take_burst(options->context, &burst);
}
