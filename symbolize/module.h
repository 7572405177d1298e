/* SPDX-License-Identifier: MIT */
/**
 * @file An executable or shared library on disk.
 *
 * Addresses here are the file's own virtual addresses: the run-time address less the load bias.
 * Opening reads only the headers and keeps the descriptor, so a module outlives the removal or
 * replacement of its file. Symbols and debug information load on first use; when they are missing
 * or damaged, answers have less detail and nothing fails. Returned pointers live as long as the
 * module. Not thread-safe.
 */
#ifndef CB_SYMBOLIZE_MODULE_H
#define CB_SYMBOLIZE_MODULE_H

#include "base/error.h"

struct cb_module;

/** A PT_LOAD segment. */
struct cb_segment {
    uint64_t address, file_offset, file_size, memory_size;
    bool executable;
};

/** A global or static variable, a member of a COMMON block, or the unnamed space between them. */
struct cb_variable {
    uint64_t address, size;
    /** The ELF symbol, or null for unnamed space. */
    const char *symbol;
    /** The member's name, if the symbol is a COMMON block. */
    const char *member;
    /** The section, such as ".bss", or null outside any. */
    const char *section;
};

/** @p path names the module; it is read from @p fd, which the module owns even after an error. */
struct cb_error *cb_module_create(const char *path, int fd, struct cb_module **ret);
void cb_module_destroy(struct cb_module *module);

const char *cb_module_path(const struct cb_module *module);
/** The segments in address order. There is at least one. */
const struct cb_segment *cb_module_segments(const struct cb_module *module, size_t *count_ret);

/**
 * The entry of the module's sorted variable array that covers @p address. Entries do not overlap,
 * and together they cover every segment. Null outside the segments.
 */
const struct cb_variable *cb_module_variable_at(struct cb_module *module, uint64_t address);
/** The size of all unnamed space in the @p section of one of those entries. */
uint64_t cb_module_unnamed_bytes(const struct cb_module *module, const char *section);

/** The extent of the function around @p address, from .eh_frame or else from the symbols. */
bool cb_module_function_bounds(struct cb_module *module, uint64_t address, uint64_t *start_ret,
                               uint64_t *end_ret);

/** Copies bytes that the file holds for @p address. Returns how many there were. */
size_t cb_module_read(struct cb_module *module, uint64_t address, void *buffer, size_t size);

#endif
