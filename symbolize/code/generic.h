/* SPDX-License-Identifier: MIT */
/** @file Turns machine code into the generic instructions of the time model. */
#ifndef CB_SYMBOLIZE_CODE_GENERIC_H
#define CB_SYMBOLIZE_CODE_GENERIC_H

#include "base/instruction_class.h"
#include "symbolize/code/operation.h"
#include "symbolize/naming/namer.h"

/** What is known of a basic block as a whole. */
struct cb_generic_block {
    /** 0 if its code cannot be read. */
    size_t instruction_count;
    uint32_t bytes;
    enum cb_control exit;
    /** It ends in a conditional branch, or in a jump or call whose target may vary. */
    bool has_choice;
};

/** Reads from @p start to the instruction @p last_offset bytes on. Those must be at most @p room.
 */
struct cb_generic_block cb_read_generic_block(struct cb_frame start, uint32_t last_offset,
                                              struct cb_generic_instruction *ret, size_t room);

#endif
