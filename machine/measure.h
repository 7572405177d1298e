/* SPDX-License-Identifier: MIT */
/** @file Describes this host by timing small loops on it. See docs/internals/probes.md. */
#ifndef CB_MACHINE_MEASURE_H
#define CB_MACHINE_MEASURE_H

#include "machine/description.h"

/**
 * Runs trials for @p seconds by the clock, or until every probe has had one. @p show_progress may
 * be null, and is called between trials.
 */
struct cb_error *cb_measure_machine(double seconds, void (*show_progress)(void),
                                    struct cb_machine *ret);

#endif
