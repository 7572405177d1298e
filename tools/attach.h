/* SPDX-License-Identifier: MIT */
/** @file `record -p`: samples a process that is already running, and leaves it so. */
#ifndef CB_TOOLS_ATTACH_H
#define CB_TOOLS_ATTACH_H

#include "tools/recording.h"

/** Accepts 5, 1.5, 5s, 500ms, "2 min", 1h and 1m30s. */
struct cb_error *cb_parse_duration(const char *option, const char *text, uint64_t *nanoseconds_ret);

/** The `attach` of a cb_recording. @p command is empty, or a sleep that gives the duration. */
struct cb_error *cb_attach(struct cb_measurement *measurement, char **command);

#endif
