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

#define SAMPLES 262144
#define FILTERS 8

#ifndef FIXED
#define BLOCK SAMPLES
#else
#define BLOCK 2048
#endif

static float smooth(float *block, float state, float weight)
{
    for (int i = 0; i < BLOCK; i++)
        block[i] = state += (block[i] - state) * weight;
    return state;
}

int main(void)
{
    float *recording = malloc(SAMPLES * sizeof(*recording));
    if (!recording)
        return 1;
    for (int i = 0; i < SAMPLES; i++)
        recording[i] = (float)(i % 100);

    float states[FILTERS] = {0};
    for (int start = 0; start < SAMPLES; start += BLOCK) {
        for (int filter = 0; filter < FILTERS; filter++)
            states[filter] = smooth(recording + start, states[filter], 1 / (float)(filter + 2));
    }
    printf("the last sample is %.3f\n", recording[SAMPLES - 1]);
    free(recording);
    return 0;
}
