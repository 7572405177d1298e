/* SPDX-License-Identifier: MIT */
/*
 * Threads that pass a baton round, so that their accesses have one order however they are
 * scheduled. Each runs the same code on a part of its own, with a stride of its own, in laps of
 * uneven length.
 */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "include/cacheblame.h"

#define RUNNERS 3
#define LAPS 300
#define PART 4096
#define LINE 8

static volatile uint64_t parts[RUNNERS][PART] __attribute__((aligned(64)));
static volatile uint64_t tallies[RUNNERS] __attribute__((aligned(64)));
static volatile uint64_t eraser[1 << 15];
static int pipes[RUNNERS][2];
static pthread_barrier_t started;

/** Writes to one pipe and reads from another, with no access in between to race with others. */
static void pass_baton(long next, long own)
{
    static char baton;
#if defined(__x86_64__)
    __asm__ volatile("mov %0, %%rdi; mov %3, %%eax; syscall; mov %1, %%rdi; mov %4, %%eax; syscall"
                     :
                     : "r"(next), "r"(own), "S"(&baton), "i"(SYS_write), "i"(SYS_read), "d"(1L)
                     : "rax", "rdi", "rcx", "r11", "memory");
#else
    __asm__ volatile("mov x1, %2; mov x2, 1; mov x0, %0; mov x8, %3; svc 0;"
                     "mov x0, %1; mov x8, %4; svc 0"
                     :
                     : "r"(next), "r"(own), "r"(&baton), "i"(SYS_write), "i"(SYS_read)
                     : "x0", "x1", "x2", "x8", "memory");
#endif
}

static void run_lap(size_t runner, size_t lap)
{
    static size_t places[RUNNERS];
    static uint64_t chance = 1;
    chance = chance * 6364136223846793005 + 1442695040888963407;
    for (size_t left = 1 + (chance >> 57); left; left--)
        parts[runner][places[runner]++ * (LINE << runner) % PART] = 1;
    tallies[runner]++;
    volatile uint64_t *note = malloc(200 * sizeof(*note));
    for (size_t i = 0; note && i < 200; i += LINE)
        note[i] = lap;
    free((void *)note);
}

static void *run(void *argument)
{
    size_t runner = (uintptr_t)argument;
    int own = pipes[runner][0], next = pipes[(runner + 1) % RUNNERS][1];
    char baton;
    if (runner && (pthread_barrier_wait(&started) > 0 || read(own, &baton, 1) != 1))
        abort();
    /* In two laps all have made their arenas, and have erased what their starts left in caches. */
    for (int lap = -2; runner || lap < LAPS; lap++) {
        if (!runner && !lap)
            CACHEBLAME_START();
        if (lap == -1) {
            for (size_t i = 0; i < sizeof(eraser) / sizeof(*eraser); i++)
                (void)eraser[i];
        } else {
            run_lap(runner, abs(lap));
        }
        pass_baton(next, own);
    }
    CACHEBLAME_STOP();
    return NULL;
}

int main(void)
{
    pthread_barrier_init(&started, NULL, 2);
    for (size_t i = 0; i < RUNNERS; i++) {
        if (pipe(pipes[i]) != 0)
            return 1;
    }
    /* One at a time, so that their stacks always have the same addresses. */
    for (uintptr_t i = 1; i < RUNNERS; i++) {
        pthread_t thread;
        if (pthread_create(&thread, NULL, run, (void *)i) != 0)
            return 1;
        pthread_barrier_wait(&started);
    }
    run(NULL);
    return 0;
}
