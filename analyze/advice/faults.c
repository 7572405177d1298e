/* SPDX-License-Identifier: MIT */
/* Page faults that come back because a block is given up and allocated again. */
#include "analyze/advice/rules.h"

/** The smallest page. With larger ones there are fewer faults, and the rule holds back. */
#define PAGE_BYTES 4096
/** A first read and a first write may each fault, so it takes more to show that pages were lost. */
#define REPEATS 3
/** Fewer take about a millisecond. */
#define NOTABLE_FAULTS 1000

void cb_find_reallocation(const struct cb_evidence *evidence, struct cb_advice *ret)
{
    const struct cb_row *row = evidence->row;
    if (evidence->ranking->metric->unit != CB_UNIT_FAULTS)
        return;
    uint64_t faults = row->amount.value, copies = evidence->processes;
    uint64_t pages = (row->bytes + PAGE_BYTES - 1) / PAGE_BYTES * copies;
    if (faults < NOTABLE_FAULTS || cb_ratio(faults, pages) < REPEATS ||
        cb_ratio(row->allocated, row->bytes * copies) < REPEATS)
        return;
    ret->metric = cb_ranked_metric(evidence);
    ret->unit = CB_UNIT_FAULTS;
    ret->total = faults;
    ret->explained = ret->saving = faults - pages;
    ret->pages = pages;
    ret->passes = cb_ratio(faults, pages);
    ret->place = row->place;
    ret->worth = cb_ratio(ret->saving, evidence->ranking->total.value);
}
