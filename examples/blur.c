/* SPDX-License-Identifier: MIT */
/*
 * Blurs a strip of an image vertically, one column after another.
 *
 * The problem: a row is 4,096 bytes, so a whole column falls in one cache set. It would fit in the
 * cache, and serve the next 15 columns too, if it were spread over the sets.
 * The fix (-DFIXED): make each row one line longer.
 */
#include <stdio.h>
#include <stdlib.h>

#define WIDTH 1024
#define HEIGHT 256
#define ROUNDS 100

#ifndef FIXED
#define PITCH WIDTH
#else
#define PITCH (WIDTH + 16)
#endif

static void blur_column(float (*image)[PITCH], int x)
{
    float average = image[0][x];
    for (int y = 1; y < HEIGHT; y++) {
        average += (image[y][x] - average) / 4;
        image[y][x] = average;
    }
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : ROUNDS;
    float(*image)[PITCH] = malloc(HEIGHT * sizeof(*image));
    if (!image)
        return 1;
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++)
            image[y][x] = (float)((x ^ y) & 255);
    }
    for (int round = 0; round < rounds; round++) {
        for (int x = 0; x < WIDTH; x++)
            blur_column(image, x);
    }
    printf("in the middle: %.2f\n", image[HEIGHT / 2][WIDTH / 2]);
    free(image);
    return 0;
}
