/* SPDX-License-Identifier: MIT */
/* First sweeps one field of `records`, and then only the last quarter of `table`. */
#include <stdlib.h>

#define RECORDS 4096
#define TABLE (1 << 20)
#define ROUNDS 16

struct record {
    char tag;
    long weight;
    char cold[56];
    long late;
    char rest[48];
};

static volatile char table[TABLE] __attribute__((aligned(64)));

int main(void)
{
    volatile struct record *records = aligned_alloc(64, RECORDS * sizeof(*records));
    if (!records)
        return 1;
    for (int round = 0; round < 2 * ROUNDS; round++) {
        for (int i = 0; i < RECORDS; i++)
            records[i].late = i;
    }
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = TABLE / 4 * 3; i < TABLE; i += 64)
            table[i] = 1;
    }
    free((void *)records);
    return 0;
}
