/* SPDX-License-Identifier: MIT */
/*
 * Sends a recording through a chain of filters.
 *
 * The problem: each filter streams through the whole recording, which has left the cache by the
 * time that the next one starts.
 * The fix (-DFIXED): send one small block at a time through the whole chain.
 */
#include <stdio.h>
#include <stdlib.h>

#define BLOCK 2048
#define BLOCKS 8192
#define FILTERS 40

static void apply(int filter, float *block)
{
    float gain = 1 + (float)filter / 1000, bias = (float)(filter % 3 - 1);
#pragma GCC unroll 4
    for (int i = 0; i < BLOCK; i++)
        block[i] = block[i] * gain + bias;
}

int main(int argc, char **argv)
{
    int blocks = argc > 1 ? atoi(argv[1]) : BLOCKS;
    float(*recording)[BLOCK] = blocks > 0 ? malloc(blocks * sizeof(*recording)) : NULL;
    if (!recording)
        return 1;
    for (int block = 0; block < blocks; block++) {
        for (int i = 0; i < BLOCK; i++)
            recording[block][i] = (float)(i % 128);
    }

#ifndef FIXED
    for (int filter = 0; filter < FILTERS; filter++) {
        for (int block = 0; block < blocks; block++)
#else
    for (int block = 0; block < blocks; block++) {
        for (int filter = 0; filter < FILTERS; filter++)
#endif
            apply(filter, recording[block]);
    }
    printf("the last sample is %.3f\n", recording[blocks - 1][BLOCK - 1]);
    free(recording);
    return 0;
}
