/* SPDX-License-Identifier: MIT */
/**
 * @file The type that an instruction takes its data for, from DWARF and the flow of registers.
 *
 * It needs no allocation, so it works in a pool and in a heap that was never tracked.
 */
#ifndef CB_SYMBOLIZE_NAMING_ACCESS_TYPE_H
#define CB_SYMBOLIZE_NAMING_ACCESS_TYPE_H

#include "symbolize/layout.h"
#include "symbolize/naming/namer.h"

struct cb_access_type {
    /** Null if unknown. */
    const struct cb_layout *layout;
    /** For one that is no record: what to call it, as "sds" or "Node.text[]"; or null. */
    const char *label;
    /** One more than the offset of the field that is accessed, or 0. */
    uint32_t field;
};

/** Answers are cached. Asking about one function at a time is fastest. */
struct cb_error *cb_access_type_at(struct cb_namer *namer, struct cb_frame frame,
                                   struct cb_access_type *ret);

struct cb_access_typer;
/** Accepts null. */
void cb_access_typer_destroy(struct cb_access_typer *typer);

#endif
