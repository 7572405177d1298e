/* SPDX-License-Identifier: MIT */
/* A frame that is still there whenever a sampler looks. */
#include "tests/locals/programs/touch.h"

static __thread char own[ROOM];

int main(void)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    char table[ROOM];
    touch(table, 20);
    touch(own, 10);
    _exit(0);
}
