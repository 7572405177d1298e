/* SPDX-License-Identifier: MIT */
/** @file Tells the user what is missing from debug information that is there only in part. */
#ifndef CB_SYMBOLIZE_DEBUG_GAPS_H
#define CB_SYMBOLIZE_DEBUG_GAPS_H

#include "symbolize/naming/namer.h"

/**
 * A note that names the missing file or the compiler's flag, if the code or variable at @p frame
 * was compiled for debugging and yet has no types. Otherwise null. It lives as long as the module.
 */
const char *cb_debug_info_gap(struct cb_frame frame);

#endif
