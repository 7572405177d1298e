/* SPDX-License-Identifier: MIT */
/*
 * Updates the air temperature of a weather model from its sources of heat.
 *
 * The problem: the 14 arrays are a power of two long, so the cells that one round uses all fall in
 * the same cache set, and evict each other before their neighbours are used.
 * The fix (-DFIXED): make each array two lines longer.
 */
#include <stdio.h>
#include <stdlib.h>

#define CELLS 16384
#define HOURS 2000

#ifndef FIXED
#define LENGTH CELLS
#else
#define LENGTH (CELLS + 16)
#endif

double temperature[LENGTH], sunlight[LENGTH], cloud[LENGTH], albedo[LENGTH], ground[LENGTH];
double wind[LENGTH], sea[LENGTH], coast[LENGTH], rain[LENGTH], humidity[LENGTH];
double snow[LENGTH], thaw[LENGTH], city[LENGTH], density[LENGTH];

static void advance(void)
{
    for (int i = 0; i < CELLS; i++) {
        double heat = sunlight[i] * (1 - cloud[i]) * (1 - albedo[i]) + city[i];
        heat += wind[i] * (ground[i] - temperature[i]) + coast[i] * (sea[i] - temperature[i]);
        heat -= rain[i] * (1 - humidity[i]) + snow[i] * thaw[i];
        temperature[i] += heat / density[i];
    }
}

int main(int argc, char **argv)
{
    int hours = argc > 1 ? atoi(argv[1]) : HOURS;
    for (int i = 0; i < CELLS; i++) {
        sunlight[i] = i % 7;
        wind[i] = 0.1;
        density[i] = 12;
    }
    for (int hour = 0; hour < hours; hour++)
        advance();
    printf("in the end: %.2f degrees\n", temperature[CELLS / 2]);
    return 0;
}
