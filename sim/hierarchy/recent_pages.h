/* SPDX-License-Identifier: MIT */
/**
 * @file Estimates which first-level misses need a page walk, for the time model.
 *
 * A simulated TLB has to see every access. This is a direct-mapped one that sees only the misses.
 */
#ifndef CB_SIM_HIERARCHY_RECENT_PAGES_H
#define CB_SIM_HIERARCHY_RECENT_PAGES_H

#include "sim/hierarchy/outcome.h"

#define CB_MOST_RECENT_PAGES 8191

struct cb_tlb_reach {
    /** 2^64 over the number of entries, rounded up, which spares a division. */
    uint64_t reciprocal;
    unsigned entries, page_bits;
};

struct cb_recent_pages {
    uint32_t numbers[CB_MOST_RECENT_PAGES];
};

/** With an odd number of entries, pages that are a power of two apart do not collide. */
static inline struct cb_tlb_reach cb_tlb_reach_of(unsigned entries, unsigned page_size)
{
    entries = CB_MIN(entries | 1, CB_MOST_RECENT_PAGES);
    return (struct cb_tlb_reach){UINT64_MAX / entries + 1, entries,
                                 page_size ? __builtin_ctz(page_size) : 0};
}

/** Returns CB_OUTCOME_WALKS or 0. */
CB_FAST_PATH uint32_t cb_visit_page(struct cb_recent_pages *pages, struct cb_tlb_reach reach,
                                    uint64_t address)
{
    uint32_t page = address >> reach.page_bits;
    uint32_t *number =
        &pages->numbers[(unsigned __int128)(reach.reciprocal * page) * reach.entries >> 64];
    uint32_t walks = *number != page;
    *number = page;
    return walks * CB_OUTCOME_WALKS;
}

#endif
