/* SPDX-License-Identifier: MIT */
/** @file A simulation's metrics, and the cells that count those of detail. */
#ifndef CB_SIM_COUNTS_CELLS_H
#define CB_SIM_COUNTS_CELLS_H

#include "collect/results/tally.h"
#include "sim/hierarchy/hierarchy.h"

/** Zero it, and then set `setup`. */
struct cb_counts {
    struct cb_hierarchy_setup *setup;
    struct cb_arena arena;
    struct cb_map cells;
};

void cb_counts_deinit(struct cb_counts *counts);

/** Null if memory ran out. */
struct cb_cell *cb_counts_cell(struct cb_counts *counts, uint32_t object, uint32_t location,
                               uint32_t thread);

/** Sets every cell back to zero. */
void cb_counts_reset(struct cb_counts *counts);

/** Adds the cells as they are now to the tally. */
struct cb_error *cb_counts_publish(const struct cb_counts *counts, struct cb_tally *tally);
void cb_counts_write_metrics(const struct cb_counts *counts, struct cb_writer *writer);

uint32_t cb_access_metric(const struct cb_counts *counts);

#endif
