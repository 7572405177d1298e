/* SPDX-License-Identifier: MIT */
#include "analyze/time/bounds.h"

#include <math.h>

/** In cycles. */
#define PRECISION 1e-3
#define ROUNDING 1e-7
/** A path without a cycle has each register's carried dependence at most once, and a few stores'.
 */
#define MOST_PASSES (CB_REGISTERS + 8)
#define INTERVAL_GROWTH 1.02
#define MOST_TRIES 200
/** A longer interval gets slots of several cycles. */
#define MOST_SLOTS 512

struct schedule {
    const struct cb_machine *machine;
    const struct cb_round *round;
    double interval;
    /** For each instruction: its start, and the dependence that decides that. */
    double starts[CB_LONGEST_ROUND];
    const struct cb_dependence *causes[CB_LONGEST_ROUND];
    /** Once it has its units, it may move only by whole intervals. */
    bool is_placed[CB_LONGEST_ROUND];
    /** By unit and slot, the part that is taken. */
    double table[CB_MAX_EXECUTION_UNITS][MOST_SLOTS];
    size_t slots;
};

/** Delays instructions until all dependences hold. If that never ends, returns one that failed. */
static const struct cb_dependence *settle(struct schedule *schedule)
{
    const struct cb_dependence *failed = NULL;
    for (int pass = 0; pass < MOST_PASSES && (failed || !pass); pass++) {
        failed = NULL;
        cb_vector_for_each (dependence, &schedule->round->dependences) {
            double *start = &schedule->starts[dependence->to];
            double lack = schedule->starts[dependence->from] + dependence->latency -
                          dependence->distance * schedule->interval - *start;
            if (lack <= ROUNDING)
                continue;
            *start += schedule->is_placed[dependence->to]
                          ? ceil((lack - ROUNDING) / schedule->interval) * schedule->interval
                          : lack;
            schedule->causes[dependence->to] = failed = dependence;
        }
    }
    return failed;
}

static const struct cb_dependence *start_afresh(struct schedule *schedule, double interval)
{
    schedule->interval = interval;
    for (size_t i = 0; i < schedule->round->instructions.count; i++) {
        schedule->starts[i] = 0;
        schedule->causes[i] = NULL;
        schedule->is_placed[i] = false;
    }
    return settle(schedule);
}

/** With an interval just too short, the causes lead back to the cycle that needs a longer one. */
static struct cb_error *find_recurrence(struct schedule *schedule, struct cb_round_bounds *ret)
{
    double too_short = 0, enough = 1;
    cb_vector_for_each (dependence, &schedule->round->dependences)
        enough += dependence->latency;
    while (enough - too_short > PRECISION) {
        double middle = (too_short + enough) / 2;
        *(start_afresh(schedule, middle) ? &too_short : &enough) = middle;
    }
    const struct cb_dependence *first = start_afresh(schedule, too_short);
    for (size_t i = 0; first && i < schedule->round->instructions.count; i++)
        first = schedule->causes[first->from];
    double latency = 0, distance = 0;
    for (const struct cb_dependence *at = first; at && (at != first || !ret->cycle.count);
         at = schedule->causes[at->from]) {
        CB_TRY_ALLOC(cb_vector_push(&ret->cycle, at));
        latency += at->latency;
        distance += at->distance;
    }
    ret->recurrence = distance > 0 ? latency / distance : too_short;
    for (size_t i = 0, j = ret->cycle.count; i + 1 < j; i++, j--) {
        const struct cb_dependence *later = ret->cycle.items[i];
        ret->cycle.items[i] = ret->cycle.items[j - 1];
        ret->cycle.items[j - 1] = later;
    }
    return NULL;
}

/** Returns how long after @p ready the unit has room. The interval is at least all its work. */
static double book(struct schedule *schedule, unsigned unit, double ready, double cycles)
{
    double *table = schedule->table[unit], length = schedule->interval / (double)schedule->slots;
    double count = schedule->machine->units[unit].count;
    double first = floor(ready / length + ROUNDING), left = cycles / length, wait = -1;
    for (size_t i = 0; i < schedule->slots && left > ROUNDING; i++) {
        double *taken = &table[((size_t)first + i) % schedule->slots];
        double part = fmin(1 - *taken, left);
        /* It starts where it gets most of what a unit can do in a cycle. */
        if (wait < 0 && 2 * part >= fmin(left, 1 / (length * fmax(count, 1))))
            wait = (double)i * length;
        *taken += part;
        left -= part;
    }
    return fmax(wait, 0);
}

static void place(struct schedule *schedule, size_t index)
{
    if (schedule->is_placed[index])
        return;
    struct cb_unit_work work = {0};
    cb_add_instruction_work(schedule->machine,
                            &schedule->round->instructions.items[index].timed->generic, 1, &work);
    double wait = 0;
    for (unsigned unit = 0; unit < schedule->machine->unit_count; unit++)
        wait = fmax(wait, book(schedule, unit, schedule->starts[index], work.units[unit]));
    schedule->starts[index] += wait;
    schedule->is_placed[index] = true;
}

/** The instructions of the cycle in @p bounds choose their units first, and the rest in order. */
static bool fits(struct schedule *schedule, const struct cb_round_bounds *bounds, double interval)
{
    if (start_afresh(schedule, interval))
        return false;
    schedule->slots = (size_t)fmax(fmin(floor(interval + ROUNDING), MOST_SLOTS), 1);
    for (unsigned unit = 0; unit < schedule->machine->unit_count; unit++)
        memset(schedule->table[unit], 0, schedule->slots * sizeof(double));
    cb_vector_for_each (dependence, &bounds->cycle)
        place(schedule, (*dependence)->to);
    const struct cb_round *round = schedule->round;
    for (size_t i = 0, next = 0; i < round->instructions.count; i++) {
        for (; next < round->dependences.count && round->dependences.items[next].to == i; next++) {
            const struct cb_dependence *on = &round->dependences.items[next];
            if (!schedule->is_placed[i])
                schedule->starts[i] =
                    fmax(schedule->starts[i],
                         schedule->starts[on->from] + on->latency - on->distance * interval);
        }
        place(schedule, i);
    }
    return !settle(schedule);
}

struct cb_error *cb_find_bounds(const struct cb_machine *machine, const struct cb_round *round,
                                struct cb_round_bounds *ret)
{
    CB_AUTO_FREE struct schedule *schedule = malloc(sizeof(*schedule));
    CB_TRY_ALLOC(schedule);
    schedule->machine = machine;
    schedule->round = round;
    ret->resource = cb_resource_bound(machine, &round->work, &ret->unit);
    CB_TRY(find_recurrence(schedule, ret));
    ret->schedule = fmax(fmax(ret->resource, ret->recurrence), PRECISION);
    /* The recurrence has no slack. But only plain program order is sure to fit some interval. */
    const struct cb_round_bounds without_cycle = {0};
    for (int tries = 0; tries < MOST_TRIES && !fits(schedule, ret, ret->schedule) &&
                        !fits(schedule, &without_cycle, ret->schedule);
         tries++)
        ret->schedule *= INTERVAL_GROWTH;
    return NULL;
}
