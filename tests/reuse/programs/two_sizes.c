/* SPDX-License-Identifier: MIT */
/* Kernels with two parameters, for `predict --size`. Usage: two_sizes KERNEL FIRST SECOND */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* NOLINTBEGIN(clang-analyzer-core.*): it cannot follow the loops that fill the arrays. */

/* Multiplies a vector by an n by m matrix, and the result by its transpose, column by column. */
static double matrix(long n, long m)
{
    double *a = malloc(n * m * sizeof(*a));
    double *x = malloc(m * sizeof(*x));
    double *y = malloc(n * sizeof(*y));
    for (long i = 0; i < n * m; i++)
        a[i] = (double)(i % 7);
    for (long j = 0; j < m; j++)
        x[j] = (double)(j % 5);
    for (long i = 0; i < n; i++) {
        double sum = 0;
        for (long j = 0; j < m; j++)
            sum += a[i * m + j] * x[j];
        y[i] = sum;
    }
    double total = 0;
    for (long j = 0; j < m; j++) {
        for (long i = 0; i < n; i++)
            total += a[i * m + j] * y[i];
    }
    free(a);
    free(x);
    free(y);
    return total;
}

static double heat(long n, long steps)
{
    double *grid = malloc(n * n * sizeof(*grid));
    double *next = malloc(n * n * sizeof(*next));
    for (long i = 0; i < n * n; i++)
        grid[i] = next[i] = (double)(i % 7);
    for (long step = 0; step < steps; step++) {
        const double *from = step % 2 ? next : grid;
        double *to = step % 2 ? grid : next;
        for (long row = 1; row < n - 1; row++) {
            for (long i = row * n + 1; i < (row + 1) * n - 1; i++)
                to[i] = (from[i - 1] + from[i + 1] + from[i - n] + from[i + n]) / 4;
        }
    }
    double result = grid[n * n / 2];
    free(grid);
    free(next);
    return result;
}

/* NOLINTEND(clang-analyzer-core.*) */

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    double (*kernel)(long, long) = strcmp(argv[1], "matrix") == 0 ? matrix : heat;
    return printf("%g\n", kernel(strtol(argv[2], NULL, 10), strtol(argv[3], NULL, 10))) < 0;
}
