/* SPDX-License-Identifier: MIT */
/** @file The functions, inlined calls and local variables around an address, from DWARF. */
#ifndef CB_SYMBOLIZE_DWARF_SCOPES_H
#define CB_SYMBOLIZE_DWARF_SCOPES_H

#include "symbolize/dwarf/debug_info.h"
#include "symbolize/module.h"

/** A DWARF scope: an out-of-line function, an inlined call or a lexical block. */
struct cb_dwarf_scope {
    cb_die_file *file;
    uint64_t offset;
    bool is_block;
    const struct cb_extent *ranges;
    size_t range_count;
    struct cb_dwarf_scope *parent, *first_child, *next_sibling;
    /* These load on first use. */
    bool loaded_children, loaded_locals;
    const struct cb_local *locals;
    /** Of an out-of-line function that has a single one, or null. */
    const struct cb_dwarf_location *frame_base;
};

/** A variable or parameter. */
struct cb_local {
    const struct cb_local *next;
    const char *name;
    /** The offset of its entry, in the file of its scope. */
    uint64_t offset;
    /** The block or function that declares it. */
    const struct cb_dwarf_scope *scope;
    /** Counts from 1 without `this`. 0 for a variable. */
    unsigned parameter_number;
    /** Where it is declared, or 0. */
    unsigned line;
    bool is_static;
    const struct cb_dwarf_location *locations;
    size_t location_count;
};

/** The innermost function or inlined call around @p address, or null. */
struct cb_dwarf_scope *cb_dwarf_scope_at(struct cb_dwarf *dwarf, uint64_t address);
/** The function or inlined call into which @p scope was inlined, or null. */
struct cb_dwarf_scope *cb_dwarf_scope_caller(const struct cb_dwarf_scope *scope);
bool cb_dwarf_scope_contains(const struct cb_dwarf_scope *scope, uint64_t address);

/** False for a null scope. */
bool cb_dwarf_scope_is_fortran(struct cb_dwarf *dwarf, const struct cb_dwarf_scope *scope);

static inline struct cb_die cb_dwarf_scope_die(const struct cb_dwarf_scope *scope)
{
    return scope ? cb_die_at(scope->file, scope->offset) : (struct cb_die){0};
}

static inline struct cb_die cb_local_die(const struct cb_local *local)
{
    return local ? cb_die_at(local->scope->file, local->offset) : (struct cb_die){0};
}

/** Empty for a null local. */
static inline struct cb_die cb_local_type(const struct cb_local *local)
{
    CB_AUTO_DIE die = cb_local_die(local);
    return cb_die_type(die);
}

/** The locals of a function or inlined call and of its blocks, but not of the calls in it. */
const struct cb_local *cb_dwarf_scope_locals(struct cb_dwarf *dwarf, struct cb_dwarf_scope *scope);

/** Restates a location in memory, of a local of @p scope, as a register plus an offset at @p at. */
bool cb_locate_in_memory(struct cb_module *module, const struct cb_dwarf_scope *scope,
                         const struct cb_dwarf_location *location, uint64_t at,
                         unsigned *register_ret, uint64_t *offset_ret);

/** The readable, qualified name of a function or inlined call, or null. */
const char *cb_function_name(struct cb_dwarf *dwarf, struct cb_die function);

/** The type of @p path for the code at @p address in @p scope. Empty if it cannot be told. */
struct cb_die cb_type_of_path(struct cb_dwarf *dwarf, struct cb_dwarf_scope *scope,
                              uint64_t address, const char *path);

#endif
