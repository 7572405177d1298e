/* SPDX-License-Identifier: MIT */
/*
 * Ranks web pages by the links that lead to them.
 *
 * The problem: the links are in the order in which they were found, so each one adds to a score
 * far from the one before.
 * The fix (-DFIXED): sort the links by target, once.
 */
#include <stdio.h>
#include <stdlib.h>

#ifndef PAGES
#define PAGES 3000000
#endif
#define LINKS (PAGES / 2)
#define ROUNDS 100

struct link {
    int target;
    float weight;
};

#ifdef FIXED
static int compare_targets(const void *left, const void *right)
{
    return ((const struct link *)left)->target - ((const struct link *)right)->target;
}
#endif

static void spread(const struct link *links, double *scores, double damping)
{
    for (int i = 0; i < LINKS; i++)
        scores[links[i].target] += links[i].weight * damping;
}

int main(int argc, char **argv)
{
    int rounds = argc > 1 ? atoi(argv[1]) : ROUNDS;
    struct link *links = malloc(LINKS * sizeof(*links));
    double *scores = calloc(PAGES, sizeof(*scores));
    if (!links || !scores)
        exit(1);
    for (int i = 0; i < LINKS; i++)
        links[i] = (struct link){(int)(lrand48() % PAGES), (float)(i % 4 + 1)};
    int first = links->target;

#ifdef FIXED
    qsort(links, LINKS, sizeof(*links), compare_targets);
#endif
    for (int round = 0; round < rounds; round++)
        spread(links, scores, 1.0 / (round + 1));
    printf("page %d scores %.3f\n", first, scores[first]);
    free(scores);
    free(links);
    return 0;
}
