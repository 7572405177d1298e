/* SPDX-License-Identifier: MIT */
/* The program in the fixtures of traces. Without WITH_HEAP it needs no libc, and starts at `run`.
 */
#include <stdlib.h>

#ifndef ROUNDS
#define ROUNDS 4
#endif
#define LINES 512
#define LINE 64

static volatile char grid[LINES * LINE] __attribute__((aligned(LINE))), table[LINES * LINE];

__attribute__((noinline)) static void walk(volatile char *lines)
{
    for (long i = 0; i < LINES; i++)
        lines[i * LINE] = 1;
}

__attribute__((noinline)) static void scatter(unsigned *state)
{
    volatile char counts[2048];
    for (int i = 0; i < 100; i++) {
        *state = *state * 1664525 + 1013904223;
        if (*state >> 31)
            table[(*state >> 12) % sizeof(table)]++;
        else
            counts[i] = table[i];
    }
    table[0] = counts[0];
}

#ifdef WITH_HEAP
int main(void)
{
    unsigned state = 1;
    void *kept[ROUNDS * 8] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        walk(grid);
        char *column = aligned_alloc(LINE, sizeof(grid));
        walk(column);
        scatter(&state);
        for (int i = 0; i < ROUNDS * 8; i++) {
            free(kept[i * 7 % (ROUNDS * 8)]);
            kept[i * 7 % (ROUNDS * 8)] = malloc(16 + 24 * ((i + round) % 5));
        }
        free(realloc(column, 2 * sizeof(grid)));
    }
    return !kept[0];
}
#else
void run(void)
{
    unsigned state = 1;
    for (int round = 0; round < ROUNDS; round++) {
        walk(grid);
        scatter(&state);
    }
    /* exit(0). The tracer runs only on x86-64. */
    __asm__ volatile("syscall" : : "a"(60), "D"(0));
}
#endif
