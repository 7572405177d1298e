/* SPDX-License-Identifier: MIT */
/* Loops that wait for L2, L3 or memory. */
#include "tests/bench/kernels/kernel.h"

#include <stdlib.h>

#define IN_L2 (256UL << 10)
#define IN_L3 (2UL << 20)
#define IN_MEMORY (128UL << 20)
#define LINE_WORDS 8
/* How many irregular accesses a repeat makes. */
#define VISITS 32768
#define PREFETCH_DISTANCE 16
#define CHAINS 4
#define ROW_ENTRIES 16

/* `count` is a power of two. */
static uint64_t *words;
static size_t count;
static uint32_t indices[VISITS + PREFETCH_DISTANCE];
static uint64_t seed = 1;

static size_t random_index(void)
{
    seed = next_random(seed);
    return (seed >> 32) & (count - 1);
}

static void allocate(size_t bytes)
{
    words = aligned_alloc(4096, bytes);
    if (!words)
        exit(1);
    count = bytes / sizeof(*words);
    for (int i = 0; i < VISITS + PREFETCH_DISTANCE; i++)
        indices[i] = random_index();
}

/* For kernels to which the values do not matter. The pages must be there, though. */
static void touch_pages(size_t bytes)
{
    allocate(bytes);
    for (size_t i = 0; i < count; i += 4096 / sizeof(*words))
        words[i] = i;
}

static void link_lines(size_t bytes)
{
    allocate(bytes);
    size_t lines = count / LINE_WORDS;
    for (size_t i = 0; i < lines; i++)
        words[i * LINE_WORDS] = next_in_cycle(i, lines) * LINE_WORDS;
}

static void fill_in_order(size_t bytes)
{
    allocate(bytes);
    for (size_t i = 0; i < count; i++)
        words[i] = i;
}

/* Leaves half of the words 0. */
static void fill_half(size_t bytes)
{
    allocate(bytes);
    for (size_t i = 0; i < count; i++) {
        size_t value = random_index();
        words[i] = value & -(value & 1);
    }
}

/* An entry of the sparse matrix has its column in the low half, and its value in the high one. */
static void fill_matrix(size_t bytes)
{
    allocate(bytes);
    for (size_t i = 0; i < count; i++)
        words[i] = (uint64_t)(i % 9) << 32 | random_index() % (IN_L3 / sizeof(double));
}

static void read_stream(void)
{
    uint64_t sum = 0;
    for (const uint64_t *next = words, *end = words + count; next < end; next += 4)
        sum += (next[0] ^ next[1]) + (next[2] ^ next[3]);
    KEEP(sum);
}

static void write_stream(void)
{
    uint64_t *to = words;
    for (size_t i = 0, end = count; i < end; i += 2)
        to[i] = to[i + 1] = i;
}

/* The arrays of a kernel are staggered, so that they use different sets. */
static size_t part_length(size_t parts)
{
    return (count / parts & ~(size_t)511) - 9 * LINE_WORDS;
}

static void copy_stream(void)
{
    size_t length = part_length(2);
    uint64_t *from = words, *to = from + length;
    for (size_t i = 0; i < length; i++)
        to[i] = from[i] + 1;
}

static void triad_stream(void)
{
    size_t length = part_length(3);
    uint64_t *first = words, *second = first + length, *to = second + length;
    for (size_t i = 0; i < length; i++)
        to[i] = first[i] + 3 * second[i];
}

static void stride(void)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i += 5 * LINE_WORDS)
        sum += words[i];
    KEEP(sum);
}

/* Reads a word of each line, from several arrays in step. */
static inline __attribute__((always_inline)) void read_arrays(int arrays)
{
    size_t length = part_length(arrays);
    uint64_t sum = 0;
    for (size_t i = 0; i < length; i += LINE_WORDS) {
#pragma GCC unroll 64
        for (int array = 0; array < arrays; array++)
            sum += words[array * length + i];
    }
    KEEP(sum);
}

static void streams_16(void)
{
    read_arrays(16);
}

static void streams_64(void)
{
    read_arrays(64);
}

/* A repeat walks down the next 64 columns. */
static void column_walk(void)
{
    enum {
        COLUMNS = 4032
    };
    static size_t column;
    size_t rows = count / COLUMNS;
    uint64_t sum = 0;
    for (size_t end = column + 64; column < end; column++) {
        for (size_t row = 0; row < rows; row++)
            sum += words[row * COLUMNS + column];
    }
    column %= COLUMNS;
    KEEP(sum);
}

/* Each repeat of an irregular kernel changes the indices by a mask, and so visits other lines. */
static void gather(void)
{
    uint64_t mask = random_index(), sum = 0;
    for (int i = 0; i < VISITS; i++)
        sum += words[indices[i] ^ mask];
    KEEP(sum);
}

/* So many instructions that the processor's window holds only a few rounds. */
static inline uint64_t scramble(uint64_t value)
{
#pragma GCC unroll 12
    for (int i = 0; i < 12; i++)
        value = (value ^ value >> 7) + 0x1234567;
    return value;
}

static void gather_and_work(void)
{
    uint64_t mask = random_index(), sum = 0;
    for (int i = 0; i < VISITS; i++)
        sum += scramble(words[indices[i] ^ mask]);
    KEEP(sum);
}

static void prefetch_and_work(void)
{
    uint64_t mask = random_index(), sum = 0;
    for (int i = 0; i < VISITS; i++) {
        __builtin_prefetch(&words[indices[i + PREFETCH_DISTANCE] ^ mask]);
        sum += scramble(words[indices[i] ^ mask]);
    }
    KEEP(sum);
}

static void scatter(void)
{
    uint64_t mask = random_index(), *to = words;
    for (int i = 0; i < VISITS; i++)
        to[indices[i] ^ mask] = i;
}

static void chase(void)
{
    static uint64_t last;
    uint64_t at = last;
    for (int i = 0; i < VISITS; i++)
        at = words[at];
    last = at;
}

static void several_chases(void)
{
    uint64_t at[CHAINS];
    for (int chain = 0; chain < CHAINS; chain++)
        at[chain] = random_index() / LINE_WORDS * LINE_WORDS;
    for (int i = 0; i < VISITS / CHAINS; i++) {
#pragma GCC unroll 4
        for (int chain = 0; chain < CHAINS; chain++)
            at[chain] = words[at[chain]];
    }
    KEEP(at[0] + at[1] + at[2] + at[3]);
}

static void binary_search(void)
{
    for (int i = 0; i < VISITS / 16; i++) {
        size_t key = random_index(), low = 0, high = count - count / 7;
        while (low < high) {
            size_t middle = (low + high) / 2;
            if (words[middle] < key)
                low = middle + 1;
            else
                high = middle;
        }
        KEEP(low);
    }
}

/* Linear probing of a table that is half full. */
static void hash_probe(void)
{
    for (int i = 0; i < VISITS; i++) {
        size_t key = random_index(), slot = key;
        while (words[slot] && words[slot] != key)
            slot = (slot + 1) & (count - 1);
        KEEP(slot);
    }
}

static void sparse_product(void)
{
    static double vector[IN_L3 / sizeof(double)];
    /* The vector is written too, so that it has pages of its own. */
    for (size_t row = 0; row < count / ROW_ENTRIES; row++) {
        double sum = 0;
        for (size_t i = row * ROW_ENTRIES; i < (row + 1) * ROW_ENTRIES; i++)
            sum += (int)(words[i] >> 32) * vector[(uint32_t)words[i]];
        vector[row % (IN_L3 / sizeof(double))] = sum;
    }
}

const struct kernel missing_kernels[] = {
    {"read_l3", read_stream, touch_pages, IN_L3},
    {"read", read_stream, touch_pages, IN_MEMORY},
    {"write", write_stream, touch_pages, IN_MEMORY},
    {"copy", copy_stream, touch_pages, IN_MEMORY},
    {"triad_stream", triad_stream, touch_pages, IN_MEMORY},
    {"stride", stride, touch_pages, IN_MEMORY},
    {"streams_16", streams_16, touch_pages, IN_MEMORY},
    {"streams_64", streams_64, touch_pages, IN_MEMORY},
    {"column_walk", column_walk, touch_pages, IN_MEMORY},
    {"gather_l2", gather, touch_pages, IN_L2},
    {"gather_l3", gather, touch_pages, IN_L3},
    {"gather", gather, touch_pages, IN_MEMORY},
    {"gather_and_work", gather_and_work, touch_pages, IN_MEMORY},
    {"prefetch_and_work", prefetch_and_work, touch_pages, IN_MEMORY},
    {"scatter", scatter, touch_pages, IN_MEMORY},
    {"chase_l2", chase, link_lines, IN_L2},
    {"chase_l3", chase, link_lines, IN_L3},
    {"chase", chase, link_lines, IN_MEMORY},
    {"several_chases", several_chases, link_lines, IN_MEMORY},
    {"binary_search", binary_search, fill_in_order, IN_MEMORY},
    {"hash_probe", hash_probe, fill_half, IN_MEMORY},
    {"sparse_product", sparse_product, fill_matrix, IN_MEMORY / 2},
    {0},
};
