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

/** The blocks that a plain list has from its end back to @p block, which marks an entry. */
static uint32_t naive_footprint(const uint64_t *stack, size_t count, uint64_t block)
{
    size_t place = count;
    while (stack[place - 1] != block)
        place--;
    return count - place + 1;
}

TEST(distances_and_footprints_equal_a_naive_stack)
{
    enum {
        MOST_BLOCKS = 3000,
        USES = 700000
    };
    static uint64_t stack[MOST_BLOCKS + 1];
    static struct cb_use_batch batch;
    static uint32_t expected[CB_MOST_BATCH_USES], footprints[CB_MOST_BATCH_USES];
    static uint32_t entries[CB_MOST_BATCH_USES], users[CB_MOST_BATCH_USES];
    for (uint64_t round = 1; round <= 4; round++) {
        uint64_t seed = round, block = 0, blocks = MOST_BLOCKS >> 2 * (round - 1);
        uint64_t spacing = round % 2 ? 1 : CB_GOLDEN;
        uint32_t latest_users[MOST_BLOCKS + 1] = {0}, entry = 0, renumberings = 0;
        size_t count = 0;
        struct cb_distances *distances = calloc(1, sizeof(*distances));
        for (uint32_t done = 0; done < USES; done += batch.count) {
            batch.count =
                cb_random_below(&seed, (CB_MOST_BATCH_USES >> cb_random_below(&seed, 8)) + 1);
            uint32_t before = distances->now;
            assert_null(cb_distances_reserve(distances, batch.count, keep_stamp, &entry));
            renumberings += distances->now < before;
            for (size_t i = 0; i < batch.count; i++) {
                uint64_t choice = cb_random_below(&seed, 16);
                block = choice ? (block + blocks + choice % 5 - 2) % blocks
                               : cb_random_below(&seed, blocks);
                /* A block that is used nowhere else marks an entry, as that of a loop. */
                bool enters = done + i == 0 || cb_random_below(&seed, 700) == 0;
                bool leaves = done + i && (enters || cb_random_below(&seed, 50) == 0);
                footprints[i] = leaves ? naive_footprint(stack, count, UINT64_MAX) : 0;
                entries[i] = entry;
                entry = enters ? distances->now + i : entry;
                uint64_t used = enters ? UINT64_MAX : block * spacing;
                expected[i] = naive_distance(stack, &count, used);
                users[i] = latest_users[enters ? blocks : block];
                latest_users[enters ? blocks : block] = done + i;
                cb_list_use(&batch, i, cb_use_of(distances, used),
                            (struct cb_use){distances->now + i, done + i});
            }
            cb_measure_uses(distances, &batch);
            for (size_t i = 0; i < batch.count; i++) {
                assert_int_equal(batch.distances[i], expected[i]);
                assert_int_equal(batch.users[i], users[i]);
                if (footprints[i])
                    assert_int_equal(
                        cb_blocks_since(distances, entries[i], &batch, batch.count - i),
                        footprints[i]);
            }
            if (count)
                assert_int_equal(cb_blocks_since(distances, entry, NULL, 0),
                                 naive_footprint(stack, count, UINT64_MAX));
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
