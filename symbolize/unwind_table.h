/* SPDX-License-Identifier: MIT */
/** @file What .eh_frame says about a function. Stripping leaves it in place. */
#ifndef CB_SYMBOLIZE_UNWIND_TABLE_H
#define CB_SYMBOLIZE_UNWIND_TABLE_H

#include "symbolize/module.h"

struct cb_unwind_table;

void cb_unwind_table_destroy(struct cb_unwind_table *table);

bool cb_unwind_function_bounds(struct cb_module *module, uint64_t address, uint64_t *start_ret,
                               uint64_t *end_ret);

/** The canonical frame address at @p address, as a DWARF register plus an offset. */
bool cb_unwind_frame_address(struct cb_module *module, uint64_t address, unsigned *register_ret,
                             int64_t *offset_ret);

#endif
