/* SPDX-License-Identifier: MIT */
/* The binary that the events of events.c speak of. It has one of each kind of object. */
#include <stdlib.h>

static volatile struct pair {
    long first, second;
} pairs[64];
static _Thread_local volatile long per_thread[16];

int main(int argc, char **argv)
{
    (void)argv;
    volatile struct pair *block = malloc(argc * sizeof(*block));
    volatile long sized_late[argc];
    if (argc > 1) {
        volatile long one[256];
        one[argc] = sized_late[0] = per_thread[argc];
        pairs[argc].first = one[argc];
    } else {
        volatile long other[256];
        other[argc] = pairs[argc].second;
        per_thread[argc] = other[argc];
    }
    if (block)
        block->first = argc;
    free((void *)block);
    return 0;
}
