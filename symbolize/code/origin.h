/* SPDX-License-Identifier: MIT */
/**
 * @file Goes backwards through a function's code, to where a pointer has come from.
 *
 * Registers have their DWARF numbers. Nothing is found in code that is not x86-64.
 */
#ifndef CB_SYMBOLIZE_CODE_ORIGIN_H
#define CB_SYMBOLIZE_CODE_ORIGIN_H

#include "symbolize/code/flow_graph.h"
#include "symbolize/code/pointer_flow.h"

/** A register, or the stack slot at a register plus `offset`. */
struct cb_storage {
    uint8_t reg;
    bool is_slot;
    int64_t offset;
};

/** One of `bases`, which may be CB_NO_REGISTER, plus a constant. The first is the likelier. */
struct cb_address_sum {
    uint8_t bases[2];
    /** Something unknown is added too. */
    bool is_indexed;
    int64_t constant;
};

enum cb_origin_kind {
    /** The instruction leaves the storage alone. */
    CB_KEPT,
    CB_OVERWRITTEN,
    CB_FROM_SUM,
    CB_LOADED_FROM_SUM,
    /** What is loaded from there is added to what the register had. */
    CB_ADDED_FROM_SUM,
    /** The result of the function at the sum's constant. */
    CB_FROM_CALL,
};

struct cb_value_origin {
    enum cb_origin_kind kind;
    struct cb_address_sum sum;
};

/** The address that @p operation accesses, other than by a push or pop. False if there is none. */
bool cb_accessed_sum(struct cb_module *module, const struct cb_operation *operation,
                     struct cb_address_sum *ret);

/** What @p operation puts into @p storage. */
struct cb_value_origin cb_value_origin(struct cb_module *module,
                                       const struct cb_operation *operation,
                                       struct cb_storage storage);

#endif
