/* SPDX-License-Identifier: MIT */
/** @file The DWARF numbers of Zydis's registers. */
#ifndef CB_SYMBOLIZE_CODE_REGISTERS_X86_64_H
#define CB_SYMBOLIZE_CODE_REGISTERS_X86_64_H

#include "symbolize/code/instruction_x86_64.h"
#include "symbolize/code/pointer_flow.h"

enum {
    CB_DWARF_XMM0 = 17,
    CB_DWARF_REGISTERS = 32
};

static inline unsigned cb_dwarf_register(ZydisRegister reg)
{
    static const uint8_t general[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    if (reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15)
        return general[reg - ZYDIS_REGISTER_RAX];
    if (reg >= ZYDIS_REGISTER_ZMM0 &&
        reg < ZYDIS_REGISTER_ZMM0 + CB_DWARF_REGISTERS - CB_DWARF_XMM0)
        return CB_DWARF_XMM0 + reg - ZYDIS_REGISTER_ZMM0;
    return CB_NO_REGISTER;
}

static inline unsigned cb_operand_register(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? cb_dwarf_register(operand->reg.value)
                                                        : CB_NO_REGISTER;
}

#endif
