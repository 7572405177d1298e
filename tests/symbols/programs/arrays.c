/* SPDX-License-Identifier: MIT */
/* Touches globals and heap blocks. With an argument, it first allocates and frees that often. */
#include "arrays.h"

/* A demangler would read these names as signed char, int and double. */
char a PAGES(10), i PAGES(20), d PAGES(30);
char vast PAGES(1 << 18);
struct cloud cloud;

int main(int argc, char **argv)
{
    static char scratch PAGES(50);
    touch(a, 10, PAGE);
    for (long n = argc > 1 ? strtol(argv[1], NULL, 10) : 0; n > 0; n--) {
        void *volatile block = malloc(16);
        free(block);
    }
    touch(i, 20, PAGE);
    touch(d, 30, PAGE);
    touch(vast, 40, sizeof(vast) / 40);
    touch(scratch, 50, PAGE);
    cloud.particles = malloc(60 * sizeof(struct particle));
    touch(&cloud.particles->mass, 60, PAGE);
    puts("done");
    return 0;
}
