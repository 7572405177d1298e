/* SPDX-License-Identifier: MIT */
/**
 * @file One of the functions that a frame is in, inlined or not, and how its variables, its code
 * and its source file line up.
 */
#ifndef CB_SYMBOLIZE_NAMING_INLINE_LEVEL_H
#define CB_SYMBOLIZE_NAMING_INLINE_LEVEL_H

#include "symbolize/code/pointer_flow.h"
#include "symbolize/dwarf/types.h"
#include "symbolize/naming/namer_private.h"

#define CB_LONGEST_FUNCTION 256

struct cb_inline_level {
    struct cb_namer *namer;
    struct cb_frame frame;
    const struct cb_pointer_flow *flow;
    struct cb_dwarf_scope *scope;
    const struct cb_place *place;
    struct cb_call call;
    bool is_inlined, has_name, is_fortran, is_rust;
    /** What its callee said of the block, and what it tells its own caller. */
    struct cb_handover given, handover;
    /** The class that it is a method of, or for a `new` of Rust makes. Empty in a library. */
    struct cb_die class_type;
    bool is_constructor;
    /** Qualified, without template arguments. */
    char function[CB_LONGEST_FUNCTION];
    /** Where the statement or the code puts the block, before that is judged. */
    struct cb_target target;
    bool in_library;
};

/** The local with that name, or null. Of several, the one that is in scope. */
const struct cb_local *cb_local_named(const struct cb_inline_level *level, const char *name,
                                      size_t length);
/** The variable that the code puts the call's result in. */
struct cb_holder cb_result_holder(const struct cb_inline_level *level);

/**
 * Which of a statement's allocations this call is. Null if that cannot be told. Drops those that
 * the types rule out.
 */
const struct cb_target *cb_choose_target(const struct cb_inline_level *level,
                                         struct cb_source_statement *statement);

/* A file can be older than the program and still not be its source, as after a checkout. */
bool cb_source_declares_function(const struct cb_inline_level *level,
                                 const struct cb_source_file *source);
bool cb_source_contradicts_dwarf(const struct cb_inline_level *level,
                                 const struct cb_source_file *source,
                                 const struct cb_target *target);

struct cb_holder {
    /** "grid", "m->data", "*out". Empty if none was found. */
    struct cb_short_text name;
    /** The local that the name starts from, or null for a global. */
    const struct cb_local *root;
};

/**
 * Names the variable that receives a call's result, among globals and the locals of @p scope, which
 * may be null. @p line is the call's, or 0.
 */
struct cb_holder cb_find_holder(struct cb_module *module, struct cb_dwarf_scope *scope,
                                unsigned line, const struct cb_pointer_flow *flow);

/** Updates the handover for a function of a standard library. */
struct cb_error *cb_pass_library(struct cb_inline_level *level);

/** What a function of the program does with the block. */
struct cb_ownership {
    /** If so, the level's handover says how. */
    bool hands_on;
    /** If it hands the block on, a caller's name is preferred to this one. */
    struct cb_short_text name;
};

/** The evidence about a block, from the source file or from the code. */
struct cb_block_evidence {
    struct cb_short_text name;
    bool returned, passed, is_small, may_be_single, is_only_allocation;
    /** The source shows that the function's result is not taken from the block. */
    bool returns_other;
};

/** Decides whether the function owns the block, and if not, how its caller gets it. */
struct cb_ownership cb_find_owner(struct cb_inline_level *level,
                                  const struct cb_block_evidence *evidence);
/** The same for a block of a pool that the callee's class only points to. */
struct cb_ownership cb_find_lender(struct cb_inline_level *level);

/** The local that @p name is, or with a leading star points through. Null for a longer path. */
const struct cb_local *cb_plain_local(const struct cb_inline_level *level, const char *name);
/** The local that a path such as `m->rows[i]` starts from, or null. */
const struct cb_local *cb_root_local(const struct cb_inline_level *level, const char *path);
enum cb_pointer_kind cb_local_pointer_kind(const struct cb_local *local);
enum cb_pointer_kind cb_returned_kind(const struct cb_inline_level *level);
/** Whether the type is `void *`, `char *` or the like, which say nothing of what a block holds. */
bool cb_points_to_bytes(struct cb_die type);

/** Whether a member's name, such as `data_`, says nothing without its class. */
bool cb_is_generic_member(const char *name);
/** The row's name for a variable: with the part of it that is meant, and what a short name lacks.
 */
struct cb_short_text cb_spell_owner(const struct cb_inline_level *level, const char *variable);

#endif
