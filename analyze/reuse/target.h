/* SPDX-License-Identifier: MIT */
/** @file Chooses the caches that a prediction is for. */
#ifndef CB_ANALYZE_REUSE_TARGET_H
#define CB_ANALYZE_REUSE_TARGET_H

#include "analyze/reuse/predict.h"
#include "base/caches/geometry.h"

/** What the prediction then points to. */
struct cb_target_caches {
    struct cb_geometry geometry, simulated;
    struct cb_predicted_level levels[CB_MAX_UNITS], simulated_levels[CB_MAX_UNITS];
    char spec[CB_GEOMETRY_TEXT_SIZE];
};

/**
 * Fills in the caches of a prediction that has its base and its machine. A null @p spec is the
 * machine's caches, or else the base's. A null @p level, by which it ranks, is the last.
 */
struct cb_error *cb_choose_caches(const char *spec, const char *level,
                                  struct cb_target_caches *target,
                                  struct cb_prediction *prediction);

#endif
