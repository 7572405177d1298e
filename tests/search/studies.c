/* SPDX-License-Identifier: MIT */
/*
 * studies SCENARIO: reads arrays a line at a time, in set proportions. Each array is larger than a
 * 2 MB cache, so every read misses.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LINE 64
#define SIZE (4 << 20)
#define ARRAYS 7
#define NODES 100000

/* In this order in memory, so that a to d are the lower half, and e and f the upper. */
static char a[SIZE], b[SIZE], c[SIZE], d[SIZE], e[2 * SIZE], f[SIZE], g[SIZE];

static const volatile char *arrays[ARRAYS] = {a, b, c, d, e, f, g};
static size_t positions[ARRAYS];

static void run(long rounds, const int reads[ARRAYS])
{
    for (long round = 0; round < rounds; round++) {
        for (int array = 0; array < ARRAYS; array++) {
            size_t position = positions[array];
            for (int i = 0; i < reads[array]; i++, position += LINE)
                (void)(*(volatile char *)&positions[array] = arrays[array][position % SIZE]);
            positions[array] = position;
        }
    }
}

struct node {
    struct node *next;
    char payload[104];
};

static long walk(const struct node *list, int times)
{
    long length = 0;
    while (times--) {
        for (const volatile struct node *node = list; node; node = node->next)
            length++;
    }
    return length;
}

static long walk_lists(int interleaved)
{
    struct node *lists[2] = {NULL, NULL};
    for (int i = 0; i < 2 * NODES; i++) {
        if (interleaved ? i % 2 : i < NODES) {
            struct node *busy_node = malloc(sizeof(*busy_node));
            busy_node->next = lists[0];
            lists[0] = busy_node;
        } else {
            struct node *quiet_node = calloc(1, sizeof(*quiet_node));
            quiet_node->next = lists[1];
            lists[1] = quiet_node;
        }
    }
    long length = 0;
    for (int round = 0; round < 12; round++)
        length += walk(lists[0], 3) + walk(lists[1], 1);
    return length;
}

/** One array is on the stack, and another is freed and allocated again elsewhere all the time. */
static void move_about(void)
{
    char local[SIZE];
    arrays[0] = local;
    char *previous = NULL;
    for (int turn = 0; turn < 10; turn++) {
        char *moving = malloc(SIZE);
        free(previous);
        arrays[1] = previous = moving;
        run(40000, (int[ARRAYS]){3, 6, 1});
    }
    free(previous);
    arrays[0] = arrays[1] = NULL;
}

int main(int argc, char **argv)
{
    const char *scenario = argc > 1 ? argv[1] : "";
    if (!strcmp(scenario, "tomcatv")) {
        run(argc > 2 ? strtol(argv[2], NULL, 10) : 600000, (int[ARRAYS]){9, 9, 6, 4, 4, 4, 4});
    } else if (!strcmp(scenario, "figure2")) {
        run(100000, (int[ARRAYS]){2, 3, 4, 3, 7, 1});
    } else if (!strcmp(scenario, "graded")) {
        run(100000, (int[ARRAYS]){5, 13, 3, 9, 1, 11, 7});
    } else if (!strcmp(scenario, "applu")) {
        for (int step = 0; step < 150; step++) {
            run(2000, (int[ARRAYS]){13, 12, 11, 2});
            run(2000, (int[ARRAYS]){0, 0, 0, 7, 4});
        }
    } else if (!strcmp(scenario, "su2cor")) {
        run(150000, (int[ARRAYS]){6, 4});
        run(350000, (int[ARRAYS]){0, 0, 0, 0, 0, 9, 1});
    } else if (!strcmp(scenario, "moving")) {
        move_about();
    } else {
        printf("%ld\n", walk_lists(!strcmp(scenario, "interleaved")));
    }
    return 0;
}
