/* SPDX-License-Identifier: MIT */
#include "symbolize/code/origin.h"

#include "symbolize/code/code_reader.h"
#include "symbolize/code/registers_x86_64.h"
#include "symbolize/elf/unwind_table.h"

/** A mask that clears no more than this only takes a tag off a pointer. */
#define LARGEST_TAG 15

/** The bit of a register in a cb_operation. */
static uint32_t bit_of(unsigned reg)
{
    static const uint8_t encodings[] = {0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15};
    return reg < CB_ARRAY_SIZE(encodings) ? 1U << encodings[reg] : 0;
}

static bool read_sum(const struct cb_code_reader *reader, const ZydisDecodedOperand *operand,
                     struct cb_address_sum *ret)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.segment == ZYDIS_REGISTER_FS ||
        operand->mem.segment == ZYDIS_REGISTER_GS)
        return false;
    unsigned index = cb_dwarf_register(operand->mem.index);
    *ret = (struct cb_address_sum){
        {cb_dwarf_register(operand->mem.base),
         operand->mem.scale == 1 && index < CB_DWARF_XMM0 ? index : CB_NO_REGISTER},
        operand->mem.index != ZYDIS_REGISTER_NONE,
        operand->mem.disp.value +
            (operand->mem.base == ZYDIS_REGISTER_RIP ? (int64_t)reader->next : 0)};
    return true;
}

bool cb_accessed_sum(struct cb_module *module, const struct cb_operation *operation,
                     struct cb_address_sum *ret)
{
    struct cb_code_reader reader = {.module = module};
    if (!cb_read_instruction(&reader, operation->address))
        return false;
    for (unsigned i = 0; i < reader.current.info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &reader.current.operands[i];
        if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_EXPLICIT &&
            read_sum(&reader, operand, ret))
            return true;
    }
    return false;
}

static struct cb_value_origin from_registers(unsigned first, unsigned second, bool is_indexed,
                                             int64_t constant)
{
    return (struct cb_value_origin){CB_FROM_SUM, {{first, second}, is_indexed, constant}};
}

static struct cb_value_origin origin_of_slot(const struct cb_code_reader *reader,
                                             struct cb_storage slot)
{
    const struct cb_instruction *instruction = &reader->current;
    ZydisMnemonic mnemonic = instruction->info.mnemonic;
    const ZydisDecodedOperand *to = instruction->operands, *from = to + 1;
    bool moves_stack = mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_POP;
    bool writes = instruction->info.operand_count && to->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    if ((moves_stack && slot.reg == CB_DWARF_RSP) ||
        (writes && cb_operand_register(to) == slot.reg))
        return (struct cb_value_origin){.kind = CB_OVERWRITTEN};
    struct cb_address_sum sum;
    if (!writes || !read_sum(reader, to, &sum) || sum.bases[0] != slot.reg || sum.is_indexed ||
        (uint64_t)(slot.offset - sum.constant) >= to->size / 8U)
        return (struct cb_value_origin){.kind = CB_KEPT};
    if (mnemonic == ZYDIS_MNEMONIC_MOV && sum.constant == slot.offset &&
        from->type == ZYDIS_OPERAND_TYPE_REGISTER)
        return from_registers(cb_operand_register(from), CB_NO_REGISTER, false, 0);
    return (struct cb_value_origin){.kind = CB_OVERWRITTEN};
}

static struct cb_value_origin origin_of_register(const struct cb_code_reader *reader, unsigned reg)
{
    const struct cb_instruction *instruction = &reader->current;
    const ZydisDecodedOperand *to = instruction->operands, *from = to + 1;
    struct cb_value_origin origin = {.kind = CB_OVERWRITTEN};
    if (reader->control == CB_CALLS && reg == 0 && reader->target)
        return (struct cb_value_origin){CB_FROM_CALL, {.constant = (int64_t)reader->target}};
    if (reader->control == CB_CALLS || cb_operand_register(to) != reg || to->size != 64)
        return origin;
    unsigned source = cb_operand_register(from);
    bool is_constant = from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    int64_t constant = is_constant ? from->imm.value.s : 0;
    if (instruction->info.meta.category == ZYDIS_CATEGORY_CMOV)
        return from_registers(reg, source, false, 0);
    switch (instruction->info.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
        if (read_sum(reader, from, &origin.sum))
            origin.kind = CB_LOADED_FROM_SUM;
        return source == CB_NO_REGISTER ? origin : from_registers(source, CB_NO_REGISTER, false, 0);
    case ZYDIS_MNEMONIC_LEA:
        origin.kind = read_sum(reader, from, &origin.sum) ? CB_FROM_SUM : CB_OVERWRITTEN;
        return origin;
    case ZYDIS_MNEMONIC_ADD:
        /* An index is often added to a pointer that is still in memory. */
        if (read_sum(reader, from, &origin.sum)) {
            origin.kind = CB_ADDED_FROM_SUM;
            return origin;
        }
        return from_registers(reg, source, !is_constant, constant);
    case ZYDIS_MNEMONIC_SUB:
        return from_registers(reg, CB_NO_REGISTER, !is_constant, -constant);
    case ZYDIS_MNEMONIC_AND:
        return constant < 0 && ~constant <= LARGEST_TAG
                   ? from_registers(reg, CB_NO_REGISTER, false, 0)
                   : origin;
    default:
        return origin;
    }
}

struct cb_value_origin cb_value_origin(struct cb_module *module,
                                       const struct cb_operation *operation,
                                       struct cb_storage storage)
{
    if (!storage.is_slot && !(operation->writes & bit_of(storage.reg)))
        return (struct cb_value_origin){.kind = CB_KEPT};
    struct cb_code_reader reader = {.module = module};
    if (!cb_read_instruction(&reader, operation->address))
        return (struct cb_value_origin){.kind = CB_OVERWRITTEN};
    return storage.is_slot ? origin_of_slot(&reader, storage)
                           : origin_of_register(&reader, storage.reg);
}
