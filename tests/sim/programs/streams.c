/* SPDX-License-Identifier: MIT */
/* Loops whose streams are known. Volatile keeps each reference one instruction. */
#include <stdint.h>
#include <stdlib.h>

#include "include/cacheblame.h"

#define SIDE 70
#define ITEMS (1 << 16)
#define PIECE 6
#define NODES 1000

#define KERNEL __attribute__((noinline)) static void

static volatile double left[SIDE][SIDE + 2], right[SIDE][SIDE], product[SIDE][SIDE];
static volatile double table[ITEMS], pieces[ITEMS], triangle[SIDE];
static volatile long marked[1000];

static uint32_t chance(uint64_t *state)
{
    *state = *state * 6364136223846793005ULL + 1442695040888963407ULL;
    return *state >> 40;
}

KERNEL multiply(void)
{
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++) {
            for (int k = 0; k < SIDE; k++)
                product[i][j] = left[i][k] * right[k][j] + product[i][j];
        }
    }
}

KERNEL gather(void)
{
    uint64_t state = 1;
    for (int i = 0; i < ITEMS; i++)
        (void)table[chance(&state) % ITEMS];
}

KERNEL gather_pieces(void)
{
    uint64_t state = 2;
    for (int i = 0; i < ITEMS / 2; i++) {
        size_t start = chance(&state) % (ITEMS / 8);
        for (int k = 0; k < PIECE; k++)
            (void)pieces[8 * start + k];
    }
}

KERNEL walk_triangle(void)
{
    for (int i = 3; i < SIDE; i++) {
        for (int k = 0; k < i; k++)
            (void)triangle[k];
    }
}

KERNEL fill(volatile long *node)
{
    *node = 1;
}

/** One stream in memory, through blocks of two sites that do not exist when it begins. */
KERNEL build(void)
{
    for (int i = 0; i < NODES; i++) {
        long *early = malloc(200);
        fill(early);
    }
    for (int i = 0; i < 2 * NODES; i++) {
        long *late = malloc(200);
        fill(late);
    }
}

/** One stream, of which the marks leave 300 accesses. */
KERNEL mark(void)
{
    for (int i = 0; i < 1000; i++) {
        if (i == 200)
            CACHEBLAME_START();
        if (i == 500)
            CACHEBLAME_STOP();
        fill(&marked[i]);
    }
}

int main(int argc, char **argv __attribute__((unused)))
{
    if (argc > 1) {
        mark();
        return 0;
    }
    multiply();
    gather();
    gather_pieces();
    walk_triangle();
    build();
    return 0;
}
