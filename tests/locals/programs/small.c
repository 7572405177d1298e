/* SPDX-License-Identifier: MIT */
/* Neighbours within a word of TLS, records, and an array in a function that is called often. */
#include "tests/programs/workload.h"

static __thread volatile char flag, mark;
static __thread volatile short count;
static __thread volatile struct pair {
    int hits, misses;
} totals[2000];

NOINLINE static void often(int index)
{
    volatile char scratch[1024];
    scratch[index % 1024] = 1;
    (void)sizeof(scratch);
}

int main(void)
{
    volatile struct pair pairs[2000];
    (void)sizeof(pairs);
    for (int i = 0; i < 20000; i++) {
        often(i);
        flag = 1;
        count = 1;
        if (i % 2)
            mark = 1;
        totals[i % 2000].misses = 1;
        pairs[i % 2000].hits = 1;
    }
    expect("scratch (in often)", 20000);
    expect("flag", 20000);
    expect("count", 20000);
    expect("mark", 10000);
    expect("totals", 20000);
    expect("pairs (in main)", 20000);
    return 0;
}
