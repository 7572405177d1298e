/* SPDX-License-Identifier: MIT */
/* Phases that each use one array, so that the size at which it fits is known. */
#include <stdint.h>

#define LINE 64
#define ROWS 96
#define COLUMNS 512

struct line {
    _Alignas(LINE) char bytes[LINE];
};

static volatile struct line small[24 * 1024 / LINE], once[640 * 1024 / LINE];
static _Alignas(4096) volatile struct line medium[160 * 1024 / LINE];
static _Alignas(LINE) volatile double grid[ROWS][COLUMNS];
static volatile struct line table[64 * 1024 / LINE];

#define LENGTH(array) (sizeof(array) / sizeof(*(array)))

int main(void)
{
    for (int round = 0; round < 40; round++) { /* rounds of small */
        for (unsigned i = 0; i < LENGTH(small); i++)
            small[i].bytes[0] = 1;
    }
    for (int round = 0; round < 10; round++) {        /* rounds of medium */
        for (unsigned i = 0; i < LENGTH(medium); i++) /* sweep of medium */
            medium[i].bytes[0] = 1;
    }
    for (unsigned i = 0; i < LENGTH(once); i++)
        once[i].bytes[0] = 1;
    for (int round = 0; round < 3; round++) {              /* rounds of grid */
        for (int column = 0; column < COLUMNS; column++) { /* columns of grid */
            for (int row = 0; row < ROWS; row++)           /* rows of grid */
                grid[row][column] = 1;
        }
    }
    uint32_t random = 1;
    for (int i = 0; i < 20000; i++) {
        random = random * 1664525 + 1013904223;
        table[random >> 22].bytes[0] = 1;
    }
    return 0;
}
