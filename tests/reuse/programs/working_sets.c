/* SPDX-License-Identifier: MIT */
/* Arrays that start to fit at different cache sizes. */
#include <stdint.h>

#define ALIGNED __attribute__((aligned(4096)))
#define COUNT(array) (sizeof(array) / sizeof(*(array)))

static volatile char swept[896][64] ALIGNED, scattered[3000][64] ALIGNED;
static volatile char streamed[8192][64] ALIGNED;

static __attribute__((noinline)) void sweep(void)
{
    for (int round = 0; round < 50; round++) {
        for (unsigned line = 0; line < COUNT(swept); line++)
            swept[line][0]++;
    }
}

static __attribute__((noinline)) void scatter(void)
{
    uint64_t state = 1;
    for (unsigned i = 0; i < 8 * COUNT(streamed); i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        scattered[(state >> 40) % COUNT(scattered)][0]++;
        streamed[i / 8][i % 8] = 1;
    }
}

int main(void)
{
    sweep();
    scatter();
    return 0;
}
