/* SPDX-License-Identifier: MIT */
/* Stream metrics from made-up batches, in a memory where every 4 KB is a block. */
#include "sim/options.h"
#include "tests/sim/lone_sink.h"

#define BLOCK 4096
#define POINTS 5
#define OBJECTS 64
/** Above the objects that every collector has. */
#define FIRST_OBJECT 32
#define MOST 4000

static struct {
    struct lone_sink streams;
    struct cb_address_index index;
    struct cb_point points[POINTS];
    /** Is added to the blocks' objects, as if they had been allocated anew. */
    uint32_t generation;
    bool may_end;
    size_t look_ups;

    struct cb_access accesses[MOST], selected[MOST];
    struct cb_section list[MOST];
    struct cb_batch batch;
} world;

static uint32_t object_at(uint64_t address)
{
    return FIRST_OBJECT + (address / BLOCK + world.generation) % (OBJECTS - FIRST_OBJECT);
}

static struct cb_error *identify(const struct cb_stretch *stretch, const struct cb_access *access,
                                 struct cb_index_entry *ret)
{
    uint64_t start = cb_align_down(access->address, BLOCK);
    *ret = cb_address_index_entry(&world.index, object_at(start),
                                  (struct cb_extent){start, start + BLOCK});
    stretch->points[cb_access_point(access->info)].location = cb_access_point(access->info) + 1;
    world.look_ups++;
    return NULL;
}

static int set_up(void **state __attribute__((unused)))
{
    static const struct cb_sim_options options;
    world.streams = make_lone_sink(cb_add_stream_sink, &options);
    return 0;
}

static int clear(void **state __attribute__((unused)))
{
    destroy_lone_sink(&world.streams);
    cb_address_index_deinit(&world.index);
    memset(&world, 0, sizeof(world));
    return 0;
}

static void add_access(uint32_t point, uint64_t address)
{
    world.accesses[world.batch.access_count++] =
        (struct cb_access){address, point << CB_ACCESS_POINT_SHIFT | CB_ACCESS_READS | 3};
}

static void announce(int64_t stride, uint32_t length)
{
    world.list[world.batch.section_count++] =
        (struct cb_section){world.batch.access_count, length, stride};
}

static void add_section(uint32_t point, uint64_t address, int64_t stride, uint32_t length)
{
    announce(stride, length);
    for (uint32_t i = 0; i < length; i++)
        add_access(point, address + i * stride);
}

static void start_batch(void)
{
    world.batch.accesses = world.accesses;
    world.batch.sections = world.list;
    world.streams.sink->start_batch(world.streams.sink->context, &world.batch);
}

static void take(size_t from, size_t to, bool counts)
{
    for (size_t i = from; i < to; i++)
        world.selected[i - from] = (struct cb_access){world.accesses[i].address, CB_ACCESS_READS};
    struct cb_stretch stretch = {&world.batch,
                                 world.accesses + from,
                                 to - from,
                                 counts ? world.accesses + from : world.selected,
                                 to - from,
                                 counts,
                                 .may_end = world.may_end,
                                 .index = &world.index,
                                 .points = world.points,
                                 .point_count = POINTS,
                                 .identify = identify};
    assert_ok(world.streams.sink->take(world.streams.sink->context, &stretch));
}

static void take_batch(void)
{
    start_batch();
    take(0, world.batch.access_count, true);
    world.batch = (struct cb_batch){0};
}

/** The sums of an object, and the streams that have @p value. */
static struct found {
    struct cb_stream_sums sums;
    uint64_t with_value, listed;
} find(uint32_t object, enum cb_stream_property property, int64_t value)
{
    CB_CLEANUP(cb_tally_deinit) struct cb_tally tally = {0};
    assert_ok(world.streams.counter->publish(world.streams.counter->context, &tally));
    struct found found = {0};
    cb_vector_for_each (counts, &tally.streams) {
        if (counts->object != object)
            continue;
        found.sums.accesses += counts->sums.accesses;
        found.sums.predictable += counts->sums.predictable;
        found.sums.streams += counts->sums.streams;
        for (size_t i = 0; i < CB_STREAM_VALUES; i++) {
            const struct cb_stream_value *entry = &counts->values[property][i];
            found.with_value += entry->value == value ? entry->streams : 0;
            found.listed += entry->streams;
        }
    }
    return found;
}

static void assert_sums(unsigned block, uint64_t accesses, uint64_t predictable, uint64_t streams)
{
    struct cb_stream_sums sums = find(FIRST_OBJECT + block, CB_STREAM_LENGTH, 0).sums;
    assert_int_equal(sums.accesses, accesses);
    assert_int_equal(sums.predictable, predictable);
    assert_int_equal(sums.streams, streams);
}

TEST(sections_within_a_block_are_booked_whole)
{
    add_section(1, 0, 8, 100);
    add_section(1, 800, -8, 100);
    add_section(2, 16, 0, 50);
    add_section(1, 40, 0, 1);
    add_section(1, 40, 8, 2);
    take_batch();
    assert_sums(0, 253, 250, 3);
    assert_int_equal(find(FIRST_OBJECT, CB_STREAM_LENGTH, 100).with_value, 2);
    assert_int_equal(find(FIRST_OBJECT, CB_STREAM_STRIDE, -8).with_value, 1);
    assert_int_equal(world.look_ups, 5);
}

TEST(a_section_is_cut_where_its_object_changes)
{
    add_section(1, BLOCK - 80, 8, 30);
    add_section(2, 3 * BLOCK + 8, -8, 12);
    take_batch();
    assert_sums(0, 10, 10, 1);
    assert_sums(1, 20, 20, 1);
    assert_sums(2, 10, 10, 1);
    assert_sums(3, 2, 0, 0);
}

TEST(a_later_block_is_looked_up_when_the_section_gets_there)
{
    announce(8, 30);
    for (int i = 0; i < 10; i++)
        add_access(1, BLOCK - 80 + 8 * i);
    take_batch();
    world.generation = 5;
    for (int i = 0; i < 20; i++)
        add_access(1, BLOCK + 8 * i);
    take_batch();
    assert_sums(1, 0, 0, 0);
    assert_sums(6, 20, 20, 1);
}

TEST(a_run_that_is_broken_off_counts_what_it_saw)
{
    world.may_end = true;
    add_section(1, 0, 8, 100);
    start_batch();
    take(0, 40, true);
    assert_sums(0, 40, 40, 1);
}

TEST(a_reset_keeps_the_rest_of_a_section)
{
    add_section(2, 0, 8, 10);
    add_section(1, 0, 8, 100);
    add_section(2, 0, 8, 5);
    start_batch();
    take(0, 40, true);
    world.streams.counter->reset(world.streams.counter->context);
    take(40, 115, true);
    assert_sums(0, 75, 75, 2);
}

TEST(a_common_value_that_comes_late_is_kept)
{
    for (uint32_t length = 3; length < 43; length++)
        add_section(1, 0, 8, length);
    for (uint32_t i = 0; i < 20; i++) {
        add_section(1, 0, 8, 50);
        add_section(1, 0, 8, 3 + i);
    }
    take_batch();
    struct found lengths = find(FIRST_OBJECT, CB_STREAM_LENGTH, 50);
    assert_int_equal(lengths.with_value, 20);
    assert_in_range(lengths.listed, 20, lengths.sums.streams - 1);
    assert_int_equal(find(FIRST_OBJECT, CB_STREAM_STRIDE, 8).with_value, 80);
}

/** Interleaves random sections of all points. Each is over by the end of the batch. */
static void add_random_sections(uint64_t *seed)
{
    struct {
        uint64_t address;
        int64_t stride;
        uint32_t left;
    } open[POINTS] = {0};
    for (size_t left = 0; left || world.batch.access_count < MOST / 2; left--) {
        uint32_t id = 1 + cb_random_below(seed, POINTS - 1);
        while (world.batch.access_count >= MOST / 2 && !open[id].left)
            id = 1 + id % (POINTS - 1);
        if (!open[id].left) {
            open[id].address = 1000ULL * BLOCK + cb_random_below(seed, 8ULL * BLOCK);
            open[id].stride = 24 * ((int64_t)cb_random_below(seed, 9) - 4);
            left += open[id].left = 1 + cb_random_below(seed, cb_random_below(seed, 2) ? 3 : 90);
            announce(open[id].stride, open[id].left);
        }
        add_access(id, open[id].address);
        open[id].address += open[id].stride;
        open[id].left--;
    }
}

TEST(every_counted_access_is_booked_once_for_its_object)
{
    for (uint64_t round = 0; round < 100; round++) {
        clear(NULL);
        set_up(NULL);
        uint64_t seed = round, expected[OBJECTS] = {0};
        add_random_sections(&seed);
        start_batch();
        for (size_t from = 0, to; from < world.batch.access_count; from = to) {
            to = from + 1 + cb_random_below(&seed, 60);
            to = CB_MIN(to, world.batch.access_count);
            if (!cb_random_below(&seed, 50)) {
                world.streams.counter->reset(world.streams.counter->context);
                memset(expected, 0, sizeof(expected));
            }
            bool counts = cb_random_below(&seed, 4);
            take(from, to, counts);
            for (size_t i = from; i < to && counts; i++)
                expected[object_at(world.accesses[i].address)]++;
        }
        for (uint32_t object = 0; object < OBJECTS; object++)
            assert_int_equal(find(object, CB_STREAM_LENGTH, 0).sums.accesses, expected[object]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(sections_within_a_block_are_booked_whole, set_up, clear),
        cmocka_unit_test_setup_teardown(a_section_is_cut_where_its_object_changes, set_up, clear),
        cmocka_unit_test_setup_teardown(a_later_block_is_looked_up_when_the_section_gets_there,
                                        set_up, clear),
        cmocka_unit_test_setup_teardown(a_run_that_is_broken_off_counts_what_it_saw, set_up, clear),
        cmocka_unit_test_setup_teardown(a_reset_keeps_the_rest_of_a_section, set_up, clear),
        cmocka_unit_test_setup_teardown(a_common_value_that_comes_late_is_kept, set_up, clear),
        cmocka_unit_test_setup_teardown(every_counted_access_is_booked_once_for_its_object, set_up,
                                        clear),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
