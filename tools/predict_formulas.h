/* SPDX-License-Identifier: MIT */
/** @file The fitted formulas of `predict --size`, as text. */
#ifndef CB_TOOLS_PREDICT_FORMULAS_H
#define CB_TOOLS_PREDICT_FORMULAS_H

#include "analyze/miss_model.h"
#include "analyze/scale/model.h"

/** Lines about the objects that miss most in @p cache. They live until the command exits. */
const char *cb_format_formulas(const struct cb_scale_request *request,
                               const struct cb_scaled *scaled, struct cb_cache_shape cache);

#endif
