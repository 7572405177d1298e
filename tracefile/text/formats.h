/* SPDX-License-Identifier: MIT */
/** @file What one line of Dinero's or Lackey's text says. See docs/commands/trace.md. */
#ifndef CB_TRACEFILE_TEXT_FORMATS_H
#define CB_TRACEFILE_TEXT_FORMATS_H

#include "tracefile/source.h"
#include "tracefile/text/lines.h"

#define CB_MAX_TEXT_ACCESS 4096

enum cb_text_kind {
    CB_TEXT_NOTHING,
    CB_TEXT_FETCH,
    CB_TEXT_READ,
    CB_TEXT_WRITE,
    CB_TEXT_MODIFY,
    /** Lines are to be written back or dropped. */
    CB_TEXT_FLUSH,
};

struct cb_text_record {
    enum cb_text_kind kind;
    /** The size of an access is at most CB_MAX_TEXT_ACCESS, or 0 where din does not state it. */
    uint64_t address, size;
    /** A din line with a numeric label has a number after its address, for cb_size_din_access. */
    bool has_column;
    uint64_t column;
};

/** Returns null, or what was expected where the line went wrong. */
typedef const char *cb_text_parser(const char *line, struct cb_text_record *ret);

cb_text_parser cb_parse_din, cb_parse_lackey;

static inline bool cb_is_comment(const char *text)
{
    return *text == '#' || *text == ';' || (text[0] == '/' && text[1] == '/');
}

/** Whether Valgrind itself says this, as in "==123== text" or "--123-- text". */
bool cb_is_valgrind_message(const char *line);

/**
 * Whether the third column of a din trace holds sizes, by the lines so far. Zeroed at first.
 *
 * Dinero ignores all that follows an address, so some tracers write the size there, and others the
 * value that was loaded or stored. Only the column as a whole tells which.
 */
struct cb_din_sizes {
    /** The column has had a number that cannot be a size. */
    bool is_ignored;
    /** A size has taken an access beyond the word that it would have without one. */
    bool has_mattered;
};

/** For an access whose size is 0. Returns null, or what was expected in the line. */
const char *cb_size_din_access(struct cb_din_sizes *sizes, struct cb_text_record *record);

/** Reads either format, told by the first lines. Takes @p lines, even after an error. */
struct cb_error *cb_text_source_create(struct cb_lines *lines, struct cb_trace_source **ret);

#endif
