/* SPDX-License-Identifier: MIT */
/**
 * @file Where a profile goes.
 *
 * Each version is written beside the file and renamed over it, so the file is whole whenever its
 * writer dies or the disk fills. The writer holds a lock on the file for as long as it lives, and
 * must survive SIGXFSZ.
 */
#ifndef CB_PROFILE_OUTPUT_H
#define CB_PROFILE_OUTPUT_H

#include "base/error.h"

struct cb_output;

/** Checks that @p path can be written, and changes nothing. */
struct cb_error *cb_output_create(const char *path, struct cb_output **ret);
void cb_output_destroy(struct cb_output *output);

/**
 * Replaces the content. The first call keeps an earlier file as PATH.old. If another run is still
 * writing to the path, this one gets its process id put into the name.
 */
struct cb_error *cb_output_store(struct cb_output *output, const void *content, size_t size);

/** Has the first store overwrite an earlier file, and leave PATH.old as it is. */
void cb_output_overwrite(struct cb_output *output);

/** Whether some version of the content is on disk. */
bool cb_output_is_stored(const struct cb_output *output);

/** The name as the user would type it. */
const char *cb_output_name(const struct cb_output *output);
/** A descriptor for the latest content, even if the output is /dev/null. Do not close it. */
int cb_output_fd(const struct cb_output *output);

#endif
