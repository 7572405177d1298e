/* SPDX-License-Identifier: MIT */
/*
 * Particles drift through a wind field.
 *
 * The problem: each particle looks the wind up at a place that has nothing to do with the previous
 * particle's, so `wind` stalls. `particles` misses as often, but in an order that the prefetcher
 * follows, and the small `drag` table always hits.
 * The fix: sort the particles by cell every few steps.
 */
#include <stdio.h>
#include <stdlib.h>

#define PARTICLES 400000
#define SIDE 2048
#define SPECIES 64
#define STEPS 20

struct particle {
    float x, y, mass;
    int species;
    char label[48];
    double history[8];
};

struct vector {
    float x, y;
};

static float drag[SPECIES];

static float wrap(float position)
{
    return position >= SIDE - 1 ? position - (SIDE - 1) : position;
}

static void step(struct particle *particles, const struct vector *wind)
{
    for (struct particle *p = particles; p < particles + PARTICLES; p++) {
        struct vector push = wind[(int)p->y * SIDE + (int)p->x];
        float response = drag[p->species] / p->mass;
        p->x = wrap(p->x + push.x * response);
        p->y = wrap(p->y + push.y * response);
    }
}

int main(void)
{
    struct particle *particles = calloc(PARTICLES, sizeof(*particles));
    struct vector *wind = malloc(sizeof(*wind) * SIDE * SIDE);
    if (!particles || !wind)
        return 1;
    for (int i = 0; i < SPECIES; i++)
        drag[i] = 1 + (float)i / SPECIES;
    for (int i = 0; i < SIDE * SIDE; i++)
        wind[i] = (struct vector){(float)(i % 17), (float)(i % 13)};
    for (int i = 0; i < PARTICLES; i++) {
        particles[i].x = (float)(drand48() * (SIDE - 1));
        particles[i].y = (float)(drand48() * (SIDE - 1));
        particles[i].mass = 1 + (float)drand48();
        particles[i].species = i % SPECIES;
    }

    for (int i = 0; i < STEPS; i++)
        step(particles, wind);
    printf("the first particle ends at %.1f, %.1f\n", particles->x, particles->y);
    free(wind);
    free(particles);
    return 0;
}
