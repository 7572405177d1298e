/* SPDX-License-Identifier: MIT */
#include "machine/probes/kernels.h"

#include <sys/syscall.h>

#define QUOTE(text) #text
#define TEXT(macro) QUOTE(macro)

/** Enough that the loop's own branch does not count, and few enough for the micro-op cache. */
#define LONG 192
/** For slow instructions. */
#define SHORT 12

#define TIMES(count, code) ".rept " TEXT(count) "\n" code "\n.endr\n"
#define EACH(values, code) ".irp n," values "\n" code "\n.endr\n"
/* Each has LONG copies of the code, with \n for a register or an offset. */
#define ON_INTEGERS(code) TIMES(24, EACH("rax,rcx,rdx,r8,r9,r10,r11,r12", code))
#define ON_VECTORS(code) TIMES(16, EACH("0,1,2,3,4,5,6,7,8,9,10,11", code))
#define ON_OFFSETS(code) TIMES(24, EACH("0,1,2,3,4,5,6,7", code))

/* rdi counts the rounds, rsi points at the scratch memory, and rbx is an ordinary divisor. */
#define KERNEL_WITH_END(name, start, body, end)                                                    \
    static void name(uint64_t rounds, void *scratch)                                               \
    {                                                                                              \
        __asm__ volatile("mov $12345, %%ebx\n" start "\n.p2align 6\n1:\n" body                     \
                         "\nsub $1, %%rdi; jnz 1b\n" end                                           \
                         : "+D"(rounds), "+S"(scratch)                                             \
                         :                                                                         \
                         : "rax", "rbx", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "xmm0",    \
                           "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", \
                           "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15", "cc", "memory");  \
    }
#define KERNEL(name, start, body) KERNEL_WITH_END(name, start, body, "")

/* Numbers just above 1 with long mantissas: no divider has a short cut, and no chain overflows. */
#define DOUBLES "0x3ff000001234567b"
#define FLOATS "0x3f8001233f800123"
#define VECTOR_KERNEL(name, bits, body)                                                            \
    KERNEL_WITH_END(name,                                                                          \
                    "movabs $" bits ", %%rax; vmovq %%rax, %%xmm15; vpbroadcastq %%xmm15, %%ymm15" \
                    "\n" EACH("0,1,2,3,4,5,6,7,8,9,10,11,12,13,14",                                \
                              "vmovapd %%ymm15, %%ymm\\n") "xor %%eax, %%eax",                     \
                    body, "vzeroupper")

/* These make NAME_chain, whose instructions wait for each other, and NAME_apart. */
#define INTEGER_PAIR(name, code)                                                                   \
    KERNEL(name##_chain, "", TIMES(LONG, EACH("rax", code)))                                       \
    KERNEL(name##_apart, "", ON_INTEGERS(code))
#define VECTOR_PAIR(name, code)                                                                    \
    VECTOR_KERNEL(name##_chain, DOUBLES, TIMES(LONG, EACH("0", code)))                             \
    VECTOR_KERNEL(name##_apart, DOUBLES, ON_VECTORS(code))
/* The quotient has no bit that the dividend lacks, so `or` restores the dividend. */
#define DIVIDE_PAIR(name, dividend, divisor)                                                       \
    KERNEL(name##_chain, "movabs $" dividend ", %%r8; mov %%r8, %%rax",                            \
           TIMES(SHORT, "xor %%edx, %%edx; div " divisor "; or %%r8, %%rax"))                      \
    KERNEL(name##_apart, "movabs $" dividend ", %%r8",                                             \
           TIMES(SHORT, "xor %%edx, %%edx; mov %%r8, %%rax; div " divisor))
#define FLOAT_DIVIDE_PAIR(name, bits, suffix)                                                      \
    VECTOR_KERNEL(name##_chain, bits, TIMES(SHORT, "vdiv" suffix " %%xmm15, %%xmm0, %%xmm0"))      \
    VECTOR_KERNEL(name##_apart, bits, TIMES(SHORT, "vdiv" suffix " %%xmm15, %%xmm14, %%xmm0"))
/* Roots alone would soon reach exactly 1. */
#define ROOT_PAIR(name, bits, suffix)                                                              \
    VECTOR_KERNEL(                                                                                 \
        name##_chain, bits,                                                                        \
        TIMES(SHORT, "vsqrt" suffix " %%xmm0, %%xmm0; vmul" suffix " %%xmm15, %%xmm0, %%xmm0"))    \
    VECTOR_KERNEL(name##_apart, bits, TIMES(SHORT, "vsqrt" suffix " %%xmm15, %%xmm0"))
/* Branches on each of the upper 32 bits of a linear congruential sequence, under a mask. */
#define BRANCH_KERNEL(name, mask)                                                                  \
    KERNEL(name, "mov (%%rsi), %%r8; movabs $6364136223846793005, %%r9; mov $" mask ", %%r10",     \
           "mov %%r8, %%rax; and %%r10, %%rax; imul %%r9, %%r8; add $1, %%r8\n" TIMES(             \
               32, "add %%rax, %%rax; jc 2f; nop; .p2align 4; 2:"))

/* clang-format off */
INTEGER_PAIR(integer, "add %%rbx, %%\\n")
INTEGER_PAIR(address, "lea (%%\\n,%%\\n,4), %%\\n")
INTEGER_PAIR(shift, "shl $3, %%\\n")
INTEGER_PAIR(select, "cmovne %%rbx, %%\\n")
KERNEL(double_select_chain, "", TIMES(LONG, "cmp %%rbx, %%rax; cmova %%rbx, %%rax"))
KERNEL(double_select_apart, "", ON_INTEGERS("cmova %%rbx, %%\\n"))
INTEGER_PAIR(bit_count, "popcnt %%\\n, %%\\n")
KERNEL(multiply_chain, "", TIMES(LONG, "imul %%rbx, %%rax"))
KERNEL(multiply_apart, "", ON_INTEGERS("imul $77, %%rbx, %%\\n"))
DIVIDE_PAIR(divide_32, "0x3fffffff", "%%ebx")
DIVIDE_PAIR(divide_64, "0xffffffffffff", "%%rbx")
KERNEL(move_chain, "", TIMES(LONG, "mov %%rax, %%rcx; lea (%%rcx,%%rbx), %%rax"))
KERNEL(branch_apart, "", TIMES(LONG, "cmp $1, %%rbx; je 3f") "3:")
KERNEL(taken_apart, "", "")
/* The calls must not write to the red zone, which the compiler may use. */
KERNEL_WITH_END(call_apart, "sub $128, %%rsp; jmp 1f; .p2align 6; 4: ret",
                TIMES(SHORT, "call 4b; .p2align 4"), "add $128, %%rsp")
KERNEL(load_chain, "lea 64(%%rsi), %%rax; mov %%rax, (%%rax); mfence", TIMES(LONG, "mov (%%rax), %%rax"))
KERNEL(load_apart, "", ON_OFFSETS("mov 8*\\n(%%rsi), %%rax"))
KERNEL(store_apart, "", ON_OFFSETS("mov %%rbx, 8*\\n(%%rsi)"))
KERNEL(atomic_chain, "", TIMES(SHORT, "lock xadd %%rax, (%%rsi)"))
KERNEL(microcoded_chain, "mov %%rsi, %%r8",
       "mov %%rdi, %%r9\n"
       TIMES(SHORT, "mov %%r8, %%rsi; lea 512(%%r8), %%rdi; mov $8, %%ecx; rep movsq")
       "mov %%r9, %%rdi")
KERNEL(system_call_chain, "", "mov $" TEXT(SYS_getppid) ", %%eax; syscall")
/* Half of these need no unit. */
KERNEL(width, "", ON_INTEGERS("add %%rbx, %%\\n; nop"))
KERNEL(local_forwarding, "",
       TIMES(SHORT, "mov %%rax, 64(%%rsi); mov 64(%%rsi), %%rax; add %%rbx, %%rax"))
/* Each load reads the element that the step before has written. */
KERNEL(forwarding, "",
       "xor %%ecx, %%ecx\n"
       TIMES(SHORT, "mov %%rax, 8(%%rsi,%%rcx,8); add $1, %%rcx; mov (%%rsi,%%rcx,8), %%rax;"
                    "add %%rbx, %%rax"))
BRANCH_KERNEL(predicted_branch, "0")
BRANCH_KERNEL(random_branch, "-1")

VECTOR_PAIR(vector, "vpaddd %%ymm15, %%ymm\\n, %%ymm\\n")
VECTOR_PAIR(float_add, "vaddpd %%ymm15, %%ymm\\n, %%ymm\\n")
VECTOR_PAIR(float_multiply, "vmulpd %%ymm15, %%ymm\\n, %%ymm\\n")
VECTOR_PAIR(float_fma, "vfmadd231pd %%ymm15, %%ymm14, %%ymm\\n")
VECTOR_PAIR(float_compare, "vmaxpd %%ymm15, %%ymm\\n, %%ymm\\n")
VECTOR_PAIR(vector_multiply, "vpmulld %%ymm15, %%ymm\\n, %%ymm\\n")
VECTOR_PAIR(shuffle, "vpshufb %%ymm15, %%ymm\\n, %%ymm\\n")
VECTOR_PAIR(permute, "vpermpd $27, %%ymm\\n, %%ymm\\n")
VECTOR_PAIR(convert, "vcvtdq2ps %%ymm\\n, %%ymm\\n")
FLOAT_DIVIDE_PAIR(float_divide_32, FLOATS, "ps")
FLOAT_DIVIDE_PAIR(float_divide_64, DOUBLES, "pd")
ROOT_PAIR(float_root_32, FLOATS, "ps")
ROOT_PAIR(float_root_64, DOUBLES, "pd")
VECTOR_KERNEL(vector_move_chain, DOUBLES,
              TIMES(LONG, "vmovdqa %%ymm0, %%ymm1; vpaddd %%ymm15, %%ymm1, %%ymm0"))
VECTOR_KERNEL(transfer_chain, DOUBLES, TIMES(96, "vmovq %%xmm0, %%rax; vmovq %%rax, %%xmm0"))
VECTOR_KERNEL(transfer_apart, DOUBLES, ON_INTEGERS("vmovq %%xmm0, %%\\n"))
VECTOR_KERNEL(vector_load_chain, DOUBLES,
              TIMES(SHORT, "vmovdqu 64(%%rsi,%%rax), %%ymm0; vmovq %%xmm0, %%rax"))
VECTOR_KERNEL(vector_load_apart, DOUBLES, ON_OFFSETS("vmovupd 32*\\n(%%rsi), %%ymm0"))
VECTOR_KERNEL(vector_store_apart, DOUBLES, ON_OFFSETS("vmovupd %%ymm0, 32*\\n(%%rsi)"))
VECTOR_KERNEL(lane_apart, "0x100000011",
              TIMES(SHORT, "vpcmpeqd %%ymm1, %%ymm1, %%ymm1; vpxor %%xmm0, %%xmm0, %%xmm0;"
                           "vpgatherdd %%ymm1, (%%rsi,%%ymm15,4), %%ymm0"))
VECTOR_KERNEL(vector_forwarding, DOUBLES,
              TIMES(SHORT, "vmovsd %%xmm0, 64(%%rsi); vmovsd 64(%%rsi), %%xmm0;"
                           "vaddsd %%xmm15, %%xmm0, %%xmm0"))

#define LATENCY(class, run, count, link) {CB_FIGURE_LATENCY, CB_CLASS_##class, run, count, CB_CLASS_##link}
#define THROUGHPUT(class, run, count) {CB_FIGURE_THROUGHPUT, CB_CLASS_##class, run, count, CB_CLASS_NOTHING}
#define BOTH(class, name, count, link) LATENCY(class, name##_chain, count, link), THROUGHPUT(class, name##_apart, count)
#define CORE(figure, run, count, link) {CB_FIGURE_##figure, CB_CLASS_NOTHING, run, count, CB_CLASS_##link}
/* clang-format on */

/** The first class that a unit limits decides its count, so the plainest come first. */
static const struct cb_core_kernel kernels[] = {
    BOTH(INTEGER, integer, LONG, NOTHING),
    BOTH(ADDRESS, address, LONG, NOTHING),
    BOTH(SHIFT, shift, LONG, NOTHING),
    BOTH(SELECT, select, LONG, NOTHING),
    BOTH(DOUBLE_SELECT, double_select, LONG, INTEGER),
    BOTH(MULTIPLY, multiply, LONG, NOTHING),
    BOTH(DIVIDE_32, divide_32, SHORT, INTEGER),
    BOTH(DIVIDE_64, divide_64, SHORT, INTEGER),
    BOTH(LOAD, load, LONG, NOTHING),
    LATENCY(MOVE, move_chain, LONG, INTEGER),
    THROUGHPUT(BRANCH, branch_apart, LONG),
    THROUGHPUT(CALL, call_apart, 2 * SHORT),
    THROUGHPUT(TAKEN, taken_apart, 1),
    THROUGHPUT(STORE, store_apart, LONG),
    LATENCY(ATOMIC, atomic_chain, SHORT, NOTHING),
    THROUGHPUT(ATOMIC, atomic_chain, SHORT),
    LATENCY(MICROCODED, microcoded_chain, SHORT, NOTHING),
    THROUGHPUT(MICROCODED, microcoded_chain, SHORT),
    LATENCY(SYSTEM_CALL, system_call_chain, 1, NOTHING),
    THROUGHPUT(SYSTEM_CALL, system_call_chain, 1),
    CORE(WIDTH, width, 2 * LONG, NOTHING),
    CORE(LOCAL_FORWARDING, local_forwarding, SHORT, INTEGER),
    CORE(FORWARDING, forwarding, SHORT, INTEGER),
    CORE(PREDICTED_BRANCH, predicted_branch, 32, NOTHING),
    CORE(RANDOM_BRANCH, random_branch, 32, NOTHING),

    /* From here on they need the extensions. */
    BOTH(BIT_COUNT, bit_count, LONG, NOTHING),
    BOTH(VECTOR, vector, LONG, NOTHING),
    BOTH(FLOAT_MULTIPLY, float_multiply, LONG, NOTHING),
    BOTH(FLOAT_ADD, float_add, LONG, NOTHING),
    BOTH(FLOAT_FMA, float_fma, LONG, NOTHING),
    BOTH(FLOAT_COMPARE, float_compare, LONG, NOTHING),
    BOTH(VECTOR_MULTIPLY, vector_multiply, LONG, NOTHING),
    BOTH(SHUFFLE, shuffle, LONG, NOTHING),
    BOTH(PERMUTE, permute, LONG, NOTHING),
    BOTH(CONVERT, convert, LONG, NOTHING),
    BOTH(TRANSFER, transfer, LONG, NOTHING),
    BOTH(FLOAT_DIVIDE_32, float_divide_32, SHORT, NOTHING),
    BOTH(FLOAT_DIVIDE_64, float_divide_64, SHORT, NOTHING),
    BOTH(FLOAT_ROOT_32, float_root_32, SHORT, FLOAT_MULTIPLY),
    BOTH(FLOAT_ROOT_64, float_root_64, SHORT, FLOAT_MULTIPLY),
    LATENCY(VECTOR_MOVE, vector_move_chain, LONG, VECTOR),
    LATENCY(VECTOR_LOAD, vector_load_chain, SHORT, TRANSFER),
    THROUGHPUT(VECTOR_LOAD, vector_load_apart, LONG),
    THROUGHPUT(VECTOR_STORE, vector_store_apart, LONG),
    THROUGHPUT(LANE, lane_apart, 8 * SHORT),
    CORE(VECTOR_FORWARDING, vector_forwarding, SHORT, FLOAT_ADD),
};

const char *cb_missing_extension(void)
{
    return !__builtin_cpu_supports("avx2")     ? "AVX2"
           : !__builtin_cpu_supports("fma")    ? "FMA"
           : !__builtin_cpu_supports("popcnt") ? "POPCNT"
                                               : NULL;
}

size_t cb_core_kernels(const struct cb_core_kernel **ret)
{
    *ret = kernels;
    if (!cb_missing_extension())
        return CB_ARRAY_SIZE(kernels);
    size_t count = 0;
    while (kernels[count].run != bit_count_chain)
        count++;
    return count;
}

/*
 * Each load is followed by a jump into a run of fillers of 4 bytes each, at the place that leaves
 * the wanted number. So no code has to be generated. \n is the register that the load fills.
 */
#define FILLER_BYTES 4
/* clang-format off */
#define QUEUE_KERNEL(name, two_fillers)                                                            \
    static void name(const char *base, const uint32_t *offsets, size_t count, size_t fillers)      \
    {                                                                                              \
        uint64_t stored[2];                                                                        \
        __asm__ volatile(                                                                          \
            "lea 2f(%%rip), %%r8; sub %[bytes], %%r8; lea 3f(%%rip), %%r9; sub %[bytes], %%r9\n"   \
            "xor %%eax, %%eax; xor %%edx, %%edx\n"                                                 \
            "1: mov (%[next]), %%ecx; add %[base], %%rcx; mov (%%rcx,%%rax), %%rax; jmp *%%r8\n"   \
            TIMES(CB_MAX_FILLERS / 2, EACH("rax", two_fillers))                                    \
            "2: mov 4(%[next]), %%ecx; add %[base], %%rcx; mov (%%rcx,%%rdx), %%rdx; jmp *%%r9\n"  \
            TIMES(CB_MAX_FILLERS / 2, EACH("rdx", two_fillers))                                    \
            "3: add $8, %[next]; sub $2, %[count]; jnz 1b"                                         \
            : [next] "+r"(offsets), [count] "+r"(count)                                            \
            : [base] "r"(base), [bytes] "r"(fillers * FILLER_BYTES), "S"(stored)                   \
            : "rax", "rcx", "rdx", "r8", "r9", "r10", "cc", "memory");                             \
    }

/* Only every other one takes a register, so that the window fills before the register file. */
QUEUE_KERNEL(fill_window, "lea (%%rsi,%%r8), %%r10; nopl 1(%%rax)")
QUEUE_KERNEL(fill_schedulers, "lea (%%\\n,%%r8), %%r10; lea (%%\\n,%%r9), %%r10")
QUEUE_KERNEL(fill_store_queue, "mov %%r8, 8(%%rsi); mov %%r9, 8(%%rsi)")
/* clang-format on */

cb_queue_kernel *cb_find_queue_kernel(enum cb_queue_filler filler)
{
    static cb_queue_kernel *const queue_kernels[CB_FILLER_KINDS] = {fill_window, fill_schedulers,
                                                                    fill_store_queue};
    return queue_kernels[filler];
}
