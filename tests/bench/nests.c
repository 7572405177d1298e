/* SPDX-License-Identifier: MIT */
/* Loop nests for the benchmarks of traces: `nests multiply|stencil|blocks REPEATS`. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    ORDER = 256,
    SIDE = 64,
    BLOCK = 5,
    BLOCKS = 4096
};

double left[ORDER][ORDER], right[ORDER][ORDER], product[ORDER][ORDER];
double grids[2][SIDE][SIDE][SIDE];
double blocks[BLOCKS][BLOCK][BLOCK], vectors[BLOCKS][BLOCK], sums[BLOCKS][BLOCK];

static void multiply(void)
{
    for (int i = 0; i < ORDER; i++) {
        for (int j = 0; j < ORDER; j++) {
            for (int k = 0; k < ORDER; k++)
                product[i][j] += left[i][k] * right[k][j];
        }
    }
}

static void relax(double (*to)[SIDE][SIDE], double (*from)[SIDE][SIDE])
{
    for (int i = 1; i < SIDE - 1; i++) {
        for (int j = 1; j < SIDE - 1; j++) {
            for (int k = 1; k < SIDE - 1; k++)
                to[i][j][k] = (from[i - 1][j][k] + from[i + 1][j][k] + from[i][j - 1][k] +
                               from[i][j + 1][k] + from[i][j][k - 1] + from[i][j][k + 1]) /
                              6;
        }
    }
}

static void stencil(void)
{
    for (int step = 0; step < 20; step++)
        relax(grids[step % 2], grids[1 - step % 2]);
}

/* Inner loops this short are the hard case for speed. */
static void multiply_blocks(void)
{
    for (int step = 0; step < 150; step++) {
        for (int b = 0; b < BLOCKS; b++) {
            for (int i = 0; i < BLOCK; i++) {
                for (int j = 0; j < BLOCK; j++)
                    sums[b][i] += blocks[b][i][j] * vectors[b][j];
            }
        }
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } nests[] = {{"multiply", multiply}, {"stencil", stencil}, {"blocks", multiply_blocks}};
    for (size_t i = 0; argc == 3 && i < sizeof(nests) / sizeof(nests[0]); i++) {
        if (strcmp(argv[1], nests[i].name) != 0)
            continue;
        for (long repeats = strtol(argv[2], NULL, 10); repeats > 0; repeats--)
            nests[i].run();
        return 0;
    }
    fputs("usage: nests multiply|stencil|blocks REPEATS\n", stderr);
    return 2;
}
