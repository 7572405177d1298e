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

/** A copy of @p layout with another lead or end. */
const struct cb_layout *cb_layout_vary(struct cb_dwarf *dwarf, const struct cb_layout *layout,
                                       uint32_t lead, bool open_ended);

#endif
