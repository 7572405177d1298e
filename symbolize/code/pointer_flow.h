/* SPDX-License-Identifier: MIT */
/**
 * @file Reads the machine code after a call, to see where the result goes.
 *
 * Registers have their DWARF numbers. Nothing is found in code that is not x86-64.
 */
#ifndef CB_SYMBOLIZE_CODE_POINTER_FLOW_H
#define CB_SYMBOLIZE_CODE_POINTER_FLOW_H

#include "symbolize/module.h"

enum {
    CB_NO_REGISTER = 255,
    CB_DEEPEST_ACCESS = 4,
    CB_LONGEST_FLOW = 160
};

/**
 * How a value is reached: a register (or 0) plus offsets[0], and then for each further offset, a
 * load from there plus that offset.
 */
struct cb_pointer_access {
    /** Where in the code the register had the value that is meant. */
    uint64_t at;
    uint8_t reg, loads;
    /** Bit n: an unknown index was added along with offsets[n]. */
    uint8_t indexed;
    uint64_t offsets[CB_DEEPEST_ACCESS];
};

/** One instruction that runs after the call. */
struct cb_flow_step {
    uint64_t address;
    /** Bit n: register n holds the result before this instruction. */
    uint32_t holders;
    bool stores, on_stack;
    /** The address stored to: from the instruction's own register, and from that one's origin. */
    struct cb_pointer_access target, traced_target;
};

struct cb_pointer_flow {
    /** Whether the function returns the result, or a pointer just inside it. */
    bool returned;
    /** On some path it is the latter. */
    bool returned_inside;
    size_t step_count;
    /** The path on which the result is not null comes first. */
    struct cb_flow_step steps[CB_LONGEST_FLOW];
};

void cb_follow_result(struct cb_module *module, uint64_t return_address,
                      struct cb_pointer_flow *ret);

#endif
