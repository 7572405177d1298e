/* SPDX-License-Identifier: MIT */
/**
 * @file Remembers the object at each address, for sources that ask too often to search a tree.
 *
 * It is a page table that fills as it is asked, and forgets whatever changes in the object map.
 */
#ifndef CB_COLLECT_ADDRESS_INDEX_H
#define CB_COLLECT_ADDRESS_INDEX_H

#include "base/map.h"
#include "symbolize/block_tree.h"

#define CB_INDEX_PAGE_BITS 12
#define CB_INDEX_LEAF_BITS 24
#define CB_INDEX_RECENT_LEAVES 256
/** Heap blocks begin at multiples of 8. Only variables need an entry for every byte. */
#define CB_INDEX_HEAP_BITS 3
#define CB_NOT_INDEXED UINT32_MAX

struct cb_index_page {
    /** One more than the object's id, or 0, for each 2^`bits` bytes. Null if nothing is known. */
    uint32_t *numbers;
    uint32_t bits;
    /** What `numbers` points to if one object has the whole page. */
    uint32_t only_number;
};

/** A zeroed index is empty. */
struct cb_address_index {
    struct cb_recent_leaf {
        /** The complement of the leaf's number. */
        uint64_t key;
        struct cb_index_page *pages;
    } recent[CB_INDEX_RECENT_LEAVES];
    struct cb_map leaves;
};

/** Forgets everything. */
void cb_address_index_deinit(struct cb_address_index *index);

/** The object's id, or CB_NOT_INDEXED if the answer is not at hand. */
CB_FAST_PATH uint32_t cb_address_index_find(const struct cb_address_index *index, uint64_t address)
{
    uint64_t leaf = address >> CB_INDEX_LEAF_BITS;
    const struct cb_recent_leaf *recent = &index->recent[leaf % CB_INDEX_RECENT_LEAVES];
    if (cb_unlikely(recent->key != ~leaf))
        return CB_NOT_INDEXED;
    const struct cb_index_page *page =
        &recent->pages[address % (1 << CB_INDEX_LEAF_BITS) >> CB_INDEX_PAGE_BITS];
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): no leaf has an unused entry's key. */
    if (cb_unlikely(!page->numbers))
        return CB_NOT_INDEXED;
    return page->numbers[address % (1 << CB_INDEX_PAGE_BITS) >> page->bits] - 1;
}

/** Brings the address's leaf to hand, and gives its page. Null if memory ran out. */
struct cb_index_page *cb_address_index_page(struct cb_address_index *index, uint64_t address);

/** Notes @p id for the pieces of 2^@p bits bytes of the page that begin within @p extent. */
CB_MUST_CHECK bool cb_index_page_fill(struct cb_index_page *page, uint64_t page_start,
                                      struct cb_extent extent, unsigned bits, uint32_t id);

void cb_address_index_forget(struct cb_address_index *index, uint64_t start, uint64_t size);
/** For a heap block that comes or goes: notes its object if that is cheap, and else forgets it. */
void cb_address_index_update(struct cb_address_index *index, uint64_t start, uint64_t size,
                             uint32_t id);

#endif
