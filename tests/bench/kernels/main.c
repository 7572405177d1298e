/* SPDX-License-Identifier: MIT */
/*
 * Usage: time_kernels NAME REPEATS       Runs a kernel, and prints its CPU seconds.
 *        time_kernels hitting|missing    Lists the kernels that hit in L1, or those that miss.
 */
#include "include/cacheblame.h"
#include "tests/bench/kernels/kernel.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* inner_loop.py finds the timed part by this function's name. */
__attribute__((noinline)) void repeat_kernel(const struct kernel *kernel, long repeats)
{
    while (repeats-- > 0)
        kernel->run();
}

static void time_kernel(const struct kernel *kernel, long repeats)
{
    kernel->prepare(kernel->bytes);
    kernel->run();
    CACHEBLAME_START();
    double start = cpu_seconds();
    repeat_kernel(kernel, repeats);
    double end = cpu_seconds();
    CACHEBLAME_STOP();
    printf("%.9f\n", end - start);
}

static const struct kernel *find(const struct kernel *kernels, const char *name)
{
    while (kernels->name && strcmp(kernels->name, name))
        kernels++;
    return kernels->name ? kernels : NULL;
}

static int list(const struct kernel *kernels)
{
    for (; kernels->name; kernels++) {
#ifdef __x86_64__
        if (strstr(kernels->name, "avx2") && !__builtin_cpu_supports("avx2"))
            continue;
#endif
        puts(kernels->name);
    }
    return 0;
}

int main(int argc, char **argv)
{
    if (argc == 2 && !strcmp(argv[1], "hitting"))
        return list(hitting_kernels);
    if (argc == 2 && !strcmp(argv[1], "missing"))
        return list(missing_kernels);
    long repeats = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (repeats <= 0) {
        fputs("usage: time_kernels NAME REPEATS | hitting | missing\n", stderr);
        return 2;
    }
    const struct kernel *kernel = find(hitting_kernels, argv[1]);
    if (!kernel && !(kernel = find(missing_kernels, argv[1]))) {
        fprintf(stderr, "there is no kernel %s\n", argv[1]);
        return 2;
    }
    time_kernel(kernel, repeats);
    return 0;
}
