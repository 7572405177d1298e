/* SPDX-License-Identifier: MIT */
/** @file A range of a module's addresses. */
#ifndef CB_SYMBOLIZE_RANGE_H
#define CB_SYMBOLIZE_RANGE_H

#include <stdint.h>

struct cb_range {
    uint64_t start, end;
};

#endif
