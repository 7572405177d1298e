/* SPDX-License-Identifier: MIT */
/* Runs an example, with its argument, again and again for long enough to have bursts. */
#include <time.h>

#define main run_example
int run_example(int argc, char **argv);
/* NOLINTNEXTLINE(bugprone-suspicious-include) */
#include EXAMPLE
#undef main

int main(int argc, char **argv)
{
    int status = 0;
    while (!status && clock() < CLOCKS_PER_SEC / 2)
        status = run_example(argc, argv);
    return status;
}
