/* SPDX-License-Identifier: MIT */
/* The fits of `predict --size` and its adaptive bins, on synthetic numbers. */
#include <math.h>

#include "analyze/scale/histogram.h"
#include "base/hash.h"
#include "tests/unit/unit.h"

static const struct cb_parameters one = {{"n"}, 1};

static double at(const struct cb_formula *formula, double n)
{
    return cb_formula_at(formula, (struct cb_size){{n}});
}

static struct cb_sizes sizes_from(double first, double step, size_t count)
{
    struct cb_sizes sizes = {.count = count, .basis = cb_default_basis(one)};
    for (size_t i = 0; i < count; i++)
        sizes.values[i].of[0] = first + step * (double)i;
    return sizes;
}

static double random_part(uint64_t *seed)
{
    return (double)cb_random_below(seed, 1000000) / 1e6;
}

static void assert_fits(const struct cb_sizes *sizes, double (*function)(double), const char *text)
{
    double values[CB_MAX_SIZES];
    for (size_t i = 0; i < sizes->count; i++)
        values[i] = function(sizes->values[i].of[0]);
    struct cb_formula formula = cb_fit(sizes, values, NULL);
    assert_string_equal(cb_format_formula(&one, formula), text);
}

static double interior(double n)
{
    return pow(n - 2, 3);
}

static double with_start_up(double n)
{
    return n * n / 8 + 5000;
}

static double sorting(double n)
{
    return 3 * n * log2(n);
}

static double banded(double n)
{
    return pow(n, 1.5) + 4 * n;
}

static void test_exact_formulas_are_found(void **state)
{
    (void)state;
    struct cb_sizes sizes = sizes_from(4, 4, 5);
    assert_fits(&sizes, interior, "(n - 2)^3");
    sizes = sizes_from(40, 40, 4);
    assert_fits(&sizes, with_start_up, "0.125 n^2 + 5000");
    assert_null(cb_basis_add(&sizes.basis, "N * log2(N)"));
    assert_null(cb_basis_add(&sizes.basis, "n^(3/2)"));
    assert_fits(&sizes, sorting, "3 n log n");
    assert_fits(&sizes, banded, "n^1.5 + 4 n");
    assert_fits(&sizes, with_start_up, "0.125 n^2 + 5000");
}

static void test_sums_of_products_are_found(void **state)
{
    (void)state;
    struct cb_parameters three = {{"n", "m", "Steps"}, 3};
    struct cb_sizes sizes = {{{{20, 30, 2}},
                              {{30, 20, 5}},
                              {{50, 40, 3}},
                              {{20, 60, 8}},
                              {{40, 70, 2}},
                              {{60, 20, 8}},
                              {{30, 50, 12}},
                              {{60, 60, 5}},
                              {{50, 30, 12}},
                              {{40, 40, 16}}},
                             10,
                             cb_default_basis(three)};
    assert_null(cb_basis_add(&sizes.basis, "steps * n log(M)"));
    static const char *const texts[] = {
        "8 n m",           "5 (n - 2)^2 Steps",  "3 n m Steps + 2 n m",
        "4 n log m Steps", "30 n^2 + n m Steps", "9 m + 7 n"};
    double values[CB_ARRAY_SIZE(texts)][CB_MAX_SIZES];
    for (size_t i = 0; i < sizes.count; i++) {
        double n = sizes.values[i].of[0], m = sizes.values[i].of[1], steps = sizes.values[i].of[2];
        values[0][i] = 8 * n * m;
        values[1][i] = 5 * (n - 2) * (n - 2) * steps;
        values[2][i] = (3 * steps + 2) * n * m;
        values[3][i] = 4 * n * log2(m) * steps;
        values[4][i] = n * m * steps + 30 * n * n;
        values[5][i] = 7 * n + 9 * m;
    }
    for (size_t i = 0; i < CB_ARRAY_SIZE(texts); i++)
        assert_string_equal(cb_format_formula(&three, cb_fit(&sizes, values[i], NULL)), texts[i]);
}

/** They are the reuses between the planes of a 3D stencil, and lie on a parabola by chance. */
static void test_large_lower_terms_do_not_hide_the_degree(void **state)
{
    (void)state;
    struct cb_sizes sizes = sizes_from(16, 4, 4);
    struct cb_formula formula = cb_fit(&sizes, (double[]){1508, 3060, 5628, 9200}, NULL);
    assert_int_equal(formula.terms[0].of[0].power, 3);
}

static void test_only_strong_evidence_passes_a_limit(void **state)
{
    (void)state;
    struct cb_sizes sizes = sizes_from(10, 5, 4);
    cb_basis_limit(&sizes.basis, &(struct cb_formula){{{{{.power = 3}}}}, {1}, .count = 1});
    const double noisy[] = {1e4 * 1.2, 50625 * 0.8, 16e4 * 1.1, 390625 * 0.8};
    assert_int_equal(cb_fit(&sizes, noisy, NULL).terms[0].of[0].power, 3);
    const double exact[] = {1e4, 50625, 16e4, 390625};
    assert_int_equal(cb_fit(&sizes, exact, NULL).terms[0].of[0].power, 4);
}

static void test_bad_terms_are_refused(void **state)
{
    (void)state;
    static const char *const terms[] = {"", "m", "2^n", "n^", "n^-1", "n^9", "n^1/0", "log", "n+1"};
    for (size_t i = 0; i < CB_ARRAY_SIZE(terms); i++) {
        struct cb_basis basis = cb_default_basis(one);
        struct cb_error *error = cb_basis_add(&basis, terms[i]);
        assert_non_null(error);
        cb_error_destroy(error);
    }
}

static void test_noise_seldom_spoils_a_fit(void **state)
{
    (void)state;
    uint64_t seed = 1;
    int spoilt = 0, rounds = 2000;
    for (int round = 0; round < rounds; round++) {
        struct cb_sizes sizes = sizes_from(20, 10, 4 + round % 2);
        double degree = 1 + round % 3, border = 2 * random_part(&seed), values[CB_MAX_SIZES];
        for (size_t i = 0; i < sizes.count; i++)
            values[i] = 10 * pow(sizes.values[i].of[0] - border, degree) *
                        (0.98 + 0.04 * random_part(&seed));
        struct cb_formula formula = cb_fit(&sizes, values, NULL);
        double size = 4 * sizes.values[sizes.count - 1].of[0];
        spoilt += fabs(at(&formula, size) / (10 * pow(size - border, degree)) - 1) > 0.15;
    }
    print_message("%d of %d spoilt\n", spoilt, rounds);
    assert_in_range(spoilt, 0, rounds / 20);
}

static void test_no_fit_falls_or_bends_down(void **state)
{
    (void)state;
    uint64_t seed = 2;
    for (int round = 0; round < 2000; round++) {
        struct cb_sizes sizes = sizes_from(5, 7, 2 + round % 6);
        double values[CB_MAX_SIZES];
        for (size_t i = 0; i < sizes.count; i++)
            values[i] = (round % 5 && i ? values[i - 1] : 0) + 1000 * pow(random_part(&seed), 3);
        struct cb_formula formula = cb_fit(&sizes, values, NULL);
        assert_int_not_equal(formula.count, 0);
        for (int n = 5; n < 200; n += 5) {
            double here = at(&formula, n), next = at(&formula, n + 5);
            assert_true(next >= here * (1 - 1e-6));
            assert_true(here + at(&formula, n + 10) >= 2 * next * (1 - 0.01));
        }
    }
}

/** n^2 accesses at a distance of 3 n, and n^3 spread evenly from n^2 to 5 n^2. */
static void test_bins_follow_clusters_and_spreads(void **state)
{
    (void)state;
    struct cb_sizes sizes = sizes_from(20, 10, 4);
    struct cb_series series = {0};
    for (size_t i = 0; i < sizes.count; i++) {
        double n = sizes.values[i].of[0], step = n * n / 10;
        assert_true(cb_vector_push(&series.at[i],
                                   (struct cb_bin_part){3 * n, 3 * n, 3 * n, .count = n * n}));
        for (int bin = 10; bin < 50; bin++) {
            struct cb_bin_part piece = {bin * step, (bin + 1) * step, (bin + 0.5) * step,
                                        .count = n * n * n / 40};
            assert_true(cb_vector_push(&series.at[i], piece));
        }
    }
    struct cb_scaling scaling = {sizes, sizes, .size = {{200}}};
    assert_null(cb_scale_histogram(&scaling, &series));
    assert_in_range(scaling.models.count, 6, 40);
    double near = 0, beyond = 0;
    cb_vector_for_each (piece, &scaling.pieces) {
        near += fabs(piece->mean - 600) < 1 ? piece->count : 0;
        beyond += piece->mean > 4 * 200 * 200 ? piece->count : 0;
    }
    assert_in_range(near, 39900, 40100);
    assert_in_range(beyond, 1950000, 2050000);
    cb_scaling_deinit(&scaling);
    cb_series_deinit(&series);
}

/** The middle cluster starts nearer to the first, and ends nearer to the last. */
static void test_clusters_match_when_the_widest_gap_moves(void **state)
{
    (void)state;
    struct cb_sizes sizes = sizes_from(20, 10, 4);
    struct cb_series series = {0};
    for (size_t i = 0; i < sizes.count; i++) {
        double n = sizes.values[i].of[0], distances[] = {20, n * n / 4, 100 * n};
        for (size_t j = 0; j < CB_ARRAY_SIZE(distances); j++) {
            struct cb_bin_part piece = {distances[j], distances[j], distances[j], n * n * n, j};
            assert_true(cb_vector_push(&series.at[i], piece));
        }
    }
    struct cb_scaling scaling = {sizes, sizes, .size = {{200}}};
    assert_null(cb_scale_histogram(&scaling, &series));
    assert_int_equal(scaling.pieces.count, 3);
    cb_vector_for_each (piece, &scaling.pieces) {
        assert_in_range(piece->count, 7990000, 8010000);
        assert_int_equal(round(piece->mean), ((int[]){20, 10000, 20000})[piece->row]);
    }
    cb_scaling_deinit(&scaling);
    cb_series_deinit(&series);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_exact_formulas_are_found),
        cmocka_unit_test(test_sums_of_products_are_found),
        cmocka_unit_test(test_large_lower_terms_do_not_hide_the_degree),
        cmocka_unit_test(test_only_strong_evidence_passes_a_limit),
        cmocka_unit_test(test_clusters_match_when_the_widest_gap_moves),
        cmocka_unit_test(test_bad_terms_are_refused),
        cmocka_unit_test(test_noise_seldom_spoils_a_fit),
        cmocka_unit_test(test_no_fit_falls_or_bends_down),
        cmocka_unit_test(test_bins_follow_clusters_and_spreads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
