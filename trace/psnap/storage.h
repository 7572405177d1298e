/* SPDX-License-Identifier: MIT */
/** @file A model as a block's streams. */
#ifndef CB_TRACE_PSNAP_STORAGE_H
#define CB_TRACE_PSNAP_STORAGE_H

#include "trace/codec.h"
#include "trace/psnap/model.h"

/** What a block may have of terms, paths and steps, each. */
#define CB_PSNAP_MAX_PARTS (1u << 22)

struct cb_error *cb_psnap_store(const struct cb_psnap_model *model, struct cb_bytes *streams);
/** Checks what it has read. @p ret must be empty, and is to be deinitialised even after an error.
 */
struct cb_error *cb_psnap_load(const struct cb_cursor *streams, struct cb_psnap_model *ret);

#endif
