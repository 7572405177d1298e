/* SPDX-License-Identifier: MIT */
/* Arrays of several sizes and origins, walked in several ways. Usage: mixture ROUNDS [threads] */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define WORDS(bytes) ((bytes) / sizeof(uint64_t))

static volatile uint64_t small[WORDS(24 << 10)], medium[WORDS(96 << 10)], large[WORDS(3 << 20)];
static char straddled[40 << 10];
static volatile uint64_t sink;

__attribute__((noinline)) static void sweep(volatile uint64_t *words, size_t count, size_t step)
{
    for (size_t i = 0; i < count; i += step)
        words[i] += i;
}

__attribute__((noinline)) static void scatter(size_t count)
{
    static uint64_t state = 1;
    for (size_t i = 0; i < count; i++) {
        state = state * 6364136223846793005u + 1442695040888963407u;
        large[(state >> 33) % WORDS(sizeof(large))]++;
    }
}

__attribute__((noinline)) static void straddle(void)
{
    for (size_t i = 0; i + sizeof(uint64_t) <= sizeof(straddled); i += 13) {
        uint64_t word;
        memcpy(&word, &straddled[i], sizeof(word));
        sink = word;
    }
}

static void *sweep_small(void *unused)
{
    sweep(small, WORDS(sizeof(small)), 1);
    return unused;
}

int main(int argc, char **argv)
{
    size_t size = 20 << 10;
    uint64_t *cleared = calloc(size, 1), *grown = calloc(size, 1), *fence = calloc(size, 1);
    sweep(grown, WORDS(size), 1);
    sweep(fence, WORDS(size), 8);
    uint64_t *moved = realloc(grown, 2 * size);
    memset(straddled, argc, sizeof(straddled));
    for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
        for (int i = 0; i < 4; i++)
            sweep_small(NULL);
        sweep(medium, WORDS(sizeof(medium)), round % 3 ? 4 : 1);
        sweep(cleared, WORDS(size), 2);
        sweep(moved, WORDS(size), 8);
        scatter(8000);
        straddle();
    }
    free(cleared);
    free(moved);
    free(fence);
    if (argc < 3)
        return 0;
    pthread_t thread;
    if (pthread_create(&thread, NULL, sweep_small, NULL) || pthread_join(thread, NULL))
        return 1;
    if (fork() == 0) {
        sweep_small(NULL);
        execl(argv[0], argv[0], "1", NULL);
    }
    return wait(NULL) < 0;
}
