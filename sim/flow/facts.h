/* SPDX-License-Identifier: MIT */
/** @file Reduces the addresses of an excerpt to what the time model needs to know of them. */
#ifndef CB_SIM_FLOW_FACTS_H
#define CB_SIM_FLOW_FACTS_H

#include "base/batch.h"
#include "profile/flow.h"

/** @p accesses has the original of each of the excerpt's, whose positions are set. */
struct cb_error *cb_find_access_facts(const struct cb_access *accesses, unsigned line_bits,
                                      struct cb_excerpt *excerpt);

#endif
