/* SPDX-License-Identifier: MIT */
/* Two functions with the same code, for a linker to fold, and wrappers for thin debug information.
 */
#include <stdlib.h>

#define APART __attribute__((noinline))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

struct team {
    int *players;
};

struct shop {
    float *prices;
};

volatile size_t size = 30000;

APART void fill_team(struct team *team)
{
    team->players = malloc(size);
}

APART void fill_shop(struct shop *shop)
{
    shop->prices = malloc(size);
}

APART double *zeros(size_t count)
{
    double *cells;
    cells = calloc(count, sizeof(*cells));
    KEEP(cells);
    return cells;
}

APART void provide(size_t bytes, long **to)
{
    *to = malloc(bytes);
}

int main(void)
{
    struct team home;
    struct shop bakery;
    fill_team(&home);
    fill_shop(&bakery);
    double *heat = zeros(size);
    KEEP(heat);
    long *counts;
    provide(size, &counts);
    KEEP(counts);
    return !home.players || !bakery.prices;
}
