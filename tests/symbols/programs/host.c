/* SPDX-License-Identifier: MIT */
/* Loads, runs and unloads each library that a line of its input names, and prints its address. */
#include <dlfcn.h>
#include <string.h>

#include "arrays.h"

char own PAGES(10);

int main(void)
{
    char path[PAGE];
    setvbuf(stdout, NULL, _IONBF, 0);
    puts("ready");
    while (fgets(path, sizeof(path), stdin)) {
        path[strcspn(path, "\n")] = '\0';
        void *library = dlopen(path, RTLD_NOW);
        void *(*work)(void) = library ? dlsym(library, "work") : NULL;
        if (!work)
            return 1;
        void *table = work();
        dlclose(library);
        printf("%p\n", table);
    }
    touch(own, 10, PAGE);
    return 0;
}
