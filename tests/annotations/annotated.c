/* SPDX-License-Identifier: MIT */
/* Uses cacheblame.h in the way that its argument names. Only `poke` makes the accesses that count.
 */
#include <sys/wait.h>

#include <cacheblame.h>

#include "tests/programs/workload.h"

#define UNIT ((size_t)4096)

struct node {
    char key[UNIT], payload[UNIT];
};

struct pool {
    char *next;
};

static char table[64 * UNIT] __attribute__((aligned(UNIT)));

/** Each is one access, and one page fault. */
static NOINLINE void poke(char *at, int times)
{
    while (times--) {
        madvise((void *)((uintptr_t)at / UNIT * UNIT), UNIT, MADV_DONTNEED);
        *(volatile char *)at = 1;
    }
}

static NOINLINE char *take(struct pool *pool, size_t size)
{
    char *block = pool->next;
    pool->next += size;
    CACHEBLAME_ALLOC(block, size, NULL, NULL);
    return block;
}

static inline __attribute__((always_inline)) struct node *fresh_node(struct pool *pool)
{
    struct node *node = (struct node *)pool->next;
    pool->next += sizeof(*node);
    CACHEBLAME_ALLOC(node, sizeof(*node), NULL, "struct node");
    return node;
}

static void ranges(void)
{
    char name[16] = "hot half";
    CACHEBLAME_NAME(table + 8 * UNIT, 8 * UNIT, name, NULL);
    strcpy(name, "scribbled");
    CACHEBLAME_NAME(table + 9 * UNIT + 3, 2, "two bytes", NULL);
    poke(table + 9 * UNIT + 2, 1);
    poke(table + 9 * UNIT + 3, 2);
    poke(table + 9 * UNIT + 4, 3);
    poke(table + 9 * UNIT + 5, 4);
    poke(table + 16 * UNIT, 6);
    if (!fork()) {
        poke(table + 8 * UNIT, 10);
        CACHEBLAME_UNNAME(table + 8 * UNIT);
        poke(table + 8 * UNIT, 20);
        _exit(0);
    }
    wait(NULL);
    poke(table + 8 * UNIT, 30);
    CACHEBLAME_UNNAME(table + 8 * UNIT);
    poke(table + 8 * UNIT, 40);
    poke(table + 9 * UNIT + 3, 50);
    CACHEBLAME_NAME(table + 32 * UNIT, 2 * sizeof(struct node), "nodes", "struct node");
    poke(table + 32 * UNIT, 2);
    poke(table + 35 * UNIT, 7);
    expect("hot half", 45);
    expect("two bytes", 55);
    expect("table", 66);
    expect("nodes", 9);
}

static void pools(void)
{
    char *arena = mmap(NULL, 64 * UNIT, READ_WRITE, ANONYMOUS, -1, 0);
    struct pool pool = {arena};
    char *edges = take(&pool, 2 * UNIT);
    char *weights = take(&pool, 8 * UNIT);
    struct node *root = fresh_node(&pool);
    poke(edges, 3);
    poke(weights, 5);
    poke(root->payload, 7);
    poke(arena + 40 * UNIT, 1);

    CACHEBLAME_RESIZE(edges, arena + 40 * UNIT, 4 * UNIT);
    poke(arena + 43 * UNIT, 10);
    poke(edges, 2);

    /* A pool within a block, which starts where that does. */
    CACHEBLAME_ALLOC(weights, UNIT, "inner", NULL);
    poke(weights, 11);
    CACHEBLAME_RELEASE(weights, 8 * UNIT);
    poke(weights, 20);
    CACHEBLAME_ALLOC(weights, UNIT, "inner", NULL);
    CACHEBLAME_FREE(weights);
    poke(weights, 30);

    /* A name goes around the blocks, and outlasts them. */
    CACHEBLAME_NAME(arena, 32 * UNIT, "front", NULL);
    poke(root->key, 1);
    CACHEBLAME_RELEASE(arena, 64 * UNIT);
    poke(weights, 17);
    poke(arena + 43 * UNIT, 4);
    expect("edges", 13);
    expect("weights", 55);
    expect("root", 8);
    expect("inner", 11);
    expect("front", 17);
    expect("arena", 7);
}

static NOINLINE void use_stack(const char *name, int times)
{
    char scratch[8 * UNIT];
    if (name)
        CACHEBLAME_NAME(scratch, sizeof(scratch), name, NULL);
    poke(scratch + 4 * UNIT, times);
    keep(scratch);
}

static void holders(void)
{
    char *first = malloc(8 * UNIT);
    keep(calloc(1, 100));
    CACHEBLAME_NAME(first + 3 * UNIT, UNIT, "in first", NULL);
    poke(first + 3 * UNIT, 2);
    uintptr_t place = (uintptr_t)first;
    free(first);
    char *second = malloc(8 * UNIT);
    CHECK((uintptr_t)second == place);
    poke(second + 3 * UNIT, 3);
    CACHEBLAME_ALLOC(second + 3 * UNIT, UNIT, "carried", NULL);
    second = realloc(second, 400 * UNIT);
    CHECK(second && (uintptr_t)second != place);
    poke(second + 3 * UNIT, 5);
    poke(second + 5 * UNIT, 10);
    free(second);

    char *pages = mmap(NULL, 4 * UNIT, READ_WRITE, ANONYMOUS, -1, 0);
    CACHEBLAME_ALLOC(pages, UNIT, "in pages", NULL);
    poke(pages, 7);
    munmap(pages, 4 * UNIT);
    char *again = mmap(pages, 4 * UNIT, READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0);
    poke(again, 9);

    use_stack("on stack", 4);
    /* A sampler learns of the return from this sample. */
    poke(table + UNIT, 1);
    use_stack(NULL, 6);
    expect("in first", 2);
    expect("second", 13);
    expect("carried", 5);
    expect("in pages", 7);
    expect("again", 9);
    expect("on stack", 4);
    expect("scratch (in use_stack)", 6);
}

/** Every macro at random, with wrong arguments of every sort. */
static void misuse(void)
{
    unsigned seed = 1;
    for (int i = 0; i < 20000; i++) {
        char *at = rand_r(&seed) % 50 ? table + 8 * UNIT + rand_r(&seed) % 32 : NULL;
        char *other = table + 8 * UNIT + rand_r(&seed) % 32;
        long size = rand_r(&seed) % 40 - 2;
        int choice = rand_r(&seed) % 16;
        if (choice < 4)
            CACHEBLAME_NAME(at, size, choice ? "range" : NULL, NULL);
        else if (choice < 10)
            CACHEBLAME_ALLOC(at, size, "block", NULL);
        else if (choice < 12)
            CACHEBLAME_RESIZE(other, at, size);
        else if (choice < 13)
            CACHEBLAME_UNNAME(at);
        else if (choice < 15)
            CACHEBLAME_FREE(at);
        else
            CACHEBLAME_RELEASE(at, size);
    }
    CACHEBLAME_ALLOC(table + 8 * UNIT, UNIT, "over all", NULL);
    CACHEBLAME_FREE(table + 8 * UNIT);
    CACHEBLAME_FREE(table + 8 * UNIT);
    for (int i = 0; i < 80; i++)
        poke(table + 8 * UNIT + i, 1);
    CACHEBLAME_NAME(table + UNIT, UNIT, "<b>'\"%n\033[31m\n", "struct absent");
    poke(table + UNIT, 2);
    char name[256] = "";
    for (size_t i = 0; i < 100; i++)
        memcpy(name + 2 * i, "é", 3);
    CACHEBLAME_NAME(table + UNIT, UNIT, name, NULL);
    poke(table + UNIT, 3);
    expect("table", 80);
}

static void endless_names(void)
{
    for (int i = 0; i < 5000; i++) {
        char name[32];
        snprintf(name, sizeof(name), "request %d", i);
        CACHEBLAME_NAME(table + UNIT, UNIT, name, NULL);
        poke(table + UNIT, 1);
    }
    expect("request 4095", 1);
    expect("other named memory", 5000 - 4096);
}

static void sweep(void)
{
    struct pool pool = {table};
    char *idle = take(&pool, 16 * UNIT);
    volatile char *busy = take(&pool, 16 * UNIT);
    keep(idle);
    for (size_t i = 0; i < 1000000; i++)
        busy[i * 64 % (16 * UNIT)] = 1;
}

static void sweep_stack(void)
{
    volatile char scratch[16 * UNIT];
    CACHEBLAME_NAME(scratch, sizeof(scratch), "busy", NULL);
    for (size_t i = 0; i < 1000000; i++)
        scratch[i * 64 % sizeof(scratch)] = 1;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } ways[] = {{"ranges", ranges},          {"pools", pools}, {"holders", holders},
                {"misuse", misuse},          {"sweep", sweep}, {"endless", endless_names},
                {"sweep_stack", sweep_stack}};
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    for (size_t i = 0; argc > 1 && i < COUNT(ways); i++) {
        if (strcmp(argv[1], ways[i].name) == 0)
            ways[i].run();
    }
    return 0;
}
