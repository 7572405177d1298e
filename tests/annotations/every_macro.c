/* SPDX-License-Identifier: MIT */
/* Is C89 and C++. Fails unless each argument is evaluated once. */
#include <stdlib.h>

#include <cacheblame.h>

static char bytes[64];
static int evaluations;

#define ONCE(value) (evaluations++, (value))

void churn(long rounds);
__attribute__((noinline)) void churn(long rounds)
{
    while (rounds--) {
        CACHEBLAME_ALLOC(bytes + rounds % 8, 8, "block", "char");
        __asm__ __volatile__("");
    }
}

int main(int argc, char **argv)
{
    char unset[8];
    CACHEBLAME_START();
    CACHEBLAME_NAME(unset, sizeof(unset), NULL, NULL);
    CACHEBLAME_NAME(ONCE(&bytes[0]), ONCE(64), ONCE("all"), ONCE("char"));
    CACHEBLAME_ALLOC(ONCE(&bytes[0]), ONCE(8), ONCE("one"), ONCE("char"));
    CACHEBLAME_RESIZE(ONCE(&bytes[0]), ONCE(&bytes[8]), ONCE(16));
    CACHEBLAME_FREE(ONCE(&bytes[8]));
    CACHEBLAME_RELEASE(ONCE(&bytes[0]), ONCE(64));
    CACHEBLAME_UNNAME(ONCE(&bytes[0]));
    if (argc > 1)
        churn(strtol(argv[1], NULL, 10));
    else
        CACHEBLAME_STOP();
    return evaluations != 15;
}
