/* SPDX-License-Identifier: MIT */
/** @file Source files, read once, and only if they are what a module was compiled from. */
#ifndef CB_SYMBOLIZE_SOURCE_FILES_H
#define CB_SYMBOLIZE_SOURCE_FILES_H

#include "base/map.h"
#include "symbolize/module.h"
#include "symbolize/source/statement.h"

struct cb_source_file {
    char *text;
    size_t size;
    bool usable, is_fortran, is_fixed_form;
    CB_VECTOR(uint32_t) line_starts;
    /* These are made on first use. */
    bool tokenized, listed_loops;
    struct cb_tokens tokens;
    CB_VECTOR(struct cb_source_loop) loops;
};

/** Zeroed, it is empty. */
struct cb_source_cache {
    struct cb_map files;
};

void cb_source_cache_deinit(struct cb_source_cache *cache);

/** Judges by the suffix. */
bool cb_is_fortran_source(const char *path);

/** Null if the file is missing, unreadable or stale. */
struct cb_source_file *cb_source_find(struct cb_source_cache *cache, struct cb_module *module,
                                      const char *path);
/** Records that the file contradicts the debug information, so that it is not found again. */
void cb_source_mark_stale(struct cb_source_file *source);

/** A line without the blanks around it, not terminated. Null if the file is shorter. */
const char *cb_source_text(const struct cb_source_file *source, unsigned line, size_t *length_ret);

/** Whether @p word, in any letter case, or a macro that could expand to it is on @p line. */
bool cb_source_mentions(const struct cb_source_file *source, unsigned line, const char *word);

/** For C, C++ and Rust. There are none if memory ran out. */
const struct cb_tokens *cb_source_tokens(struct cb_source_file *source);

void cb_source_parse(struct cb_source_file *source, const struct cb_call *call,
                     struct cb_source_statement *ret);

struct cb_source_loop {
    unsigned first, last;
    /** The line of a directive for it, such as `#pragma omp for`, or else `first`. */
    unsigned directive;
};

/** The innermost loop that has both lines, or null. */
const struct cb_source_loop *cb_source_loop_around(struct cb_source_file *source, unsigned first,
                                                   unsigned last);

/** How many loops begin on the line, once cb_source_loop_around has listed them. */
unsigned cb_source_loops_on(const struct cb_source_file *source, unsigned line);

#endif
