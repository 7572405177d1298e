/* SPDX-License-Identifier: MIT */
/* Misses in the C library, and in one routine that has several callers. Takes a number of rounds.
 */
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#define LINE 64
#define BYTES (1 << 19)
#define KEYS (1 << 13)

static _Alignas(LINE) char source[BYTES], target[BYTES], table[BYTES];
static int keys[KEYS];
static volatile long sink;
static jmp_buf escape;

/* Both lines reach the same instructions of the library, in the same objects. */
APART static void copy_rows(void)
{
    for (int row = 0; row < BYTES / 4; row += 1024)
        memcpy(target + row, source + row, 1024); /* a quarter */
    for (int row = BYTES / 4; row < BYTES; row += 1024)
        memcpy(target + row, source + row, 1024); /* the rest */
}

APART static void sweep(int from, int to)
{
    for (int i = from; i < to; i += LINE) /* sweeps */
        sink += ((volatile char *)table)[i];
}

APART static void light(void)
{
    sweep(0, BYTES / 4);
}

/* Its frame is larger than the part of the stack that a sample brings. */
APART static void heavy(void)
{
    volatile char room[2048];
    room[0] = 0;
    sweep(BYTES / 4, BYTES);
    sink += room[0];
}

APART static void descend(int depth)
{
    if (!depth) {
        light();
        longjmp(escape, 1);
    }
    if (depth > 0)
        descend(depth - 1);
}

static int compare(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

APART static void sort_keys(void)
{
    for (int i = 0; i < KEYS; i++)
        keys[i] = i * 7919 % KEYS;
    qsort(keys, KEYS, sizeof(*keys), compare); /* sorts */
}

APART static void one_round(void)
{
    copy_rows();
    if (!setjmp(escape))
        descend(3);
    heavy();
}

int main(int argc, char **argv)
{
    long rounds = argc > 1 ? strtol(argv[1], NULL, 10) : 1;
    for (long round = 0; round < rounds; round++) /* rounds */
        one_round();
    sort_keys();
    return 0;
}
