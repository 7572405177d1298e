/* SPDX-License-Identifier: MIT */
/**
 * @file Sampling periods.
 *
 * A period that shares a factor with the length of a loop keeps sampling the same few accesses of
 * it. A prime avoids that for all but its own multiples, and a random period always does.
 */
#ifndef CB_SAMPLER_PERIOD_H
#define CB_SAMPLER_PERIOD_H

#include "base/error.h"

#define CB_MAX_PERIOD 1000000000000ULL
/** The kernel's period is constant, so a random one is made of about this many of its samples. */
#define CB_SAMPLES_PER_RANDOM_PERIOD 4

enum cb_period_mode {
    CB_PERIOD_PRIME,
    CB_PERIOD_RANDOM,
    CB_PERIOD_FIXED,
    CB_PERIOD_MODES
};

extern const char *const cb_period_mode_names[CB_PERIOD_MODES];

struct cb_period {
    enum cb_period_mode mode;
    /** The mean number of events between samples, which is what each sample stands for. */
    uint64_t mean;
    uint64_t random_state;
    /** For cb_period_advance: events until the next sample. */
    int64_t left;
    /** How many events the hardware adds, on average, to the period that it is given. */
    uint64_t jitter;
};

/** The periods that some hardware takes. */
struct cb_period_rules {
    uint64_t step, shortest, longest, jitter;
};

/** A @p requested period of 1 stays 1 in every mode: it takes every event. */
void cb_period_init(struct cb_period *period, enum cb_period_mode mode, uint64_t requested,
                    uint64_t seed);

/** As cb_period_init, where a prime period is the step times a prime. Gives the kernel's period. */
struct cb_error *cb_period_fit(struct cb_period *period, enum cb_period_mode mode,
                               uint64_t requested, uint64_t seed, struct cb_period_rules rules,
                               uint64_t *kernel_period_ret);

/** The number of events from one sample to the next. */
uint64_t cb_period_next(struct cb_period *period);

/** Counts @p events, at most half the mean, and says whether a sample is due among them. */
bool cb_period_advance(struct cb_period *period, uint64_t events);

/** The first prime at or above @p number. */
uint64_t cb_next_prime(uint64_t number);

#endif
