/* SPDX-License-Identifier: MIT */
#include "symbolize/block_tree.h"

#include "base/hash.h"
#include "base/pages.h"

#define HINT_BYTES 256
/** Those of one heap or arena do not collide, unless it is sparse. */
#define ADJACENT_HINTS (1 << 18)
#define HINTS_FOR_A_LEAF 8
#define CACHE_LINE 64
#define LEAVES_FOR_HUGE_PAGES 16384

/** Where a block ends for the purpose of overlap: an empty one takes a byte. */
static inline uint64_t reach(const struct cb_block *block)
{
    return block->start + CB_MAX(block->size, 1);
}

void cb_block_tree_deinit(struct cb_block_tree *tree)
{
    if (tree->directory)
        cb_block_tree_deinit(tree->directory);
    free(tree->directory);
    cb_vector_deinit(&tree->leaves);
    free(tree->hints);
    *tree = (struct cb_block_tree){0};
}

bool cb_block_tree_copy(const struct cb_block_tree *tree, struct cb_block_tree *ret)
{
    *ret = (struct cb_block_tree){0};
    if (!tree->count)
        return true;
    if (!cb_vector_append_all(&ret->leaves, &tree->leaves) ||
        (tree->directory && (!(ret->directory = malloc(sizeof(*ret->directory))) ||
                             !cb_block_tree_copy(tree->directory, ret->directory)))) {
        cb_block_tree_deinit(ret);
        return false;
    }
    ret->spare = tree->spare;
    ret->count = tree->count;
    return true;
}

static inline uint32_t *hint_for(const struct cb_block_tree *tree, uint64_t address)
{
    uint64_t piece = address / HINT_BYTES;
    return &tree->hints[(piece + cb_hash_slot(piece / ADJACENT_HINTS, 32)) &
                        (tree->hint_count - 1)];
}

static void leave_hints(struct cb_block_tree *tree, uint32_t number)
{
    const struct cb_block_leaf *leaf = &tree->leaves.items[number];
    for (uint32_t i = 0; tree->hints && i < leaf->count; i++)
        *hint_for(tree, leaf->blocks[i].start) = number;
}

/** Hints only save time, so a lack of memory for them is no failure. */
static void make_hints(struct cb_block_tree *tree)
{
    free(tree->hints);
    tree->hint_count = 2ULL * HINTS_FOR_A_LEAF << (63 - __builtin_clzll(tree->leaves.count));
    tree->hints = calloc(tree->hint_count, sizeof(*tree->hints));
    if (tree->hints && tree->leaves.count >= LEAVES_FOR_HUGE_PAGES) {
        cb_prefer_huge_pages(tree->hints, tree->hint_count * sizeof(*tree->hints));
        cb_prefer_huge_pages(tree->leaves.items,
                             tree->leaves.capacity * sizeof(*tree->leaves.items));
    }
    for (uint32_t number = 0; number < tree->leaves.count; number++)
        leave_hints(tree, number);
}

/** How many of the leaf's blocks start at or before @p address. Its loads can all overlap. */
CB_FAST_PATH uint32_t count_up_to(const struct cb_block_leaf *leaf, uint64_t address)
{
    uint32_t count = 0;
    for (uint32_t i = 0; i < leaf->count; i++)
        count += leaf->blocks[i].start <= address;
    return count;
}

/** The block before @p position in the leaf, or null. */
CB_FAST_PATH const struct cb_block *
block_before(const struct cb_block_tree *tree, const struct cb_block_leaf *leaf, uint32_t position)
{
    if (!position && leaf->low) {
        leaf = &tree->leaves.items[leaf->previous];
        position = leaf->count;
    }
    return position ? &leaf->blocks[position - 1] : NULL;
}

/** The block at @p position in the leaf, or else the first after the leaf, or null. */
CB_FAST_PATH const struct cb_block *block_from(const struct cb_block_tree *tree,
                                               const struct cb_block_leaf *leaf, uint32_t position)
{
    if (position < leaf->count)
        return &leaf->blocks[position];
    return leaf->next ? tree->leaves.items[leaf->next].blocks : NULL;
}

static inline bool is_in(const struct cb_block_leaf *leaf, uint64_t address)
{
    return address >= leaf->low && address <= leaf->high;
}

static uint32_t ask_directory(const struct cb_block_tree *tree, uint64_t address);

/** The tree must have a leaf. */
CB_FAST_PATH struct cb_block_leaf *leaf_at(const struct cb_block_tree *tree, uint64_t address)
{
    struct cb_block_leaf *leaves = tree->leaves.items;
    struct cb_block_leaf *leaf = &leaves[tree->hints ? *hint_for(tree, address) : 0];
    if (cb_likely(is_in(leaf, address)))
        return leaf;
    if (is_in(&leaves[tree->latest], address))
        return &leaves[tree->latest];
    leaf = &leaves[address < leaf->low ? leaf->previous : leaf->next];
    return is_in(leaf, address) ? leaf : &leaves[ask_directory(tree, address)];
}

static uint32_t ask_directory(const struct cb_block_tree *tree, uint64_t address)
{
    const struct cb_block_leaf *leaf = leaf_at(tree->directory, address);
    const struct cb_block *entry = block_before(tree->directory, leaf, count_up_to(leaf, address));
    return entry ? entry->id : 0;
}

void cb_block_tree_prefetch(const struct cb_block_tree *tree, uint64_t soon, uint64_t later)
{
    if (!tree->hints)
        return;
    __builtin_prefetch(hint_for(tree, later));
    const char *leaf = (const char *)&tree->leaves.items[*hint_for(tree, soon)];
    if (leaf == (const char *)&tree->leaves.items[tree->latest])
        return;
#pragma GCC unroll 16
    for (size_t offset = 0; offset <= sizeof(struct cb_block_leaf); offset += CACHE_LINE)
        __builtin_prefetch(leaf + offset);
}

/** No address is in it. */
static struct cb_block_leaf spare_leaf(uint32_t next)
{
    return (struct cb_block_leaf){.low = 1, .next = next};
}

/** Makes sure that there is a spare leaf, and a directory to list it in. */
static bool reserve_leaf(struct cb_block_tree *tree)
{
    if (tree->spare)
        return true;
    if (tree->leaves.count == UINT32_MAX ||
        !(tree->directory || (tree->directory = calloc(1, sizeof(*tree->directory)))) ||
        !cb_vector_push(&tree->leaves, spare_leaf(0)))
        return false;
    tree->spare = tree->leaves.count - 1;
    if (tree->leaves.count * HINTS_FOR_A_LEAF >= tree->hint_count)
        make_hints(tree);
    return true;
}

/** Makes room in a full leaf for a block at @p position. */
static bool split(struct cb_block_tree *tree, uint32_t number, uint32_t position)
{
    if (!reserve_leaf(tree))
        return false;
    uint32_t added = tree->spare;
    struct cb_block_leaf *leaves = tree->leaves.items, *left = &leaves[number],
                         *right = &leaves[added];
    /* Heaps mostly grow one way, and so leave their leaves nearly full. */
    uint32_t kept = CB_MIN(CB_MAX(position, CB_LEAF_BLOCKS / 4), CB_LEAF_BLOCKS - 2);
    uint64_t low = left->blocks[kept].start;
    if (!cb_block_tree_insert(tree->directory, &(struct cb_block){low, 0, added, 0}, NULL, NULL))
        return false;
    tree->spare = right->next;
    right->low = low;
    right->high = left->high;
    right->previous = number;
    right->next = left->next;
    right->count = left->count - kept;
    memcpy(right->blocks, left->blocks + kept, right->count * sizeof(*right->blocks));
    leaves[left->next].previous = added;
    left->high = low - 1;
    left->next = added;
    left->count = kept;
    leave_hints(tree, added);
    tree->latest = position > kept ? added : number;
    return true;
}

/** Gives the addresses of an empty leaf to the one before. */
static void drop_leaf(struct cb_block_tree *tree, struct cb_block_leaf *leaf)
{
    struct cb_block_leaf *leaves = tree->leaves.items;
    struct cb_block entry;
    cb_block_tree_remove(tree->directory, leaf->low, &entry);
    leaves[leaf->previous].high = leaf->high;
    leaves[leaf->previous].next = leaf->next;
    leaves[leaf->next].previous = leaf->previous;
    tree->latest = leaf->previous;
    *leaf = spare_leaf(tree->spare);
    tree->spare = leaf - leaves;
}

bool cb_block_tree_insert(struct cb_block_tree *tree, const struct cb_block *block,
                          cb_block_visitor *removed, void *context)
{
    uint64_t start = block->start, end = reach(block);
    if (cb_unlikely(end < start))
        return true;
    if (cb_unlikely(!tree->leaves.count) &&
        !cb_vector_push(&tree->leaves, (struct cb_block_leaf){.high = UINT64_MAX}))
        return false;
    for (;;) {
        struct cb_block_leaf *leaf = leaf_at(tree, start);
        uint32_t number = leaf - tree->leaves.items, position = count_up_to(leaf, start);
        const struct cb_block *other = block_before(tree, leaf, position);
        if (!other || reach(other) <= start)
            other = position < leaf->count || end > leaf->high ? block_from(tree, leaf, position)
                                                               : NULL;
        if (cb_unlikely(other && other->start < end)) {
            struct cb_block overlapped;
            cb_block_tree_remove(tree, other->start, &overlapped);
            if (removed)
                removed(context, &overlapped);
        } else if (cb_unlikely(leaf->count == CB_LEAF_BLOCKS)) {
            if (!split(tree, number, position))
                return false;
        } else {
            struct cb_block *place = &leaf->blocks[position];
            if (position < leaf->count)
                memmove(place + 1, place, (leaf->count - position) * sizeof(*place));
            *place = *block;
            leaf->count++;
            tree->count++;
            tree->latest = number;
            if (tree->hints)
                *hint_for(tree, start) = number;
            return true;
        }
    }
}

bool cb_block_tree_remove(struct cb_block_tree *tree, uint64_t start, struct cb_block *ret)
{
    if (!tree->count)
        return false;
    struct cb_block_leaf *leaf = leaf_at(tree, start);
    uint32_t position = count_up_to(leaf, start);
    if (!position || leaf->blocks[position - 1].start != start)
        return false;
    struct cb_block *place = &leaf->blocks[position - 1];
    *ret = *place;
    if (position < leaf->count)
        memmove(place, place + 1, (leaf->count - position) * sizeof(*place));
    tree->count--;
    if (!--leaf->count && leaf->low)
        drop_leaf(tree, leaf);
    return true;
}

bool cb_block_tree_carve(struct cb_block_tree *tree, struct cb_extent extent,
                         cb_block_visitor *removed, void *context)
{
    const struct cb_block *next;
    while (extent.start < extent.end && (next = cb_block_tree_next(tree, extent.start)) &&
           next->start < extent.end) {
        struct cb_block whole = *next, cut = whole, rest = whole;
        uint64_t end = whole.start + whole.size;
        cb_block_tree_remove(tree, whole.start, &whole);
        cut.start = CB_MAX(whole.start, extent.start);
        cut.size = CB_MIN(end, extent.end) - cut.start;
        if (removed)
            removed(context, &cut);
        rest.size = cut.start - whole.start;
        if (rest.size && !cb_block_tree_insert(tree, &rest, NULL, NULL))
            return false;
        rest.start = cut.start + cut.size;
        rest.size = end - rest.start;
        if (rest.size && !cb_block_tree_insert(tree, &rest, NULL, NULL))
            return false;
    }
    return true;
}

const struct cb_block *cb_block_tree_find(const struct cb_block_tree *tree, uint64_t address,
                                          struct cb_extent *extent)
{
    if (!tree->count)
        return NULL;
    const struct cb_block_leaf *leaf = leaf_at(tree, address);
    uint32_t position = count_up_to(leaf, address);
    const struct cb_block *before = block_before(tree, leaf, position);
    if (before && address - before->start < before->size) {
        *extent = cb_extent_within(*extent, cb_block_extent(before));
        return before;
    }
    const struct cb_block *after = block_from(tree, leaf, position);
    *extent = cb_extent_within(*extent, (struct cb_extent){before ? cb_block_extent(before).end : 0,
                                                           after ? after->start : UINT64_MAX});
    return NULL;
}

const struct cb_block *cb_block_tree_next(const struct cb_block_tree *tree, uint64_t address)
{
    if (!tree->count)
        return NULL;
    const struct cb_block_leaf *leaf = leaf_at(tree, address);
    uint32_t position = count_up_to(leaf, address);
    const struct cb_block *before = block_before(tree, leaf, position);
    return before && reach(before) > address ? before : block_from(tree, leaf, position);
}

void cb_block_tree_visit(const struct cb_block_tree *tree, cb_block_visitor *visit, void *context)
{
    for (const struct cb_block_leaf *leaf = tree->leaves.items; leaf;
         leaf = leaf->next ? &tree->leaves.items[leaf->next] : NULL) {
        for (uint32_t i = 0; i < leaf->count; i++)
            visit(context, &leaf->blocks[i]);
    }
}
