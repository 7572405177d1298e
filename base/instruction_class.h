/* SPDX-License-Identifier: MIT */
/** @file The generic classes into which the time model sorts every processor's instructions. */
#ifndef CB_BASE_INSTRUCTION_CLASS_H
#define CB_BASE_INSTRUCTION_CLASS_H

#include <stdbool.h>
#include <stdint.h>

/** An instruction has one for what it computes, and further ones if it loads, stores or jumps. */
enum cb_instruction_class {
    /** A nop, or a register set to zero: it only takes a slot. */
    CB_CLASS_NOTHING,
    /** A copy from one integer register to another. */
    CB_CLASS_MOVE,
    /** Addition, logic, comparison, extension, and a simple `lea`. */
    CB_CLASS_INTEGER,
    /** A `lea` that scales its index, or has three parts. */
    CB_CLASS_ADDRESS,
    CB_CLASS_SHIFT,
    /** `cmov`, `setcc`, `adc` and the like. */
    CB_CLASS_SELECT,
    /** Those that look at both the carry and the zero flag, as `cmova` does. */
    CB_CLASS_DOUBLE_SELECT,
    CB_CLASS_BIT_COUNT,
    CB_CLASS_MULTIPLY,
    CB_CLASS_DIVIDE_32,
    CB_CLASS_DIVIDE_64,
    /** A branch or a jump. A comparison just before a branch is part of it. */
    CB_CLASS_BRANCH,
    /** A call or a return. */
    CB_CLASS_CALL,
    /** What those two need besides if they are taken. */
    CB_CLASS_TAKEN,
    /** The latencies of these two are those of a hit in the first level. */
    CB_CLASS_LOAD,
    CB_CLASS_VECTOR_LOAD,
    CB_CLASS_STORE,
    CB_CLASS_VECTOR_STORE,
    CB_CLASS_VECTOR_MOVE,
    /** Integer addition, logic, comparison and blending in vector registers. */
    CB_CLASS_VECTOR,
    CB_CLASS_VECTOR_MULTIPLY,
    /** Within 128-bit lanes, which includes vector shifts; and across lanes. */
    CB_CLASS_SHUFFLE,
    CB_CLASS_PERMUTE,
    /** From a vector register to an integer register or the flags, or back. */
    CB_CLASS_TRANSFER,
    CB_CLASS_CONVERT,
    /** Minimum, maximum and comparison. */
    CB_CLASS_FLOAT_COMPARE,
    CB_CLASS_FLOAT_ADD,
    CB_CLASS_FLOAT_MULTIPLY,
    CB_CLASS_FLOAT_FMA,
    CB_CLASS_FLOAT_DIVIDE_32,
    CB_CLASS_FLOAT_DIVIDE_64,
    CB_CLASS_FLOAT_ROOT_32,
    CB_CLASS_FLOAT_ROOT_64,
    /** Each lane of a gather or scatter, beside its load or store. */
    CB_CLASS_LANE,
    /** A locked instruction or a fence, on a line that the core owns. */
    CB_CLASS_ATOMIC,
    /** Any other that runs from microcode, such as the start of `rep movs`. */
    CB_CLASS_MICROCODED,
    /** The hint in a loop that spins until another thread is done. */
    CB_CLASS_PAUSE,
    /** Entering and leaving the kernel, without its work. */
    CB_CLASS_SYSTEM_CALL,
    CB_INSTRUCTION_CLASSES
};

static inline bool cb_is_float_class(enum cb_instruction_class class)
{
    return class >= CB_CLASS_FLOAT_COMPARE && class <= CB_CLASS_FLOAT_ROOT_64;
}

/** As in profiles and machine descriptions. It ends with a null pointer. */
extern const char *const cb_class_names[CB_INSTRUCTION_CLASSES + 1];

/** Registers are numbered from 0: 16 for integers, 32 for vectors, 8 masks, the flags, and x87. */
enum {
    CB_FIRST_VECTOR_REGISTER = 16,
    CB_FIRST_MASK_REGISTER = 48,
    CB_FLAGS_REGISTER = 56,
    CB_X87_REGISTER,
    CB_REGISTERS
};

/** All that the time model knows of an instruction. */
struct cb_generic_instruction {
    /** A bit for each register that it computes from, replaces, and addresses memory with. */
    uint64_t reads, writes, addressing;
    enum cb_instruction_class class;
    /** From the start of its basic block. */
    uint32_t offset;
    /** Of its widest vector register, or 0. */
    uint32_t vector_bits;
    bool loads, stores;
    /** A comparison that runs as part of the branch after it. */
    bool is_fused;
    /** Its address has one base register and no index. */
    bool is_local;
};

#endif
