/* SPDX-License-Identifier: MIT */
/** @file Asks libunwind how to step over the frame that a return address belongs to. */
#ifndef CB_COLLECT_PRELOAD_FRAME_RULE_H
#define CB_COLLECT_PRELOAD_FRAME_RULE_H

#include "base/util.h"

/** How to find a frame's top, which is its caller's stack pointer. */
enum cb_frame_base {
    CB_FRAME_OUTERMOST,
    CB_FRAME_FROM_SP,
    CB_FRAME_FROM_FP,
    /** GCC's realigned frames: the top is saved near the frame pointer, the old one right at it. */
    CB_FRAME_REALIGNED,
};

union cb_frame_rule {
    struct {
        uint32_t base : 2;
        int32_t top_offset : 30;
        /** From the top to the saved registers. 0 for a frame pointer that is left as it is. */
        int16_t return_offset, frame_pointer_offset;
    };
    uint64_t packed;
};

/** Loads libunwind. Without it, call paths are one frame deep. */
bool cb_frame_rules_init(void);

/** False if there is no answer now but may be one later. */
bool cb_learn_frame_rule(uintptr_t return_address, union cb_frame_rule *ret);

#endif
