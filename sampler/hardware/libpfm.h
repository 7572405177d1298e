/* SPDX-License-Identifier: MIT */
/** @file Asks libpfm4, whose headers clash with the kernel's, to encode an event. */
#ifndef CB_SAMPLER_HARDWARE_LIBPFM_H
#define CB_SAMPLER_HARDWARE_LIBPFM_H

#include "base/util.h"

struct cb_libpfm_event {
    uint32_t type;
    uint64_t config, config1, period;
    unsigned precision;
};

/** False if libpfm4 does not know the name on this processor. */
bool cb_libpfm_encode(const char *name, struct cb_libpfm_event *ret);

#endif
