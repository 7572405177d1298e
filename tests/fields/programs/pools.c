/* SPDX-License-Identifier: MIT */
/* Data whose type only its accesses tell. Each walk misses about once for each element. */
#include <stdio.h>
#include <stdlib.h>

#define COUNT 2000
#define ROUNDS 20

struct stop {
    struct stop *onward;
    struct visit *latest;
    char *title;
    long spare[5];
};

struct visit {
    long day, unused[6], fare;
};

struct ticket {
    long serial, unused[6], price;
};

static struct ticket *tickets[COUNT];
static _Alignas(64) char region[COUNT * 3 * 64];
static size_t used;

static __attribute__((noinline)) void *carve(size_t size)
{
    used += size;
    return region + used - size;
}

/* Its header hides where the caller's record starts. */
static __attribute__((noinline)) void *counted_alloc(size_t size)
{
    size_t *block = calloc(1, size + 2 * sizeof(size_t));
    *block = size;
    return block + 2;
}

static __attribute__((noinline)) long ride(const struct stop *stop)
{
    long sum = 0;
    for (; stop; stop = stop->onward)
        sum += stop->latest->fare + stop->title[1];
    return sum;
}

static __attribute__((noinline)) long sell(void)
{
    long sum = 0;
    for (int i = 0; i < COUNT; i++)
        sum += tickets[i]->price;
    return sum;
}

int main(void)
{
    struct stop *first = NULL;
    for (int i = 0; i < COUNT; i++) {
        struct stop *added = carve(sizeof(*added));
        added->onward = first;
        added->latest = carve(sizeof(struct visit));
        added->title = carve(64);
        first = added;
        tickets[i] = counted_alloc(sizeof(struct ticket));
    }
    long sum = 0;
    for (volatile int round = 0; round < ROUNDS; round++) {
        sum += ride(first) + sell();
        __asm__ volatile("" : : : "memory");
    }
    printf("%ld\n", sum);
    return 0;
}
