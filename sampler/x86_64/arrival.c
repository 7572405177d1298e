/* SPDX-License-Identifier: MIT */
#include "sampler/x86_64/arrival.h"

#include "base/process.h"

enum {
    RSI = 6,
    RDI = 7
};

/** The condition code of a conditional jump, or -1. */
static int condition_of(const struct cb_instruction *instruction)
{
    const ZydisDecodedInstruction *info = &instruction->info;
    unsigned family = info->opcode_map == ZYDIS_OPCODE_MAP_0F ? 0x80 : 0x70;
    return info->meta.category == ZYDIS_CATEGORY_COND_BR && (info->opcode & 0xf0) == family
               ? info->opcode & 0xf
               : -1;
}

static bool condition_holds(int condition, uint64_t flags)
{
    bool carry = flags & 1, parity = flags >> 2 & 1, zero = flags >> 6 & 1, sign = flags >> 7 & 1,
         overflow = flags >> 11 & 1;
    const bool tests[] = {overflow,
                          carry,
                          zero,
                          carry || zero,
                          sign,
                          parity,
                          sign != overflow,
                          zero || sign != overflow};
    return condition < 0 || tests[condition / 2] != (condition & 1);
}

/** Adds the way through the instruction at @p from, which is a taken branch if @p taken. */
static void add_arrival(const struct cb_code *code, size_t from, bool taken, bool backward,
                        struct cb_arrivals *arrivals)
{
    if (arrivals->count == CB_MAX_ARRIVALS)
        return;
    struct cb_instruction instruction;
    cb_code_decode(code, from, &instruction);
    if (!taken && !cb_falls_through(&instruction))
        return;
    struct cb_arrival *way = &arrivals->ways[arrivals->count++];
    int condition = condition_of(&instruction);
    *way = (struct cb_arrival){.condition = taken || condition < 0 ? condition : condition ^ 1,
                               .closes_loop = backward && condition >= 0};
    if (condition < 0) {
        if (!taken)
            cb_formula_after(code, from, &way->formula);
        return;
    }
    /* A comparison and its jump fuse into one operation, and retire together. */
    if (from)
        cb_code_decode(code, from - 1, &instruction);
    if (instruction.info.mnemonic == ZYDIS_MNEMONIC_CMP ||
        instruction.info.mnemonic == ZYDIS_MNEMONIC_TEST)
        cb_formula_after(code, from - 1, &way->formula);
}

static void note_repeat(const struct cb_instruction *instruction, struct cb_arrivals *arrivals)
{
    arrivals->repeats = instruction->info.meta.category == ZYDIS_CATEGORY_STRINGOP &&
                        (instruction->info.attributes &
                         (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE));
    for (unsigned i = 0; arrivals->repeats && i < instruction->info.operand_count; i++) {
        const ZydisDecodedOperand *operand = &instruction->operands[i];
        if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
            continue;
        arrivals->reads_source |= operand->mem.base == ZYDIS_REGISTER_RSI;
        arrivals->uses_destination |= operand->mem.base == ZYDIS_REGISTER_RDI;
    }
}

void cb_find_arrivals(const struct cb_code *code, uint64_t address, struct cb_arrivals *ret)
{
    *ret = (struct cb_arrivals){0};
    size_t index = cb_code_index(code, address), count;
    if (index == CB_NO_INSTRUCTION)
        return;
    struct cb_instruction sampled;
    cb_code_decode(code, index, &sampled);
    note_repeat(&sampled, ret);
    if (index)
        add_arrival(code, index - 1, false, false, ret);
    const struct cb_branch *branches = cb_code_branches_to(code, index, &count);
    /* Last first, so that there is room for those that close a loop. */
    while (count--)
        add_arrival(code, branches[count].source_index, true, branches[count].source_index >= index,
                    ret);
}

static bool holds_loaded_value(const struct cb_address_formula *formula,
                               const struct cb_processor_state *state, uint64_t address)
{
    uint64_t value = 0;
    return cb_read_process_memory(state->pid, address, &value, formula->loaded_size) &&
           memcmp(&value, &state->inputs[formula->loaded_into], formula->loaded_size) == 0;
}

static void remember_base(struct cb_arrival *way, uint64_t base)
{
    size_t place = 0;
    while (place + 1 < CB_KNOWN_BASES && way->known_bases[place] != base)
        place++;
    memmove(&way->known_bases[1], &way->known_bases[0], place * sizeof(base));
    way->known_bases[0] = base;
}

/**
 * The base pointer is read from memory some milliseconds after the sample. By then it may have
 * changed, or its stack slot may be another function's. So prefer a base at which the value that
 * the instruction loaded is still found.
 */
static bool find_base(struct cb_arrival *way, const struct cb_processor_state *state,
                      uint64_t offset, uint64_t *ret)
{
    const struct cb_address_formula *formula = &way->formula;
    uint64_t place = cb_sum_value(&formula->pointer_at, state->inputs);
    bool readable = cb_read_process_memory(state->pid, place, ret, sizeof(*ret));
    /* Zeros are everywhere, and prove nothing. */
    if (formula->incomplete || !formula->loaded_size || !state->inputs[formula->loaded_into])
        return readable;
    for (size_t i = 0; i <= CB_KNOWN_BASES; i++) {
        uint64_t base = i ? way->known_bases[i - 1] : *ret;
        if (base && holds_loaded_value(formula, state, base + offset)) {
            remember_base(way, *ret = base);
            return true;
        }
    }
    return readable;
}

static void evaluate(struct cb_arrival *way, const struct cb_processor_state *state, bool certain,
                     struct cb_address_guess *guess)
{
    const struct cb_address_formula *formula = &way->formula;
    guess->code = formula->code;
    guess->thread_local = formula->thread_local;
    guess->precise = certain && !formula->incomplete && !formula->base_in_memory;
    guess->reach = certain && formula->has_base ? formula->reach : 0;
    guess->writes = formula->writes;
    uint64_t address = cb_sum_value(&formula->sum, state->inputs), base = 0;
    /* Thread-local variables lie below the thread pointer, so a negative offset is a base. */
    bool has_base = formula->has_base || (formula->thread_local && formula->sum.constant < 0);
    if ((!formula->incomplete || has_base) &&
        (!formula->base_in_memory || find_base(way, state, address, &base)))
        guess->addresses[guess->count++] = base + address;
    if (!guess->precise && formula->next_node >= 0)
        guess->addresses[guess->count++] = state->inputs[formula->next_node];
}

void cb_guess_address(struct cb_arrivals *arrivals, const struct cb_processor_state *state,
                      struct cb_address_guess *ret)
{
    if (arrivals->repeats) {
        /* A copy waits for its source and its destination, so they share the samples. */
        bool source = arrivals->reads_source && (!arrivals->uses_destination || state->toss & 1);
        ret->addresses[ret->count++] = state->inputs[source ? RSI : RDI];
        ret->precise = true;
        return;
    }
    struct cb_arrival *chosen = NULL;
    unsigned possible = 0;
    for (struct cb_arrival *way = arrivals->ways; way < arrivals->ways + arrivals->count; way++) {
        if (!condition_holds(way->condition, state->flags))
            continue;
        if (way->closes_loop) {
            /* A loop's head is reached from its end far more often than from before it. */
            chosen = way;
            possible = 1;
            break;
        }
        possible++;
        if (!chosen || !chosen->formula.code)
            chosen = way;
    }
    if (chosen && chosen->formula.code)
        evaluate(chosen, state, possible == 1, ret);
}
