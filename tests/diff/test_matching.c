/* SPDX-License-Identifier: MIT */
/* Synthetic objects, for what real programs give only by chance. */
#include "analyze/diff/matching.h"
#include "base/hash.h"
#include "tests/unit/unit.h"

#define MANY 10000

/** Objects are the same if their ids are. */
struct object {
    int64_t id;
    const char *name, *function, *file;
    unsigned line;
    uint64_t bytes;
    const char *accessed_in, *access, *module;
    enum cb_object_kind kind;
};

static struct cb_arena arena;

static void add(struct cb_ranking *ranking, struct object object)
{
    struct cb_row row = {.id = object.id,
                         .name = object.name,
                         .kind = object.kind ?: CB_KIND_HEAP,
                         .bytes = object.bytes,
                         .place = {object.module, object.function, object.file, object.line}};
    struct cb_part line = {object.accessed_in, "", object.access, .value = 1};
    assert_true(!object.accessed_in || cb_vector_push(&row.parts, line));
    assert_true(cb_vector_push(&ranking->rows, row));
}

/** There are @p expected pairs, all right, and every other object is listed once. */
static void check_rankings(struct cb_ranking *rankings, size_t expected)
{
    for (int first = 0; first < 2; first++) {
        CB_AUTO_FREE cb_pairs pairs = {0};
        assert_ok(cb_match_objects(&rankings[first], &rankings[!first], &pairs));
        size_t paired = 0;
        cb_vector_for_each (pair, &pairs) {
            if (!pair->rows[0] || !pair->rows[1])
                continue;
            if (pair->rows[0]->id != pair->rows[1]->id)
                fail_msg("%s was taken for %s", pair->rows[0]->name, pair->rows[1]->name);
            paired++;
        }
        assert_int_equal(paired, expected);
        assert_int_equal(pairs.count + paired, rankings[0].rows.count + rankings[1].rows.count);
    }
    cb_ranking_deinit(&rankings[0]);
    cb_ranking_deinit(&rankings[1]);
    cb_arena_deinit(&arena);
}

static void check(const struct object *before, const struct object *after, size_t expected)
{
    struct cb_ranking rankings[2] = {0};
    for (; before->name; before++)
        add(&rankings[0], *before);
    for (; after->name; after++)
        add(&rankings[1], *after);
    check_rankings(rankings, expected);
}

#define LIST(...) ((const struct object[]){__VA_ARGS__, {0}})

TEST(unsampled_neighbours_do_not_shift_a_build_against_itself)
{
    check(LIST({0, "grid", "main", "a.c", 30, 9}, {1, "p", "main", "a.c", 10, 64},
               {2, "p", "main", "a.c", 11, 64}),
          LIST({0, "grid", "main", "a.c", 30, 9}, {2, "p", "main", "a.c", 11, 64},
               {3, "p", "main", "a.c", 12, 64}),
          2);
}

TEST(an_object_that_takes_the_line_of_another_is_not_taken_for_it)
{
    check(LIST({0, "grid", "main", "a.c", 30, 9}, {1, "p", "main", "a.c", 10, 64},
               {2, "p", "main", "a.c", 11, 64}),
          LIST({0, "grid", "main", "a.c", 31, 9}, {1, "p", "main", "a.c", 11, 64},
               {2, "p", "main", "a.c", 12, 64}),
          3);
    check(LIST({0, "grid", "main", "a.c", 2, 9}, {1, "p", "main", "a.c", 10, 64},
               {2, "p", "main", "a.c", 11, 64}),
          LIST({0, "grid", "main", "a.c", 2, 9}, {1, "p", "main", "a.c", 11, 64},
               {2, "p", "main", "a.c", 12, 64}),
          3);
}

TEST(equal_candidates_stay_apart)
{
    check(LIST({1, "p", "main", "a.c", 10, 64}, {2, "p", "main", "a.c", 20, 64}),
          LIST({2, "p", "main", "a.c", 15, 64}), 0);
    check(LIST({1, "a", "main", "a.c", 10, 64, "f", "a[i] = 0;"},
               {2, "b", "main", "a.c", 11, 64, "f", "b[i] = 0;"}),
          LIST({2, "c", "main", "a.c", 15, 64, "f", "c[i] = 0;"}), 0);
}

TEST(variables_of_one_line_can_be_renamed_together)
{
    check(LIST({1, "a", "main", "a.c", 10, 64, "f", "a[i] = b[i];"},
               {2, "b", "main", "a.c", 11, 64, "f", "a[i] = b[i];"}),
          LIST({2, "from", "main", "a.c", 11, 64, "f", "to[i]=from[i];"},
               {1, "to", "main", "a.c", 12, 64, "f", "to[i]=from[i];"}),
          2);
}

TEST(a_common_name_is_no_evidence)
{
    check(LIST({1, "buffer", "parse", "a.c", 10, 64, "__memset_avx2_erms", NULL}),
          LIST({2, "buffer", "render", "a.c", 10, 64, "__memset_avx2_erms", NULL}), 0);
    check(LIST({1, "table", NULL, "crc.c", 3, 1024, "crc", "x ^= table[c];", "global"}),
          LIST({2, "table", NULL, "sine.c", 3, 8192, "sine", "y = table[t];", "global"}), 0);
    check(LIST({1, "buffer (in parse)", "parse", "a.c", 3, 4096, "parse", NULL, "global"}),
          LIST({2, "buffer (in show)", "show", "a.c", 9, 4096, "show", NULL, "global"}), 0);
    check(LIST({1, "m->data (A)", "create", "a.c", 3, 64, "f", "m->data[i] = 0;"}),
          LIST({2, "m->data (B)", "create", "a.c", 3, 640, "f", "m->data[i] = 0;"}), 0);
}

TEST(another_matrix_from_one_constructor_is_no_renaming)
{
    check(LIST({1, "m->data (A)", "create", "a.c", 3, 64, "solve", "s += A->data[i];"},
               {2, "m->data (B)", "create", "a.c", 3, 64, "sum", "t += B->data[i];"}),
          LIST({1, "m->data (A)", "create", "a.c", 3, 64, "solve", "s += A->data[i];"},
               {3, "m->data (C)", "create", "a.c", 3, 64, "draw", "put(C->data[i]);"}),
          1);
}

TEST(libraries_keep_their_names_and_executables_do_not)
{
    check(LIST({1, ".bss of old", .bytes = 8, .kind = CB_KIND_GLOBAL, .module = "/a/old"},
               {2, "init (libz.so.1.2+0xc06e)", .bytes = 64, .module = "/l/libz.so.1.2"},
               {3, "libx.so+0x10", .bytes = 99, .module = "/l/libx.so"},
               {5, "old+0x10", .bytes = 1000, .module = "/a/old"}),
          LIST({1, ".bss of new", .bytes = 800, .kind = CB_KIND_GLOBAL, .module = "/b/new"},
               {2, "init (libz.so.1.3+0xd000)", .bytes = 64, .module = "/m/libz.so.1.3"},
               {4, "liby.so+0x10", .bytes = 99, .module = "/l/liby.so"},
               {6, "new+0x10", .bytes = 9000, .module = "/b/new"}),
          2);
}

TEST(many_objects_survive_random_edits)
{
    uint64_t seed = 1;
    struct cb_ranking rankings[2] = {0};
    size_t kept = 0;
    for (unsigned i = 0, shift = 0; i < MANY; i++) {
        struct object object = {.id = i, .file = "/build/a.c", .line = 10 + 2 * i, .bytes = 64 + i};
        bool repeated = i % 4 == 0;
        object.name = repeated ? "p" : cb_arena_printf(&arena, "v%u", i);
        object.function = cb_arena_printf(&arena, "f%u", i / 100);
        object.accessed_in = cb_arena_printf(&arena, "use%u", i / 10);
        object.access = cb_arena_printf(&arena, "%s[i] += %u;", object.name, i);
        uint64_t edit = cb_random_below(&seed, 10);
        if (edit != 0 || repeated)
            add(&rankings[0], object);
        object.file = "/elsewhere/a.c";
        object.line += shift += cb_random_below(&seed, 3);
        if (edit == 2) {
            object.name = cb_arena_printf(&arena, "renamed%u", i);
            object.access = cb_arena_printf(&arena, "%s[i] += %u;", object.name, i);
        }
        object.function = edit == 3 ? "set_up" : object.function;
        object.kind = edit == 4 ? CB_KIND_MMAP : CB_NO_KIND;
        object.bytes *= edit == 5 ? 3 : 1;
        if (edit != 1)
            add(&rankings[1], object);
        kept += edit > 1 || (edit == 0 && repeated);
    }
    check_rankings(rankings, kept);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(unsampled_neighbours_do_not_shift_a_build_against_itself),
        cmocka_unit_test(an_object_that_takes_the_line_of_another_is_not_taken_for_it),
        cmocka_unit_test(equal_candidates_stay_apart),
        cmocka_unit_test(variables_of_one_line_can_be_renamed_together),
        cmocka_unit_test(a_common_name_is_no_evidence),
        cmocka_unit_test(another_matrix_from_one_constructor_is_no_renaming),
        cmocka_unit_test(libraries_keep_their_names_and_executables_do_not),
        cmocka_unit_test(many_objects_survive_random_edits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
