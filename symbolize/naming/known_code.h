/* SPDX-License-Identifier: MIT */
/**
 * @file Recognises code that is not the program's own, and allocators, by their names.
 *
 * Function names here are qualified and have no template arguments.
 */
#ifndef CB_SYMBOLIZE_NAMING_KNOWN_CODE_H
#define CB_SYMBOLIZE_NAMING_KNOWN_CODE_H

#include "base/util.h"

/** A replacement for the C library's malloc. */
bool cb_is_allocator_library(const char *path);
/** The C library, the loader, a language runtime or a replacement allocator. */
bool cb_is_runtime_library(const char *path);
/** The Valgrind tool, or the library that Valgrind preloads. */
bool cb_is_tracer_file(const char *path);
/** A system header, or a source file of a language's standard library. */
bool cb_is_system_source(const char *path);
/** Part of a standard library, judging by its namespace or reserved prefix. */
bool cb_is_runtime_function(const char *function);

/** malloc, operator new, mmap and the other functions that the system provides. */
bool cb_is_system_allocator(const char *function);
/** Named as wrappers are: xmalloc, sqlite3Malloc, Allocate, but not AllocateGradients. */
bool cb_is_named_like_allocator(const char *function);
/** A constructor, or a method with a name such as `resize` or `push_back`. */
bool cb_is_growth_method(const char *function);
bool cb_is_constructor(const char *function);

/** Whether the last word of a type's name is "Pool", "arena" or the like. */
bool cb_is_named_like_pool(const char *type);

/* These judge functions of the standard libraries. */
/** A block that passes through it is the storage of a container. */
bool cb_is_container_code(const char *function);
/** It puts values that were made further in, by a constructor or a closure, into a container. */
bool cb_takes_in_elements(const char *unqualified);
/** Rust's layers between the allocator and its containers. */
bool cb_is_rust_allocation(const char *function);
/** `new` of Box, Rc or Arc. */
bool cb_makes_rust_pointer(const char *function);

/** A function of the C library, such as strdup, whose block is the caller's to name. */
bool cb_hands_block_to_caller(const char *function);
/** Whether the function with this symbol never comes back to its caller. */
bool cb_never_returns(const char *symbol);

/** "qsort scratch" for a runtime function that keeps the block to itself, otherwise null. */
const char *cb_runtime_block_label(const char *function);

/** Whether a name, such as `p` or `tmp`, says nothing about what the block is for. */
bool cb_is_generic_name(const char *name);

#endif
