/* SPDX-License-Identifier: MIT */
#include "tracer/x86_64/bursts/counting.h"

/** A loop with fewer instructions would wait for its own counter. */
#define SHORT_LOOP 24
/** The other blocks of a loop are not counted, so its length has to tell of their accesses. */
#define BYTES_FOR_AN_ACCESS 16
#define MOST_GUESSED_ACCESSES 8
/** Beside so many accesses, a counter costs little. */
#define LONG_BLOCK 8
#define IF_CARRY 2

/** A jump to the runtime that lies out of line. */
struct tick {
    uint64_t pc;
    uint32_t site;
};

struct emitter {
    struct cb_code_cache *cache;
    uint32_t next_counter;
    struct tick ticks[CB_LONGEST_CHAIN * CB_MOST_UNROLLED];
    unsigned tick_count;
};

static bool begins_with_dead_flags(const struct cb_copied_block *block)
{
    for (unsigned i = 0; i < block->count && !block->instructions[i].reads_flags; i++) {
        if (block->instructions[i].replaces_flags)
            return true;
    }
    return false;
}

static bool jumps_back(const struct cb_copied_instruction *last)
{
    return (last->transfer == CB_TRANSFER_JUMP || last->transfer == CB_TRANSFER_BRANCH ||
            last->transfer == CB_TRANSFER_SHORT_BRANCH) &&
           last->target <= last->address;
}

static bool may_recur(const struct cb_copied_instruction *last)
{
    return last->transfer == CB_TRANSFER_INDIRECT_JUMP ||
           last->transfer == CB_TRANSFER_INDIRECT_CALL ||
           (last->transfer == CB_TRANSFER_CALL && last->target <= last->address);
}

unsigned cb_work_of(const struct cb_copied_block *block)
{
    const struct cb_copied_instruction *last = cb_last_instruction(block);
    unsigned accesses = 0;
    for (unsigned i = 0; i < block->count; i++)
        accesses += cb_count_records(&block->instructions[i]);
    /* A loop has to be counted, or it would never end the phase. */
    if (jumps_back(last))
        return CB_MAX(accesses, CB_MIN((last->address - last->target) / BYTES_FOR_AN_ACCESS + 1,
                                       MOST_GUESSED_ACCESSES));
    if (may_recur(last))
        return CB_MAX(accesses, MOST_GUESSED_ACCESSES);
    return accesses >= (begins_with_dead_flags(block) ? LONG_BLOCK : 2 * LONG_BLOCK) ? accesses : 0;
}

static void emit_counter(struct emitter *emitter, const struct cb_copied_block *block)
{
    struct cb_assembler *out = &emitter->cache->out;
    uint64_t pc = block->instructions->address;
    cb_set_plain_waypoint(out, CB_AT_PC, pc);
    if (!block->work)
        return;
    uint32_t step = block->work << (32 - CB_TICK_BITS);
    struct cb_memory_operand counter = cb_at_area(offsetof(struct cb_burst_area, counters) +
                                                  emitter->next_counter++ * sizeof(uint32_t));
    if (begins_with_dead_flags(block)) {
        cb_emit_add_32(out, counter, step);
        emitter->ticks[emitter->tick_count++] = (struct tick){pc, cb_emit_jump(out, IF_CARRY, 0)};
        return;
    }
    cb_borrow(out, CB_GPR_BIT(CB_RCX));
    cb_emit_move(out, CB_LOAD_32, CB_RCX, counter);
    cb_emit_move(out, CB_LEA, CB_RCX, cb_at_gpr(CB_RCX, step));
    cb_emit_move(out, CB_STORE_32, CB_RCX, counter);
    CB_EMIT(out, 0x48, 0x0f, 0xc9, 0x89, 0xc9); /* bswap rcx; mov ecx, ecx: the carry alone */
    cb_emit_gate_unless_rcx_is_0(emitter->cache, (struct cb_gate){pc, .kind = CB_GATE_FUEL});
    cb_give_back(out, CB_ALL_GPRS);
}

static void emit_branching_block(struct emitter *emitter, const struct cb_copied_block *block)
{
    const struct cb_copied_instruction *last = cb_last_instruction(block);
    unsigned copies = last->target == block->instructions->address
                          ? CB_MIN(SHORT_LOOP / block->count + 1, CB_MOST_UNROLLED)
                          : 1;
    while (copies--) {
        emit_counter(emitter, block);
        cb_emit_bare_instructions(emitter->cache, block, block->count - 1);
        /* The lowest bit of a condition negates it. */
        cb_emit_jump_to_pc(emitter->cache, last->condition ^ (copies != 0),
                           copies ? cb_next_address(last) : last->target);
    }
}

/** Returns whether the copy falls through at its end. */
static bool emit_block(struct emitter *emitter, struct cb_copied_block *block)
{
    struct cb_copied_instruction *last = &block->instructions[block->count - 1];
    /* Only the length of a string matters here. */
    memset(block->points, 0,
           (block->count - (last->transfer == CB_TRANSFER_STRING)) * sizeof(*block->points));
    if (last->transfer == CB_TRANSFER_LANES)
        last->transfer = CB_NO_TRANSFER;
    if (last->transfer == CB_TRANSFER_BRANCH) {
        emit_branching_block(emitter, block);
        return true;
    }
    emit_counter(emitter, block);
    cb_emit_bare_instructions(emitter->cache, block, block->count);
    return last->transfer == CB_NO_TRANSFER;
}

void cb_translate_for_counting(struct cb_code_cache *cache, struct cb_block_chain *chain,
                               uint32_t *next_counter)
{
    struct cb_assembler *out = &cache->out;
    struct emitter emitter = {cache, *next_counter, .tick_count = 0};
    uint32_t entries[CB_LONGEST_CHAIN];
    for (unsigned i = 0; i < chain->count; i++) {
        entries[i] = out->at;
        if (!emit_block(&emitter, &chain->blocks[i]) || i + 1 < chain->count)
            continue;
        uint64_t next = cb_next_address(cb_last_instruction(&chain->blocks[i]));
        cb_set_plain_waypoint(out, CB_AT_PC, next);
        cb_emit_jump_to_pc(cache, CB_ALWAYS, next);
    }
    for (const struct tick *tick = emitter.ticks; tick < emitter.ticks + emitter.tick_count;
         tick++) {
        cb_aim(out, tick->site, out->at);
        cb_set_plain_waypoint(out, CB_AT_PC, tick->pc);
        cb_emit_gate(
            cache, (struct cb_gate){tick->pc, tick->site + sizeof(uint32_t), .kind = CB_GATE_FUEL});
    }
    for (unsigned i = 0; i < chain->count; i++) {
        struct cb_jump_target *target =
            cb_jump_target_at(cache, chain->blocks[i].instructions->address);
        if (target)
            cb_install_translation(cache, target, entries[i],
                                   cb_basic_block_length(&chain->blocks[i]));
    }
    *next_counter = emitter.next_counter;
}
