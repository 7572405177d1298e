/* SPDX-License-Identifier: MIT */
/**
 * @file Text for people to read. For the main thread alone.
 *
 * Returned strings live until the command exits. If memory runs out they are empty, and
 * cb_text_error says so afterwards, as ferror does of a file: ask it before an output is kept.
 */
#ifndef CB_BASE_TEXT_H
#define CB_BASE_TEXT_H

#include "base/error.h"
#include "base/vector.h"

struct cb_error *cb_text_error(void);
/** For others that build an output: a failure becomes cb_text_error's. Returns @p allocated. */
bool cb_text_require(bool allocated);
/** cb_vector_push, for a vector that is part of an output. */
#define cb_text_push(vector, ...) cb_text_require(cb_vector_push((vector), __VA_ARGS__))

const char *cb_format(const char *format, ...) CB_PRINTF(1, 2);

/** Spells out bytes that are not UTF-8, as \xNN. */
const char *cb_valid_utf8(const char *text);
/** Also spells out what a terminal would act on, and turns tabs into spaces. */
const char *cb_printable(const char *text);

/** The columns that printable text takes. */
size_t cb_text_width(const char *text);
/** Cuts printable text to @p width columns, at its end or else at its start, and marks the cut. */
const char *cb_shorten(const char *text, size_t width, bool keep_end, bool unicode);

/** "1,234,567" */
const char *cb_format_count(uint64_t count);
/** "98,765", "1.23M", "45.6G": three digits from a million on. */
const char *cb_format_amount(uint64_t count);
/** "812 B", "6.1 MB", "209 MB", in powers of 1024. */
const char *cb_format_bytes(uint64_t bytes);
/** "3.2 ms", "1.25 s" */
const char *cb_format_duration(uint64_t nanoseconds);
/** For estimates, which may be tiny: "4 us", "3.20 ms", "1.25 s". */
const char *cb_format_seconds(double seconds);
/** "68.1%"; "<0.1%" rather than a zero that is none. */
const char *cb_format_share(double share);
/** "1 sample", "2,000 samples" */
const char *cb_format_plural(uint64_t count, const char *noun);

/** The words as a shell would need them. */
const char *cb_quote_words(char *const *words);

#endif
