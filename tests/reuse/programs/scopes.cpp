// SPDX-License-Identifier: MIT
// Each array is used twice over, in a way that the tracking of scopes could get wrong. The comments
// name the loops for test_patterns.py.
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <sys/syscall.h>
#include <unistd.h>

#define ROUTINE extern "C" __attribute__((noipa))

enum {
    LINES = 1000,
    WORDS = LINES * 8,
    ROUNDS = 3,
    ROW = 67,
    ROWS = WORDS / ROW
};
// Enough for the sample of accesses that shows strides.
enum {
    SAMPLED_ROUNDS = 20
};
typedef long array[WORDS] __attribute__((aligned(64)));

array recursed, mutual, tail_called, jumped, thrown, inlined, vectorised, shared, resumed;
array fields, scattered, signalled, few, unrolled;
long huge[3 << 19][8] __attribute__((aligned(64)));
static volatile int rounds = ROUNDS, row = ROW, words = WORDS;
static volatile long sink;
static std::jmp_buf recovery;

ROUTINE void sweep(const long *data)
{
    long sum = 0;
    for (int i = 0; i < WORDS; i++) // sweep
        sum += data[i];
    sink = sum;
}

ROUTINE void halve(const long *data, int count)
{
    if (count == 8) {
        sink = *data;
        return;
    }
    int half = count / 16 * 8;
    halve(data, half);
    halve(data + half, count - half);
}

ROUTINE void descend(int depth)
{
    if (!depth)
        sweep(mutual);
    for (int i = 0; depth && i < rounds; i++) // descend
        descend(depth - 1);
    sink = depth;
}

ROUTINE void pass_on(const long *data)
{
    for (int i = 0; i < words; i++) // before the tail call
        sink = data[i];
    sweep(data);
}

ROUTINE void escape(const long *data, bool by_exception)
{
    for (int i = 0;; i++) { // escape
        sink = data[i];
        if (i < words - 1)
            continue;
        if (by_exception)
            throw i;
        std::longjmp(recovery, 1);
    }
}

static inline __attribute__((always_inline)) void sweep_inline()
{
    for (int i = 0; i < words; i++) // inlined
        sink = inlined[i];
}

ROUTINE __attribute__((optimize("O3", "unroll-loops"))) void add_to_rows(int length, int times)
{
    for (int round = 0; round < times; round++) { // vector rounds
        for (int y = 0; y < ROWS; y++) {          // vector rows
            for (int x = 0; x < length; x++)      // vector row
                vectorised[y * length + x] += x;
        }
        sink = round;
    }
}

ROUTINE void add_twice(int length)
{
#pragma GCC unroll 2
    for (int round = 0; round < 2; round++) {
        for (int y = 0; y < WORDS / 64; y++) {
            for (int x = 0; x < length; x++)
                unrolled[y * length + x] += x;
        }
        sink = round;
    }
}

ROUTINE void call_and_return()
{
    for (int round = 0; round < rounds; round++) // recursion
        halve(recursed, WORDS);
    descend(2);
    for (int round = 0; round < rounds; round++) // tail calls
        pass_on(tail_called);
    for (int round = 0; round < rounds; round++) // inlining
        sweep_inline();
}

ROUTINE void jump()
{
    for (volatile int round = 0; round < rounds; round = round + 1) { // jumps
        if (!setjmp(recovery))
            escape(jumped, false);
    }
    sweep(resumed);
}

ROUTINE void catch_all()
{
    for (int round = 0; round < rounds; round++) { // exceptions
        try {
            escape(thrown, true);
        } catch (int) {
            sink = round;
        }
        for (int i = 0; i < row; i++)
            sink = i;
    }
    sweep(resumed);
}

ROUTINE void share()
{
#pragma omp parallel num_threads(2)
    for (int round = 0; round < rounds; round++) { // parallel rounds
#pragma omp for schedule(static)
        for (int i = 0; i < WORDS; i++)
            shared[i] += i;
    }
}

static void on_signal(int number)
{
    sink = number;
}

ROUTINE void interrupt()
{
    std::signal(SIGUSR1, on_signal);
    long self = getpid();
    for (int round = 0; round < rounds; round++) { // signals
        for (int i = 0; i < words; i++)
            sink = signalled[i];
        // Without a call, so that the handler interrupts this very routine.
        long result = SYS_kill;
        __asm__ volatile("syscall"
                         : "+a"(result)
                         : "D"(self), "S"(SIGUSR1)
                         : "rcx", "r11", "memory");
    }
}

ROUTINE void read_field(const long *record)
{
    sink = *record;
}

ROUTINE void use_parts()
{
    for (int round = 0; round < SAMPLED_ROUNDS; round++) {
        for (int i = 0; i < words; i += 4)
            read_field(&fields[i]);
    }
    for (int i = 0; i < SAMPLED_ROUNDS * words; i++) // few lines
        sink = few[i % 64 * 8];
    for (const auto &line : huge) // more lines than masks
        sink = line[0];
    unsigned state = 1;
    for (int i = 0; i < SAMPLED_ROUNDS * words; i++) {
        state = state * 1664525 + 1013904223;
        sink = scattered[(state >> 8) % WORDS];
    }
}

int main()
{
    call_and_return();
    jump();
    catch_all();
    add_to_rows(row, rounds);
    add_twice(64);
    interrupt();
    share();
    use_parts();
    std::puts("done");
}
