/* SPDX-License-Identifier: MIT */
#include "sampler/period.h"

#include <inttypes.h>

#include "base/hash.h"

const char *const cb_period_mode_names[CB_PERIOD_MODES] = {"prime", "random", "fixed"};

uint64_t cb_next_prime(uint64_t number)
{
    if (number <= 2)
        return 2;
    for (number |= 1;; number += 2) {
        uint64_t divisor = 3;
        while (divisor * divisor <= number && number % divisor)
            divisor += 2;
        if (divisor * divisor > number)
            return number;
    }
}

void cb_period_init(struct cb_period *period, enum cb_period_mode mode, uint64_t requested,
                    uint64_t seed)
{
    bool rounded = mode == CB_PERIOD_PRIME && requested > 1;
    *period = (struct cb_period){
        .mode = mode, .mean = rounded ? cb_next_prime(requested) : requested, .random_state = seed};
    period->left = (int64_t)cb_period_next(period);
}

static uint64_t step_times_prime(uint64_t requested, struct cb_period_rules rules)
{
    uint64_t steps = (requested + rules.step - 1) / rules.step;
    if (steps == 1)
        return rules.step;
    /* Just below the limit, the next prime may lie beyond it. */
    while (cb_next_prime(steps) * rules.step > rules.longest)
        steps--;
    return cb_next_prime(steps) * rules.step;
}

struct cb_error *cb_period_fit(struct cb_period *period, enum cb_period_mode mode,
                               uint64_t requested, uint64_t seed, struct cb_period_rules rules,
                               uint64_t *kernel_period_ret)
{
    bool random = mode == CB_PERIOD_RANDOM;
    uint64_t parts = random ? CB_SAMPLES_PER_RANDOM_PERIOD : 1;
    if (requested < rules.shortest * parts || requested > rules.longest)
        return cb_error_create("the hardware cannot sample at a %speriod of %" PRIu64
                               "; give a --period from %" PRIu64 " to %" PRIu64,
                               random ? "random " : "", requested, rules.shortest * parts,
                               rules.longest);
    if (mode == CB_PERIOD_FIXED && requested % rules.step)
        return cb_error_create("the hardware's period is a multiple of %" PRIu64
                               "; try --period %" PRIu64,
                               rules.step, cb_align_up(requested, rules.step));
    *kernel_period_ret =
        mode == CB_PERIOD_FIXED ? requested : step_times_prime(requested / parts, rules);
    *period = (struct cb_period){.mode = mode,
                                 .mean = random ? requested : *kernel_period_ret + rules.jitter,
                                 .random_state = seed,
                                 .jitter = rules.jitter};
    period->left = (int64_t)cb_period_next(period);
    return NULL;
}

uint64_t cb_period_next(struct cb_period *period)
{
    if (period->mode != CB_PERIOD_RANDOM)
        return period->mean;
    uint64_t spread = period->mean / 2;
    return period->mean - spread + cb_random_below(&period->random_state, 2 * spread + 1);
}

bool cb_period_advance(struct cb_period *period, uint64_t events)
{
    period->left -= (int64_t)(events + period->jitter);
    if (period->left > 0)
        return false;
    period->left += (int64_t)cb_period_next(period);
    return true;
}
