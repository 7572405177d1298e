/* SPDX-License-Identifier: MIT */
/* The bounds of random rounds, against a search of all their cycles. */
#include "tests/unit/unit.h"

#include "analyze/time/bounds.h"
#include "base/hash.h"

#define MOST_INSTRUCTIONS 7

static double longest_cycle(const struct cb_round *round, uint32_t first, uint32_t at,
                            unsigned visited, double latency, double distance)
{
    double longest = 0;
    cb_vector_for_each (next, &round->dependences) {
        double sum = latency + next->latency, rounds = distance + next->distance, found = 0;
        if (next->from == at && next->to == first)
            found = sum / rounds;
        else if (next->from == at && !(visited >> next->to & 1))
            found = longest_cycle(round, first, next->to, visited | 1u << next->to, sum, rounds);
        longest = CB_MAX(longest, found);
    }
    return longest;
}

static void make_round(const struct cb_machine *machine, uint64_t *seed,
                       struct cb_timed_instruction *timed, struct cb_round *ret)
{
    uint32_t count = 1 + cb_random_below(seed, MOST_INSTRUCTIONS);
    for (uint32_t to = 0; to < count; to++) {
        timed[to].generic.class = cb_random_below(seed, CB_CLASS_LANE);
        cb_add_instruction_work(machine, &timed[to].generic, 1, &ret->work);
        assert_true(
            cb_vector_push(&ret->instructions, (struct cb_round_instruction){.timed = &timed[to]}));
        for (uint32_t from = 0; from < count; from++) {
            struct cb_dependence dependence = {CB_ON_OPERAND, from, to,
                                               (from >= to) + (cb_random_below(seed, 4) == 0),
                                               .latency = (double)cb_random_below(seed, 12) / 2};
            assert_true(cb_random_below(seed, 3) || cb_vector_push(&ret->dependences, dependence));
        }
    }
}

TEST(the_recurrence_is_the_longest_cycle_and_the_schedule_is_near_the_bounds)
{
    struct cb_machine machine;
    assert_ok(cb_load_machine("generic", &machine));
    int above = 0;
    for (uint64_t trial = 0, seed = 1; trial < 500; trial++) {
        struct cb_timed_instruction timed[MOST_INSTRUCTIONS] = {0};
        struct cb_round round = {0};
        make_round(&machine, &seed, timed, &round);
        struct cb_round_bounds bounds = {0};
        assert_ok(cb_find_bounds(&machine, &round, &bounds));
        double longest = 0, serial = 1;
        for (uint32_t first = 0; first < round.instructions.count; first++)
            longest = CB_MAX(longest, longest_cycle(&round, first, first, 1u << first, 0, 0));
        assert_float_equal(bounds.recurrence, longest, 0.002);
        for (size_t i = 0; i < bounds.cycle.count; i++)
            assert_int_equal(bounds.cycle.items[i]->to,
                             bounds.cycle.items[(i + 1) % bounds.cycle.count]->from);
        cb_vector_for_each (dependence, &round.dependences)
            serial += dependence->latency;
        double least = CB_MAX(bounds.resource, bounds.recurrence);
        assert_true(bounds.schedule >= least && bounds.schedule <= serial + 2 * bounds.resource);
        above += bounds.schedule > 1.1 * least;
        cb_vector_deinit(&bounds.cycle);
        cb_round_deinit(&round);
    }
    assert_in_range(above, 0, 25);
}

TEST(a_schedule_is_longer_if_a_recurrence_needs_one_unit_twice_at_once)
{
    struct cb_machine machine;
    assert_ok(cb_load_machine("generic", &machine));
    struct cb_timed_instruction timed[] = {{.generic.class = CB_CLASS_INTEGER},
                                           {.generic.class = CB_CLASS_MULTIPLY},
                                           {.generic.class = CB_CLASS_MULTIPLY}};
    struct cb_dependence dependences[] = {{CB_ON_OPERAND, 1, 0, 1, .latency = 3},
                                          {CB_ON_OPERAND, 2, 0, 1, .latency = 3},
                                          {CB_ON_OPERAND, 0, 1, 0, .latency = 1},
                                          {CB_ON_OPERAND, 0, 2, 0, .latency = 1}};
    struct cb_round round = {0};
    assert_true(cb_vector_append(&round.dependences, dependences, CB_ARRAY_SIZE(dependences)));
    for (size_t i = 0; i < CB_ARRAY_SIZE(timed); i++) {
        cb_add_instruction_work(&machine, &timed[i].generic, 1, &round.work);
        assert_true(
            cb_vector_push(&round.instructions, (struct cb_round_instruction){.timed = &timed[i]}));
    }
    struct cb_round_bounds bounds = {0};
    assert_ok(cb_find_bounds(&machine, &round, &bounds));
    assert_float_equal(bounds.resource, 2, 1e-6);
    assert_float_equal(bounds.recurrence, 4, 1e-6);
    assert_float_equal(bounds.schedule, 5, 0.15);
    cb_vector_deinit(&bounds.cycle);
    cb_round_deinit(&round);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_recurrence_is_the_longest_cycle_and_the_schedule_is_near_the_bounds),
        cmocka_unit_test(a_schedule_is_longer_if_a_recurrence_needs_one_unit_twice_at_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
