/* SPDX-License-Identifier: MIT */
#include "sampler/period.h"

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

uint64_t cb_period_next(struct cb_period *period)
{
    if (period->mode != CB_PERIOD_RANDOM)
        return period->mean;
    uint64_t spread = period->mean / 2;
    return period->mean - spread + cb_random_below(&period->random_state, 2 * spread + 1);
}

bool cb_period_advance(struct cb_period *period, uint64_t events)
{
    period->left -= (int64_t)events;
    if (period->left > 0)
        return false;
    period->left += (int64_t)cb_period_next(period);
    return true;
}
