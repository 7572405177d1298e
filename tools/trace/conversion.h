/* SPDX-License-Identifier: MIT */
/**
 * @file The two files of `trace pack` and `trace unpack`, either of which may be - or a pipe.
 *
 * A regular output is written under another name, and takes its own only when it is kept.
 */
#ifndef CB_TOOLS_TRACE_CONVERSION_H
#define CB_TOOLS_TRACE_CONVERSION_H

#include <stdio.h>
#include <sys/stat.h>

#include "base/error.h"

/** A zeroed one has nothing open. */
struct cb_conversion {
    /** As messages have them. */
    const char *input_name, *output_name;
    FILE *input, *output;
    struct stat input_status;
    /** Null unless the output is a regular file. */
    const char *target;
};

/** @p operands are those of the subcommand, and end with null. */
struct cb_error *cb_conversion_open(struct cb_conversion *conversion, const char *command,
                                    char *const *operands);
/** Drops an output that was not kept. */
void cb_conversion_deinit(struct cb_conversion *conversion);

/**
 * Gives the output its name. If it is incomplete, because of the @p flaw in the input, an earlier
 * file stays as NAME.old; the error is then the flaw, and says what was written.
 */
struct cb_error *cb_conversion_keep(struct cb_conversion *conversion, uint64_t addresses,
                                    struct cb_error *flaw);

/** For a write that has just failed. */
struct cb_error *cb_conversion_unwritable(const struct cb_conversion *conversion);

#endif
