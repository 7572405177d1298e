/* SPDX-License-Identifier: MIT */
/** @file `record -p`: samples a process that is already running, and leaves it so. */
#ifndef CB_TOOLS_ATTACH_H
#define CB_TOOLS_ATTACH_H

#include "tools/recording.h"

/** The `attach` of a cb_recording. @p command is empty, or a sleep that gives the duration. */
struct cb_error *cb_attach(struct cb_measurement *measurement, char **command);

#endif
