/* SPDX-License-Identifier: MIT */
/** @file Narrows an open profile, so that every view of it shows only a part of the run. */
#ifndef CB_PROFILE_FILTER_H
#define CB_PROFILE_FILTER_H

#include "profile/reader.h"

/** What is null or false does not narrow. Patterns are names, or have the wildcards of a shell. */
struct cb_filter {
    /** A name or a site, as in "main.c:42". */
    const char *object;
    /** With or without its namespaces. */
    const char *function;
    /** A name, a thread id, or "pid/tid". */
    const char *thread;
    bool timed;
    /** Fractions of the run. They are widened to whole slices. */
    double from, until;
};

/** The length of the time that the slices cover, in their unit, or 0 if there are none. */
uint64_t cb_profile_span(const struct cb_profile *profile);

/**
 * Drops the other counts from memory, and all that cannot be split in this way. It is an error if a
 * pattern matches nothing. The file stays as it is.
 */
struct cb_error *cb_profile_filter(struct cb_profile *profile, const struct cb_filter *filter);

/** Whether a user's @p pattern means the function, or the object with this name and place. */
bool cb_pattern_matches(const char *pattern, const char *name, const char *file, unsigned line);

#endif
