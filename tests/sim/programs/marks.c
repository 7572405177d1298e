/* SPDX-License-Identifier: MIT */
/* Is C89 and C++. Each store is to a new page, so it is one miss and one fault. */
#include <stdio.h>
#include <sys/prctl.h>

#include <cacheblame.h>

#define PAGE 4096
#define PAGES(name) static volatile char name[64][PAGE] __attribute__((aligned(PAGE)))

PAGES(before);
PAGES(during);
PAGES(between);
PAGES(again);
PAGES(after);

static void touch(volatile char (*pages)[PAGE], int count)
{
    /* The first page may have come with the program's data. */
    for (; count; count--)
        pages[count][0] = 1;
}

/** With an argument, the first mark is a stop. */
int main(int argc, char **argv)
{
    (void)argv;
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    touch(before, 10);
    if (argc > 1)
        CACHEBLAME_STOP();
    CACHEBLAME_START();
    touch(during, 20);
    CACHEBLAME_STOP();
    touch(between, 30);
    CACHEBLAME_START();
    touch(again, 40);
    CACHEBLAME_STOP();
    touch(after, 50);
    puts("done");
    return 0;
}
