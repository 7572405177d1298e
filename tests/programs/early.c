/* SPDX-License-Identifier: MIT */
/*
 * A library whose constructor runs before the interposer's, and makes the first allocation. The
 * program's second argument may name a stack for that.
 */
#include <dlfcn.h>
#include <errno.h>

#include "tests/programs/odd_stacks.h"

char *early_pointer;

static NOINLINE void first_call(void)
{
    char *early_block = malloc(room_for(100));
    early_pointer = early_block;
}

__attribute__((constructor)) static void allocate_early(int argc, char **argv)
{
    CHECK(!dlsym(RTLD_DEFAULT, "no_such_symbol"));
    CHECK(munmap(mmap(NULL, PAGE, READ_WRITE, ANONYMOUS, -1, 0), PAGE) == 0);
    for (size_t i = 0; argc > 2 && i < COUNT(odd_stack_kinds); i++) {
        if (strcmp(argv[2], odd_stack_kinds[i].name) == 0)
            odd_stack_kinds[i].call(first_call);
    }
    *(volatile int *)&errno = EDOM;
    if (argc <= 2)
        first_call();
    CHECK(*(volatile int *)&errno == EDOM);
    const char *error = dlerror();
    CHECK(error && strstr(error, "no_such_symbol") && !dlerror());
}
