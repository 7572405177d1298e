/* SPDX-License-Identifier: MIT */
/** @file What callers and the tree need to know of an instruction's routine. */
#ifndef CB_SYMBOLIZE_NAMING_ROUTINES_H
#define CB_SYMBOLIZE_NAMING_ROUTINES_H

#include "symbolize/naming/namer.h"

/** Whether the instruction is in a runtime or a standard library, and not inlined into other code.
 */
struct cb_error *cb_is_library_code(struct cb_namer *namer, struct cb_frame frame, bool *ret);

/** The outermost of the program's functions that cb_name_code's is inlined into, or null. */
struct cb_error *cb_name_routine(struct cb_namer *namer, struct cb_frame frame, const char **ret);

/** The function of another module that the instruction calls, or null. */
struct cb_error *cb_name_import(struct cb_namer *namer, struct cb_frame frame, const char **ret);

#endif
