/* SPDX-License-Identifier: MIT */
/**
 * @file Gives code, variables and allocations the names that the program's author would use.
 *
 * Every result lives as long as the namer, and the modules must outlive it. Answers are cached, so
 * asking again is cheap. The only error is running out of memory. Not thread-safe.
 */
#ifndef CB_SYMBOLIZE_NAMING_NAMER_H
#define CB_SYMBOLIZE_NAMING_NAMER_H

#include "symbolize/module.h"

struct cb_namer;

/** A code address. Outside any module (generated code), `address` is the run-time address. */
struct cb_frame {
    struct cb_module *module;
    uint64_t address;
};

/** A place in the source. Strings are null and the line is 0 where unknown. */
struct cb_place {
    /** Demangled and qualified, without parameters. */
    const char *function;
    /** The full path. */
    const char *file;
    unsigned line;
};

/** The name of the memory that a program's replacement for the allocator maps and carves up. */
#define CB_OWN_HEAP "heap of the program's own allocator"

struct cb_site_name {
    /** Never null: "SD.index_grid", "qsort scratch", "BZ2_bzCompressInit (libbz2.so.1+0xc2a3)". */
    const char *name;
    /** Whether `name` is a variable's, and not a description of where the block came from. */
    bool names_variable;
    /** The allocating statement. For a pool, a place that all its requests share. */
    struct cb_place place;
    /** The frame that holds the statement. With its return address, this identifies the site. */
    size_t frame_index;
};

struct cb_variable_name {
    /** Never null: "grid", "ns::table", "count (in parse)", ".bss of libfoo.so". */
    const char *name;
    /** The declaration. */
    struct cb_place place;
};

/** @p wrappers are fnmatch patterns for more functions to treat as allocators. They are copied. */
struct cb_error *cb_namer_create(const char *const *wrappers, size_t wrapper_count,
                                 struct cb_namer **ret);
void cb_namer_destroy(struct cb_namer *namer);

/**
 * Where the instruction at @p frame is. Code inlined from system headers is placed at the user's
 * line that called it. Without a symbol the function is "module+0xstart".
 */
struct cb_error *cb_name_code(struct cb_namer *namer, struct cb_frame frame, struct cb_place *ret);

/**
 * Names what was allocated under @p frames: return addresses, innermost first, at least one. The
 * first is in the caller of malloc, operator new or mmap. Any tail of such a stack may be given
 * too, to name what an outer call produced.
 */
struct cb_error *cb_name_site(struct cb_namer *namer, const struct cb_frame *frames, size_t count,
                              struct cb_site_name *ret);

struct cb_error *cb_name_variable(struct cb_namer *namer, struct cb_module *module,
                                  const struct cb_variable *variable, struct cb_variable_name *ret);

/** Every function that @p frame is in, inlined ones included, innermost first. At least one. */
struct cb_error *cb_name_inline_chain(struct cb_namer *namer, struct cb_frame frame,
                                      const struct cb_place **places_ret, size_t *count_ret);

/** The text of a line without its indentation, or null if the source is missing or stale. */
const char *cb_source_line(struct cb_namer *namer, struct cb_module *module,
                           const struct cb_place *place);

#endif
