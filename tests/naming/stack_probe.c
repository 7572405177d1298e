/* SPDX-License-Identifier: MIT */
/** @file Preloaded into a test program, writes the stack of each large allocation to stderr. */
#include <dlfcn.h>
#include <errno.h>
#include <execinfo.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    SMALLEST_REPORTED = 20000,
    DEEPEST_STACK = 32
};

void *real_malloc(size_t size) __asm__("__libc_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__libc_calloc");
void *real_realloc(void *block, size_t size) __asm__("__libc_realloc");
void *real_memalign(size_t alignment, size_t size) __asm__("__libc_memalign");

static char program[4096];

__attribute__((constructor)) static void find_program(void)
{
    if (readlink("/proc/self/exe", program, sizeof(program) - 1) < 0)
        abort();
}

__attribute__((noinline)) static void report(size_t size)
{
    void *frames[DEEPEST_STACK];
    if (size < SMALLEST_REPORTED || !*program)
        return;
    int count = backtrace(frames, DEEPEST_STACK);
    dprintf(STDERR_FILENO, "site\t%zu", size);
    for (int i = 2; i < count; i++) {
        Dl_info info;
        struct link_map *object;
        if (dladdr1(frames[i], &info, (void **)&object, RTLD_DL_LINKMAP))
            dprintf(STDERR_FILENO, "\t%s\t%lx", *object->l_name ? object->l_name : program,
                    (unsigned long)frames[i] - object->l_addr);
    }
    dprintf(STDERR_FILENO, "\n");
}

void *malloc(size_t size)
{
    report(size);
    return real_malloc(size);
}

void *calloc(size_t nmemb, size_t size)
{
    report(nmemb * size);
    return real_calloc(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    report(size);
    return real_realloc(ptr, size);
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
    report(size);
    *memptr = real_memalign(alignment, size);
    return *memptr ? 0 : ENOMEM;
}
