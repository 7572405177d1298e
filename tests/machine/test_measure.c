/* SPDX-License-Identifier: MIT */
#include "machine/measure.h"
#include "machine/probes/bench.h"
#include "tests/unit/unit.h"

static unsigned progress_calls;

static void count_progress(void)
{
    progress_calls++;
}

TEST(one_trial_of_each_probe_gives_a_description_that_loads)
{
    cpu_set_t before, after;
    struct cb_machine measured, loaded;
    assert_int_equal(sched_getaffinity(0, sizeof(before), &before), 0);
    assert_ok(cb_measure_machine(0, count_progress, &measured));
    assert_int_equal(sched_getaffinity(0, sizeof(after), &after), 0);
    assert_true(CPU_EQUAL(&before, &after));
    assert_true(progress_calls > 0);

    CB_AUTO_FREE char *json = cb_format_machine(&measured);
    assert_ok(cb_parse_machine(json, &loaded));
    assert_int_equal(loaded.page_size, getpagesize());
    /* Pages that are a power of two apart must not meet in the sets of a large last level. */
    struct cb_geometry caches;
    assert_ok(cb_parse_geometry(loaded.cache, NULL, &caches));
    const struct cb_shape *last = &caches.units[caches.level_count - 1];
    uint64_t pages = ((uint64_t)last->sets << last->line_bits) / loaded.page_size;
    assert_true(pages < 28 || pages % 2);
    assert_non_null(strstr(loaded.sources, "with 64 MB"));
    assert_non_null(strstr(loaded.sources, "far_walk_ns may be too low"));
}

TEST(a_knee_is_found_past_an_outlier)
{
    struct cb_probe_curve curve = {5, {10, 20, 30, 40, 50}, {1, 9, 2, 6, 7}};
    assert_true(cb_curve_crossing(&curve, 4) == 35);
    assert_true(cb_curve_crossing(&curve, 8) == 0);
    assert_true(cb_curve_crossing(&curve, 0.5) == 0);
    assert_true(cb_curve_at(&curve, 45) == 6.5);
    assert_true(cb_curve_at(&curve, 5) == 1 && cb_curve_at(&curve, 99) == 7);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_trial_of_each_probe_gives_a_description_that_loads),
        cmocka_unit_test(a_knee_is_found_past_an_outlier),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
