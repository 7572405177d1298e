/* SPDX-License-Identifier: MIT */
/* Starts counting within a loop, and has the allocator copy and clear blocks of its own heap. */
#include <malloc.h>
#include <stdlib.h>

#include "include/cacheblame.h"

#define SIZE 600000

static void *volatile sink;

int main(void)
{
    mallopt(M_MMAP_THRESHOLD, 16 * SIZE);
    for (volatile int round = 0; round < 3; round++) {
        if (round == 1)
            CACHEBLAME_START();
    }
    char *copied = malloc(SIZE), *fence = malloc(100);
    sink = fence;
    sink = copied = realloc(copied, 2UL * SIZE);
    char *cleared = calloc(SIZE, 1);
    sink = cleared;
    free(cleared);
    free(copied);
    free(fence);
    return 0;
}
