/* SPDX-License-Identifier: MIT */
/* A library whose constructor runs before the interposer's. */
#include <dlfcn.h>

#include "tests/programs/workload.h"

char *early_pointer;

__attribute__((constructor)) static void allocate_early(void)
{
    CHECK(!dlsym(RTLD_DEFAULT, "no_such_symbol"));
    CHECK(munmap(mmap(NULL, PAGE, READ_WRITE, ANONYMOUS, -1, 0), PAGE) == 0);
    char *early_block = malloc(room_for(100));
    early_pointer = early_block;
}
