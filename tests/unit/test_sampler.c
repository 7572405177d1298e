/* SPDX-License-Identifier: MIT */
#include <errno.h>

#include "base/hash.h"
#include "sampler/perf_record.h"
#include "sampler/perf_ring.h"
#include "sampler/period.h"
#include "sampler/refusal.h"
#include "tests/unit/unit.h"

TEST(primes_are_the_next_at_or_above)
{
    const uint64_t pairs[][2] = {{2, 2},         {8, 11},        {25, 29},
                                 {50000, 50021}, {50111, 50111}, {CB_MAX_PERIOD, 1000000000039}};
    for (size_t i = 0; i < CB_ARRAY_SIZE(pairs); i++)
        assert_int_equal(cb_next_prime(pairs[i][0]), pairs[i][1]);
}

TEST(a_period_of_one_takes_every_event_in_every_mode)
{
    for (int mode = 0; mode < CB_PERIOD_MODES; mode++) {
        struct cb_period period;
        cb_period_init(&period, mode, 1, 0);
        for (int i = 0; i < 100; i++)
            assert_true(cb_period_advance(&period, 1));
    }
}

TEST(random_periods_follow_the_seed_and_keep_the_mean)
{
    struct cb_period period, same, other;
    cb_period_init(&period, CB_PERIOD_RANDOM, 1000, 5);
    cb_period_init(&same, CB_PERIOD_RANDOM, 1000, 5);
    cb_period_init(&other, CB_PERIOD_RANDOM, 1000, 6);
    unsigned differences = 0, samples = 0;
    for (int i = 0; i < 100; i++) {
        uint64_t gap = cb_period_next(&period);
        assert_in_range(gap, 500, 1500);
        assert_int_equal(gap, cb_period_next(&same));
        differences += gap != cb_period_next(&other);
    }
    assert_in_range(differences, 95, 100);
    for (int tick = 0; tick < 400000; tick++)
        samples += cb_period_advance(&period, 250);
    assert_in_range(samples, 99500, 100500);
}

TEST(records_that_wrap_come_out_whole)
{
    static struct perf_event_mmap_page control;
    static cb_perf_record_buffer wrapped;
    uint64_t data[32], seed = 1, written = 0, read = 0;
    struct cb_perf_ring ring = {
        .control = &control, .data = (const char *)data, .size = sizeof(data)};
    for (int round = 0; round < 1000; round++) {
        for (size_t words; words = 2 + cb_random_below(&seed, 9),
                           control.data_head + words * 8 - control.data_tail <= sizeof(data);) {
            struct perf_event_header header = {PERF_RECORD_SAMPLE, 0, words * 8};
            memcpy(&data[control.data_head / 8 % 32], &header, sizeof(header));
            for (size_t i = 1; i < words; i++)
                data[(control.data_head / 8 + i) % 32] = written++;
            control.data_head += words * 8;
        }
        cb_perf_ring_begin(&ring);
        for (const struct perf_event_header *record;
             (record = cb_perf_ring_next(&ring, wrapped));) {
            for (size_t i = 1; i < record->size / 8; i++)
                assert_int_equal(((const uint64_t *)record)[i], read++);
        }
        cb_perf_ring_end(&ring);
        assert_int_equal(read, written);
    }
}

TEST(throttling_is_decoded_and_short_records_are_refused)
{
    struct perf_event_attr attributes = {.sample_id_all = 1,
                                         .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID |
                                                        PERF_SAMPLE_TIME};
    struct {
        struct perf_event_header header;
        uint64_t time, id, stream, ids, sample_time, identifier;
    } record = {{PERF_RECORD_THROTTLE, 0, sizeof(record)}, 1, 2, 3, 4, 555, 6};
    uint64_t room[32];
    struct cb_event *event = (struct cb_event *)room;
    assert_true(cb_perf_decode(&attributes, &(struct cb_meaning){0}, &record.header, event));
    assert_int_equal(event->type, CB_EVENT_THROTTLED);
    assert_int_equal(event->time, 555);
    record.header = (struct perf_event_header){PERF_RECORD_SAMPLE, 0, 24};
    assert_false(cb_perf_decode(&attributes, &(struct cb_meaning){0}, &record.header, event));
    record.header = (struct perf_event_header){PERF_RECORD_MMAP2, 0, sizeof(record)};
    assert_false(cb_perf_decode(&attributes, &(struct cb_meaning){0}, &record.header, event));
}

TEST(each_refusal_names_its_remedy)
{
    struct cb_perf_permissions debian = {.supported = true, .paranoid = 3};
    assert_fails_with(cb_explain_refusal(EACCES, debian), "sysctl kernel.perf_event_paranoid=2");
    struct cb_perf_permissions docker = {.supported = true, .paranoid = 4, .seccomp = true};
    assert_fails_with(cb_explain_refusal(EPERM, docker), "--cap-add PERFMON");
    assert_fails_with(cb_explain_refusal(ENOSYS, (struct cb_perf_permissions){0}),
                      "CONFIG_PERF_EVENTS");
    assert_fails_with(cb_explain_refusal(EACCES, (struct cb_perf_permissions){.supported = true}),
                      "SELinux");
    assert_fails_with(cb_explain_refusal(EMFILE, debian), "ulimit -n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(primes_are_the_next_at_or_above),
        cmocka_unit_test(a_period_of_one_takes_every_event_in_every_mode),
        cmocka_unit_test(random_periods_follow_the_seed_and_keep_the_mean),
        cmocka_unit_test(records_that_wrap_come_out_whole),
        cmocka_unit_test(throttling_is_decoded_and_short_records_are_refused),
        cmocka_unit_test(each_refusal_names_its_remedy),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
