/* SPDX-License-Identifier: MIT */
/* Misses whose object is not that of their line's first byte. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define LINES 4096
#define NODES 6000
#define ROUNDS 3
#define NOINLINE __attribute__((noinline))

typedef volatile uint64_t unaligned_word __attribute__((aligned(1)));

static char wide[LINES * 64] __attribute__((aligned(64)));
static char *small[NODES], *cleared[NODES];

static NOINLINE void touch(volatile char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i += 64)
        bytes[i]++;
}

/** Of the two lines of a read, both miss, or the first, or the second. */
static NOINLINE void straddle(void)
{
    for (size_t line = 0; line < LINES; line += 2) {
        if (line % 3)
            touch(&wide[(line + line % 3 - 1) * 64], 1);
        (void)*(unaligned_word *)&wide[line * 64 + 60];
    }
}

/** A read may begin in a block that has hit, and end in a line that is the next block's. */
static NOINLINE void visit_blocks(void)
{
    for (size_t i = 0; i < NODES; i += 2) {
        touch(small[i] + 20, 1);
        (void)*(unaligned_word *)(small[i] + 28);
        touch(cleared[i * 7 % NODES], 1);
    }
}

/** The two arrays share their bytes. */
static NOINLINE void take_turns(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        {
            char early[1 << 16];
            memset(early, 0, sizeof(early));
            touch(early, sizeof(early));
        }
        {
            char late[1 << 16];
            memset(late, 0, sizeof(late));
            touch(late, sizeof(late));
        }
    }
}

int main(void)
{
    for (size_t i = 0; i < NODES; i++) {
        small[i] = malloc(32);
        cleared[i] = calloc(1, 40 + i % 5 * 16);
    }
    for (int round = 0; round < ROUNDS; round++) {
        visit_blocks();
        straddle();
    }
    take_turns();
    return 0;
}
