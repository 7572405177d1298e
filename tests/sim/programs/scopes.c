/* SPDX-License-Identifier: MIT */
/* Functions to count within. They touch `inside`, and all that runs between them `outside`. */
#include <setjmp.h>

#include "tests/sim/programs/traced.h"

OBJECT(inside);
OBJECT(outside);

static jmp_buf escape;
/** Keeps the compiler from making a copy of a function for each argument. */
static volatile size_t hundred = 100;

NOINLINE void helper(char *object, size_t lines)
{
    sweep(object, lines);
}

NOINLINE void with_callee(void)
{
    sweep(inside, 10);
    helper(inside, hundred);
    sweep(inside, 1);
}

static inline __attribute__((always_inline)) void inlined(void)
{
    sweep(inside, 10);
    helper(inside, hundred);
    sweep(inside, 1);
}

NOINLINE void with_tail_call(void)
{
    sweep(inside, 11);
    helper(inside, hundred);
}

NOINLINE void recursive(size_t depth)
{
    if (depth)
        recursive(depth - 1);
    helper(inside, depth ? 1 : 11);
    keep(inside);
}

NOINLINE void jump(void)
{
    helper(inside, hundred);
    longjmp(escape, 1);
}

NOINLINE void left_by_longjmp(void)
{
    sweep(inside, 11);
    jump();
}

static int compare(const void *first, const void *second)
{
    sweep(inside, 111);
    return *(const int *)first - *(const int *)second;
}

NOINLINE void with_callback(void)
{
    int numbers[] = {2, 1};
    qsort(numbers, COUNT(numbers), sizeof(*numbers), compare);
}

/** Runs deeper in the stack than the function before it did. */
NOINLINE void interlude(void)
{
    char frame[512] = {0};
    keep(frame);
    sweep(outside, 7);
    helper(outside, hundred);
    keep(frame);
}

/** Each of the functions touches `inside` 111 times a call, and is called twice. */
int main(void)
{
    for (volatile int round = 0; round < 2; round++) {
        interlude();
        with_callee();
        interlude();
        inlined();
        interlude();
        with_tail_call();
        interlude();
        recursive(hundred);
        interlude();
        if (!setjmp(escape))
            left_by_longjmp();
        interlude();
        with_callback();
        sweep(outside, 7);
    }
    return 0;
}
