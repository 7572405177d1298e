/* SPDX-License-Identifier: MIT */
/* Records whose misses in each field are known, and layouts that conflict until they are padded. */
#include "include/cacheblame.h"
#include "tests/programs/workload.h"

#define RECORDS 4096
#define ROUNDS 64

/** `key` and `flag` share a line, and `tail` has the other. */
struct record {
    volatile long key, flag;
    char unused[48];
    volatile long tail;
    char rest[56];
} __attribute__((aligned(64)));

static struct record table[RECORDS];
static volatile long result;

/** Misses once for each record in `key`, and for every fourth in `tail`. `flag` always hits. */
static inline __attribute__((always_inline)) long visit(const struct record *record, int number)
{
    long sum = record->key;
    sum += record->flag;
    return number % 4 ? sum : sum + record->tail;
}

static void arrays(void)
{
    long sum = 0;
    struct record *block = aligned_alloc(64, RECORDS * sizeof(*block));
    keep(block);
    CACHEBLAME_START();
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < RECORDS; i++)
            sum += visit(&table[i], i);
    }
    for (int round = 0; round < 2 * ROUNDS; round++) {
        for (int i = RECORDS / 2; i < RECORDS; i++)
            sum += visit(&block[i], i);
    }
    CACHEBLAME_STOP();
    result = sum;
}

static void nodes(void)
{
    static struct record *all[RECORDS];
    for (int i = 0; i < RECORDS; i++) {
        struct record *node = aligned_alloc(64, sizeof(*node));
        keep(node);
        all[i] = node;
    }
    /* Leaves no node in the first level. */
    long sum = 0;
    for (int i = 0; i < RECORDS; i++)
        sum += table[i].key + table[i].tail;
    CACHEBLAME_START();
    for (int i = 0; i < RECORDS; i++)
        sum += visit(all[i], i);
    CACHEBLAME_STOP();
    result = sum;
}

static void cleared(void)
{
    warm_heap(2 * sizeof(table));
    CACHEBLAME_START();
    for (int round = 0; round < 8; round++) {
        struct record *fresh = calloc(RECORDS, sizeof(*fresh));
        keep(fresh);
        result = fresh->key;
        free(fresh);
    }
    CACHEBLAME_STOP();
}

#define SIDE 256

static NOINLINE void walk_columns(const volatile double *cells, size_t row)
{
    double sum = 0;
    CACHEBLAME_START();
    for (size_t column = 0; column < SIDE; column++) {
        for (size_t i = 0; i < SIDE; i++)
            sum += cells[i * row + column];
    }
    CACHEBLAME_STOP();
    result = (long)sum;
}

static NOINLINE void columns_of(size_t row)
{
    double *grid = aligned_alloc(4096, SIDE * row * sizeof(*grid));
    walk_columns(grid, row);
    free(grid);
}

static void tight_rows(void)
{
    columns_of(SIDE);
}

static void padded_rows(void)
{
    columns_of(SIDE + 8);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {{"arrays", arrays},
                                                {"nodes", nodes},
                                                {"cleared", cleared},
                                                {"tight_rows", tight_rows},
                                                {"padded_rows", padded_rows}};
    (void)argc;
    return run_scenario(scenarios, COUNT(scenarios), argv);
}
