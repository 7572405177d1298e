/* SPDX-License-Identifier: MIT */
/** @file The parts of naming that work on text alone: statements, symbols and conventions. */
#include <stdio.h>

#include "base/hash.h"
#include "symbolize/elf/demangle.h"
#include "symbolize/naming/known_code.h"
#include "symbolize/source/statement.h"
#include "tests/unit/unit.h"

enum language {
    C_FAMILY,
    FREE_FORM,
    FIXED_FORM
};

/**
 * In `text`, an @ stands before the call. `names` has "|" between targets, and "^" for a return.
 */
struct example {
    const char *text, *callee, *names;
};

static const struct example c_examples[] = {
    {"SD.index_grid = (int *) @malloc( n * sizeof(int));", "malloc", "SD.index_grid"},
    {"grid =\n  /* x = */ (double *) // y =\n  @calloc(n,\n 8);", "calloc", "grid"},
    {"puts(\"a = \\\"; /*\"); c = '\"'; m->data = @malloc(n);", "malloc", "m->data"},
    {"s = R\"x(\" )\" = )x\"; big = @malloc(1'000);", "malloc", "big"},
    {"#define A \\\r\n  b = (\r\nkept = @malloc(n);", "malloc", "kept"},
    {"if ((p = @malloc(n)) == NULL) fail();", "malloc", "p"},
    {"if (x) *out = malloc@(n);", "malloc", "*out"},
    {"else (*m)->rows[i] = @(char *)malloc(n);", "malloc", "(*m)->rows[i]"},
    {"rows[i * n + j] @= malloc(n);", "malloc", "rows[]"},
    {"static int (*a) = (int*)malloc@(n);", "malloc", "a"},
    {"double (*cube)[N][N] = @malloc(n);", "malloc", "cube"},
    {"char *a = malloc(1), *b = @malloc(2);", "malloc", "b"},
    {"@a = malloc(1); b = malloc(2);", NULL, "a"},
    {"p = big ? @malloc(n) : NULL;", "malloc", "p"},
    {"struct s v = { .n = 1, .cells = @malloc(n) };", "malloc", "cells"},
    {"return (T *)@malloc(n);", "malloc", "^"},
    {"return @memset(malloc(n), 0, n);", "malloc", "^"},
    {"total = consume(@malloc(n));", "malloc", ""},
    {"rc = @posix_memalign((void **)&x->v, 64, n);", "posix_memalign", "x->v"},
    {"@ALLOC(double, field, n);", "malloc", "field"},
    {"@CHECK(a = malloc(1), b = malloc(2));", "malloc", "a|b"},
    {"p = static_cast<std::pair<int, int> *>(malloc@(n));", "malloc", "p"},
    {"t = new (std::nothrow) Node *[n@];", "operator new[]", "t"},
    {"auto u = @std::make_unique<T[]>(n);", "make_unique", "u"},
    {"std::vector<std::vector<int>> a(n), b(n@);", "vector", "b"},
    {"std::vector<int> @braced{1, 2};", "vector", "braced"},
    {"auto it = index.@insert({k, v});", "insert", "index"},
    {"adj[u].push_back@(v);", "push_back", "adj[u]"},
    {"owner.reset(@new T[n]);", "operator new[]", "owner"},
    {"cell = pool.@allocate(n);", "allocate", "cell"},
    {"m[k@] = v;", "operator[]", "m"},
    {"total += @counts[word];", "operator[]", "counts"},
    {"A::A(int n) : x(n), @y(n), z{n} {}", "vector", "y"},
    {"A::A(int n) : x(@new int[n]) {}", "operator new[]", "x"},
    {"let v:Vec<u8>=@vec![0; n];", "from_elem", "v"},
    {"consume(maker.@make(n));", "make", ""},
    {"m.entry(k).or_default().@push(x);", "push", "m"},
    {"A::A(int n) : x(new int[n]), k(n@) {}", "operator new[]", "x"},
    {"fn f<'a>() { let mut v: Vec<&'a u8> = @vec![0; n]; }", "from_elem", "v"},
};

static const struct example free_form_examples[] = {
    {"@allocate(x(n), Y(0:n, m), stat=ierr)", NULL, "x|Y"},
    {"@if (.not. allocated(a)) Allocate (a(size(b, 1)))", NULL, "a"},
    {"allocate(g(i)%u(n), & ! v(n),\r\n\r\n  ! w(n)\r\n@ & g(i)%p(n))\r\n", NULL, "g(i)%u|g(i)%p"},
    {"@print *, 'allocate(a(1)); !'; allocate(real(8) :: b(n), source=c)", NULL, "b"},
    {"@real(8), dimension(n) :: a, b", NULL, "a|b"},
    {"@a(1:n) = f(b)", NULL, ""},
};

static const struct example fixed_form_examples[] = {
    {"@   10 ALLOCATE(A(N),\nC    note\n     $  B(N))\n      ALLOCATE(C(N))", NULL, "A|B"},
    {"\tALLOCATE(A(N),\n@\t1 B(N))", NULL, "A|B"},
    {"@      REAL*8 W(N), S", NULL, "W"},
};

/* The copy has no terminator, so that a sanitizer sees any read past its end. */
static void parse(enum language language, const char *text, size_t size, const struct cb_call *call,
                  struct cb_source_statement *ret)
{
    CB_AUTO_FREE char *copy = malloc(size ?: 1);
    assert_non_null(copy);
    memcpy(copy, text, size);
    if (language != C_FAMILY) {
        cb_parse_fortran_statement(copy, size, language == FIXED_FORM, call, ret);
        return;
    }
    CB_CLEANUP(cb_tokens_deinit) struct cb_tokens tokens;
    assert_true(cb_tokens_init(&tokens, copy, size));
    cb_parse_c_statement(&tokens, call, ret);
}

static size_t remove_mark(const struct example *example, char *text, struct cb_call *call)
{
    *call = (struct cb_call){.line = 1, .column = 1, .callee = example->callee};
    const char *mark = strchr(example->text, '@');
    for (const char *next = example->text; next < mark; next++) {
        call->line += *next == '\n';
        call->column = *next == '\n' ? 1 : call->column + 1;
    }
    return sprintf(text, "%.*s%s", (int)(mark - example->text), example->text, mark + 1);
}

static void check_examples(enum language language, const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char text[256];
        struct cb_call call;
        struct cb_source_statement statement;
        parse(language, text, remove_mark(&examples[i], text, &call), &call, &statement);
        struct cb_short_text names = {0};
        for (size_t j = 0; j < statement.count; j++) {
            cb_short_text_append(&names, j ? "|" : "");
            cb_short_text_append(&names, statement.targets[j].name.chars);
            cb_short_text_append(&names, statement.targets[j].returned ? "^" : "");
        }
        if (strcmp(names.chars, examples[i].names) != 0)
            fail_msg("%s gave \"%s\"", examples[i].text, names.chars);
    }
}

TEST(statements_give_their_targets)
{
    check_examples(C_FAMILY, c_examples, CB_ARRAY_SIZE(c_examples));
    check_examples(FREE_FORM, free_form_examples, CB_ARRAY_SIZE(free_form_examples));
    check_examples(FIXED_FORM, fixed_form_examples, CB_ARRAY_SIZE(fixed_form_examples));
}

TEST(a_place_without_code_has_no_target)
{
    static const char text[] = "a = malloc(n);\n\nb = malloc(n);";
    static const struct cb_call calls[] = {{.line = 2}, {.line = 4}, {.line = 3, .column = 7}};
    for (size_t i = 0; i < CB_ARRAY_SIZE(calls); i++) {
        struct cb_source_statement statement;
        parse(C_FAMILY, text, strlen(text), &calls[i], &statement);
        assert_int_equal(statement.count, 0);
    }
}

static void check_mutations(enum language language, const struct example *examples, size_t count)
{
    static const char alphabet[] = "()[]{}<>*&,;:=.%!'\"/\\#\n\t R1a";
    uint64_t seed = language;
    for (int round = 0; round < 20000; round++) {
        char text[256];
        struct cb_call call;
        size_t size = remove_mark(&examples[cb_random_below(&seed, count)], text, &call);
        for (uint64_t edits = cb_random_below(&seed, 6); edits; edits--)
            text[cb_random_below(&seed, size)] = alphabet[cb_random_below(&seed, sizeof(alphabet))];
        size -= round % 4 ? 0 : cb_random_below(&seed, size + 1);
        call.column = round % 3 ? call.column : cb_random_below(&seed, 30);
        call.out_argument = round % 7 ? 0 : cb_random_below(&seed, 4);
        call.function_line = round % 2;

        struct cb_source_statement statement;
        parse(language, text, size, &call, &statement);
        assert_in_range(statement.count, 0, CB_MOST_TARGETS);
        for (size_t i = 0; i < statement.count; i++) {
            const struct cb_short_text *name = &statement.targets[i].name;
            for (size_t j = 0; j < name->length; j++)
                assert_non_null(memchr(text, name->chars[j], size));
        }
    }
}

TEST(names_from_damaged_text_are_made_of_that_text)
{
    check_mutations(C_FAMILY, c_examples, CB_ARRAY_SIZE(c_examples));
    check_mutations(FREE_FORM, free_form_examples, CB_ARRAY_SIZE(free_form_examples));
    check_mutations(FIXED_FORM, fixed_form_examples, CB_ARRAY_SIZE(fixed_form_examples));
}

TEST(symbols_become_readable)
{
    static const char *const pairs[][2] = {
        {"i", "i"},
        {"_Z", "_Z"},
        {"solve.constprop.0.isra.0", "solve"},
        {"main._omp_fn.3", "main"},
        {"stdout@GLIBC_2.2.5", "stdout"},
        {"__fields_MOD_pressure", "fields::pressure"},
        {"_ZN2ns5tableB5cxx11E", "ns::table"},
        {"_ZN12_GLOBAL__N_14stepEi.cold", "step"},
        {"_Z8AllocateIdEPT_m", "Allocate<double>"},
        {"_ZNSt6vectorIdSaIdEE6resizeEm", "std::vector<...>::resize"},
        {"_ZNK4GridltERKS_", "Grid::operator<"},
        {"_ZZ4workiENKUliE_clEi", "work::{lambda#1}::operator()"},
        {"_ZN4demo4walk17h0123456789abcdefE", "demo::walk"},
    };
    CB_CLEANUP(cb_arena_deinit) struct cb_arena arena = {0};
    for (size_t i = 0; i < CB_ARRAY_SIZE(pairs); i++)
        assert_string_equal(cb_readable_symbol(&arena, pairs[i][0]), pairs[i][1]);
    assert_string_equal(cb_readable_variable(&arena, "_ZZ5parseiE5count"), "count (in parse)");
    assert_string_equal(cb_readable_variable(&arena, "parse.count"), "count (in parse)");
    assert_string_equal(cb_readable_variable(&arena, "count.lto_priv.0"), "count");
}

TEST(allocators_are_known_by_a_final_verb)
{
    static const char *const wrappers[] = {"xmalloc",  "sqlite3Malloc", "g_malloc0",
                                           "Allocate", "ALLOC_ALIGNED", "my::Allocator::get"};
    static const char *const others[] = {"AllocateGradients", "alloc_mesh", "deallocate", "main"};
    for (size_t i = 0; i < CB_ARRAY_SIZE(wrappers); i++)
        assert_true(cb_is_named_like_allocator(wrappers[i]));
    for (size_t i = 0; i < CB_ARRAY_SIZE(others); i++)
        assert_false(cb_is_named_like_allocator(others[i]));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(statements_give_their_targets),
        cmocka_unit_test(a_place_without_code_has_no_target),
        cmocka_unit_test(names_from_damaged_text_are_made_of_that_text),
        cmocka_unit_test(symbols_become_readable),
        cmocka_unit_test(allocators_are_known_by_a_final_verb),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
