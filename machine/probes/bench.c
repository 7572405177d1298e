/* SPDX-License-Identifier: MIT */
#include "machine/probes/bench.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>

/** The long trials together get this many times the time of the short ones. */
#define LONG_TRIALS_WEIGHT 1.5

void cb_bench_deinit(struct cb_bench *bench)
{
    for (int length = 0; length < CB_TRIAL_LENGTHS; length++) {
        cb_vector_for_each (probe, &bench->probes[length])
            cb_vector_deinit(&probe->times);
        cb_vector_deinit(&bench->probes[length]);
    }
    cb_test_memory_deinit(&bench->memory);
}

void cb_add_probe(struct cb_bench *bench, enum cb_trial_length length, cb_trial *trial,
                  unsigned variant, size_t x)
{
    struct cb_probe probe = {.trial = trial, .variant = variant, .x = x};
    bench->is_out_of_memory |= !cb_vector_push(&bench->probes[length], probe);
}

static int compare_times(const void *a, const void *b)
{
    return CB_COMPARE(*(const double *)a, *(const double *)b);
}

struct cb_error *cb_run_trials(struct cb_bench *bench, double deadline_ns,
                               void (*show_progress)(void))
{
    CB_TRY_ALLOC(!bench->is_out_of_memory);
    size_t done[CB_TRIAL_LENGTHS] = {0};
    double spent[CB_TRIAL_LENGTHS] = {0};
    for (double now = cb_wall_ns();;) {
        int length = spent[CB_LONG_TRIAL] < LONG_TRIALS_WEIGHT * spent[CB_SHORT_TRIAL];
        if (now > deadline_ns) {
            length = done[CB_SHORT_TRIAL] >= bench->probes[CB_SHORT_TRIAL].count;
            if (done[length] >= bench->probes[length].count)
                break;
        }
        struct cb_probe *probe =
            &bench->probes[length].items[done[length]++ % bench->probes[length].count];
        double ns = probe->trial(bench, probe->variant, probe->x);
        /* A coarse clock may not have moved. */
        CB_TRY_ALLOC(!(ns > 0) || cb_vector_push(&probe->times, ns));
        if (show_progress)
            show_progress();
        double before = now;
        now = cb_wall_ns();
        spent[length] += now - before;
    }
    for (int length = 0; length < CB_TRIAL_LENGTHS; length++) {
        cb_vector_for_each (probe, &bench->probes[length]) {
            if (probe->times.count)
                qsort(probe->times.items, probe->times.count, sizeof(double), compare_times);
        }
    }
    return NULL;
}

struct cb_probe_curve cb_read_curve(const struct cb_bench *bench, cb_trial *trial, unsigned variant,
                                    double quantile)
{
    struct cb_probe_curve curve = {0};
    for (int length = 0; length < CB_TRIAL_LENGTHS; length++) {
        cb_vector_for_each (probe, &bench->probes[length]) {
            if (probe->trial != trial || probe->variant != variant || !probe->times.count ||
                curve.count == CB_MAX_CURVE_POINTS)
                continue;
            curve.x[curve.count] = (double)probe->x;
            curve.ns[curve.count++] =
                probe->times.items[(size_t)(quantile * (double)probe->times.count)];
        }
    }
    return curve;
}

double cb_probe_ns(const struct cb_bench *bench, cb_trial *trial, unsigned variant, double quantile)
{
    struct cb_probe_curve curve = cb_read_curve(bench, trial, variant, quantile);
    return cb_curve_at(&curve, 0);
}

static double interpolate(const double *from, const double *to, size_t after, double value)
{
    double share = (value - from[after - 1]) / (from[after] - from[after - 1]);
    return to[after - 1] + share * (to[after] - to[after - 1]);
}

double cb_curve_at(const struct cb_probe_curve *curve, double x)
{
    for (size_t i = 0; i < curve->count; i++) {
        if (curve->x[i] >= x)
            return i ? interpolate(curve->x, curve->ns, i, x) : curve->ns[0];
    }
    return curve->count ? curve->ns[curve->count - 1] : NAN;
}

double cb_curve_crossing(const struct cb_probe_curve *curve, double ns)
{
    size_t after = curve->count;
    while (after && curve->ns[after - 1] > ns)
        after--;
    return after && after < curve->count ? interpolate(curve->ns, curve->x, after, ns) : 0;
}

static double read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

double cb_wall_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double cb_thread_ns(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

bool cb_pin_thread(int cpu)
{
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET(cpu, &only);
    return sched_setaffinity(0, sizeof(only), &only) == 0;
}

void cb_add_source(struct cb_machine *machine, const char *format, ...)
{
    char line[CB_MACHINE_SOURCES_SIZE / 4];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof(line), format, arguments);
    va_end(arguments);
    size_t used = strlen(machine->sources);
    snprintf(machine->sources + used, sizeof(machine->sources) - used, "%s%s", used ? "\n" : "",
             line);
}
