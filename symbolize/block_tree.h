/* SPDX-License-Identifier: MIT */
/**
 * @file A B+ tree of address ranges that do not overlap. A zeroed tree is empty.
 *
 * Leaves live in one array and link by index, so a tree is compact and a fork copies it at once.
 */
#ifndef CB_SYMBOLIZE_BLOCK_TREE_H
#define CB_SYMBOLIZE_BLOCK_TREE_H

#include "base/vector.h"
#include "symbolize/extent.h"

struct cb_block {
    uint64_t start, size;
    /** For the tree's owner to define: what the block is, and who put it there. */
    uint32_t id, owner;
};

#define CB_LEAF_BLOCKS 20

/** The blocks that start from `low` to `high`, both included, in order. */
struct cb_block_leaf {
    uint64_t low, high;
    /** Leaf 0 is the first and the only one that may be empty. As `next`, 0 stands for none. */
    uint32_t previous, next;
    uint32_t count;
    struct cb_block blocks[CB_LEAF_BLOCKS];
};

struct cb_block_tree {
    CB_VECTOR(struct cb_block_leaf) leaves;
    /** The level above: an empty block at the `low` of each leaf but the first, with it as id. */
    struct cb_block_tree *directory;
    /** Unused leaves, linked through `next`. */
    uint32_t spare;
    /** The leaf that changed last. New addresses have no hint, and are mostly in there. */
    uint32_t latest;
    size_t count;
    /** A hash table from an address to its likely leaf. Saves descents. */
    uint32_t *hints;
    size_t hint_count;
};

/** Told of each block, or part of one, that leaves a tree to make way for another. */
typedef void cb_block_visitor(void *context, const struct cb_block *block);

void cb_block_tree_deinit(struct cb_block_tree *tree);
CB_MUST_CHECK bool cb_block_tree_copy(const struct cb_block_tree *tree, struct cb_block_tree *ret);

/**
 * Adds a block, and removes whole any that it overlaps. An empty block holds no address, but still
 * overlaps a block around its start. One that wraps around the last address is ignored. False if
 * memory ran out.
 */
CB_MUST_CHECK bool cb_block_tree_insert(struct cb_block_tree *tree, const struct cb_block *block,
                                        cb_block_visitor *removed, void *context);
/** Removes the block that begins at @p start, if there is one. */
bool cb_block_tree_remove(struct cb_block_tree *tree, uint64_t start, struct cb_block *ret);
/** Removes the addresses of @p extent, and keeps the rest of any block that it cuts. */
CB_MUST_CHECK bool cb_block_tree_carve(struct cb_block_tree *tree, struct cb_extent extent,
                                       cb_block_visitor *removed, void *context);

/**
 * The block that holds @p address, valid until the tree changes, or null. Shrinks @p extent, which
 * must hold the address, to addresses that get the same answer.
 */
const struct cb_block *cb_block_tree_find(const struct cb_block_tree *tree, uint64_t address,
                                          struct cb_extent *extent);
/** The first block that ends after @p address, or null. */
const struct cb_block *cb_block_tree_next(const struct cb_block_tree *tree, uint64_t address);
/** Speeds up changes at these addresses. Give each as @p later first, and then as @p soon. */
void cb_block_tree_prefetch(const struct cb_block_tree *tree, uint64_t soon, uint64_t later);
/** In order. */
void cb_block_tree_visit(const struct cb_block_tree *tree, cb_block_visitor *visit, void *context);

static inline struct cb_extent cb_block_extent(const struct cb_block *block)
{
    return (struct cb_extent){block->start, block->start + block->size};
}

#endif
