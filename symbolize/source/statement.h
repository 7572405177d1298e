/* SPDX-License-Identifier: MIT */
/**
 * @file Reads from a statement's text what it does with the block that a call in it allocates.
 *
 * These are pure functions that accept any text. They know no types and expand no macros.
 */
#ifndef CB_SYMBOLIZE_SOURCE_STATEMENT_H
#define CB_SYMBOLIZE_SOURCE_STATEMENT_H

#include "base/words.h"
#include "symbolize/source/request.h"

enum {
    CB_MOST_TARGETS = 64
};

/** How a function gives a block to its caller, where that is not through an argument. */
enum cb_route {
    /** As with a library's functions: the form of the caller's statement has to tell. */
    CB_ROUTE_UNKNOWN,
    /** As its result, or in the object that it constructs. */
    CB_ROUTE_RESULT,
    /** In the object on which it was called. */
    CB_ROUTE_RECEIVER,
};

/** Where a block is within a container. Zeroed, it is the container's own storage. */
struct cb_container_part {
    /** 1 if it belongs to an element, 2 if to an element of an element. */
    unsigned depth;
    /** It belongs to a key of the map that is at that depth. */
    bool is_key;
};

/** The part that @p inner of a value becomes when the value is put at @p outer. */
static inline struct cb_container_part cb_part_within(struct cb_container_part outer,
                                                      struct cb_container_part inner)
{
    return outer.is_key ? outer
                        : (struct cb_container_part){outer.depth + inner.depth, inner.is_key};
}

static inline bool cb_is_inner_part(struct cb_container_part part)
{
    return part.depth || part.is_key;
}

/** What is known about the call. Everything but the line may be 0 or null. */
struct cb_call {
    unsigned line, column;
    /** Unqualified, without template arguments. */
    const char *callee;
    /** The argument, counted from 1, through which the callee hands over the block. */
    unsigned out_argument;
    /** The callee left by a tail call, so `out_argument` counts another function's arguments. */
    bool has_tail_call;
    /** The line that declares the function that makes the call. */
    unsigned function_line;
    enum cb_route route;
    /** That function is a closure of Rust. */
    bool in_closure;
};

struct cb_target {
    /** "SD.index_grid", "*out". Empty if the block is stored under no name. */
    struct cb_short_text name;
    /** The statement returns the block, or a later one returns `name`. */
    bool returned;
    /** Some statement of the function returns a value that is derived from `name`. */
    bool returns_part;
    /** The statement also declares `name`. */
    bool declared;
    /** `name` is an argument of the call, so it may be a pointer to the block's pointer. */
    bool passed;
    /** The form of the statement only suggests the name. */
    bool guessed;
    /** The block is one object and not an array. */
    bool single;
    /** `name` is the object of a method call, or with `on_self` that object is `this`. */
    bool is_receiver, on_self;
    struct cb_container_part part;
    /** The struct, if `name` is a field in one of Rust's struct literals. */
    struct cb_short_text field_of;
    /** What the text says of `name`, for when the debug information lists no variables. */
    bool is_local;
    unsigned parameter_number;
    /** Where later statements of the function copy a plain `name`, and a pointer into its block. */
    struct cb_short_text copied_to, advanced_to;
    /** The container into which a later statement puts a plain `name`, and whether by std::move. */
    struct cb_short_text put_in;
    struct cb_container_part put_at;
    bool moved;
    /** `name` is the call's only argument, or the value that an insertion puts under a key. */
    bool is_element;
    /** Set if `put_in` instead gets a new object of this class, which is given `name`. */
    struct cb_short_text wrapped_in;
    struct cb_request_text request;
};

struct cb_source_statement {
    /** The length of the function, or 0 if unknown. */
    unsigned function_lines;
    /** How many allocations the function's text shows, or 0 if unknown. */
    unsigned function_allocations;
    /** The call is outside the function's body, as those that construct members are. */
    bool in_heading;
    /**
     * One target for each allocation that the call could be, in the order of the text. None if the
     * text has nothing at the call's place.
     */
    size_t count;
    struct cb_target targets[CB_MOST_TARGETS];
};

/** For C, C++ and Rust. */
void cb_parse_c_statement(const struct cb_tokens *tokens, const struct cb_call *call,
                          struct cb_source_statement *ret);

void cb_parse_fortran_statement(const char *text, size_t size, bool fixed_form,
                                const struct cb_call *call, struct cb_source_statement *ret);

/** Whether containers conventionally grow through a method of this name. */
static inline bool cb_is_growth_word(const char *word, size_t length)
{
    return cb_find_word(
        word, length,
        "resize reserve assign push push_back push_front pushback emplace "
        "emplace_back emplace_front emplace_hint try_emplace insert "
        "insert_or_assign append extend rehash grow growto grow_to expand reset "
        "entry or_insert or_insert_with or_default push_str extend_from_slice resize_with "
        "shrink_to_fit allocate reallocate alloc realloc setsize set_size",
        strncasecmp);
}

#endif
