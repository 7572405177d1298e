/* SPDX-License-Identifier: MIT */
#include "tracer/x86_64/code/block.h"

#include "tracer/x86_64/code/stopwatch.h"

#define RECORD_SIZE ((int64_t)sizeof(struct cb_access))

struct translation {
    struct cb_assembler *out;
    const struct cb_copied_block *block;
    /** The instruction that is being translated. */
    unsigned index;
    /** Borrowed registers, or CB_NO_GPR. The cursor is past all the block's records. */
    enum cb_gpr cursor, temporary;
    /** How many records have yet to be stored. */
    unsigned records_left;
};

/** Odd sizes, as of x87 numbers and register dumps, go in pieces that are powers of two. */
static unsigned first_piece_bits(unsigned size)
{
    return 31 - __builtin_clz(CB_MIN(size, CB_MAX_ACCESS_SIZE));
}

unsigned cb_count_records(const struct cb_copied_instruction *instruction)
{
    if (instruction->transfer == CB_TRANSFER_LANES || instruction->transfer == CB_TRANSFER_STRING)
        return 0;
    unsigned count = 0;
    for (unsigned i = 0; i < instruction->access_count; i++) {
        for (unsigned left = instruction->accesses[i].size; left; count++)
            left -= 1 << first_piece_bits(left);
    }
    return count;
}

/** Borrows the one of @p candidates that the program leaves alone for longest. */
static enum cb_gpr borrow_one(struct translation *t, unsigned candidates)
{
    candidates &= ~CB_GPR_BIT(CB_RSP) & ~t->block->instructions[t->index].gprs;
    for (unsigned i = t->index + 1;
         i < t->block->count && candidates & ~t->block->instructions[i].gprs; i++)
        candidates &= ~t->block->instructions[i].gprs;
    enum cb_gpr gpr = __builtin_ctz((candidates & t->out->state.borrowed) ?: candidates);
    cb_borrow(t->out, CB_GPR_BIT(gpr));
    return gpr;
}

static unsigned all_but(enum cb_gpr gpr)
{
    return gpr == CB_NO_GPR ? CB_ALL_GPRS : CB_ALL_GPRS & ~CB_GPR_BIT(gpr);
}

static enum cb_gpr temporary(struct translation *t)
{
    if (t->temporary != CB_NO_GPR)
        return t->temporary;
    /* cmpxchg16b may leave a single one of them, which the cursor then has to give up. */
    if (!(CB_BASE_GPRS & all_but(t->cursor) & ~t->block->instructions[t->index].gprs))
        t->cursor = CB_NO_GPR;
    t->temporary = borrow_one(t, CB_BASE_GPRS & all_but(t->cursor));
    return t->temporary;
}

static void load_cursor(struct translation *t)
{
    t->cursor = borrow_one(t, all_but(t->temporary));
    cb_emit_move(t->out, CB_LOAD, t->cursor, CB_AREA(cursor));
}

static void store_record(struct translation *t, struct cb_memory_operand operand, uint32_t info)
{
    enum cb_gpr address = (enum cb_gpr)operand.base;
    if (address == CB_NO_GPR || operand.index != CB_NO_GPR || operand.displacement ||
        operand.is_narrow || operand.in_fs)
        cb_emit_address(t->out, address = temporary(t), operand);
    if (t->cursor == CB_NO_GPR)
        load_cursor(t);
    int64_t offset = -RECORD_SIZE * t->records_left--;
    cb_emit_move(t->out, CB_STORE, address, cb_at_gpr(t->cursor, offset));
    cb_emit_store_32(
        t->out, cb_at_gpr(t->cursor, offset + (int64_t)offsetof(struct cb_access, info)), info);
}

static void store_records(struct translation *t, const struct cb_planned_access *access,
                          uint32_t point)
{
    struct cb_memory_operand operand = access->operand;
    for (unsigned left = access->size; left;) {
        unsigned bits = first_piece_bits(left);
        store_record(t, operand, point << CB_ACCESS_POINT_SHIFT | access->kind | bits);
        operand.displacement += 1 << bits;
        left -= 1 << bits;
    }
}

/** Gives the instruction the registers that it uses. */
static void make_way(struct translation *t)
{
    unsigned gprs = t->block->instructions[t->index].gprs;
    cb_give_back(t->out, gprs);
    if (gprs & ~all_but(t->cursor))
        t->cursor = CB_NO_GPR;
    if (gprs & ~all_but(t->temporary))
        t->temporary = CB_NO_GPR;
}

/** Charges the block's fuel, and makes room for its records. Returns where that begins. */
static uint32_t emit_prologue(struct cb_code_cache *cache, struct translation *t,
                              bool is_fallen_into)
{
    struct cb_assembler *out = t->out;
    uint64_t pc = out->state.pc;
    uint32_t over = is_fallen_into ? cb_emit_skip(out, CB_SKIP_ALWAYS) : 0, refuel = out->at;
    out->state.borrowed = CB_GPR_BIT(CB_RCX);
    cb_set_waypoint(out);
    cb_give_back(out, CB_ALL_GPRS);
    uint32_t gate = cb_emit_chosen_gate(
        cache, cb_emit_gate_choice(out),
        (struct cb_gate){pc, .kind = CB_GATE_FUEL,
                         .last_offset = cb_last_instruction(t->block)->address - pc});
    uint32_t start = out->at;
    if (over)
        cb_land(out, over);

    /* A loop without accesses must run out of fuel too, to see whether the collector is there. */
    cb_borrow(out, CB_GPR_BIT(CB_RCX));
    cb_emit_move(out, CB_LOAD, CB_RCX, CB_AREA(fuel));
    cb_emit_move(
        out, CB_LEA, CB_RCX,
        cb_at_gpr(CB_RCX, t->block->work << CB_FUEL_WORK_SHIFT | CB_MAX(t->records_left, 1)));
    cb_emit_move(out, CB_STORE, CB_RCX, CB_AREA(fuel));
    CB_EMIT(out, 0x0f, 0xb6, 0xcd); /* movzx ecx, ch */
    CB_EMIT(out, CB_SKIP_IF_RCX_IS_0, refuel - (out->at + 2));
    ((struct cb_gate *)(out->code + gate))->resume = out->at;

    if (t->records_left) {
        load_cursor(t);
        cb_emit_move(out, CB_LEA, t->cursor, cb_at_gpr(t->cursor, RECORD_SIZE * t->records_left));
        cb_emit_move(out, CB_STORE, t->cursor, CB_AREA(cursor));
        out->state.unwritten = t->records_left;
        cb_set_waypoint(out);
    }
    return start;
}

static void emit_plain(struct translation *t, const struct cb_copied_instruction *instruction)
{
    if (instruction->addressed_gpr != CB_NO_GPR) {
        cb_emit_constant(t->out, instruction->addressed_gpr, instruction->relative_address);
    } else {
        if (instruction->relative_modrm)
            cb_emit_constant(t->out, temporary(t), instruction->relative_address);
        cb_emit_copy(t->out, instruction, t->temporary);
    }
    t->out->state.pc = cb_next_address(instruction);
    t->out->state.unwritten = t->records_left;
    cb_set_waypoint(t->out);
}

static void give_all_back(struct translation *t)
{
    cb_give_back(t->out, CB_ALL_GPRS);
    t->cursor = t->temporary = CB_NO_GPR;
}

static void emit_timed(struct translation *t, const struct cb_copied_instruction *instruction)
{
    int64_t record = -RECORD_SIZE * (t->records_left + cb_count_records(instruction));
    give_all_back(t);
    cb_emit_stopwatch_start(t->out, record);
    emit_plain(t, instruction);
    give_all_back(t);
    cb_emit_stopwatch_stop(t->out, record);
}

static void store_indirect_target(struct translation *t,
                                  const struct cb_copied_instruction *instruction)
{
    enum cb_gpr gpr = instruction->target_gpr;
    if (gpr == CB_NO_GPR) {
        gpr = temporary(t);
        cb_emit_address(t->out, gpr, instruction->accesses->operand);
        cb_emit_move(t->out, CB_LOAD, gpr, cb_at_gpr(gpr, 0));
    }
    cb_emit_move(t->out, CB_STORE, gpr, CB_AREA(target));
}

static void emit_instruction(struct cb_code_cache *cache, struct translation *t)
{
    const struct cb_copied_instruction *instruction = &t->block->instructions[t->index];
    uint32_t point = t->block->points[t->index];
    for (unsigned i = 0; point && cb_count_records(instruction) && i < instruction->access_count;
         i++)
        store_records(t, &instruction->accesses[i], point);
    if (instruction->transfer == CB_TRANSFER_INDIRECT_JUMP ||
        instruction->transfer == CB_TRANSFER_INDIRECT_CALL ||
        instruction->transfer == CB_TRANSFER_RETURN)
        store_indirect_target(t, instruction);
    if (instruction->transfer != CB_NO_TRANSFER)
        cb_emit_transfer(cache, instruction, point);
    else if (point && t->block->is_timed && t->block->is_timed(instruction))
        emit_timed(t, instruction);
    else if (instruction->prelude != CB_PRELUDE_REQUEST)
        emit_plain(t, instruction);
}

void cb_emit_bare_instructions(struct cb_code_cache *cache, const struct cb_copied_block *block,
                               unsigned count)
{
    struct translation t = {&cache->out, block, 0, CB_NO_GPR, CB_NO_GPR, 0};
    for (; t.index < count; t.index++) {
        make_way(&t);
        emit_instruction(cache, &t);
    }
    cb_give_back(t.out, CB_ALL_GPRS);
}

uint32_t cb_emit_basic_block(struct cb_code_cache *cache, const struct cb_copied_block *block)
{
    struct cb_assembler *out = &cache->out;
    struct translation t = {out, block, 0, CB_NO_GPR, CB_NO_GPR, block->entry_point != 0};
    for (unsigned i = 0; i < block->count; i++)
        t.records_left += block->points[i] ? cb_count_records(&block->instructions[i]) : 0;
    uint32_t entry = out->at;
    cb_set_plain_waypoint(out, CB_AT_PC, block->instructions->address);
    cb_emit_preludes(cache, block);
    if (out->at == entry)
        entry = emit_prologue(cache, &t, false);
    else
        emit_prologue(cache, &t, true);
    bool has_hints = false;
    for (unsigned i = 0; i < block->count; i++)
        has_hints |= block->points[i] && block->instructions[i].hint;
    if (has_hints)
        cb_emit_store_32(out, CB_AREA(has_hints), 1);
    if (block->points[block->count - 1] &&
        cb_point_hint(cb_last_instruction(block)) >= CB_HINT_CALL)
        cb_emit_store_32(out, CB_AREA(has_calls), 1);
    for (; t.index < block->count; t.index++) {
        make_way(&t);
        if (!t.index && block->entry_point)
            store_record(&t, cb_at_gpr(CB_RSP, 0), block->entry_point << CB_ACCESS_POINT_SHIFT);
        emit_instruction(cache, &t);
    }
    if (cb_last_instruction(block)->transfer == CB_NO_TRANSFER) {
        cb_give_back(out, CB_ALL_GPRS);
        cb_emit_jump_to_pc(cache, CB_ALWAYS, cb_next_address(cb_last_instruction(block)));
    }
    return entry;
}
