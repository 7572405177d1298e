/* SPDX-License-Identifier: MIT */
/* Reads two arrays at random. Both need the same fix, but `small` misses only in L1. */
#define READS 100000

static volatile char small[96 << 10], large[8 << 20];

int main(void)
{
    unsigned state = 1;
    for (int i = 0; i < 4 * READS; i++) {
        state = state * 1664525 + 1013904223;
        (void)small[(state >> 8) % sizeof(small)];
    }
    for (int i = 0; i < READS; i++) {
        state = state * 1664525 + 1013904223;
        (void)large[(state >> 8) % sizeof(large)];
    }
    return 0;
}
