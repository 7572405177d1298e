/* SPDX-License-Identifier: MIT */
/* Accesses that resemble a problem but need other advice, or none. For L1=32K:8:64,L2=256K:8:64. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "tests/programs/workload.h"

/** Scattered over a little more than L1, so some of its misses are conflicts by definition. */
static void nearly_fits(void)
{
    enum {
        LINES = 2048,
        USED = 500
    };
    static volatile char table[LINES][64];
    static unsigned short used[USED];
    for (int i = 0; i < USED; i++)
        used[i] = lrand48() % LINES;
    for (int round = 0; round < 400; round++) {
        for (int i = 0; i < USED; i++)
            table[used[i]][0]++;
    }
}

static void transpose(void)
{
    enum {
        SIDE = 601
    };
    static volatile double from[SIDE][SIDE], to[SIDE][SIDE];
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++)
            to[x][y] += from[y][x];
    }
}

static void list_in_order(void)
{
    enum {
        NODES = 40000
    };
    static struct node {
        struct node *next;
        long value;
    } nodes[NODES];
    for (int i = 1; i < NODES; i++)
        nodes[i - 1].next = &nodes[i];
    for (int round = 0; round < 8; round++) {
        for (volatile struct node *node = nodes; node; node = node->next)
            node->value++;
    }
}

/** Most steps are to the next element, and yet the misses come from the jumps between rows. */
static void short_rows(void)
{
    enum {
        ROWS = 16384
    };
    static volatile double rows[ROWS][8] __attribute__((aligned(64)));
    for (int i = 0; i < 50000; i++) {
        long row = lrand48() % ROWS;
        for (volatile int x = 0; x < 8; x++)
            rows[row][x] += 1;
    }
}

static void many_planes(void)
{
    enum {
        CELLS = 4096
    };
    static volatile float planes[12][CELLS];
#define FOUR(first)                                                                                \
    planes[first][i] + planes[(first) + 1][i] + planes[(first) + 2][i] + planes[(first) + 3][i]
    for (int round = 0; round < 8; round++) {
        for (int i = 0; i < CELLS; i++)
            planes[0][i] = FOUR(0) + FOUR(4) + FOUR(8);
    }
}

static _Alignas(64) atomic_long counters[8];
static pthread_barrier_t turn;

static void *count(void *counter)
{
    for (int i = 0; i < 300; i++) {
        atomic_fetch_add((atomic_long *)counter, 1);
        pthread_barrier_wait(&turn);
    }
    return NULL;
}

static void share(int other)
{
    pthread_t thread;
    CHECK(pthread_barrier_init(&turn, NULL, 2) == 0);
    CHECK(pthread_create(&thread, NULL, count, &counters[other]) == 0);
    count(&counters[0]);
    pthread_join(thread, NULL);
}

/** Each process faults its block in once. */
static void many_processes(void)
{
    enum {
        BYTES = 1 << 20
    };
    for (int i = 0; i < 8; i++) {
        if (fork() == 0) {
            volatile char *block = malloc(BYTES);
            CHECK(block);
            for (int offset = 0; offset < BYTES; offset += 4096)
                block[offset] = 1;
            exit(0);
        }
        wait(NULL);
    }
}

/** Only the allocator follows pointers: through blocks that were freed in no order. */
static void free_lists(void)
{
    enum {
        BLOCKS = 1 << 14
    };
    static void *volatile cells[BLOCKS];
    for (unsigned round = 0; round < 3; round++) {
        for (unsigned i = 0; i < BLOCKS; i++) {
            cells[i] = malloc(200);
            /* Keeps free neighbours from merging. */
            if (!round)
                keep(malloc(8));
        }
        for (unsigned i = 0; i < BLOCKS; i++)
            free(cells[(i * i + i) / 2 % BLOCKS]);
    }
}

/** The ring is both followed and indexed at random, and the table is only indexed. */
static void shared_fix(void)
{
    enum {
        SLOTS = 1 << 17,
        STEPS = 100000
    };
    static void *ring[SLOTS];
    static volatile long table[SLOTS];
    for (unsigned i = 0; i < SLOTS; i++)
        ring[i] = &ring[(i * 1664525 + 1013904223) % SLOTS];
    void **at = ring;
    for (unsigned i = 0; i < 3 * STEPS / 2; i++)
        at = *at;
    keep(at);
    for (unsigned i = 0, seed = 1; i < STEPS; i++) {
        seed = seed * 1664525 + 1013904223;
        keep(ring[seed >> 15]);
        table[(seed >> 8) % SLOTS]++;
    }
}

static void true_sharing(void)
{
    share(0);
}

static void neighbours(void)
{
    share(1);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {{"nearly_fits", nearly_fits},       {"transpose", transpose},
                 {"list_in_order", list_in_order},   {"short_rows", short_rows},
                 {"many_planes", many_planes},       {"true_sharing", true_sharing},
                 {"many_processes", many_processes}, {"neighbours", neighbours},
                 {"free_lists", free_lists},         {"shared_fix", shared_fix}};
    for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(*cases); i++) {
        if (strcmp(argv[1], cases[i].name) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}
