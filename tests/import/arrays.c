/* SPDX-License-Identifier: MIT */
/* Touches each page of two global arrays once; of the second, in a child. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define LARGEST_PAGE 65536

static _Alignas(LARGEST_PAGE) volatile char large[48 * LARGEST_PAGE], small[16 * LARGEST_PAGE];

static void touch(volatile char *array, size_t size, const char *name)
{
    madvise((void *)array, size, MADV_NOHUGEPAGE);
    for (size_t i = 0; i < size; i += getpagesize())
        array[i] = 1;
    dprintf(STDERR_FILENO, "expect %zu %s\n", size / getpagesize(), name);
}

int main(void)
{
    touch(large, sizeof(large), "large");
    if (fork() == 0)
        touch(small, sizeof(small), "small");
    else
        wait(NULL);
    return 0;
}
