/* SPDX-License-Identifier: MIT */
/** @file What the translator has to know of an instruction. */
#ifndef CB_TRACER_X86_64_CODE_INSTRUCTION_H
#define CB_TRACER_X86_64_CODE_INSTRUCTION_H

#include "tracer/x86_64/code/assembler.h"

#define CB_LONGEST_INSTRUCTION 15
/** A request of cacheblame.h begins with four rotations, which change nothing. */
#define CB_REQUEST_PREAMBLE "\x48\xc1\xc7\x03\x48\xc1\xc7\x0d\x48\xc1\xc7\x3d\x48\xc1\xc7\x33"
#define CB_REQUEST_PREAMBLE_SIZE 16

/** Translations cannot run with traps after each instruction, or on unaligned accesses. */
#define CB_NATIVE_FLAGS 0x40100

/** Any but the first ends a block. */
enum cb_transfer {
    CB_NO_TRANSFER,
    CB_TRANSFER_JUMP,
    CB_TRANSFER_BRANCH,
    /** loop and jrcxz, which have only a short form. */
    CB_TRANSFER_SHORT_BRANCH,
    CB_TRANSFER_CALL,
    CB_TRANSFER_INDIRECT_JUMP,
    CB_TRANSFER_INDIRECT_CALL,
    CB_TRANSFER_RETURN,
    CB_TRANSFER_SYSCALL,
    /** With a repeat prefix. */
    CB_TRANSFER_STRING,
    /** A gather, a scatter or a masked access. Like a string instruction, it goes to a gate. */
    CB_TRANSFER_LANES,
    /** xbegin, whose target is where it goes after an abort. */
    CB_TRANSFER_TRANSACTION,
    /** It cannot run from a copy, or could not be decoded. */
    CB_TRANSFER_NATIVE,
};

/** What must be done before it. Any but the first begins a block. */
enum cb_prelude {
    CB_PRELUDE_NONE,
    CB_PRELUDE_REQUEST,
    CB_PRELUDE_ATOMIC,
    CB_PRELUDE_STACK_MOVE,
    /** popf, which may set CB_NATIVE_FLAGS. */
    CB_PRELUDE_FLAGS,
    /** Only bursts ask for it, of one that `reads_clock`. */
    CB_PRELUDE_CLOCK,
};

struct cb_planned_access {
    struct cb_memory_operand operand;
    uint16_t size;
    /** CB_ACCESS_READS and CB_ACCESS_WRITES */
    uint8_t kind;
};

/** How a new stack pointer follows from a memory operand. */
enum cb_stack_source {
    CB_STACK_IS_ADDRESS,
    CB_STACK_IS_LOADED,
    /** The address is subtracted from the old one. */
    CB_STACK_IS_LOWERED,
};

struct cb_copied_instruction {
    uint64_t address;
    uint8_t length, bytes[CB_LONGEST_INSTRUCTION];
    enum cb_transfer transfer;
    enum cb_prelude prelude;
    enum cb_access_hint hint;
    /** The registers that it reads or writes, as CB_GPR_BIT. */
    unsigned gprs;
    /** It may read a flag; it sets all six arithmetic flags. */
    bool reads_flags, replaces_flags;
    /** It is rdtsc or rdtscp; it takes longer than a miss of the first level, even if it hits. */
    bool reads_clock, is_slow;

    /** With lanes there is one, without its index. A string's are those of one element. */
    struct cb_planned_access accesses[2];
    unsigned access_count;

    /** Of a direct branch. */
    uint64_t target;
    int condition;
    /** Of an indirect one, or CB_NO_GPR if its first access reads the target. */
    enum cb_gpr target_gpr;
    /** What a return pops, with its address. */
    unsigned popped_bytes;

    /** If it has an operand that is relative to rip: the address, and the offset of ModRM. */
    uint64_t relative_address;
    uint8_t relative_modrm;
    /** CB_NO_GPR, or the register that `lea` loads that address into. */
    enum cb_gpr addressed_gpr;
    /** 0, or the constant that it moves somewhere. */
    uint64_t moved_constant;

    struct cb_lanes lanes;
    uint8_t mask_register, index_register;
    bool is_evex;

    struct cb_memory_operand stack_operand;
    enum cb_stack_source stack_source;
};

/** With @p follows_preamble, CB_REQUEST_PREAMBLE comes right before @p bytes. */
void cb_decode_for_copy(const uint8_t *bytes, size_t size, uint64_t address, bool follows_preamble,
                        struct cb_copied_instruction *ret);

static inline uint64_t cb_next_address(const struct cb_copied_instruction *instruction)
{
    return instruction->address + instruction->length;
}

static inline bool cb_stack_move_is_constant(const struct cb_copied_instruction *instruction)
{
    return instruction->stack_source == CB_STACK_IS_ADDRESS &&
           instruction->stack_operand.base == CB_RSP &&
           instruction->stack_operand.index == CB_NO_GPR;
}

/** The registers that can take the place of rip without making an instruction longer. */
#define CB_BASE_GPRS (0xffu & ~CB_GPR_BIT(CB_RSP))

/** Copies it. If it is relative to rip, @p base is one of those, and has the operand's address. */
void cb_emit_copy(struct cb_assembler *out, const struct cb_copied_instruction *instruction,
                  enum cb_gpr base);

/** For its cb_point_event. */
static inline enum cb_access_hint cb_point_hint(const struct cb_copied_instruction *instruction)
{
    enum cb_transfer transfer = instruction->transfer;
    if (transfer == CB_TRANSFER_CALL || transfer == CB_TRANSFER_INDIRECT_CALL)
        return CB_HINT_CALL;
    return transfer == CB_TRANSFER_RETURN ? CB_HINT_RETURN : instruction->hint;
}

#endif
