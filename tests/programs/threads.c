/* SPDX-License-Identifier: MIT */
/* Many threads, and allocation on unusual stacks. */
#include <pthread.h>

#include "tests/programs/odd_stacks.h"

static pthread_t start(void *(*routine)(void *), void *argument, size_t stack_size)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(pthread_attr_setstacksize(&attributes, stack_size) == 0);
    pthread_t thread;
    CHECK(pthread_create(&thread, &attributes, routine, argument) == 0);
    pthread_attr_destroy(&attributes);
    return thread;
}

static void *work_under_name(void *pages)
{
    char name[16];
    snprintf(name, sizeof(name), "worker %zu", (size_t)pages);
    pthread_setname_np(pthread_self(), name);
    char *share = malloc(room_for(400));
    fault_in_new(share, (size_t)pages - 1);
    return NULL;
}

static void named(void)
{
    pthread_t first = start(work_under_name, (void *)100, 1 << 18);
    pthread_t second = start(work_under_name, (void *)300, 1 << 18);
    CHECK(pthread_join(first, NULL) == 0 && pthread_join(second, NULL) == 0);
    expect("share", 400);
}

static pthread_barrier_t everyone;

/** Takes three faults. With a barrier, every thread has allocated before any goes on. */
static void *work_briefly(void *barrier)
{
    char *per_thread = mmap(NULL, room_for(3), READ_WRITE, ANONYMOUS, -1, 0);
    if (barrier)
        pthread_barrier_wait(barrier);
    fault_in(per_thread, 3);
    munmap(per_thread, room_for(3));
    return NULL;
}

static void crowd(void)
{
    static pthread_t threads[1200];
    pthread_barrier_init(&everyone, NULL, COUNT(threads));
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = start(work_briefly, &everyone, 1 << 18);
    for (size_t i = 0; i < COUNT(threads); i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    expect("per_thread", 3 * COUNT(threads));
}

static void procession(void)
{
    const size_t count = 3000;
    for (size_t i = 0; i < count; i++)
        CHECK(pthread_join(start(work_briefly, NULL, 1 << 18), NULL) == 0);
    expect("per_thread", 3 * count);
}

static void *outlive_main(void *main_thread)
{
    CHECK(pthread_join((pthread_t)main_thread, NULL) == 0);
    char *after_main = malloc(room_for(100));
    expect("after_main", fault_in_new(after_main, 100));
    return NULL;
}

static void main_leaves_first(void)
{
    start(outlive_main, (void *)pthread_self(), 1 << 18);
    pthread_exit(NULL);
}

static char *allocated;

static void allocate_here(void)
{
    char *odd_stack_block = malloc(room_for(100));
    allocated = odd_stack_block;
}

static void odd_stacks(void)
{
    size_t faults = 0;
    for (size_t i = 0; i < COUNT(odd_stack_kinds); i++) {
        odd_stack_kinds[i].call(allocate_here);
        faults += fault_in_new(allocated, 100);
    }
    expect("odd_stack_block", faults);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        {"named", named},           {"crowd", crowd},
        {"procession", procession}, {"main_leaves_first", main_leaves_first},
        {"odd_stacks", odd_stacks},
    };
    (void)argc;
    return run_scenario(scenarios, COUNT(scenarios), argv);
}
