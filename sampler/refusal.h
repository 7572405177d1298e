/* SPDX-License-Identifier: MIT */
/** @file Explains why perf_event_open failed, and what to do about it. */
#ifndef CB_SAMPLER_REFUSAL_H
#define CB_SAMPLER_REFUSAL_H

#include "base/error.h"

/** What decides whether this process may sample. */
struct cb_perf_permissions {
    /** Whether the kernel has perf_event at all, and if so kernel.perf_event_paranoid. */
    bool supported;
    int paranoid;
    bool administrator, seccomp;
};

/** @p root is put before /proc. */
struct cb_perf_permissions cb_read_perf_permissions(const char *root);

struct cb_error *cb_explain_refusal(int errnum, struct cb_perf_permissions permissions);

/** For an event that needs kernel.perf_event_paranoid to be at most @p needed, rather than 2. */
struct cb_error *cb_explain_refusal_at(int errnum, struct cb_perf_permissions permissions,
                                       int needed);

#endif
