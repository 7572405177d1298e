/* SPDX-License-Identifier: MIT */
#include "symbolize/pointer_flow.h"

#include <Zydis/Zydis.h>

#include "symbolize/module_private.h"
#include "symbolize/unwind_table.h"
#include "symbolize/words.h"

enum {
    RAX = 0,
    RDI = 5,
    RBP = 6,
    RSP = 7,
    XMM0 = 17,
    REGISTER_COUNT = 32,
    /* rbx, rbp, rsp and r12 to r15. */
    PRESERVED_BY_CALLS = 0xf0c8,
    /* The most that a wrapper is thought to keep in front of the block that it hands out. */
    LARGEST_HEADER = 128,
    MOST_SPILLS = 4,
    MOST_PENDING_PATHS = 8,
    LONGEST_CALL_SEARCH = 400,
};

/** Decodes from a window of the file, so that a run of instructions costs one read. */
struct reader {
    struct cb_module *module;
    uint64_t window_start, window_size, next;
    unsigned char window[512];
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode(struct reader *reader, uint64_t address)
{
    uint64_t offset = address - reader->window_start;
    if (offset > reader->window_size ||
        reader->window_size - offset < ZYDIS_MAX_INSTRUCTION_LENGTH) {
        reader->window_start = address;
        reader->window_size =
            cb_module_read(reader->module, address, reader->window, sizeof(reader->window));
        offset = 0;
    }
    ZydisDecoder decoder;
    ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    if (reader->module->machine != EM_X86_64 ||
        !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, reader->window + offset,
                                             reader->window_size - offset, &reader->instruction,
                                             reader->operands)))
        return false;
    reader->next = address + reader->instruction.length;
    return true;
}

static unsigned dwarf_register(ZydisRegister reg)
{
    static const uint8_t general[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    if (reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15)
        return general[reg - ZYDIS_REGISTER_RAX];
    if (reg >= ZYDIS_REGISTER_ZMM0 && reg < ZYDIS_REGISTER_ZMM0 + REGISTER_COUNT - XMM0)
        return XMM0 + reg - ZYDIS_REGISTER_ZMM0;
    return CB_NO_REGISTER;
}

static unsigned operand_register(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? dwarf_register(operand->reg.value)
                                                        : CB_NO_REGISTER;
}

static uint32_t bit_of(unsigned reg)
{
    return reg < REGISTER_COUNT ? 1U << reg : 0;
}

/* Where a direct jump or call goes, or 0. */
static uint64_t branch_target(const struct reader *reader)
{
    const ZydisDecodedOperand *operand = &reader->operands[0];
    return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ? reader->next + operand->imm.value.s : 0;
}

/* The symbol behind a jump or call through the global offset table, or null. */
static const char *imported_target(const struct reader *reader)
{
    const ZydisDecodedOperand *operand = &reader->operands[0];
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.base != ZYDIS_REGISTER_RIP)
        return NULL;
    const struct cb_import *import =
        cb_module_import_at(reader->module, reader->next + operand->mem.disp.value);
    return import ? import->name : NULL;
}

static const char *target_symbol(const struct reader *branch)
{
    uint64_t target = branch_target(branch);
    if (!target)
        return imported_target(branch);
    const struct cb_symbol *symbol = cb_module_function_at(branch->module, target);
    if (symbol)
        return symbol->address == target ? symbol->name : NULL;
    struct reader stub = {.module = branch->module};
    if (!decode(&stub, target) ||
        (stub.instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64 && !decode(&stub, stub.next)))
        return NULL;
    return stub.instruction.mnemonic == ZYDIS_MNEMONIC_JMP ? imported_target(&stub) : NULL;
}

const char *cb_called_symbol(struct cb_module *module, uint64_t return_address)
{
    /* A direct call takes five bytes, and one through the global offset table six. */
    struct reader reader = {.module = module};
    for (unsigned length = 5; length <= 6; length++) {
        if (decode(&reader, return_address - length) && reader.next == return_address &&
            reader.instruction.mnemonic == ZYDIS_MNEMONIC_CALL)
            return target_symbol(&reader);
    }
    return NULL;
}

static bool ends_path(const struct reader *reader)
{
    ZydisMnemonic mnemonic = reader->instruction.mnemonic;
    return mnemonic == ZYDIS_MNEMONIC_RET || mnemonic == ZYDIS_MNEMONIC_UD2 ||
           mnemonic == ZYDIS_MNEMONIC_INT3 || mnemonic == ZYDIS_MNEMONIC_HLT;
}

static bool contains(const uint64_t *addresses, size_t count, uint64_t address)
{
    for (size_t i = 0; i < count; i++) {
        if (addresses[i] == address)
            return true;
    }
    return false;
}

size_t cb_next_calls(struct cb_module *module, uint64_t address, uint64_t calls[CB_MOST_NEXT_CALLS])
{
    struct reader reader = {.module = module};
    uint64_t queue[LONGEST_CALL_SEARCH] = {address};
    size_t queued = 1, count = 0;
    for (size_t i = 0; i < queued && count < CB_MOST_NEXT_CALLS; i++) {
        if (!decode(&reader, queue[i]) || ends_path(&reader))
            continue;
        ZydisInstructionCategory category = reader.instruction.meta.category;
        if (category == ZYDIS_CATEGORY_CALL) {
            calls[count++] = reader.next;
            continue;
        }
        bool jumps = category == ZYDIS_CATEGORY_UNCOND_BR;
        uint64_t successors[] = {
            jumps ? 0 : reader.next,
            jumps || category == ZYDIS_CATEGORY_COND_BR ? branch_target(&reader) : 0,
        };
        for (size_t j = 0; j < CB_ARRAY_SIZE(successors); j++) {
            if (successors[j] && queued < CB_ARRAY_SIZE(queue) &&
                !contains(queue, queued, successors[j]))
                queue[queued++] = successors[j];
        }
    }
    return count;
}

/** What is known along one path through the code. */
struct path {
    uint64_t address;
    /** Registers with the result, and with a pointer a little way into it. */
    uint32_t holders, interior;
    /** Vector registers whose upper half has it. */
    uint32_t upper_holders;
    bool flags_test_result, has_frame_pointer;
    struct cb_access values[REGISTER_COUNT];
    struct cb_access spills[MOST_SPILLS];
    size_t spill_count;
};

static void forget(struct path *path, unsigned reg, uint64_t at)
{
    path->holders &= ~bit_of(reg);
    path->interior &= ~bit_of(reg);
    path->upper_holders &= ~bit_of(reg);
    path->values[reg] = (struct cb_access){.at = at, .reg = reg};
}

static struct cb_access address_of(const struct reader *reader, const struct path *path,
                                   const ZydisDecodedOperand *operand, bool traced)
{
    struct cb_access access = {.at = path->address, .reg = dwarf_register(operand->mem.base)};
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

static struct cb_access *find_spill(struct path *path, const struct cb_access *slot)
{
    for (size_t i = 0; i < path->spill_count; i++) {
        struct cb_access *spill = &path->spills[i];
        if (spill->reg == slot->reg && spill->offsets[0] == slot->offsets[0] && !slot->indexed)
            return spill;
    }
    return NULL;
}

static void run_store(const struct reader *reader, struct path *path, unsigned source,
                      struct cb_flow_step *step)
{
    step->target = address_of(reader, path, &reader->operands[0], false);
    step->traced_target = address_of(reader, path, &reader->operands[0], true);
    struct cb_access *spill = find_spill(path, &step->target);
    if (spill)
        *spill = path->spills[--path->spill_count];
    bool in_lower = path->holders & bit_of(source);
    bool in_upper = (path->upper_holders & bit_of(source)) && reader->operands[0].size >= 128;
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

static void run_load(const struct reader *reader, struct path *path, unsigned target)
{
    struct cb_access slot = address_of(reader, path, &reader->operands[1], false);
    struct cb_access value = address_of(reader, path, &reader->operands[1], true);
    forget(path, target, reader->next);
    if (find_spill(path, &slot))
        path->holders |= bit_of(target);
    else if (++value.loads < CB_DEEPEST_ACCESS)
        path->values[target] = value;
}

static void run_copy(const struct reader *reader, struct path *path, unsigned target,
                     unsigned source)
{
    struct cb_access value = path->values[source];
    uint32_t *masks[] = {&path->holders, &path->interior, &path->upper_holders};
    for (size_t i = 0; i < CB_ARRAY_SIZE(masks); i++)
        *masks[i] =
            (*masks[i] & ~bit_of(target)) | (*masks[i] & bit_of(source) ? bit_of(target) : 0);
    path->values[target] =
        target == RBP && source == RSP ? (struct cb_access){.at = reader->next, .reg = RBP} : value;
}

static bool run_move(const struct reader *reader, struct path *path, struct cb_flow_step *step)
{
    const ZydisDecodedOperand *to = &reader->operands[0], *from = &reader->operands[1];
    unsigned target = operand_register(to), source = operand_register(from);
    if (reader->instruction.operand_count_visible != 2)
        return false;
    bool fills_register = target != CB_NO_REGISTER && to->size >= 64 && from->size >= 64;
    if (target != CB_NO_REGISTER && from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        forget(path, target, reader->next);
        path->values[target] =
            (struct cb_access){.reg = CB_NO_REGISTER, .offsets = {from->imm.value.u}};
    } else if (to->size >= 64 && is_plain_memory(to)) {
        run_store(reader, path, source, step);
    } else if (fills_register && source != CB_NO_REGISTER) {
        run_copy(reader, path, target, source);
    } else if (fills_register && is_plain_memory(from)) {
        run_load(reader, path, target);
    } else {
        return false;
    }
    return true;
}

/* Compilers store two neighbouring pointers at once, from one vector register. */
static bool run_pairing(const struct reader *reader, struct path *path)
{
    bool has_three = reader->instruction.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    unsigned target = operand_register(&reader->operands[0]);
    if (target == CB_NO_REGISTER)
        return false;
    bool lower = path->holders & bit_of(operand_register(&reader->operands[has_three]));
    bool upper = path->holders & bit_of(operand_register(&reader->operands[has_three + 1]));
    forget(path, target, reader->next);
    path->holders |= lower ? bit_of(target) : 0;
    path->upper_holders |= upper ? bit_of(target) : 0;
    return true;
}

static bool run_addition(const struct reader *reader, struct path *path)
{
    const ZydisDecodedOperand *from = &reader->operands[1];
    unsigned target = operand_register(&reader->operands[0]), base = target;
    if (target == CB_NO_REGISTER || target == RSP || reader->operands[0].size != 64)
        return false;
    struct cb_access value = path->values[target];
    uint64_t distance = UINT64_MAX;
    if (reader->instruction.mnemonic == ZYDIS_MNEMONIC_LEA) {
        value = address_of(reader, path, from, true);
        base = dwarf_register(from->mem.base);
        distance =
            from->mem.index == ZYDIS_REGISTER_NONE ? (uint64_t)from->mem.disp.value : distance;
    } else if (from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        distance = from->imm.value.u;
        value.offsets[value.loads] += distance;
    } else {
        /* Of an array and an index, the array is the one that was loaded whole. */
        unsigned other = operand_register(from);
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

static bool returns_first_argument(const struct reader *branch)
{
    const char *callee = target_symbol(branch);
    return callee &&
           cb_is_word_in(callee, "memset memcpy memmove strcpy __memset_chk __memcpy_chk");
}

static void run_call(const struct reader *reader, struct path *path)
{
    bool keeps = (path->holders & bit_of(RDI)) && returns_first_argument(reader);
    for (unsigned reg = 0; reg < REGISTER_COUNT; reg++) {
        if (!(PRESERVED_BY_CALLS & bit_of(reg)))
            forget(path, reg, reader->next);
    }
    path->holders |= keeps ? bit_of(RAX) : 0;
}

static bool run_known(const struct reader *reader, struct path *path, struct cb_flow_step *step)
{
    switch (reader->instruction.mnemonic) {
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
        return run_move(reader, path, step);
    case ZYDIS_MNEMONIC_PUNPCKLQDQ:
    case ZYDIS_MNEMONIC_VPUNPCKLQDQ:
    case ZYDIS_MNEMONIC_PINSRQ:
    case ZYDIS_MNEMONIC_VPINSRQ:
    case ZYDIS_MNEMONIC_MOVHPS:
        return run_pairing(reader, path);
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_ADD:
        return run_addition(reader, path);
    case ZYDIS_MNEMONIC_CALL:
        run_call(reader, path);
        return true;
    default:
        return false;
    }
}

static bool tests_result(const struct reader *reader, struct path *path)
{
    const ZydisDecodedOperand *left = &reader->operands[0], *right = &reader->operands[1];
    bool with_zero = reader->instruction.mnemonic == ZYDIS_MNEMONIC_CMP &&
                     right->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && !right->imm.value.u;
    if (with_zero && is_plain_memory(left)) {
        struct cb_access slot = address_of(reader, path, left, false);
        return find_spill(path, &slot);
    }
    bool with_itself = reader->instruction.mnemonic == ZYDIS_MNEMONIC_TEST &&
                       operand_register(left) == operand_register(right);
    return (with_zero || with_itself) && (path->holders & bit_of(operand_register(left)));
}

static void run(const struct reader *reader, struct path *path, struct cb_flow_step *step)
{
    const ZydisAccessedFlags *flags = reader->instruction.cpu_flags;
    if (flags && (flags->modified & ZYDIS_CPUFLAG_ZF))
        path->flags_test_result = tests_result(reader, path);
    if (run_known(reader, path, step))
        return;
    for (unsigned i = 0; i < reader->instruction.operand_count; i++) {
        unsigned reg = operand_register(&reader->operands[i]);
        if (reg != CB_NO_REGISTER &&
            (reader->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            forget(path, reg, reader->next);
    }
}

struct search {
    struct reader reader;
    struct cb_flow *flow;
    uint64_t function_start, function_end;
    struct path pending[MOST_PENDING_PATHS];
    size_t pending_count;
};

static bool was_visited(const struct cb_flow *flow, uint64_t address)
{
    for (size_t i = 0; i < flow->step_count; i++) {
        if (flow->steps[i].address == address)
            return true;
    }
    return false;
}

/* The address to go on at. A test for null has one way out; any other leaves a path for later. */
static uint64_t take_branch(struct search *search, const struct path *path)
{
    const struct reader *reader = &search->reader;
    if (path->flags_test_result && reader->instruction.mnemonic == ZYDIS_MNEMONIC_JNZ)
        return branch_target(reader);
    if (!(path->flags_test_result && reader->instruction.mnemonic == ZYDIS_MNEMONIC_JZ) &&
        search->pending_count < MOST_PENDING_PATHS) {
        search->pending[search->pending_count] = *path;
        search->pending[search->pending_count++].address = branch_target(reader);
    }
    return reader->next;
}

static void follow_path(struct search *search, struct path path)
{
    struct reader *reader = &search->reader;
    struct cb_flow *flow = search->flow;
    while (flow->step_count < CB_LONGEST_FLOW && path.address >= search->function_start &&
           path.address < search->function_end && !was_visited(flow, path.address) &&
           (path.holders || path.interior || path.upper_holders || path.spill_count) &&
           decode(reader, path.address)) {
        struct cb_flow_step *step = &flow->steps[flow->step_count++];
        *step = (struct cb_flow_step){.address = path.address, .holders = path.holders};
        if (ends_path(reader)) {
            flow->returned |= reader->instruction.mnemonic == ZYDIS_MNEMONIC_RET &&
                              ((path.holders | path.interior) & bit_of(RAX));
            return;
        }
        if (reader->instruction.meta.category == ZYDIS_CATEGORY_COND_BR) {
            path.address = take_branch(search, &path);
        } else if (reader->instruction.mnemonic == ZYDIS_MNEMONIC_JMP) {
            path.address = branch_target(reader);
            flow->returned |= (path.holders & bit_of(RDI)) && returns_first_argument(reader);
        } else {
            run(reader, &path, step);
            path.address = reader->next;
        }
    }
}

void cb_follow_result(struct cb_module *module, uint64_t return_address, struct cb_flow *ret)
{
    ret->returned = false;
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
    unsigned base;
    int64_t offset;
    first->has_frame_pointer =
        !cb_unwind_frame_address(module, return_address - 1, &base, &offset) || base == RBP;
    while (search.pending_count)
        follow_path(&search, search.pending[--search.pending_count]);
}
