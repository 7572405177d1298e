/* SPDX-License-Identifier: MIT */
#include "sim/reuse/distances.h"
#include "tests/unit/unit.h"

/** Moves the block to the end of a plain list, and says how many came after it. */
static uint32_t naive_distance(uint64_t *stack, size_t *count, uint64_t block)
{
    size_t place = *count;
    while (place && stack[place - 1] != block)
        place--;
    uint32_t distance = place ? *count - place : CB_FIRST_USE;
    if (place)
        memmove(&stack[place - 1], &stack[place], distance * sizeof(*stack));
    else
        ++*count;
    stack[*count - 1] = block;
    return distance;
}

static void keep_stamp(void *stamp, const struct cb_renumbering *renumbering)
{
    *(uint32_t *)stamp = cb_renumbered(renumbering, *(uint32_t *)stamp);
}

TEST(distances_and_footprints_equal_a_naive_stack)
{
    enum {
        MOST_BLOCKS = 3000,
        USES = 700000
    };
    static uint64_t stack[MOST_BLOCKS + 1];
    for (uint64_t round = 1; round <= 4; round++) {
        uint64_t seed = round, block = 0, blocks = MOST_BLOCKS >> 2 * (round - 1);
        uint64_t spacing = round % 2 ? 1 : CB_GOLDEN;
        size_t count = 0;
        uint32_t entry = 0, renumberings = 0;
        struct cb_distances *distances = calloc(1, sizeof(*distances));
        for (uint32_t i = 0; i < USES; i++) {
            uint32_t before = distances->now;
            assert_null(cb_distances_reserve(distances, 2, keep_stamp, &entry));
            renumberings += distances->now < before;
            uint64_t choice = cb_random_below(&seed, 16);
            block = choice ? (block + blocks + choice % 5 - 2) % blocks
                           : cb_random_below(&seed, blocks);
            /* A block that is used nowhere else marks an entry, as that of a loop. */
            if (i % 5003 == 0) {
                uint32_t stamp = distances->now,
                         footprint = i ? cb_blocks_since(distances, entry) : 0;
                uint32_t expected = naive_distance(stack, &count, UINT64_MAX);
                assert_int_equal(cb_reuse(distances, cb_use_of(distances, UINT64_MAX)), expected);
                assert_int_equal(footprint, i ? expected + 1 : 0);
                entry = stamp;
            }
            assert_int_equal(cb_reuse(distances, cb_use_of(distances, block * spacing)),
                             naive_distance(stack, &count, block * spacing));
        }
        assert_true(renumberings > 0 || spacing != 1);
        cb_distances_deinit(distances);
        free(distances);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(distances_and_footprints_equal_a_naive_stack),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
