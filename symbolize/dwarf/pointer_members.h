/* SPDX-License-Identifier: MIT */
/** @file Finds the pointer at some offset in a type, through the insides of any library. */
#ifndef CB_SYMBOLIZE_DWARF_POINTER_MEMBERS_H
#define CB_SYMBOLIZE_DWARF_POINTER_MEMBERS_H

#include "symbolize/dwarf/debug_info.h"
#include "symbolize/short_text.h"

/**
 * What the pointer at @p offset in @p type refers to. Empty if there is no pointer there, or one to
 * void. @p label_ret gets a name for that: the pointer's typedef, as "sds", or else the member
 * that holds it, as "Node.text[]", or nothing.
 */
struct cb_die cb_pointee_at(struct cb_dwarf *dwarf, struct cb_die type, uint64_t offset,
                            struct cb_short_text *label_ret);

#endif
