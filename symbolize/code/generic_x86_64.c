/* SPDX-License-Identifier: MIT */
#include <fnmatch.h>

#include "symbolize/code/code_reader.h"
#include "symbolize/code/generic.h"

#define STACK_POINTER (UINT64_C(1) << 4)
#define XMM_BITS 128

/** The first that matches a mnemonic holds. AVX's leading `v` is left out. */
static const struct {
    enum cb_instruction_class class;
    const char *pattern;
} classes[] = {
    {CB_CLASS_NOTHING, "@(nop|endbr*|zeroupper|fxch)"},
    {CB_CLASS_SYSTEM_CALL, "@(syscall|cpuid)"},
    {CB_CLASS_ATOMIC, "?fence"},
    {CB_CLASS_PAUSE, "pause"},
    {CB_CLASS_MICROCODED, "@(rdtsc*|xsave*|xrstor*|fxsave*|fxrstor*|??mxcsr|pcmp[ei]str?|"
                          "fsin*|fcos|fp?tan|fyl2x*|f2xm1|fprem*|fscale|fldcw|f?(n)stenv|fldenv)"},
    {CB_CLASS_LOAD, "prefetch*"},
    {CB_CLASS_LANE, "?(p)@(gather|scatter)*"},
    {CB_CLASS_MOVE, "@(mov|movzx|push|pop|leave)"},
    {CB_CLASS_SHIFT, "@(s[ah][lr]?([xd])|r[oc][lr]?(x)|bt?([crs])|bextr|bzhi)"},
    {CB_CLASS_DOUBLE_SELECT, "@(cmov|set)?(n)be"},
    {CB_CLASS_SELECT, "@(cmov*|set*|ad[co]?(x)|sbb)"},
    {CB_CLASS_BIT_COUNT, "@(popcnt|[lt]zcnt)"},
    {CB_CLASS_MULTIPLY, "@(?(i)mul|mulx|crc32|pdep|pext|bs[fr])"},
    {CB_CLASS_DIVIDE_64, "?(i)div"},
    {CB_CLASS_FLOAT_FMA, "f?(n)m@(add|sub)*"},
    {CB_CLASS_FLOAT_ADD, "@(?(h)@(add|sub|addsub|round)[ps][sd]|f?(i)@(add|sub)*)"},
    {CB_CLASS_FLOAT_MULTIPLY, "@(mul[ps][sd]|rcp*|rsqrt*|f?(i)mul*)"},
    {CB_CLASS_FLOAT_DIVIDE_32, "div[ps]s"},
    {CB_CLASS_FLOAT_DIVIDE_64, "@(div[ps]d|f?(i)div*)"},
    {CB_CLASS_FLOAT_ROOT_32, "sqrt[ps]s"},
    {CB_CLASS_FLOAT_ROOT_64, "@(sqrt[ps]d|fsqrt)"},
    {CB_CLASS_FLOAT_COMPARE, "@(min|max|cmp)[ps][sd]"},
    {CB_CLASS_CONVERT, "@(cvt*|fild|fist*)"},
    {CB_CLASS_TRANSFER, "@(?(f)?(u)comi*|?(p)movmsk*|pextr?|pinsr?|?(p)test?(p?)|k*test?)"},
    {CB_CLASS_VECTOR_MULTIPLY, "@(pmul*|pmadd*|psadbw|pclmul*|aes*|sha*|pdp*|dpp?)"},
    {CB_CLASS_PERMUTE, "@(perm[!i]*|permi2*|@(insert|extract)[fi]*|?(p)@(compress|expand)*)"},
    {CB_CLASS_SHUFFLE, "@(?(p)shuf*|?(p)unpck*|pack*|palignr|permil*|ps@(ll|rl|ra)*|pmov[sz]x*|"
                       "mov[hl]p?|mov@(hl|lh)ps|mov*dup|insertps|?(p)broadcast*)"},
    {CB_CLASS_VECTOR_MOVE, "@(mov[au]p?|movdq*|movnt*|movs[sd]|mov[dq]|lddqu|fld*|fst?(p))"},
};

/** Gives CB_CLASS_INTEGER for any other. */
static enum cb_instruction_class class_of_mnemonic(ZydisMnemonic mnemonic)
{
    /* One more than the class, once it has been looked up. */
    static uint8_t known[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    const char *name = ZydisMnemonicGetString(mnemonic);
    for (size_t i = 0; !known[mnemonic] && i < CB_ARRAY_SIZE(classes); i++) {
        if (fnmatch(classes[i].pattern, name + (*name == 'v'), FNM_EXTMATCH) == 0)
            known[mnemonic] = classes[i].class + 1;
    }
    return (known[mnemonic] = known[mnemonic] ?: CB_CLASS_INTEGER + 1) - 1;
}

static bool is_vector_register(ZydisRegister reg)
{
    ZydisRegisterClass class = ZydisRegisterGetClass(reg);
    return class == ZYDIS_REGCLASS_XMM || class == ZYDIS_REGCLASS_YMM ||
           class == ZYDIS_REGCLASS_ZMM;
}

static uint64_t bit_of(ZydisRegister reg)
{
    ZydisRegisterClass class = ZydisRegisterGetClass(reg);
    ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    if (whole >= ZYDIS_REGISTER_RAX && whole <= ZYDIS_REGISTER_R15)
        return UINT64_C(1) << (whole - ZYDIS_REGISTER_RAX);
    if (is_vector_register(reg))
        return UINT64_C(1) << (CB_FIRST_VECTOR_REGISTER + ZydisRegisterGetId(reg));
    if (class == ZYDIS_REGCLASS_MASK)
        return UINT64_C(1) << (CB_FIRST_MASK_REGISTER + ZydisRegisterGetId(reg));
    if (class == ZYDIS_REGCLASS_X87 || class == ZYDIS_REGCLASS_MMX)
        return UINT64_C(1) << CB_X87_REGISTER;
    return class == ZYDIS_REGCLASS_FLAGS ? UINT64_C(1) << CB_FLAGS_REGISTER : 0;
}

static void take_memory(const ZydisDecodedOperand *operand, struct cb_generic_instruction *generic)
{
    uint64_t registers = bit_of(operand->mem.base) | bit_of(operand->mem.index);
    bool has_index = operand->mem.index != ZYDIS_REGISTER_NONE;
    if (operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN) {
        generic->reads |= registers;
        if (has_index && (operand->mem.scale > 1 || (operand->mem.disp.value && operand->mem.base)))
            generic->class = CB_CLASS_ADDRESS;
        return;
    }
    generic->addressing |= registers;
    generic->is_local = registers && !has_index;
    generic->loads |= !!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ);
    generic->stores |= !!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
}

/** Whether the rest of the register stays, so that the result waits for its old value. */
static bool merges(const ZydisDecodedInstruction *info, const ZydisDecodedOperand *operand,
                   enum cb_instruction_class class)
{
    ZydisRegisterClass kind = ZydisRegisterGetClass(operand->reg.value);
    return kind == ZYDIS_REGCLASS_GPR8 || kind == ZYDIS_REGCLASS_GPR16 ||
           (operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE && kind != ZYDIS_REGCLASS_FLAGS) ||
           (kind == ZYDIS_REGCLASS_XMM && info->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
            operand->size < XMM_BITS && class != CB_CLASS_VECTOR_MOVE);
}

static void take_register(const ZydisDecodedInstruction *info, const ZydisDecodedOperand *operand,
                          struct cb_generic_instruction *generic)
{
    uint64_t bit = bit_of(operand->reg.value);
    /* Processors follow pushes, pops, calls and returns without waiting for the stack pointer. */
    if (bit == STACK_POINTER && operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
        return;
    bool is_written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ ||
        (is_written && merges(info, operand, generic->class)))
        generic->reads |= bit;
    if (is_written)
        generic->writes |= bit;
    if (is_vector_register(operand->reg.value))
        generic->vector_bits =
            CB_MAX(generic->vector_bits,
                   ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value));
}

/** Such as `xor eax, eax`, or `vpxor xmm0, xmm1, xmm1`. */
static bool sets_to_zero(const struct cb_instruction *instruction)
{
    unsigned count = cb_zydis_visible_operands(&instruction->info);
    if (count < 2)
        return false;
    const ZydisDecodedOperand *last = &instruction->operands[count - 1];
    const char *name = ZydisMnemonicGetString(instruction->info.mnemonic);
    return last[-1].type == ZYDIS_OPERAND_TYPE_REGISTER && last->type == last[-1].type &&
           last->reg.value == last[-1].reg.value &&
           (strstr(name, "xor") || strstr(name, "psub") || strcmp(name, "sub") == 0);
}

/** A move to or from memory is only a load or a store. */
static enum cb_instruction_class class_of_move(const struct cb_generic_instruction *generic)
{
    const uint64_t integers = (1 << CB_FIRST_VECTOR_REGISTER) - 1;
    if (generic->stores)
        return generic->vector_bits ? CB_CLASS_VECTOR_STORE : CB_CLASS_STORE;
    if (generic->loads)
        return generic->vector_bits ? CB_CLASS_VECTOR_LOAD : CB_CLASS_LOAD;
    if (generic->vector_bits && (generic->reads | generic->writes) & integers)
        return CB_CLASS_TRANSFER;
    return generic->reads ? generic->class : CB_CLASS_INTEGER;
}

/** For what the mnemonic alone does not say. */
static enum cb_instruction_class refine_class(const struct cb_code_reader *reader,
                                              const struct cb_generic_instruction *generic)
{
    const ZydisDecodedInstruction *info = &reader->current.info;
    const char *name = ZydisMnemonicGetString(info->mnemonic);
    bool touches_memory = generic->loads || generic->stores;
    if (info->meta.category == ZYDIS_CATEGORY_CALL || info->meta.category == ZYDIS_CATEGORY_RET)
        return CB_CLASS_CALL;
    if (reader->control != CB_GOES_ON)
        return CB_CLASS_BRANCH;
    if (info->attributes & ZYDIS_ATTRIB_HAS_LOCK ||
        (info->mnemonic == ZYDIS_MNEMONIC_XCHG && touches_memory))
        return CB_CLASS_ATOMIC;
    if (info->meta.category == ZYDIS_CATEGORY_STRINGOP)
        return CB_CLASS_MICROCODED;
    if (generic->class == CB_CLASS_MOVE || generic->class == CB_CLASS_VECTOR_MOVE ||
        (touches_memory &&
         (cb_starts_with(name, "movsx") || strstr(name, "broadcast") || strstr(name, "ddup"))))
        return class_of_move(generic);
    if (generic->class == CB_CLASS_DIVIDE_64 && info->operand_width < 64)
        return CB_CLASS_DIVIDE_32;
    if (generic->class == CB_CLASS_TRANSFER && !generic->vector_bits &&
        info->mnemonic == ZYDIS_MNEMONIC_TEST)
        return CB_CLASS_INTEGER;
    return generic->class == CB_CLASS_INTEGER && generic->vector_bits ? CB_CLASS_VECTOR
                                                                      : generic->class;
}

static struct cb_generic_instruction generalise(const struct cb_code_reader *reader)
{
    const struct cb_instruction *instruction = &reader->current;
    const ZydisDecodedInstruction *info = &instruction->info;
    struct cb_generic_instruction generic = {.class = class_of_mnemonic(info->mnemonic)};
    if (generic.class == CB_CLASS_NOTHING)
        return generic;
    for (unsigned i = 0; i < info->operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
            take_memory(operand, &generic);
        else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            take_register(info, operand, &generic);
    }
    if (sets_to_zero(instruction))
        return (struct cb_generic_instruction){.writes = generic.writes, .class = CB_CLASS_NOTHING};
    generic.class = refine_class(reader, &generic);
    /* A narrow move is no mere renaming. */
    if (generic.class == CB_CLASS_MOVE &&
        (info->mnemonic == ZYDIS_MNEMONIC_MOVZX || info->operand_width < 32))
        generic.class = CB_CLASS_INTEGER;
    return generic;
}

struct cb_generic_block cb_read_generic_block(struct cb_frame start, uint32_t last_offset,
                                              struct cb_generic_instruction *ret, size_t room)
{
    struct cb_code_reader reader = {.module = start.module};
    struct cb_generic_block block = {0};
    bool follows_comparison = false;
    while (block.bytes <= last_offset) {
        if (block.instruction_count == room ||
            !cb_read_instruction(&reader, start.address + block.bytes))
            return (struct cb_generic_block){0};
        struct cb_generic_instruction *generic = &ret[block.instruction_count++];
        *generic = generalise(&reader);
        generic->offset = block.bytes;
        block.bytes += reader.current.info.length;
        if (follows_comparison && reader.control == CB_BRANCHES)
            generic[-1].is_fused = true;
        ZydisMnemonic mnemonic = reader.current.info.mnemonic;
        follows_comparison = mnemonic == ZYDIS_MNEMONIC_CMP || mnemonic == ZYDIS_MNEMONIC_TEST;
    }
    block.exit = reader.control;
    block.has_choice = block.exit == CB_BRANCHES || block.exit == CB_JUMPS_INDIRECTLY ||
                       (block.exit == CB_CALLS && !reader.target);
    return block;
}
