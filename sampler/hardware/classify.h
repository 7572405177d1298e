/* SPDX-License-Identifier: MIT */
/** @file Recognises an event that somebody else encoded: a user, or perf. */
#ifndef CB_SAMPLER_HARDWARE_CLASSIFY_H
#define CB_SAMPLER_HARDWARE_CLASSIFY_H

#include "sampler/hardware/platform.h"
#include "sampler/meaning.h"

/**
 * @p pmu is the name in sysfs of the attributes' type, or null if that is not known. @p name may be
 * null too. What is not recognised is CB_COUNTS_OTHER, and so never shown as misses.
 */
struct cb_meaning cb_classify_event(const struct cb_processor *processor, const char *pmu,
                                    const struct perf_event_attr *attributes, const char *name);

#endif
