/* SPDX-License-Identifier: MIT */
/** @file A line on the terminal that shows a long simulation moving. */
#ifndef CB_TOOLS_PROGRESS_H
#define CB_TOOLS_PROGRESS_H

#include "base/util.h"

struct cb_progress {
    bool enabled, shown;
    uint64_t start_ns, next_ns;
};

struct cb_progress cb_progress_start(bool quiet);
/** Cheap enough to call often. */
void cb_progress_show(struct cb_progress *progress, uint64_t accesses);
void cb_progress_end(struct cb_progress *progress);

#endif
