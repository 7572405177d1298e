/* SPDX-License-Identifier: MIT */
/** @file The codecs that a trace file can name. */
#ifndef CB_TRACE_CODECS_H
#define CB_TRACE_CODECS_H

#include "trace/codec.h"

/** Null if there is none. */
const struct cb_codec *cb_find_codec(const char *name);

#endif
