/* SPDX-License-Identifier: MIT */
/*
 * Walks an array of a given size in a given way, so that it is known where its lines come from.
 * Usage: levels sweep|gather|chase|recurse KILOBYTES MILLISECONDS
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

#include "include/cacheblame.h"

struct line {
    struct line *next;
    uint64_t words[7];
};

#define STEPS (1 << 18)

static uint64_t state = 1;

static size_t random_below(size_t bound)
{
    state = state * 6364136223846793005 + 1442695040888963407;
    return (state >> 32) * bound >> 32;
}

/** A full-period generator modulo a power of two visits each line once, in no order. */
static void link_at_random(struct line *lines, size_t count)
{
    for (size_t i = 0; i < count; i++)
        lines[i] = (struct line){&lines[(i * 1664525 + 1013904223) & (count - 1)], {i}};
}

static uint64_t sweep(const struct line *lines, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        sum += (uintptr_t)lines[i].next & 1;
        for (int word = 0; word < 7; word++)
            sum += lines[i].words[word];
    }
    return sum;
}

static uint64_t gather(const struct line *lines, size_t count)
{
    uint64_t sum = 0;
    for (int i = 0; i < STEPS; i++)
        sum += lines[random_below(count)].words[0];
    return sum;
}

static const struct line *chase(const struct line *line)
{
    for (int i = 0; i < STEPS; i++)
        line = line->next;
    return line;
}

/** Has no loop, and sets no flags but in its first test. */
static __attribute__((noinline)) const struct line *recurse(const struct line *line, int depth)
{
    if (!depth)
        return line->next;
    line = recurse(recurse(line, depth - 1), depth - 1);
    __asm__ volatile("" : "+r"(line));
    return line;
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY, 0, 0, 0);
    size_t count = strtoul(argv[2], NULL, 10) * 1024 / sizeof(struct line);
    struct line *lines = aligned_alloc(sizeof(*lines), count * sizeof(*lines));
    if (!lines)
        return 1;
    link_at_random(lines, count);
    /* The kernel has just cleared each page that the linking touched, so those lines were cached.
     */
    CACHEBLAME_START();
    const struct line *at = lines;
    volatile uint64_t sum = 0;
    for (clock_t end = clock() + strtol(argv[3], NULL, 10) * (CLOCKS_PER_SEC / 1000);
         clock() < end;) {
        if (strcmp(argv[1], "gather") == 0)
            sum += gather(lines, count);
        else if (strcmp(argv[1], "chase") == 0)
            sum += (at = chase(at))->words[0];
        else if (strcmp(argv[1], "recurse") == 0)
            sum += (at = recurse(at, 24))->words[0];
        else
            for (size_t done = 0; done < STEPS; done += count)
                sum += sweep(lines, count);
    }
    free(lines);
    return 0;
}
