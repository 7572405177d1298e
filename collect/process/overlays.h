/* SPDX-License-Identifier: MIT */
/**
 * @file Decides whether a mapping is a data structure, or only gives pages to one that is known.
 *
 * Programs commit parts of a reservation with MAP_FIXED, and move data onto huge pages by mapping a
 * copy over it. To their author, the data is still the reservation or the variable.
 */
#ifndef CB_COLLECT_PROCESS_OVERLAYS_H
#define CB_COLLECT_PROCESS_OVERLAYS_H

#include "collect/process/tasks.h"

/** Whether what has a name at @p extent keeps it, when the call on @p path maps that anew. */
struct cb_error *cb_keeps_name_under_mapping(struct cb_process *process, struct cb_call_path *path,
                                             struct cb_extent extent, bool *ret);
/** The same, when mremap moves the pages of @p moved there. */
bool cb_keeps_name_under_move(const struct cb_process *process, struct cb_block moved,
                              struct cb_extent extent);

#endif
