/* SPDX-License-Identifier: MIT */
/* For a real PMU: three arrays get loads in the ratio 3:1:4, and only the first two can miss. */
#include "tests/programs/workload.h"

/** Each is beyond the last-level cache that one core can use. */
#define LARGE ((size_t)512 << 20)
#define SMALL 4096
#define LINE 64
#define ROUNDS 4000000

/** Links the lines into one cycle that no prefetcher follows. The size is a power of two. */
static void **link_lines(char *block, size_t size)
{
    CHECK(block);
    for (size_t line = 0, lines = size / LINE; line < lines; line++)
        *(void **)(block + line * LINE) = block + (line * 1664525 + 1013904223) % lines * LINE;
    return (void **)block;
}

static inline void **follow(void **node, int steps)
{
    while (steps--)
        node = *node;
    return node;
}

int main(void)
{
    char *often = malloc(LARGE);
    char *seldom = malloc(LARGE);
    char *cached = malloc(SMALL);
    void **first = link_lines(often, LARGE), **second = link_lines(seldom, LARGE);
    void **third = link_lines(cached, SMALL);
    /* One after another: SPE follows one operation at a time, and would miss those that overlap. */
    keep(follow(first, 3 * ROUNDS));
    keep(follow(second, ROUNDS));
    keep(follow(third, 4 * ROUNDS));
    expect("often", 3 * ROUNDS);
    expect("seldom", ROUNDS);
    return 0;
}
