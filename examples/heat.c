/* SPDX-License-Identifier: MIT */
/*
 * Heat spreads over a plate.
 *
 * The problem: the inner loop of `relax` runs down the columns of row-major grids, so each access
 * is to a new cache line of `current` or `next`.
 * The fix (-DFIXED): exchange the two loops.
 */
#include <stdio.h>
#include <stdlib.h>

#ifndef SIDE
#define SIDE 1500
#endif
#define SWEEPS 5

static void relax(double (*to)[SIDE], double (*from)[SIDE])
{
#ifndef FIXED
    for (int x = 1; x < SIDE - 1; x++) {
        for (int y = 1; y < SIDE - 1; y++)
#else
    for (int y = 1; y < SIDE - 1; y++) {
        for (int x = 1; x < SIDE - 1; x++)
#endif
            to[y][x] = (from[y - 1][x] + from[y + 1][x] + from[y][x - 1] + from[y][x + 1]) / 4;
    }
}

int main(int argc, char **argv)
{
    int sweeps = argc > 1 ? atoi(argv[1]) : SWEEPS;
    double(*current)[SIDE] = calloc(SIDE, sizeof(*current));
    double(*next)[SIDE] = calloc(SIDE, sizeof(*next));
    if (!current || !next)
        return 1;
    for (int y = 0; y < SIDE; y++)
        current[y][0] = next[y][0] = 100;

    for (int sweep = 0; sweep < sweeps; sweep++) {
        relax(next, current);
        relax(current, next);
    }
    printf("near the hot edge: %.3f degrees\n", current[SIDE / 2][3]);
    free(next);
    free(current);
    return 0;
}
