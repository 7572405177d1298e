/* SPDX-License-Identifier: MIT */
/* Usage: time_loops NAME [SIZE]. Loops whose time on a given machine can be worked out by hand. */
#include "include/cacheblame.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define LOOP __attribute__((noinline)) void
#define KEEP(value) __asm__ volatile("" : "+r"(value))
#define LINE_WORDS 8
#define TABLE_BYTES (32L << 20)
#define LINES (TABLE_BYTES / 64)
#define VISITS 100000
#define STREAMS 48

static long rounds = 300000;

static uint64_t next_random(uint64_t state)
{
    return state * 6364136223846793005U + 1442695040888963407U;
}

LOOP additions(void)
{
    double sum = 0, step = 1;
    for (long i = rounds; i; i--)
        __asm__ volatile("addsd %1, %0; addsd %1, %0; addsd %1, %0" : "+x"(sum) : "x"(step));
}

LOOP divisions(void)
{
    double one = 1, quotient;
    for (long i = rounds; i; i--)
        __asm__ volatile("movapd %1, %0; divsd %1, %0; movapd %1, %0; divsd %1, %0"
                         : "=&x"(quotient)
                         : "x"(one));
}

/* Each round reads what the one before the last has written. */
LOOP through_memory(void)
{
    static volatile double sums[2];
    for (long i = rounds; i; i--)
        sums[i & 1] += 1;
}

LOOP random_branch(void)
{
    uint64_t state = 1, sum = 0;
    for (long i = rounds; i; i--) {
        state = next_random(state);
        if (state >> 63) {
            sum++;
            KEEP(sum);
        }
    }
}

LOOP callers(void)
{
    for (int i = 0; i < 4; i++)
        through_memory();
    KEEP(rounds);
}

/* The marked part has 100,000 rounds, however long the rest is. */
LOOP marked(void)
{
    long others = rounds;
    for (int i = 0; i < 20; i++) {
        rounds = others;
        divisions();
        rounds = 5000;
        CACHEBLAME_START();
        additions();
        CACHEBLAME_STOP();
    }
}

LOOP spin(void)
{
    additions();
    for (long i = 10 * rounds; i; i--)
        __builtin_ia32_pause();
}

/* Uses one megabyte of many. */
LOOP arena(void)
{
    volatile char *start = mmap(NULL, rounds << 20, PROT_READ | PROT_WRITE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    for (long i = 0; start != MAP_FAILED && i < 4 << 20; i += 64)
        start[i % (1 << 20)]++;
}

LOOP generated(void)
{
    /* 1: dec %rdi; jnz 1b; ret */
    static const unsigned char code[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
    void *copy = mmap(NULL, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (copy != MAP_FAILED)
        ((void (*)(long))memcpy(copy, code, sizeof(code)))(10 * rounds);
}

/* Each line has the index of the next one in a cycle through them all. */
static uint64_t *make_table(int advice)
{
    uint64_t *table = aligned_alloc(2 << 20, TABLE_BYTES);
    if (!table || madvise(table, TABLE_BYTES, advice))
        exit(77);
    for (uint64_t i = 0; i < LINES; i++)
        table[i * LINE_WORDS] = next_random(i) % LINES;
    return table;
}

LOOP follow(const uint64_t *table)
{
    uint64_t at = 0;
    for (int i = 0; i < VISITS; i++)
        at = table[at * LINE_WORDS];
    KEEP(at);
}

LOOP collect(const uint64_t *table)
{
    uint64_t at = 0, sum = 0;
    for (int i = 0; i < VISITS; i++) {
        sum += table[at * LINE_WORDS];
        at = next_random(at) % LINES;
    }
    KEEP(sum);
}

/* A round has so many instructions that the window holds few. */
LOOP work(const uint64_t *table, const uint32_t *keys, int distance)
{
    for (int i = 0; i < VISITS; i++) {
        if (distance)
            __builtin_prefetch(&table[keys[i + distance]]);
        uint64_t value = table[keys[i]];
        __asm__ volatile(".rept 120; nop; .endr" : "+r"(value));
    }
}

LOOP search(const uint64_t *table)
{
    for (uint64_t i = 0, key = 0; i < VISITS / 16; i++) {
        key = next_random(key);
        for (uint64_t low = 0, high = LINES; low < high;) {
            uint64_t middle = (low + high) / 2;
            if (middle + (table[middle * LINE_WORDS] >> 60) < (key >> 33) % LINES)
                low = middle + 1;
            else
                high = middle;
        }
    }
}

LOOP sweep(const uint64_t *table, long streams)
{
    const long length = LINES / STREAMS - 5;
    uint64_t sum = 0;
    for (long first = 0; first < STREAMS; first += streams) {
        for (long i = 0; i < length; i++) {
            for (long stream = first; stream < first + streams; stream++) {
                sum += table[(stream * length + i) * LINE_WORDS];
                __asm__ volatile(".rept 30; nop; .endr" : "+r"(sum));
            }
        }
    }
}

static void use_table(const char *name, int number)
{
    uint64_t *table = make_table(strcmp(name, "huge") ? MADV_NORMAL : MADV_HUGEPAGE);
    static uint32_t keys[VISITS + 64];
    if (!strcmp(name, "chase") || !strcmp(name, "huge")) {
        follow(table);
    } else if (!strcmp(name, "gather")) {
        collect(table);
    } else if (!strcmp(name, "search")) {
        search(table);
    } else if (!strcmp(name, "streams")) {
        sweep(table, number);
    } else {
        for (uint64_t i = 0, at = 0; i < sizeof(keys) / sizeof(*keys); i++)
            keys[i] = (at = next_random(at) % LINES) * LINE_WORDS;
        work(table, keys, number);
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } loops[] = {{"additions", additions},
                 {"divisions", divisions},
                 {"through_memory", through_memory},
                 {"random_branch", random_branch},
                 {"callers", callers},
                 {"marked", marked},
                 {"spin", spin},
                 {"arena", arena},
                 {"generated", generated}};
    int number = argc > 2 ? atoi(argv[2]) : 0;
    for (size_t i = 0; argc > 1 && i < sizeof(loops) / sizeof(*loops); i++) {
        if (!strcmp(argv[1], loops[i].name)) {
            rounds = number ? number : rounds;
            loops[i].run();
            return 0;
        }
    }
    if (argc > 1)
        use_table(argv[1], number);
    return argc < 2;
}
