/* SPDX-License-Identifier: MIT */
/** @file Which row of a ranking by loop each location counts for. */
#ifndef CB_PROFILE_VIEWS_LOOP_ROWS_H
#define CB_PROFILE_VIEWS_LOOP_ROWS_H

#include "base/map.h"
#include "profile/views/ranking.h"

/** @p ret maps (the id of a location, 0) to a row of @p loops. Deinitialise it even after an error.
 */
struct cb_error *cb_map_loop_rows(struct cb_profile *profile, const struct cb_ranking *loops,
                                  struct cb_map *ret);

#endif
