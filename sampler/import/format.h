/* SPDX-License-Identifier: MIT */
/** @file The records that perf adds to the kernel's. No installed header has their numbers. */
#ifndef CB_SAMPLER_IMPORT_FORMAT_H
#define CB_SAMPLER_IMPORT_FORMAT_H

enum {
    CB_RECORD_ATTRIBUTES = 64,
    CB_FIRST_TOOL_RECORD = CB_RECORD_ATTRIBUTES,
    CB_RECORD_TRACING_DATA = 66,
    CB_RECORD_BUILD_ID = 67,
    CB_RECORD_TRACE_INFO = 70,
    CB_RECORD_TRACE = 71,
    CB_RECORD_EVENT_UPDATE = 78,
    CB_RECORD_TIME_CONVERSION = 79,
    CB_RECORD_FEATURE = 80,
    CB_RECORD_COMPRESSED = 81,
    CB_RECORD_COMPRESSED2 = 83,
};

#endif
