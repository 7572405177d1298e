/* SPDX-License-Identifier: MIT */
/* Every engine and kernel must agree with reference.c on each access of seeded random runs. */
#include <inttypes.h>

#include "sim/hierarchy/stamped_sets.h"
#include "tests/sim/reference.h"
#include "tests/unit/unit.h"

#define CASES 120
#define ACCESSES_PER_CASE 2500
#define ANY(trial, ...)                                                                            \
    ((const uint64_t[]){__VA_ARGS__})[below(trial, CB_ARRAY_SIZE(((uint64_t[]){__VA_ARGS__})))]

cb_lru_kernel emulated_lru_avx512;

struct plan {
    cb_lru_kernel *kernel;
    /** Only caches that the kernels serve: write-back LRU of up to CB_MAX_LRU_WAYS ways. */
    bool plain;
    bool detail;
    /** All lines have 64 bytes, and the first level often has 64 sets. */
    bool usual;
};

struct trial {
    uint64_t seed, random_state;
    struct cb_hierarchy_setup setup;
    char spec[CB_GEOMETRY_TEXT_SIZE];
    unsigned threads;
    /** Whether addresses may need long tags yet. */
    bool far;
    uint64_t base, cursor, recent[64];
    int64_t stride;
    struct cb_cell *cells[REFERENCE_OWNERS];
    struct reference_counts expected;
};

static uint64_t below(struct trial *trial, uint64_t bound)
{
    return cb_random_below(&trial->random_state, bound);
}

static struct cb_shape draw_shape(struct trial *trial, bool plain, unsigned line_bits)
{
    struct cb_shape shape = {.name = "C", .line_bits = line_bits};
    shape.ways = below(trial, 2) ? ANY(trial, 1, 2, 4, 8, 12, 16, 20, 32)
                                 : 1 + below(trial, plain ? CB_MAX_LRU_WAYS : 70);
    shape.sets = shape.ways > 8 ? ANY(trial, 1, 2, 3, 4, 6) : ANY(trial, 1, 2, 5, 8, 12, 16, 64);
    if (!plain) {
        shape.policy = below(trial, CB_POLICIES);
        shape.write_through = !below(trial, 4);
    }
    return shape;
}

static void draw_geometry(struct trial *trial, struct plan plan)
{
    bool plain = plan.plain;
    struct cb_geometry *geometry = &trial->setup.geometry;
    geometry->unit_count = geometry->level_count = 1 + below(trial, CB_MAX_CACHE_LEVELS);
    unsigned bits = plan.usual ? 6 : ANY(trial, 2, 4, 5, 6, 6, 6, 7);
    for (unsigned level = 0; level < geometry->level_count; level++) {
        geometry->units[level] = draw_shape(trial, plain, bits);
        bits += !plan.usual && bits < REFERENCE_MAX_LINE_BITS && !below(trial, 3);
    }
    if (plan.usual && geometry->units[0].ways <= 16 && !below(trial, 4))
        geometry->units[0].sets = 64;
    if (below(trial, 2)) {
        struct cb_shape tlb = draw_shape(trial, plain, ANY(trial, 4, 8, 12, 21));
        tlb.write_through = false;
        geometry->units[geometry->unit_count++] = tlb;
    }
    geometry->prefetcher = !plain && !below(trial, 3);
    geometry->seed = cb_random(&trial->random_state);
    cb_format_geometry(geometry, trial->spec);
}

static uint64_t draw_address(struct trial *trial)
{
    const struct cb_geometry *geometry = &trial->setup.geometry;
    const struct cb_shape *shape = &geometry->units[below(trial, geometry->level_count)];
    uint64_t way_size = (uint64_t)shape->sets << shape->line_bits;
    uint64_t earlier = trial->recent[below(trial, CB_ARRAY_SIZE(trial->recent))];
    switch (below(trial, 10)) {
    case 0:
        return trial->base + below(trial, 2 * way_size * shape->ways);
    case 1:
    case 2:
        return trial->base + below(trial, shape->ways + 2) * way_size;
    case 3:
        return earlier;
    case 4:
        return earlier ^ below(trial, 64);
    case 5:
        if (!trial->far)
            return below(trial, 2) * below(trial, 256);
        /* Lines that a short tag would confuse with another or with an empty way, and the top. */
        return ANY(trial, earlier ^ 1ULL << ANY(trial, 32, 38, 44, 45, 47, 63),
                   earlier + (way_size << 32), way_size * UINT32_MAX, way_size << 32,
                   way_size * (UINT32_MAX - 1), UINT64_MAX - below(trial, 200));
    case 6:
        return trial->cursor;
    default:
        if (!below(trial, 24)) {
            trial->cursor = trial->base + (1 << 16) + below(trial, 1 << 14);
            trial->stride = ((int64_t)below(trial, 21) - 10) * (1 << shape->line_bits) / 2;
        }
        return trial->cursor += trial->stride;
    }
}

static struct cb_access draw_access(struct trial *trial)
{
    uint64_t address = draw_address(trial);
    trial->recent[below(trial, CB_ARRAY_SIZE(trial->recent))] = address;
    uint32_t size_bits = ANY(trial, 0, 1, 2, 2, 3, 3, 3, 3, 4, 5, 6, 7);
    if (below(trial, 4))
        address &= UINT64_MAX << size_bits;
    uint32_t kind = ANY(trial, CB_ACCESS_READS, CB_ACCESS_READS, CB_ACCESS_WRITES,
                        CB_ACCESS_READS | CB_ACCESS_WRITES);
    uint32_t point = below(trial, CB_MAX_POINTS);
    return (struct cb_access){address, size_bits | kind | point << CB_ACCESS_POINT_SHIFT};
}

static void agree(const struct trial *trial, const char *what, unsigned index, uint64_t actual,
                  uint64_t expected)
{
    if (actual != expected)
        fail_msg("seed %" PRIu64 ", %s, %u threads: %s %u is %#" PRIx64 ", not %#" PRIx64,
                 trial->seed, trial->spec, trial->threads, what, index, actual, expected);
}

/**
 * The hierarchy tells other threads of a write only when they next run, and the reference at once.
 * So an outer level may learn later which bytes an invalidated line had used.
 */
static bool knows_bytes(const struct trial *trial, unsigned unit)
{
    return trial->threads == 1 || unit == 0 || unit == trial->setup.geometry.level_count;
}

/** Leaves out what the two need not agree on. */
static void normalise(const struct trial *trial, finding_list *findings, const unsigned *owners)
{
    size_t kept = 0;
    cb_vector_for_each (finding, findings) {
        uint32_t outcome = 0;
        bool missed = false;
        for (unsigned unit = 0; unit < CB_MAX_UNITS; unit++) {
            enum cb_access_result result = cb_result_at(finding->outcome, unit);
            missed |= result >= CB_MISS;
            if (result == CB_SPATIAL_HIT && !knows_bytes(trial, unit))
                result = CB_TEMPORAL_HIT;
            outcome |= cb_outcome_at(unit, result);
        }
        const struct cb_cell *cell = trial->cells[owners[finding->access]];
        if (missed || (cell && cell->provisional))
            findings->items[kept++] = (struct cb_finding){finding->access, outcome};
    }
    findings->count = kept;
}

static size_t scouted_batches;

static void run_batch(struct trial *trial, struct cb_hierarchy *hierarchy,
                      struct reference *reference, size_t count)
{
    static struct cb_access accesses[CB_MAX_BATCH_ACCESSES];
    static unsigned owners[CB_MAX_BATCH_ACCESSES];
    static struct cb_cell *cells[CB_MAX_BATCH_ACCESSES];
    for (size_t i = 0; i < count; i++) {
        accesses[i] = draw_access(trial);
        owners[i] = below(trial, REFERENCE_OWNERS);
        cells[i] = trial->cells[owners[i]];
    }
    unsigned thread = below(trial, trial->threads);
    finding_list actual = {0}, of_tlb = {0}, expected = {0};
    reference_run(reference, thread, accesses, owners, count, &expected);
    size_t piece;
    trial->setup.scout.is_usual = trial->seed % 40;
    assert_ok(cb_hierarchy_scout(hierarchy, thread, accesses, count, &piece));
    scouted_batches += piece < count;
    for (size_t done = 0; done < count; done += piece) {
        assert_ok(cb_hierarchy_run(hierarchy, thread, accesses + done, CB_MIN(piece, count - done),
                                   trial->setup.detail ? cells + done : NULL));
        cb_vector_for_each (finding, &trial->setup.findings) {
            finding->access += done;
            finding_list *list = cb_result_at(finding->outcome, trial->setup.geometry.level_count)
                                     ? &of_tlb
                                     : &actual;
            assert_true(finding->access < count && cb_vector_push(list, *finding));
            if (cells[finding->access])
                cb_cell_count(cells[finding->access], finding->outcome, 1);
        }
    }
    assert_true(cb_vector_append_all(&actual, &of_tlb));
    cb_vector_deinit(&of_tlb);
    normalise(trial, &actual, owners);
    normalise(trial, &expected, owners);
    for (size_t i = 0; i < CB_MIN(actual.count, expected.count); i++) {
        agree(trial, "the access of finding", i, actual.items[i].access, expected.items[i].access);
        agree(trial, "the outcome of access", actual.items[i].access, actual.items[i].outcome,
              expected.items[i].outcome);
    }
    agree(trial, "the count of findings of thread", thread, actual.count, expected.count);
    cb_vector_deinit(&actual);
    cb_vector_deinit(&expected);
    for (uint64_t stores = ANY(trial, 0, 0, 1, 5); stores; stores--) {
        struct cb_access store = draw_access(trial);
        store.info = (store.info & ~CB_ACCESS_READS) | CB_ACCESS_WRITES;
        reference_bypass(reference, thread, store);
        assert_ok(cb_hierarchy_bypass(hierarchy, thread, &store, 1));
    }
    if (!below(trial, 16)) {
        thread = below(trial, trial->threads);
        reference_end_thread(reference, thread);
        assert_ok(cb_hierarchy_end_thread(hierarchy, thread));
    }
}

static void compare_cell(const struct trial *trial, unsigned owner, unsigned unit)
{
    const struct cb_unit_counts *actual = &trial->cells[owner]->units[unit];
    const struct cb_unit_counts *expected = &trial->expected.units[owner][unit];
    for (int result = CB_MISS; result < CB_RESULTS; result++)
        agree(trial, "a miss count of unit", unit, actual->results[result],
              expected->results[result]);
    agree(trial, "the hit count of unit", unit,
          actual->results[CB_TEMPORAL_HIT] + actual->results[CB_SPATIAL_HIT],
          expected->results[CB_TEMPORAL_HIT] + expected->results[CB_SPATIAL_HIT]);
    agree(trial, "bytes_fetched in unit", unit, actual->bytes_fetched, expected->bytes_fetched);
    agree(trial, "write_backs in unit", unit, actual->write_backs, expected->write_backs);
    if (knows_bytes(trial, unit)) {
        agree(trial, "bytes_used in unit", unit, actual->bytes_used, expected->bytes_used);
        agree(trial, "the spatial hit count of unit", unit, actual->results[CB_SPATIAL_HIT],
              expected->results[CB_SPATIAL_HIT]);
    }
    for (unsigned evictor = 1; evictor < REFERENCE_OWNERS; evictor++) {
        void *count = cb_map_get(&trial->setup.evictions, (uintptr_t)trial->cells[owner],
                                 (uintptr_t)trial->cells[evictor] | unit);
        agree(trial, "an eviction count of unit", unit, (uintptr_t)count,
              trial->expected.evictions[unit][owner][evictor]);
    }
}

/** Adds to @p seen how often each result came up. */
struct seen {
    uint64_t results[CB_RESULTS];
};

static void run_trial(struct plan plan, uint64_t seed, struct seen *seen)
{
    struct trial trial = {.seed = seed,
                          .random_state = seed,
                          .setup = {.detail = plan.detail, .kernel = plan.kernel}};
    draw_geometry(&trial, plan);
    trial.threads = ANY(&trial, 1, 1, 2, 3, REFERENCE_THREADS);
    trial.base = ANY(&trial, 0, 0x400000, 0x4a00000, 0x1ffefff000, 0x7ffff7a00000);
    trial.cursor = trial.base + (1 << 16);
    for (unsigned owner = 1; plan.detail && owner < REFERENCE_OWNERS; owner++) {
        trial.cells[owner] =
            calloc(1, sizeof(struct cb_cell) + CB_MAX_UNITS * sizeof(struct cb_unit_counts));
        assert_non_null(trial.cells[owner]);
        trial.cells[owner]->provisional = owner == 1;
    }
    struct cb_hierarchy *hierarchy = cb_hierarchy_create(&trial.setup);
    assert_non_null(hierarchy);
    struct reference *reference =
        reference_create(&trial.setup.geometry, plan.detail, &trial.expected);
    size_t far_from = below(&trial, 2 * ACCESSES_PER_CASE);
    for (size_t done = 0, count; done < ACCESSES_PER_CASE; done += count) {
        trial.far = done >= far_from;
        count = seed % 20 || !done ? below(&trial, ANY(&trial, 4, 70, 300)) : CB_MAX_BATCH_ACCESSES;
        run_batch(&trial, hierarchy, reference, count);
    }
    cb_hierarchy_destroy(hierarchy);
    reference_destroy(reference);

    for (unsigned owner = 1; plan.detail && owner < REFERENCE_OWNERS; owner++) {
        for (unsigned unit = 0; unit < trial.setup.geometry.unit_count; unit++)
            compare_cell(&trial, owner, unit);
    }
    for (unsigned owner = 0; owner < REFERENCE_OWNERS; owner++)
        free(trial.cells[owner]);
    for (int result = 0; result < CB_RESULTS; result++)
        seen->results[result] += trial.expected.units[1][0].results[result];
    cb_hierarchy_setup_deinit(&trial.setup);
}

static void run_trials(struct plan plan, uint64_t first_seed)
{
    struct seen seen = {0};
    for (uint64_t seed = first_seed; seed < first_seed + CASES; seed++)
        run_trial(plan, seed, &seen);
    /* Agreement means little unless the runs bring about every result. */
    for (int result = CB_TEMPORAL_HIT; result < CB_RESULTS; result++) {
        if (result >= CB_TRUE_SHARING_MISS || plan.detail != (result == CB_MISS))
            assert_true(seen.results[result] > 20);
    }
}

TEST(scalar_kernel)
{
    run_trials((struct plan){cb_lru_scalar, .plain = true}, 1000);
}

TEST(avx2_kernel)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
        run_trials((struct plan){cb_lru_avx2, .plain = true}, 2000);
        return;
    }
#endif
    skip();
}

TEST(avx512_kernel)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512f")) {
        run_trials((struct plan){cb_lru_avx512, .plain = true}, 3000);
        return;
    }
#endif
    skip();
}

TEST(avx512_kernel_emulated_by_simde)
{
#ifdef HAVE_SIMDE
    run_trials((struct plan){emulated_lru_avx512, .plain = true}, 3000);
#else
    skip();
#endif
}

TEST(engine_without_a_kernel)
{
    run_trials((struct plan){0}, 4000);
}

TEST(engine_chosen_for_any_geometry)
{
    run_trials((struct plan){.kernel = cb_best_lru_kernel()}, 5000);
}

TEST(engine_for_usual_caches)
{
    scouted_batches = 0;
    run_trials((struct plan){cb_best_lru_kernel(), .plain = true, .usual = true}, 8000);
    assert_true(scouted_batches || !cb_stamped_sets_can_run());
}

TEST(detail_of_any_geometry)
{
    run_trials((struct plan){.detail = true}, 6000);
}

TEST(detail_of_usual_caches)
{
    run_trials((struct plan){cb_best_lru_kernel(), .plain = true, .detail = true, .usual = true},
               7000);
}

/** An argument selects tests by a wildcard. */
int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scalar_kernel),
        cmocka_unit_test(avx2_kernel),
        cmocka_unit_test(avx512_kernel),
        cmocka_unit_test(avx512_kernel_emulated_by_simde),
        cmocka_unit_test(engine_without_a_kernel),
        cmocka_unit_test(engine_chosen_for_any_geometry),
        cmocka_unit_test(engine_for_usual_caches),
        cmocka_unit_test(detail_of_any_geometry),
        cmocka_unit_test(detail_of_usual_caches),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
