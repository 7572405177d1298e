/* SPDX-License-Identifier: MIT */
#include "symbolize/code/pointer_flow.h"

#include "base/words.h"
#include "symbolize/code/code_reader.h"
#include "symbolize/code/registers_x86_64.h"
#include "symbolize/elf/unwind_table.h"

enum {
    RAX = 0,
    RDI = 5,
    RBP = CB_DWARF_RBP,
    RSP = CB_DWARF_RSP,
    XMM0 = CB_DWARF_XMM0,
    REGISTER_COUNT = CB_DWARF_REGISTERS,
    /* rbx, rbp, rsp and r12 to r15. */
    PRESERVED_BY_CALLS = 0xf0c8,
    /* The most that a wrapper is thought to keep in front of the block that it hands out. */
    LARGEST_HEADER = 128,
    MOST_SPILLS = 4,
    MOST_PENDING_PATHS = 8,
};

static uint32_t bit_of(unsigned reg)
{
    return reg < REGISTER_COUNT ? 1U << reg : 0;
}

/** What is known along one path through the code. */
struct path {
    uint64_t address;
    /** Registers with the result, and with a pointer a little way into it. */
    uint32_t holders, interior;
    /** Vector registers with the result in their upper half. */
    uint32_t upper_holders;
    bool flags_test_result, has_frame_pointer;
    struct cb_pointer_access values[REGISTER_COUNT];
    struct cb_pointer_access spills[MOST_SPILLS];
    size_t spill_count;
};

static void forget(struct path *path, unsigned reg, uint64_t at)
{
    path->holders &= ~bit_of(reg);
    path->interior &= ~bit_of(reg);
    path->upper_holders &= ~bit_of(reg);
    path->values[reg] = (struct cb_pointer_access){.at = at, .reg = reg};
}

static struct cb_pointer_access address_of(const struct cb_code_reader *reader,
                                           const struct path *path,
                                           const ZydisDecodedOperand *operand, bool traced)
{
    struct cb_pointer_access access = {.at = path->address,
                                       .reg = cb_dwarf_register(operand->mem.base)};
    if (operand->mem.base == ZYDIS_REGISTER_RIP)
        access.offsets[0] = reader->next;
    else if (traced && access.reg != CB_NO_REGISTER)
        access = path->values[access.reg];
    access.offsets[access.loads] += operand->mem.disp.value;
    if (operand->mem.index != ZYDIS_REGISTER_NONE)
        access.indexed |= 1U << access.loads;
    return access;
}

static bool is_plain_memory(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.segment != ZYDIS_REGISTER_FS;
}

static struct cb_pointer_access *find_spill(struct path *path, const struct cb_pointer_access *slot)
{
    for (size_t i = 0; i < path->spill_count; i++) {
        struct cb_pointer_access *spill = &path->spills[i];
        if (spill->reg == slot->reg && spill->offsets[0] == slot->offsets[0] && !slot->indexed)
            return spill;
    }
    return NULL;
}

static void apply_store(const struct cb_code_reader *reader, struct path *path, unsigned source,
                        struct cb_flow_step *step)
{
    step->target = address_of(reader, path, &reader->current.operands[0], false);
    step->traced_target = address_of(reader, path, &reader->current.operands[0], true);
    struct cb_pointer_access *spill = find_spill(path, &step->target);
    if (spill)
        *spill = path->spills[--path->spill_count];
    bool in_lower = path->holders & bit_of(source);
    bool in_upper =
        (path->upper_holders & bit_of(source)) && reader->current.operands[0].size >= 128;
    /* A list's head that points to itself says nothing about the block's owner. */
    step->stores = (in_lower || in_upper) && !(path->holders & bit_of(step->target.reg));
    if (!in_lower) {
        step->target.offsets[0] += sizeof(uint64_t);
        step->traced_target.offsets[step->traced_target.loads] += sizeof(uint64_t);
    }
    step->on_stack =
        step->target.reg == RSP || (step->target.reg == RBP && path->has_frame_pointer);
    if (step->stores && step->on_stack && path->spill_count < MOST_SPILLS)
        path->spills[path->spill_count++] = step->target;
}

static void apply_load(const struct cb_code_reader *reader, struct path *path, unsigned target)
{
    struct cb_pointer_access slot = address_of(reader, path, &reader->current.operands[1], false);
    struct cb_pointer_access value = address_of(reader, path, &reader->current.operands[1], true);
    forget(path, target, reader->next);
    if (find_spill(path, &slot))
        path->holders |= bit_of(target);
    else if (++value.loads < CB_DEEPEST_ACCESS)
        path->values[target] = value;
}

static void apply_copy(const struct cb_code_reader *reader, struct path *path, unsigned target,
                       unsigned source)
{
    struct cb_pointer_access value = path->values[source];
    uint32_t *masks[] = {&path->holders, &path->interior, &path->upper_holders};
    for (size_t i = 0; i < CB_ARRAY_SIZE(masks); i++)
        *masks[i] =
            (*masks[i] & ~bit_of(target)) | (*masks[i] & bit_of(source) ? bit_of(target) : 0);
    path->values[target] = target == RBP && source == RSP
                               ? (struct cb_pointer_access){.at = reader->next, .reg = RBP}
                               : value;
}

static bool apply_move(const struct cb_code_reader *reader, struct path *path,
                       struct cb_flow_step *step)
{
    const ZydisDecodedOperand *to = &reader->current.operands[0],
                              *from = &reader->current.operands[1];
    unsigned target = cb_operand_register(to), source = cb_operand_register(from);
    if (cb_zydis_visible_operands(&reader->current.info) != 2)
        return false;
    bool fills_register = target != CB_NO_REGISTER && to->size >= 64 && from->size >= 64;
    if (target != CB_NO_REGISTER && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        forget(path, target, reader->next);
        path->values[target] =
            (struct cb_pointer_access){.reg = CB_NO_REGISTER, .offsets = {from->imm.value.u}};
    } else if (to->size >= 64 && is_plain_memory(to)) {
        apply_store(reader, path, source, step);
    } else if (fills_register && source != CB_NO_REGISTER) {
        apply_copy(reader, path, target, source);
    } else if (fills_register && is_plain_memory(from)) {
        apply_load(reader, path, target);
    } else {
        return false;
    }
    return true;
}

/* Compilers store two neighbouring pointers at once, from one vector register. */
static bool apply_pairing(const struct cb_code_reader *reader, struct path *path)
{
    bool has_three = reader->current.info.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    unsigned target = cb_operand_register(&reader->current.operands[0]);
    if (target == CB_NO_REGISTER)
        return false;
    bool lower = path->holders & bit_of(cb_operand_register(&reader->current.operands[has_three]));
    bool upper =
        path->holders & bit_of(cb_operand_register(&reader->current.operands[has_three + 1]));
    forget(path, target, reader->next);
    path->holders |= lower ? bit_of(target) : 0;
    path->upper_holders |= upper ? bit_of(target) : 0;
    return true;
}

static bool apply_addition(const struct cb_code_reader *reader, struct path *path)
{
    const ZydisDecodedOperand *from = &reader->current.operands[1];
    unsigned target = cb_operand_register(&reader->current.operands[0]), base = target;
    if (target == CB_NO_REGISTER || target == RSP || reader->current.operands[0].size != 64)
        return false;
    struct cb_pointer_access value = path->values[target];
    uint64_t distance = UINT64_MAX;
    if (reader->current.info.mnemonic == ZYDIS_MNEMONIC_LEA) {
        value = address_of(reader, path, from, true);
        base = cb_dwarf_register(from->mem.base);
        distance =
            from->mem.index == ZYDIS_REGISTER_NONE ? (uint64_t)from->mem.disp.value : distance;
    } else if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        distance = from->imm.value.u;
        value.offsets[value.loads] += distance;
    } else {
        /* In a sum of an array and an index, the array is the one that took more loads. */
        unsigned other = cb_operand_register(from);
        if (other != CB_NO_REGISTER && path->values[other].loads > value.loads)
            value = path->values[other];
        value.indexed |= 1U << value.loads;
    }
    bool inside = ((path->holders | path->interior) & bit_of(base)) && distance <= LARGEST_HEADER;
    forget(path, target, reader->next);
    path->values[target] = value;
    path->interior |= inside ? bit_of(target) : 0;
    return true;
}

static bool returns_first_argument(const struct cb_code_reader *branch)
{
    const char *callee = cb_target_symbol(branch);
    return callee &&
           cb_is_word_in(callee, "memset memcpy memmove strcpy __memset_chk __memcpy_chk");
}

static void apply_call(const struct cb_code_reader *reader, struct path *path)
{
    bool keeps = (path->holders & bit_of(RDI)) && returns_first_argument(reader);
    for (unsigned reg = 0; reg < REGISTER_COUNT; reg++) {
        if (!(PRESERVED_BY_CALLS & bit_of(reg)))
            forget(path, reg, reader->next);
    }
    path->holders |= keeps ? bit_of(RAX) : 0;
}

static bool apply_known(const struct cb_code_reader *reader, struct path *path,
                        struct cb_flow_step *step)
{
    switch (reader->current.info.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVQ:
    case ZYDIS_MNEMONIC_MOVUPS:
    case ZYDIS_MNEMONIC_MOVAPS:
    case ZYDIS_MNEMONIC_MOVDQA:
    case ZYDIS_MNEMONIC_MOVDQU:
    case ZYDIS_MNEMONIC_VMOVQ:
    case ZYDIS_MNEMONIC_VMOVUPS:
    case ZYDIS_MNEMONIC_VMOVAPS:
    case ZYDIS_MNEMONIC_VMOVDQA:
    case ZYDIS_MNEMONIC_VMOVDQU:
        return apply_move(reader, path, step);
    case ZYDIS_MNEMONIC_PUNPCKLQDQ:
    case ZYDIS_MNEMONIC_VPUNPCKLQDQ:
    case ZYDIS_MNEMONIC_PINSRQ:
    case ZYDIS_MNEMONIC_VPINSRQ:
    case ZYDIS_MNEMONIC_MOVHPS:
        return apply_pairing(reader, path);
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_ADD:
        return apply_addition(reader, path);
    case ZYDIS_MNEMONIC_CALL:
        apply_call(reader, path);
        return true;
    default:
        return false;
    }
}

static bool tests_result(const struct cb_code_reader *reader, struct path *path)
{
    const ZydisDecodedOperand *left = &reader->current.operands[0],
                              *right = &reader->current.operands[1];
    bool with_zero = reader->current.info.mnemonic == ZYDIS_MNEMONIC_CMP &&
                     right->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !right->imm.value.u;
    if (with_zero && is_plain_memory(left)) {
        struct cb_pointer_access slot = address_of(reader, path, left, false);
        return find_spill(path, &slot);
    }
    bool with_itself = reader->current.info.mnemonic == ZYDIS_MNEMONIC_TEST &&
                       cb_operand_register(left) == cb_operand_register(right);
    return (with_zero || with_itself) && (path->holders & bit_of(cb_operand_register(left)));
}

static void apply_instruction(const struct cb_code_reader *reader, struct path *path,
                              struct cb_flow_step *step)
{
    if (cb_zydis_computes_zero_flag(&reader->current.info))
        path->flags_test_result = tests_result(reader, path);
    if (apply_known(reader, path, step))
        return;
    for (unsigned i = 0; i < reader->current.info.operand_count; i++) {
        unsigned reg = cb_operand_register(&reader->current.operands[i]);
        if (reg != CB_NO_REGISTER &&
            (reader->current.operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            forget(path, reg, reader->next);
    }
}

struct search {
    struct cb_code_reader reader;
    struct cb_pointer_flow *flow;
    uint64_t function_start, function_end;
    struct path pending[MOST_PENDING_PATHS];
    size_t pending_count;
};

static bool was_visited(const struct cb_pointer_flow *flow, uint64_t address)
{
    for (size_t i = 0; i < flow->step_count; i++) {
        if (flow->steps[i].address == address)
            return true;
    }
    return false;
}

/*
 * The address to go on at. A test for null follows only the other case; any other branch leaves a
 * path for later.
 */
static uint64_t take_branch(struct search *search, const struct path *path)
{
    const struct cb_code_reader *reader = &search->reader;
    if (path->flags_test_result && reader->current.info.mnemonic == ZYDIS_MNEMONIC_JNZ)
        return reader->target;
    if (!(path->flags_test_result && reader->current.info.mnemonic == ZYDIS_MNEMONIC_JZ) &&
        search->pending_count < MOST_PENDING_PATHS) {
        search->pending[search->pending_count] = *path;
        search->pending[search->pending_count++].address = reader->target;
    }
    return reader->next;
}

static void follow_path(struct search *search, struct path path)
{
    struct cb_code_reader *reader = &search->reader;
    struct cb_pointer_flow *flow = search->flow;
    while (flow->step_count < CB_LONGEST_FLOW && path.address >= search->function_start &&
           path.address < search->function_end && !was_visited(flow, path.address) &&
           (path.holders || path.interior || path.upper_holders || path.spill_count) &&
           cb_read_instruction(reader, path.address)) {
        struct cb_flow_step *step = &flow->steps[flow->step_count++];
        *step = (struct cb_flow_step){.address = path.address, .holders = path.holders};
        if (reader->control == CB_RETURNS || reader->control == CB_STOPS) {
            flow->returned |=
                reader->control == CB_RETURNS && ((path.holders | path.interior) & bit_of(RAX));
            flow->returned_inside |= reader->control == CB_RETURNS && (path.interior & bit_of(RAX));
            return;
        }
        if (reader->control == CB_BRANCHES) {
            path.address = take_branch(search, &path);
        } else if (reader->current.info.mnemonic == ZYDIS_MNEMONIC_JMP) {
            path.address = reader->target;
            flow->returned |= (path.holders & bit_of(RDI)) && returns_first_argument(reader);
        } else {
            apply_instruction(reader, &path, step);
            path.address = reader->next;
        }
    }
}

void cb_follow_result(struct cb_module *module, uint64_t return_address,
                      struct cb_pointer_flow *ret)
{
    ret->returned = ret->returned_inside = false;
    ret->step_count = 0;
    struct search search = {.reader.module = module, .flow = ret, .pending_count = 1};
    if (!cb_module_function_bounds(module, return_address - 1, &search.function_start,
                                   &search.function_end))
        return;
    struct path *first = &search.pending[0];
    for (unsigned reg = 0; reg < REGISTER_COUNT; reg++)
        forget(first, reg, return_address);
    first->address = return_address;
    first->holders = bit_of(RAX);
    struct cb_unwind_rule rule;
    cb_unwind_rule_at(module, return_address - 1, &rule);
    first->has_frame_pointer = !rule.known || rule.base == RBP;
    while (search.pending_count)
        follow_path(&search, search.pending[--search.pending_count]);
}
