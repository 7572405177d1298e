/* SPDX-License-Identifier: MIT */
/** @file The metrics that a set of events gives, and which of them each sample counts for. */
#ifndef CB_SAMPLER_METRICS_H
#define CB_SAMPLER_METRICS_H

#include "base/event.h"
#include "profile/writer.h"
#include "sampler/meaning.h"

/** Events that are known only by name. More than these cannot be told apart. */
#define CB_MAX_OTHER_EVENTS 8

/** A zeroed set is empty. Add every event before scoring any sample, since that fixes the ids. */
struct cb_metric_set {
    /** Bits of the metrics that can occur, and of those that a sample with an address has had. */
    uint32_t offered, seen;
    size_t other_count;
    char others[CB_MAX_OTHER_EVENTS][CB_EVENT_NAME_SIZE];
};

/** False if there are too many events. */
bool cb_metric_set_add(struct cb_metric_set *set, const struct cb_meaning *meaning);

/**
 * Adds the traits that the event implies, and sets the sample's `score` from them. Its weight must
 * be the period. False if it is to be dropped: an operation that is no access, or the kernel's own.
 */
bool cb_metric_set_score(struct cb_metric_set *set, const struct cb_meaning *meaning,
                         struct cb_sample_event *sample);

/** The ids of the metrics that the event's period weighs, as bits. */
uint32_t cb_metric_set_estimates(const struct cb_metric_set *set, const struct cb_meaning *meaning);

/** Writes the metrics, and which one ranks. @p exact: every fault or event was sampled. */
void cb_metric_set_write(const struct cb_metric_set *set, bool exact, struct cb_writer *writer);

#endif
