/* SPDX-License-Identifier: MIT */
/**
 * @file Probes and their trials.
 *
 * A probe is a small loop with fixed parameters, and a trial times it once. The probes take turns,
 * so that a busy spell on the machine spoils a few trials of each, and not all of one.
 */
#ifndef CB_MACHINE_PROBES_BENCH_H
#define CB_MACHINE_PROBES_BENCH_H

#include <sched.h>

#include "base/vector.h"
#include "machine/description.h"
#include "machine/probes/test_memory.h"

/** Quantiles of a probe's trials. */
#define CB_LEAST 0.0
#define CB_LOWER_QUARTILE 0.25
#define CB_MEDIAN 0.5

#define CB_MAX_CURVE_POINTS 96

/** Hides a value from the compiler, which must then compute it as written. */
#define CB_OPAQUE(value) __asm__ volatile("" : "+r"(value))

struct cb_bench;

/** Returns the nanoseconds of one operation, or NAN if it could not be timed. */
typedef double cb_trial(struct cb_bench *bench, unsigned variant, size_t x);

/** Probes of microseconds and of milliseconds take turns apart, so the former get more trials. */
enum cb_trial_length {
    CB_SHORT_TRIAL,
    CB_LONG_TRIAL,
    CB_TRIAL_LENGTHS
};

struct cb_probe {
    cb_trial *trial;
    unsigned variant;
    size_t x;
    /** Sorted, once the trials have ended. */
    CB_VECTOR(double) times;
};

struct cb_bench {
    /** The host's, from which the measurement starts. */
    const char *preset;
    /** As the kernel lists them. */
    struct cb_geometry caches;
    struct cb_test_memory memory;
    /** Where the trials run, and where else a thread may. */
    int cpu;
    cpu_set_t allowed_cpus;
    uint64_t random;
    CB_VECTOR(struct cb_probe) probes[CB_TRIAL_LENGTHS];
    bool is_out_of_memory;
};

/** The times of the probes that differ only in `x`, in the order in which they were added. */
struct cb_probe_curve {
    size_t count;
    double x[CB_MAX_CURVE_POINTS], ns[CB_MAX_CURVE_POINTS];
};

void cb_bench_deinit(struct cb_bench *bench);

void cb_add_probe(struct cb_bench *bench, enum cb_trial_length length, cb_trial *trial,
                  unsigned variant, size_t x);
struct cb_error *cb_run_trials(struct cb_bench *bench, double deadline_ns,
                               void (*show_progress)(void));

struct cb_probe_curve cb_read_curve(const struct cb_bench *bench, cb_trial *trial, unsigned variant,
                                    double quantile);
/** The first point of a curve, or NAN if it has none. */
double cb_probe_ns(const struct cb_bench *bench, cb_trial *trial, unsigned variant,
                   double quantile);
/** Interpolates, and is level beyond the ends. */
double cb_curve_at(const struct cb_probe_curve *curve, double x);
/** Where a curve rises above @p ns for the last time. 0 if it ends below, or is never below. */
double cb_curve_crossing(const struct cb_probe_curve *curve, double ns);

/** The first is finer. The second leaves out the time that other processes had. */
double cb_wall_ns(void);
double cb_thread_ns(void);
bool cb_pin_thread(int cpu);

void cb_add_source(struct cb_machine *machine, const char *format, ...) CB_PRINTF(2, 3);

#endif
