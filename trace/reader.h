/* SPDX-License-Identifier: MIT */
/** @file Reads what trace/writer.h wrote. Nothing in the file is trusted. */
#ifndef CB_TRACE_READER_H
#define CB_TRACE_READER_H

#include <stdio.h>

#include "trace/source.h"
#include "trace/writer.h"

/** A trace file begins with this byte, and no text does. */
#define CB_TRACE_FIRST_BYTE 0x89

/** Reads the header. @p stream stays the caller's, and need not be able to seek. */
struct cb_error *cb_trace_reader_create(FILE *stream, struct cb_trace_source **ret);

/* The rest is only for sources that came from there. */

const struct cb_codec *cb_trace_reader_codec(const struct cb_trace_source *source);
struct cb_decoder *cb_trace_reader_decoder(struct cb_trace_source *source);
/** Of the blocks that have been loaded. */
const struct cb_trace_totals *cb_trace_read_so_far(const struct cb_trace_source *source);

/**
 * In place of `next`: checks the next block and loads it into the decoder, without expanding it.
 * Sets @p done_ret at the end of a whole trace.
 */
struct cb_error *cb_trace_load_block(struct cb_trace_source *source, bool *done_ret);

#endif
