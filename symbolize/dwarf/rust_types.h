/* SPDX-License-Identifier: MIT */
/** @file What is particular to the types that rustc describes. */
#ifndef CB_SYMBOLIZE_DWARF_RUST_TYPES_H
#define CB_SYMBOLIZE_DWARF_RUST_TYPES_H

#include "symbolize/dwarf/debug_info.h"
#include "symbolize/short_text.h"

static inline bool cb_type_is_rust(struct cb_die type)
{
    return cb_die_language(type) == DW_LANG_Rust;
}

/** Appends a type's name as source code has it: "Option<Box<Link>>", without paths and defaults. */
void cb_rust_append_name(const char *name, struct cb_short_text *text);
/** A member's name as source code has it: "0" for the first of a tuple. Accepts null. */
const char *cb_rust_member_name(const char *name);

/** Whether the record is the standard library's or the language's, as `String` and `&[u8]` are. */
bool cb_rust_is_library_type(struct cb_dwarf *dwarf, struct cb_die record);
/** The `T` under any wrappers that add no bytes to it, such as `MaybeUninit<T>` and `Cell<T>`. */
struct cb_die cb_rust_unwrap(struct cb_dwarf *dwarf, struct cb_die type);
/** The entry that lists the variants of an enum with data. Empty for other types. */
struct cb_die cb_rust_variants(struct cb_die type);
/**
 * Whether the record's members mean something to the program's author: those of their own structs
 * and tuples, and of the library's nodes and locks around their data. False for an enum.
 */
bool cb_rust_shows_members(struct cb_dwarf *dwarf, struct cb_die record);

#endif
