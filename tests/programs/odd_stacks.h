/* SPDX-License-Identifier: MIT */
/* Calls a function on a stack that is small, or none of the thread's. */
#ifndef CB_TESTS_PROGRAMS_ODD_STACKS_H
#define CB_TESTS_PROGRAMS_ODD_STACKS_H

#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <ucontext.h>

#include "tests/programs/workload.h"

static void *call_argument(void *function)
{
    ((void (*)(void))function)();
    return NULL;
}

static void in_smallest_thread(void (*function)(void))
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN) == 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, &attributes, call_argument, function) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
}

/** With no access on either side, so that neither an overflow nor a stray read goes unseen. */
static stack_t guarded_stack(size_t size)
{
    char *pages = mmap(NULL, size + 2 * PAGE, PROT_NONE, ANONYMOUS, -1, 0);
    CHECK(mprotect(pages + PAGE, size, READ_WRITE) == 0);
    return (stack_t){.ss_sp = pages + PAGE, .ss_size = size};
}

static void in_coroutine(void (*function)(void))
{
    static ucontext_t outer, inner;
    CHECK(getcontext(&inner) == 0);
    inner.uc_stack = guarded_stack(PAGE);
    inner.uc_link = &outer;
    makecontext(&inner, function, 0);
    CHECK(swapcontext(&outer, &inner) == 0);
}

static void (*handlers_function)(void);

static void call_from_handler(int number)
{
    (void)number;
    handlers_function();
}

static void on_signal_stack(void (*function)(void))
{
    stack_t stack = guarded_stack(4 * PAGE);
    CHECK(sigaltstack(&stack, NULL) == 0);
    handlers_function = function;
    struct sigaction action = {.sa_handler = call_from_handler, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0 && raise(SIGUSR1) == 0);
}

static const struct {
    const char *name;
    void (*call)(void (*function)(void));
} odd_stack_kinds[] = {
    {"thread", in_smallest_thread},
    {"coroutine", in_coroutine},
    {"handler", on_signal_stack},
};

#endif
