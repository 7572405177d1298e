/* SPDX-License-Identifier: MIT */
/* Loops whose data stays in an L1 cache of 32 KB. Each has one inner loop. */
#include "tests/bench/kernels/kernel.h"

#include <math.h>

#define COUNT 1000
#define TEXT 4096
#define SIDE 30
#define NODES 512

/* Not static, so that the compiler can assume nothing of their values. */
_Alignas(64) double first[COUNT], second[COUNT], result[COUNT];
uint32_t numbers[COUNT], sums[COUNT], table[256];
unsigned char text[TEXT + 1];
void *nodes[NODES];
uint64_t seed = 1;
double factor = 0.75;

static void prepare(size_t bytes)
{
    (void)bytes;
    for (int i = 0; i < COUNT; i++) {
        seed = next_random(seed);
        numbers[i] = (uint32_t)(seed >> 32) | 1;
        first[i] = 1 + numbers[i] / 5e9;
        second[i] = 2 - numbers[i] % 1000 / 1001.0;
    }
    for (int i = 0; i < 256; i++)
        table[i] = numbers[i] ^ numbers[i + 256] >> 9;
    for (int i = 0; i < TEXT; i++) {
        seed = next_random(seed);
        text[i] = (unsigned char)(1 + (seed >> 32) % 255);
    }
    for (size_t i = 0; i < NODES; i++)
        nodes[i] = &nodes[next_in_cycle(i, NODES)];
}

static void float_sum(void)
{
    static double total;
    double sum = total;
    for (int i = 0; i < COUNT; i++)
        sum += first[i];
    total = sum;
}

static void integer_sum(void)
{
    uint64_t sum[4] = {0};
    for (int i = 0; i < COUNT; i += 4) {
        sum[0] += numbers[i];
        sum[1] += numbers[i + 1];
        sum[2] += numbers[i + 2];
        sum[3] += numbers[i + 3];
    }
    KEEP(sum[0] ^ sum[1] ^ sum[2] ^ sum[3]);
}

static void triad(void)
{
    double scale = factor;
    for (int i = 0; i < COUNT; i++)
        result[i] = first[i] + scale * second[i];
}

static void stencil(void)
{
    for (int i = 2; i < COUNT - 2; i++)
        result[i] = 0.4 * first[i] + 0.2 * (first[i - 1] + first[i + 1]) +
                    0.1 * (first[i - 2] + first[i + 2]);
}

static void integer_division(void)
{
    for (int i = 0; i < COUNT; i++)
        sums[i] = numbers[i] / (i + 3U);
}

static void float_division(void)
{
    for (int i = 0; i < COUNT; i++)
        result[i] = first[i] / second[i];
}

static void square_root(void)
{
    for (int i = 0; i < COUNT; i++)
        result[i] = sqrt(first[i] * first[i] + second[i] * second[i]);
}

static void hash(void)
{
    uint64_t state = seed;
    for (int i = 0; i < COUNT; i++) {
        state = (state ^ numbers[i]) * 0x9e3779b97f4a7c15U;
        state ^= state >> 29;
    }
    seed = state;
}

static void crc(void)
{
    uint32_t state = (uint32_t)seed;
    for (int i = 0; i < TEXT; i++)
        state = table[(state ^ text[i]) & 255] ^ state >> 8;
    seed = state;
}

/* With four bins, a count is often loaded just after it was stored. */
static void histogram(void)
{
    for (int i = 0; i < TEXT; i++)
        result[text[i] & 3] += 1;
}

static void prefix_sum(void)
{
    volatile uint32_t *in_memory = sums;
    for (int i = 1; i < COUNT; i++)
        in_memory[i] = in_memory[i - 1] + numbers[i];
}

/* A long chain in each round, and none from one round to the next. */
static void horner(void)
{
    for (int i = 0; i < COUNT; i++) {
        double x = first[i];
        result[i] = (((((0.1 * x + 0.2) * x + 0.3) * x + 0.4) * x + 0.5) * x + 0.6) * x + 0.7;
    }
}

static void short_chase(void)
{
    static void **last = nodes;
    void **node = last;
    for (int i = 0; i < COUNT; i++)
        node = *node;
    last = node;
}

static void byte_scan(void)
{
    long lines = 0;
    for (const unsigned char *next = text; *next; next++)
        lines += *next == '\n';
    KEEP(lines);
}

/* The numbers never repeat, since a predictor learns thousands of outcomes. */
static void random_branch(void)
{
    uint64_t state = seed, sum = 0;
    for (int i = 0; i < COUNT; i++) {
        state = next_random(state);
        if ((state >> 32 ^ numbers[i]) >> 31) {
            sum += numbers[i];
            KEEP(sum);
        }
    }
    seed = state;
}

static void regular_branch(void)
{
    uint64_t sum = 0;
    for (int i = 0; i < COUNT; i++) {
        if (i & 3) {
            sum += numbers[i];
            KEEP(sum);
        }
    }
}

static void min_max(void)
{
    uint32_t least = UINT32_MAX, most = 0;
    for (int i = 0; i < COUNT; i++) {
        least = numbers[i] < least ? numbers[i] : least;
        most = numbers[i] > most ? numbers[i] : most;
    }
    KEEP(most - least);
}

static void conversion(void)
{
    for (int i = 0; i < COUNT; i++)
        sums[i] = (int)((int)numbers[i] * 0.3);
}

static void matrix_product(void)
{
    for (int i = 0; i < SIDE; i++) {
        for (int j = 0; j < SIDE; j++) {
            double sum = 0;
            for (int k = 0; k < SIDE; k++)
                sum += first[i * SIDE + k] * second[k * SIDE + j];
            result[i * SIDE + j] = sum;
        }
    }
}

__attribute__((noinline)) uint32_t mix(uint32_t left, uint32_t right)
{
    return (left << 5 | left >> 27) + 3 * right;
}

static void calls(void)
{
    for (int i = 0; i < COUNT; i++)
        sums[i] = mix(numbers[i], i);
}

#ifdef __x86_64__
typedef double four_doubles __attribute__((vector_size(32), may_alias));
#define FOUR(array, i) (*(four_doubles *)&(array)[i])

__attribute__((target("avx2,fma"))) static void avx2_triad(void)
{
    double scale = factor;
    for (int i = 0; i < COUNT; i += 4)
        FOUR(result, i) = FOUR(first, i) + scale * FOUR(second, i);
}

__attribute__((target("avx2,fma"))) static void avx2_dot(void)
{
    four_doubles even = FOUR(result, 0), odd = FOUR(result, 4);
    for (int i = 0; i < COUNT; i += 8) {
        even += FOUR(first, i) * FOUR(second, i);
        odd += FOUR(first, i + 4) * FOUR(second, i + 4);
    }
    FOUR(result, 0) = even;
    FOUR(result, 4) = odd;
}
#endif

#define KERNEL(function) {#function, function, prepare, 0}

const struct kernel hitting_kernels[] = {
    KERNEL(float_sum),
    KERNEL(integer_sum),
    KERNEL(triad),
    KERNEL(stencil),
    KERNEL(integer_division),
    KERNEL(float_division),
    KERNEL(square_root),
    KERNEL(hash),
    KERNEL(crc),
    KERNEL(histogram),
    KERNEL(prefix_sum),
    KERNEL(horner),
    KERNEL(short_chase),
    KERNEL(byte_scan),
    KERNEL(random_branch),
    KERNEL(regular_branch),
    KERNEL(min_max),
    KERNEL(conversion),
    KERNEL(matrix_product),
    KERNEL(calls),
#ifdef __x86_64__
    KERNEL(avx2_triad),
    KERNEL(avx2_dot),
#endif
    {0},
};
