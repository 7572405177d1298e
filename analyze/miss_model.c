/* SPDX-License-Identifier: MIT */
#include "analyze/miss_model.h"

#include <math.h>

/** Beyond this many standard deviations, a tail is taken for nothing. */
#define FAR_TAIL 12
#define MOST_POINTS 32

/** The chance that at least `ways` of so many blocks fall in a given set, of two or more. */
static double binomial_tail(double blocks, struct cb_cache_shape cache)
{
    double ways = (double)cache.ways, chance = 1 / (double)cache.sets;
    double expected = blocks * chance, odds = chance / (1 - chance);
    if (blocks < ways)
        return 0;
    if (fabs(ways - expected) > FAR_TAIL * (sqrt(expected) + 2))
        return expected > ways;
    /* The smaller tail is summed from its largest term, so nothing underflows or cancels. */
    bool upper = ways > expected;
    double in_set = upper ? ways : ways - 1;
    double term = exp(lgamma(blocks + 1) - lgamma(in_set + 1) - lgamma(blocks - in_set + 1) +
                      in_set * log(chance) + (blocks - in_set) * log1p(-chance));
    double sum = 0;
    while (term > sum * 1e-12) {
        sum += term;
        term *=
            upper ? (blocks - in_set) / (in_set + 1) * odds : in_set / (blocks - in_set + 1) / odds;
        in_set += upper ? 1 : -1;
    }
    sum = fmin(sum, 1);
    return upper ? sum : 1 - sum;
}

/** The miss ratio of distances that are spread evenly over a range. */
static double range_miss_ratio(double from, double to, struct cb_cache_shape cache)
{
    double ways = (double)cache.ways;
    if (cache.sets == 1)
        return fmin(1, fmax(0, (to + 1 - ways) / (to + 1 - from)));
    /* The chance of a miss rises over about this many blocks. */
    double rise = (double)cache.sets * sqrt(ways);
    int points = (int)fmin(MOST_POINTS, 1 + 8 * (to - from) / rise);
    double sum = 0;
    for (int i = 0; i < points; i++)
        sum += binomial_tail(round(from + (to - from) * (i + 0.5) / points), cache);
    return sum / points;
}

double cb_bin_misses(struct cb_bin bin, struct cb_cache_shape cache)
{
    double count = (double)bin.count, least = (double)bin.least, most = (double)bin.most;
    if (bin.least == CB_COLD || !cache.sets || !cache.ways)
        return count;
    if (most <= least)
        return count * range_miss_ratio(least, least, cache);
    if (cache.sets == 1 && (cache.ways <= bin.least || cache.ways > bin.most))
        return cache.ways <= bin.least ? count : 0;
    /* Two even spreads that meet at the mean, weighted so as to keep it. */
    double mean = fmin(most, fmax(least, bin.mean)), below = (most - mean) / (most - least);
    return count * (below * range_miss_ratio(least, mean, cache) +
                    (1 - below) * range_miss_ratio(mean, most, cache));
}
