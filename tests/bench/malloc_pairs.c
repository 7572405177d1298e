/* SPDX-License-Identifier: MIT */
/* malloc_pairs [PAIRS]: allocates and frees small blocks eight calls deep, and does little else. */
#include <stdio.h>
#include <stdlib.h>

#define DEPTH 8
#define LIVE_BLOCKS 64

static char *volatile blocks[LIVE_BLOCKS];

static __attribute__((noinline)) long descend(int depth, long turn)
{
    if (depth > 1) {
        long result = descend(depth - 1, turn);
        /* Keeps the call from becoming a loop. */
        __asm__ volatile("" : "+r"(result));
        return result;
    }
    free(blocks[turn % LIVE_BLOCKS]);
    char *block = malloc(16 + turn % 7 * 24);
    block[0] = (char)turn;
    blocks[turn % LIVE_BLOCKS] = block;
    return block[0];
}

int main(int argc, char **argv)
{
    long pairs = argc > 1 ? strtol(argv[1], NULL, 10) : 5000000, sum = 0;
    for (long turn = 0; turn < pairs; turn++)
        sum += descend(DEPTH, turn);
    printf("%ld\n", sum);
    return 0;
}
