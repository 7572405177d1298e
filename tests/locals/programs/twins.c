/* SPDX-License-Identifier: MIT */
/* Compiled twice into one program, which then has two thread-local variables of one name. */
#include "tests/locals/programs/touch.h"

static __thread char cache[ROOM];

void use_second(void);

#ifdef SECOND
void use_second(void)
{
    touch(cache, 5);
}
#else
int main(void)
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    touch(cache, 3);
    use_second();
    return 0;
}
#endif
