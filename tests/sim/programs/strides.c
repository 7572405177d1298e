/* SPDX-License-Identifier: MIT */
/* Each array is walked in one way, which unrolling and vectorising must not disguise. */
#include "tests/programs/workload.h"

#define SIDE 400
#define LENGTH (1 << 17)
#define LATE_LENGTH 20000

struct pair {
    long first, second;
};

double sums[LENGTH], terms[LENGTH], factors[LENGTH];
long by_columns[SIDE][SIDE], short_rows[LENGTH / 4][40], backwards[LENGTH], scattered[LENGTH];
struct pair pairs[LENGTH], late[8][LATE_LENGTH];
static volatile long result;

static NOINLINE void multiply_and_add(void)
{
    for (int i = 0; i < LENGTH; i++)
        sums[i] += terms[i] * factors[i];
}

/** A chain that cannot be vectorised or reordered. */
static inline long mix(long hash, long value)
{
    return (hash ^ value) * 31;
}

static NOINLINE long walk(int width)
{
    long hash = 0;
    for (int column = 0; column < SIDE; column++) {
        for (int row = 0; row < SIDE; row++)
            hash = mix(hash, by_columns[row][column]);
    }
    for (size_t row = 0; row < COUNT(short_rows); row++) {
#pragma GCC unroll 1
        for (int column = 0; column < width; column++)
            hash = mix(hash, short_rows[row][column]);
    }
    for (int i = LENGTH; i-- > 0;)
        hash = mix(hash, backwards[i]);
    for (int i = 0; i < LENGTH; i++)
        hash = mix(mix(hash, pairs[i].first), pairs[i].second);
    uint64_t state = 1;
    for (int i = 0; i < LENGTH; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        hash = mix(hash, scattered[(state >> 40) % LENGTH]);
    }
    return hash;
}

/** Each copy is a short loop of its own. */
static inline __attribute__((always_inline)) void walk_briefly(int row)
{
    long hash = 0;
    for (int i = 0; i < LATE_LENGTH; i++)
        hash = mix(hash, late[row][i].first);
    result = hash;
}

int main(int argc, char **argv)
{
    (void)argv;
    static volatile int width = 5;
    multiply_and_add();
    result = walk(width);
    if (argc < 2)
        return 0;
    for (int i = 0; i < 8000000; i++)
        result = i;
#pragma GCC unroll 8
    for (int row = 0; row < 8; row++)
        walk_briefly(row);
    return 0;
}
