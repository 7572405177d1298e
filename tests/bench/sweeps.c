/* SPDX-License-Identifier: MIT */
/* Touches each line of an array, again and again. Usage: sweeps LINES ROUNDS */
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    size_t size = strtoul(argv[1], NULL, 10) * 64;
    char *lines = malloc(size);
    if (!lines)
        return 1;
    for (long round = strtol(argv[2], NULL, 10); round > 0; round--) {
        for (size_t i = 0; i < size; i += 64)
            ((volatile char *)lines)[i] = 1;
    }
    free(lines);
    return 0;
}
