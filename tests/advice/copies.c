/* SPDX-License-Identifier: MIT */
/* Only a copy of whole records touches the `name` of a shape. All of a point is used in one loop.
 */
#include <string.h>

#include "tests/programs/workload.h"

#define SHAPES 8192
#define POINTS 32768
#define ROUNDS 7

static _Alignas(64) struct shape {
    long area, is_dirty, name[14];
} shapes[SHAPES], saved[SHAPES];

static volatile struct point {
    long x, y, z, w;
} points[POINTS];

static NOINLINE void save(void)
{
    for (int i = 0; i < SHAPES; i++) {
        saved[i] = shapes[i];
        __asm__ volatile("" ::"r"(saved) : "memory");
    }
}

static NOINLINE void save_at_once(void)
{
    static volatile size_t size = sizeof(shapes);
    memcpy(saved, shapes, size);
    __asm__ volatile("" ::"r"(saved) : "memory");
}

static NOINLINE void clean(void)
{
    for (volatile struct shape *shape = shapes; shape < shapes + SHAPES; shape++)
        shape->is_dirty = shape->area;
}

static NOINLINE void measure(void)
{
    for (int i = 0; i < POINTS; i++) {
        if (points[i].x >= 0)
            points[i].w = points[i].x + points[i].y + points[i].z;
    }
}

int main(int argc, char **argv)
{
    (void)argv;
    for (int round = 0; round < ROUNDS; round++) {
        if (round % 3 == 0)
            (argc > 1 ? save_at_once : save)();
        measure();
        clean();
    }
    return 0;
}
