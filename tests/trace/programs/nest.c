/* SPDX-License-Identifier: MIT */
/* Loops whose stride patterns and misses can be worked out by hand. */
#include <stdint.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))
#define WORDS 8192

static volatile uint64_t cube[4][130][36] __attribute__((aligned(64)));
static volatile uint64_t phased[WORDS] __attribute__((aligned(64)));
static volatile uint64_t woven[WORDS] __attribute__((aligned(64)));
static volatile uint64_t table[WORDS] __attribute__((aligned(64)));

static NOINLINE void sweep(volatile uint64_t *words)
{
    for (size_t i = 0; i < WORDS; i++)
        words[i] = i;
}

static NOINLINE void nest(void)
{
    for (size_t plane = 0; plane < 4; plane++) {
        for (size_t row = 0; row < 128; row++) {
            for (size_t column = 0; column < 32; column += 2)
                cube[plane][row][column] = 1;
        }
    }
}

static NOINLINE void alternate(size_t rounds)
{
    for (size_t i = 0, at = 0; i < rounds; at += i < 100 ? 1 : 3, i++)
        phased[at] = 1;
}

static NOINLINE void repeat_phases(size_t rounds)
{
    for (size_t i = 0, at = 0; i < rounds; at += i % 17 < 10 ? 1 : 3, i++)
        woven[at] = 1;
}

static NOINLINE void scatter(void)
{
    uint64_t state = 1;
    for (size_t i = 0; i < 3000; i++) {
        state = state * 6364136223846793005 + 1442695040888963407;
        table[(state >> 40) % WORDS] = 1;
    }
}

int main(int argc, char **argv)
{
    (void)argv;
    uint64_t *words = aligned_alloc(64, WORDS * sizeof(*words));
    if (!words)
        return 1;
    sweep(words);
    nest();
    alternate(170 * (size_t)argc);
    repeat_phases(170 * (size_t)argc);
    scatter();
    free(words);
    /* It gets the same addresses. */
    volatile uint64_t *later = malloc(WORDS * sizeof(*later));
    for (size_t i = 0; later && i < WORDS / 2; i++)
        later[i + 64] = i;
    free((void *)later);
    return 0;
}
