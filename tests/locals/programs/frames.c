/* SPDX-License-Identifier: MIT */
/* Large stack variables, which a callee touches. With an argument, also what only sim can name. */
#include <alloca.h>
#include <pthread.h>
#include <setjmp.h>
#include <sys/wait.h>

#include "tests/locals/programs/touch.h"

#define INLINE __attribute__((always_inline)) static inline

static jmp_buf escape;

NOINLINE static void plain(void)
{
    char left[ROOM], right[ROOM];
    touch(left, 3);
    touch(right, 4);
}

/** Takes the addresses of the frames that have ended. */
NOINLINE static void unnamed(size_t size)
{
    touch(alloca(size), 1);
    keep(NULL);
}

INLINE void first_phase(void)
{
    char early[ROOM];
    touch(early, 5);
}

INLINE void second_phase(void)
{
    char late[ROOM];
    touch(late, 6);
}

/** Optimised, the phases' arrays have the same address. */
NOINLINE static void phases(int rounds)
{
    for (int i = 0; i < rounds; i++) {
        first_phase();
        second_phase();
    }
}

NOINLINE static void aligned(void)
{
    _Alignas(256) char wide[ROOM];
    touch(wide, 7);
}

NOINLINE static void recurse(int depth)
{
    char level[ROOM];
    if (depth)
        recurse(depth - 1);
    touch(level, 2);
}

NOINLINE static void jump_out(void)
{
    char abandoned[ROOM];
    touch(abandoned, 8);
    longjmp(escape, 1);
}

NOINLINE static void varying(size_t size)
{
    char one[size];
    char other[2 * size];
    touch(one, 9);
    touch(other, 10);
}

static void *work(void *shared)
{
    char own[ROOM];
    touch(own, 11);
    touch(shared, 12);
    return NULL;
}

int main(int argc, char **argv)
{
    (void)argv;
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    volatile size_t size = ROOM;
    char shared[ROOM];
    plain();
    unnamed(size);
    phases((int)(size / ROOM) * 2);
    aligned();
    recurse(2);
    if (!setjmp(escape))
        jump_out();
    unnamed(size);
    if (argc > 1) {
        varying(size);
        unnamed(size);
        expect("one (in varying)", 9);
        expect("other (in varying)", 10);
    }
    if (!fork()) {
        touch(shared, 1);
        _exit(0);
    }
    wait(NULL);
    pthread_t worker;
    CHECK(pthread_create(&worker, NULL, work, shared) == 0 && pthread_join(worker, NULL) == 0);

    expect("left (in plain)", 3);
    expect("right (in plain)", 4);
    expect("early (in first_phase)", 10);
    expect("late (in second_phase)", 12);
    expect("wide (in aligned)", 7);
    expect("level (in recurse)", 6);
    expect("abandoned (in jump_out)", 8);
    expect("own (in work)", 11);
    expect("shared (in main)", 13);
    expect("stack", argc > 1 ? 3 : 2);
    /* A sampler may look at this frame some time after the worker did. */
    _exit(0);
}
