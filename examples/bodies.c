/* SPDX-License-Identifier: MIT */
/*
 * Moves the bodies of a game.
 *
 * The problem: each step needs only a position and a velocity, and fetches the rest of the record
 * along with them.
 * The fix (-DFIXED): keep the rest in a second array.
 */
#include <stdio.h>
#include <stdlib.h>

#define BODIES 1000000
#define STEPS 50

#ifndef FIXED
struct body {
    float x, y, dx, dy;
    char name[32];
    long score, owner;
};
#else
struct body {
    float x, y, dx, dy;
};

struct details {
    char name[32];
    long score, owner;
};
#endif

static void move(struct body *bodies, int count, float seconds)
{
    for (struct body *body = bodies; body < bodies + count; body++) {
        body->x += body->dx * seconds;
        body->y += body->dy * seconds;
    }
}

int main(int argc, char **argv)
{
    int count = argc > 1 ? atoi(argv[1]) : BODIES;
    if (count < 1)
        return 1;
    struct body *bodies = malloc(count * sizeof(*bodies));
#ifndef FIXED
    struct body *details = bodies;
#else
    struct details *details = malloc(count * sizeof(*details));
#endif
    if (!bodies || !details)
        exit(1);
    for (int i = 0; i < count; i++) {
        bodies[i] = (struct body){.dx = (float)(i % 5), .dy = (float)(i % 3)};
        details[i].name[0] = '\0';
        details[i].score = 0;
        details[i].owner = i % 4;
    }

    for (int step = 0; step < STEPS; step++)
        move(bodies, count, 1 / (float)(step + 30));
    int last = count - 1;
    printf("player %ld ends at %.2f, %.2f\n", details[last].owner, bodies[last].x, bodies[last].y);
    exit(0);
}
