/* SPDX-License-Identifier: MIT */
/* Each case is assembled code with a sample at its label 9, and the registers of that moment. */
#include "sampler/x86_64/arrival.h"
#include "tests/unit/unit.h"

enum {
    RAX,
    RCX,
    RDX,
    RBX,
    RSP,
    RBP,
    RSI,
    RDI
};
#define ZERO_FLAG 0x40

#define GUESS(assembly, ...)                                                                       \
    ({                                                                                             \
        const unsigned char *start, *sampled, *end;                                                \
        __asm__(".pushsection .rodata\n8: " assembly "; ret\n7:\n.popsection\n"                    \
                "lea 8b(%%rip), %0; lea 9b(%%rip), %1; lea 7b(%%rip), %2"                          \
                : "=r"(start), "=r"(sampled), "=r"(end));                                          \
        guess(start, sampled, end, (struct cb_processor_state){__VA_ARGS__});                      \
    })

static struct cb_address_guess guess(const unsigned char *start, const unsigned char *sampled,
                                     const unsigned char *end, struct cb_processor_state machine)
{
    struct cb_code code;
    assert_ok(cb_code_init(&code, 0x1000, start, end - start));
    struct cb_arrivals arrivals;
    cb_find_arrivals(&code, 0x1000 + (sampled - start), &arrivals);
    cb_code_deinit(&code);
    struct cb_address_guess result = {0};
    machine.pid = getpid();
    cb_guess_address(&arrivals, &machine, &result);
    return result;
}

#define assert_address(expression, address, is_precise)                                            \
    do {                                                                                           \
        struct cb_address_guess result = (expression);                                             \
        assert_true(result.count > 0);                                                             \
        assert_int_equal(result.addresses[0], address);                                            \
        assert_int_equal(result.precise, is_precise);                                              \
    } while (0)

TEST(a_plain_access_has_its_exact_address)
{
    assert_address(GUESS("add 16(%%rdi,%%rcx,8), %%rax; 9:", .inputs = {[RDI] = 5000, [RCX] = 3}),
                   5040, true);
    assert_address(GUESS("vmovupd 128(%%rsi), %%zmm1; 9:", .inputs = {[RSI] = 6400}), 6528, true);
    assert_address(GUESS("mov 0x100(%%rip), %%rax; 9:", .inputs = {[CB_BIAS] = 0x70000}), 0x71107,
                   true);
    assert_true(GUESS("mov %%fs:8, %%rax; 9:", .flags = 0).thread_local);
}

TEST(other_instructions_give_no_address)
{
    assert_int_equal(GUESS("mov (%%rdi), %%rax; imul %%rax, %%rax; 9:", .flags = 0).count, 0);
    assert_int_equal(GUESS("lea (%%rdi), %%rax; 9:", .flags = 0).count, 0);
    assert_int_equal(GUESS("nopw 0(%%rax,%%rax); 9:", .flags = 0).count, 0);
    assert_int_equal(GUESS("call *(%%rdi); 9:", .flags = 0).count, 0);
}

TEST(a_lost_index_that_is_small_keeps_the_access_near_its_base)
{
#define REACH(assembly) GUESS(assembly, .inputs = {[RDI] = 5000}).reach
    assert_int_equal(REACH("and $15, %%eax; movzbl (%%rdi,%%rax), %%eax; 9:"), 16);
    assert_int_equal(REACH("shr $29, %%eax; mov (%%rdi,%%rax,8), %%rax; 9:"), 64);
    assert_int_equal(REACH("movzbl (%%rsi), %%eax; mov (%%rdi,%%rax,4), %%eax; 9:"), 1024);
    assert_true(REACH("movslq (%%rdi,%%rax,4), %%rax; 9: add %%rdi, %%rax; notrack jmp *%%rax"));
    assert_false(REACH("movslq (%%rdi,%%rax,4), %%rax; 9: add %%rdi, %%rax"));
    assert_false(REACH("shr $8, %%eax; mov (%%rdi,%%rax,8), %%rax; 9:"));
    assert_false(REACH("and $-16, %%rax; mov (%%rdi,%%rax), %%rax; 9:"));
    assert_false(REACH("and $15, %%al; mov (%%rdi,%%rax), %%rax; 9:"));
    assert_false(REACH("and $15, %%ecx; imul %%rax, %%rax; add %%rcx, %%rax;"
                       "mov (%%rdi,%%rax), %%rax; 9:"));
}

TEST(a_load_that_is_stored_back_counts_as_a_write)
{
    assert_true(GUESS("lock incq (%%rdi); 9:", .flags = 0).writes);
    assert_true(GUESS("mov 8(%%rdi), %%rax; 9: inc %%rax; mov %%rax, 8(%%rdi)", .flags = 0).writes);
    assert_false(GUESS("mov 8(%%rdi), %%rax; 9: inc %%rax; mov %%rax, (%%rdi)", .flags = 0).writes);
}

TEST(the_base_names_the_array_when_the_index_is_overwritten)
{
    assert_address(GUESS("movzbl (%%rdi,%%rax), %%eax; 9:", .inputs = {[RDI] = 5000, [RAX] = 77}),
                   5000, false);
    assert_address(
        GUESS("vgatherdps %%ymm2, (%%rdi,%%ymm1,4), %%ymm0; 9:", .inputs = {[RDI] = 5000}), 5000,
        false);
}

TEST(an_overwritten_register_is_followed_back)
{
    assert_address(
        GUESS("movslq %%ebx, %%rax; shl $4, %%rax; add %%rdi, %%rax; mov 8(%%rax), %%rax; 9:",
              .inputs = {[RDI] = 5000, [RBX] = 0xfffffffe, [RAX] = 1}),
        4976, true);
    assert_address(
        GUESS("mov %%rax, %%rdx; mov (%%rax), %%rax; 9:", .inputs = {[RDX] = 800, [RAX] = 1}), 800,
        true);
}

TEST(a_list_walk_points_at_the_next_node)
{
    assert_address(
        GUESS("1: mov 8(%%rax), %%rax; 9: test %%rax, %%rax; jne 1b", .inputs = {[RAX] = 4096}),
        4096, false);
    /* What a table of pointers gives is no part of the table. */
    assert_int_equal(GUESS("mov (%%rax,%%rcx,8), %%rax; 9:", .inputs = {[RAX] = 4096}).count, 0);
}

TEST(unoptimised_code_has_its_base_in_the_frame)
{
    uint64_t frame[2] = {5000};
    assert_address(GUESS("mov -8(%%rbp), %%rax; add %%rdx, %%rax; mov (%%rax), %%eax; 9:",
                         .inputs = {[RBP] = (uintptr_t)&frame[1], [RDX] = 24}),
                   5024, false);
}

TEST(the_flags_tell_how_a_branch_target_was_reached)
{
#define LOOP "mov (%%rsi), %%rdx; 9: add $8, %%rdi; cmp %%rdx, (%%rdi); jne 9b"
    assert_address(GUESS(LOOP, .inputs = {[RSI] = 100, [RDI] = 200}), 200, true);
    assert_address(GUESS(LOOP, .inputs = {[RSI] = 100, [RDI] = 200}, .flags = ZERO_FLAG), 100,
                   true);
    assert_int_equal(
        GUESS("mov (%%rsi), %%rdx; 9: dec %%rcx; jne 9b", .inputs = {[RSI] = 100}).count, 0);
    assert_address(GUESS("cmpl $0, (%%rdi); je 8b; 9:", .inputs = {[RDI] = 200}), 200, true);
}

TEST(a_repeated_copy_is_interrupted_in_place)
{
#define ENDS .inputs = {[RSI] = 100, [RDI] = 200}
    assert_address(GUESS("nop; 9: rep movsb", ENDS, .toss = 1), 100, true);
    assert_address(GUESS("nop; 9: rep movsb", ENDS, .toss = 0), 200, true);
    assert_address(GUESS("nop; 9: rep stosq", ENDS, .toss = 1), 200, true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plain_access_has_its_exact_address),
        cmocka_unit_test(other_instructions_give_no_address),
        cmocka_unit_test(a_lost_index_that_is_small_keeps_the_access_near_its_base),
        cmocka_unit_test(a_load_that_is_stored_back_counts_as_a_write),
        cmocka_unit_test(the_base_names_the_array_when_the_index_is_overwritten),
        cmocka_unit_test(an_overwritten_register_is_followed_back),
        cmocka_unit_test(a_list_walk_points_at_the_next_node),
        cmocka_unit_test(unoptimised_code_has_its_base_in_the_frame),
        cmocka_unit_test(the_flags_tell_how_a_branch_target_was_reached),
        cmocka_unit_test(a_repeated_copy_is_interrupted_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
