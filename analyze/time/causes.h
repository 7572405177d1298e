/* SPDX-License-Identifier: MIT */
/** @file Multiplies the prices of a time model by the counts of the run, and names the causes. */
#ifndef CB_ANALYZE_TIME_CAUSES_H
#define CB_ANALYZE_TIME_CAUSES_H

#include "analyze/time/model.h"

typedef CB_VECTOR(struct cb_profile_time) cb_time_list;

/**
 * How many pages of ?2 bytes the object `o` faults in. They are those of the parts of its large
 * blocks that were used, and at most one for each miss of any level. A mapping gets new pages each
 * time, as does a block of 32 MB or more from glibc.
 */
#define CB_SQL_FAULTS                                                                              \
    "min((SELECT total(value) FROM count WHERE metric IN (SELECT id FROM metric WHERE"             \
    " unit = 'misses') AND object = o.id GROUP BY metric ORDER BY 1 DESC LIMIT 1),"                \
    " iif(o.kind = 'mmap' OR o.allocated / o.blocks >= 0x2000000, max(o.allocated, o.bytes), "     \
    "o.bytes) / ?2"                                                                                \
    " * iif(o.allocated / max(o.blocks, 1) < 0x100000, 1, coalesce((SELECT nullif(count(DISTINCT " \
    "part), 0)"                                                                                    \
    " FROM position WHERE metric IN (SELECT id FROM metric) AND object = o.id) / 64.0, 1)))"
_Static_assert(CB_POSITIONS == 64, "CB_SQL_FAULTS has that number");

/** Where only a part of the run counts, the faults are taken to be over before that. */
bool cb_counts_faults(const struct cb_run_description *run);
/** For each small page's worth of an object. */
double cb_fault_cycles(const struct cb_machine *machine, bool is_huge_paged);

/** Appends the rows of the table `time`, after cb_sum_regions. Names live as long as the model. */
struct cb_error *cb_list_time(const struct cb_time_model *model, cb_time_list *ret);

#endif
