/* SPDX-License-Identifier: MIT */
/** @file How often the code runs at a size that was never run. */
#ifndef CB_ANALYZE_SCALE_FLOW_H
#define CB_ANALYZE_SCALE_FLOW_H

#include "analyze/scale/model.h"

/**
 * Changes the counts of basic blocks and edges in the profile of the largest input. Those that
 * cannot be fitted grow by @p usual_growth.
 */
struct cb_error *cb_scale_flow(const struct cb_scale_request *request, double usual_growth);

#endif
