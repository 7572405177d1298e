/* SPDX-License-Identifier: MIT */
/* A loop whose output may or may not be read. Usage: stores unread|once|later|mapped */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define CELLS 100000
#define STEPS 6

__attribute__((noinline)) static void step(volatile double *state, volatile double *history)
{
    for (long i = 0; i < CELLS; i++) {
        state[i] += (double)i;
        history[i] = (double)i;
    }
}

int main(int argc, char **argv)
{
    const char *use = argc > 1 ? argv[1] : "";
    double *state = calloc(CELLS, sizeof(*state));
    double *history = malloc(CELLS * sizeof(*history));
    double *shared = mmap(NULL, CELLS * sizeof(*shared), PROT_READ | PROT_WRITE,
                          MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (!state || !history || shared == MAP_FAILED)
        abort();
    for (int i = 0; i < STEPS; i++)
        step(state, strcmp(use, "mapped") == 0 ? shared : history);
    /* The last cell is still in the cache, and the first is not. */
    if (strcmp(use, "once") == 0 || strcmp(use, "later") == 0)
        printf("%g\n", history[*use == 'o' ? CELLS - 1 : 0]);
    free(state);
    free(history);
    return 0;
}
