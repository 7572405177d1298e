/* SPDX-License-Identifier: MIT */
/** @file A library with something for every kind of question. It is never run. */
#include <stdlib.h>

struct particle {
    char tag;
    double mass;
};

struct particle fixed[100], *particles;
__thread struct particle mine[8];

void consume(void *data);

static inline __attribute__((always_inline)) void weigh(struct particle *all, int count)
{
    for (int i = 0; i < count; i++)
        all[i].mass += mine[i % 8].mass;
}

void simulate(int count)
{
    struct particle buffer[200];
    particles = malloc(count * sizeof(struct particle));
    for (int round = 0; round < count; round++) {
        struct particle scratch[count];
        consume(scratch);
        weigh(particles, count);
        consume(buffer);
    }
}
