/* SPDX-License-Identifier: MIT */
/**
 * @file Makes layouts from DWARF types.
 *
 * They live as long as the struct cb_dwarf. Null means that the type is unknown or incomplete.
 */
#ifndef CB_SYMBOLIZE_TYPE_LAYOUT_H
#define CB_SYMBOLIZE_TYPE_LAYOUT_H

#include "symbolize/debug_info.h"
#include "symbolize/layout.h"

/** The layout of one element of @p type, which may be an array of any rank. */
const struct cb_layout *cb_layout_of_type(struct cb_dwarf *dwarf, struct cb_die type);

/** A copy of @p layout whose elements start @p lead bytes into the block. */
const struct cb_layout *cb_layout_with_lead(struct cb_dwarf *dwarf, const struct cb_layout *layout,
                                            uint32_t lead);
/**
 * A copy of a record's layout for a block that has more bytes after one element. They go to its
 * last field if that is an array of one, and otherwise to a field of their own.
 */
const struct cb_layout *cb_layout_with_open_end(struct cb_dwarf *dwarf,
                                                const struct cb_layout *layout);
/** The array of one that ends the record, as open ends were written before C99, or null. */
const struct cb_field *cb_layout_last_array(const struct cb_layout *layout);

#endif
