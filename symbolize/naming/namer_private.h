/* SPDX-License-Identifier: MIT */
/** @file What the parts of the namer share. */
#ifndef CB_SYMBOLIZE_NAMING_NAMER_PRIVATE_H
#define CB_SYMBOLIZE_NAMING_NAMER_PRIVATE_H

#include "symbolize/dwarf/scopes.h"
#include "symbolize/module_private.h"
#include "symbolize/naming/namer.h"
#include "symbolize/source/files.h"

struct cb_namer {
    struct cb_arena arena;
    CB_VECTOR(const char *) wrappers;
    struct cb_source_cache sources;
    /** Caches, keyed by a module or another pointer, and an address or a number. */
    struct cb_map chains, functions, variables, lines, verdicts, descriptions;
    struct cb_map loop_functions, loops, memberships, layouts, imports;
    /** Null until it is needed. */
    struct cb_access_typer *access_typer;
};

/** An inline chain: the functions around one instruction, innermost first. */
struct cb_chain {
    size_t count;
    struct cb_place *places;
    unsigned *columns;
    /** Null where there is no debug information. */
    struct cb_dwarf_scope **scopes;
    /** False if the function's name is only "module+0xstart". */
    bool has_name;
};

struct cb_error *cb_chain_at(struct cb_namer *namer, struct cb_frame frame,
                             const struct cb_chain **ret);

/** Whether a place is in a system header or a standard library. */
bool cb_is_system_place(const struct cb_place *place);

/** What a function tells its caller about a block that it hands on. Zeroed at the allocator. */
struct cb_handover {
    /** The function, and for a constructor or a pool's borrower its class's full name, or null. */
    const char *function, *class_name;
    enum cb_route route;
    /** The parameter, counted from 1, through which the caller gets the block, or 0. */
    unsigned out_argument;
    /** The symbol of the function whose parameter that is, or null. */
    const char *symbol;
    struct cb_container_part part;
    /** The type, if the block is one record: "struct node". */
    const char *record;
    /** The block is a container's storage, and not what a pointer of the program points to. */
    bool in_container;
    /** It is in a finished value, or the first half of a pair, that a container may take in. */
    bool in_value, in_first;
    /** It is an inner node of one of Rust's B-trees, whose leaves have another type. */
    bool is_inner_node;
    /** It comes from mmap. */
    bool is_mapped;
    /** If a pool carves it up: the statement that made the pool grow, and the pool's class. */
    const struct cb_place *pool_growth;
    const char *pool_class;
    /** `class_name` only points to that pool, so the pool's owner is still sought. */
    bool is_borrowed;
};

/** What one function, inlined or not, does with a block. The block's type follows from these. */
struct cb_receiver {
    /** The function into which this one is inlined, if the block goes on to it. */
    struct cb_receiver *next;
    /** Null without debug information. */
    struct cb_dwarf_scope *scope;
    uint64_t address;
    /** As in a cb_target, and null if empty. */
    const char *name, *copied_to, *stated_type;
    bool passed, single, headed, padded, returned;
    bool in_library, is_site;
    /** The caller gets the block through a parameter. */
    bool gives_out;
    /** `name` is a container. The block is its storage, or with `in_element` an element's. */
    bool is_container, in_element;
    /** A pool carves the block up. */
    bool is_carved;
    /** The linker gave the function the code of another, whose types these may be. */
    bool is_folded;
    const char *function;
};

/** What one frame of an allocation's stack says, whichever stack it is in. */
struct cb_frame_verdict {
    /** The frame holds the allocating statement. Otherwise it only hands the block on. */
    bool is_site;
    /** A variable's name, or null. If the frame hands the block on, a caller's is preferred. */
    const char *name;
    struct cb_place place;
    /** Set if the block is a runtime library's own. */
    const char *label;
    /** The function that the frame calls, or null. */
    const char *callee;
    struct cb_handover handover;
    struct cb_receiver *receivers;
};

/** Judges a return address. @p given comes from the verdict on the frame that it called. */
struct cb_error *cb_judge_frame(struct cb_namer *namer, struct cb_frame frame,
                                const struct cb_handover *given, struct cb_frame_verdict *ret);

/** The same, remembered. @p inner is the verdict on the frame that it called, or null. */
struct cb_error *cb_verdict_on(struct cb_namer *namer, struct cb_frame frame,
                               const struct cb_frame_verdict *inner,
                               const struct cb_frame_verdict **ret);

#endif
