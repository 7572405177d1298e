/* SPDX-License-Identifier: MIT */
/* OpenMP threads gather from a shared table into buffers of their own. */
#include <stdio.h>
#include <stdlib.h>

#define ENTRIES (1U << 21)
#define RESULTS (1U << 17)

int main(void)
{
    unsigned *table = malloc(ENTRIES * sizeof(*table)), sum = 0;
    if (!table)
        abort();
#pragma omp parallel for
    for (unsigned i = 0; i < ENTRIES; i++)
        table[i] = (i * 1664525 + 1) % ENTRIES;
#pragma omp parallel for schedule(dynamic) reduction(+ : sum)
    for (unsigned task = 0; task < 4; task++) {
        unsigned *results = calloc(RESULTS, sizeof(*results));
        if (!results)
            abort();
        for (unsigned i = 1; i < RESULTS; i++)
            results[i] = table[(results[i - 1] + task) % ENTRIES];
        for (unsigned i = 0; i < RESULTS; i++)
            sum += results[i];
        free(results);
    }
    printf("%u\n", sum);
    free(table);
    return 0;
}
