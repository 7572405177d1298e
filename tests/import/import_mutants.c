/* SPDX-License-Identifier: MIT */
/*
 * import_mutants PERF_DATA ROUNDS: imports seeded truncations and corruptions of a file, from
 * memory. Prints how many gave a profile, how many an error, and the peak memory in KB.
 */
#include <sys/resource.h>

#include "tests/import/from_memory.h"

#define MAX_SIZE (4 << 20)
/** Headers, which matter most, are at the start and the end. */
#define EDGE 2048

static size_t mutate(unsigned char *bytes, size_t size, uint64_t *seed)
{
    static const uint64_t extremes[] = {0,         1,          8,         0xffff,
                                        INT32_MAX, UINT32_MAX, INT64_MAX, UINT64_MAX};
    for (uint64_t left = cb_random_below(seed, 12); left; left--) {
        size_t at = cb_random_below(seed, cb_random(seed) & 1 ? size : CB_MIN(size, EDGE));
        at = cb_random_below(seed, 4) ? at : size - 1 - at;
        uint64_t value = extremes[cb_random_below(seed, CB_ARRAY_SIZE(extremes))];
        size_t width = 2U << cb_random_below(seed, 3);
        if (cb_random(seed) & 1 || at + width > size)
            bytes[at] ^= 1U << cb_random_below(seed, 8);
        else
            memcpy(bytes + cb_align_down(at, width), &value, width);
    }
    return cb_random_below(seed, 4) ? size : 1 + cb_random_below(seed, size);
}

int main(int argc, char **argv)
{
    static unsigned char original[MAX_SIZE], mutant[MAX_SIZE];
    FILE *file = argc == 3 ? fopen(argv[1], "re") : NULL;
    if (!file)
        return 2;
    size_t size = fread(original, 1, sizeof(original), file);
    fclose(file);
    uint64_t rounds = strtoull(argv[2], NULL, 10), errors = 0, seed = 1;
    for (uint64_t round = 0; size && round < rounds; round++) {
        memcpy(mutant, original, size);
        struct cb_error *error = import_from_memory(mutant, mutate(mutant, size, &seed));
        if (error == &cb_out_of_memory)
            return 1;
        errors += error != NULL;
        cb_error_destroy(error);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%d %d %ld\n", (int)(rounds - errors), (int)errors, usage.ru_maxrss);
    return 0;
}
