/* SPDX-License-Identifier: MIT */
/**
 * @file What lies at each address of one process.
 *
 * The map has layers, and the first that covers an address answers for it. Maps are shared after a
 * fork and copied when one of the sharers first changes its own.
 */
#ifndef CB_SYMBOLIZE_OBJECT_MAP_H
#define CB_SYMBOLIZE_OBJECT_MAP_H

#include "symbolize/block_tree.h"

enum cb_layer {
    /** The first layers hold the named ranges and pool blocks of cacheblame.h, which nest. */
    CB_LAYER_INNERMOST,
    CB_LAYER_OUTERMOST = 5,
    CB_LAYER_HEAP,
    /** The program's own mappings, thread stacks and TLS. */
    CB_LAYER_REGIONS,
    /** Segments of loaded files. The module's sorted array gives the variable. */
    CB_LAYER_MODULES,
    /** Whatever else the kernel has mapped. */
    CB_LAYER_MAPPINGS,
    CB_LAYER_COUNT,
};

struct cb_object_map {
    unsigned sharers;
    /** The program has named a range. Until then, look-ups skip the layers before the heap. */
    bool has_announced;
    struct cb_block_tree layers[CB_LAYER_COUNT];
    /** Told of heap blocks that were overwritten because their free was never seen. */
    cb_block_visitor *lost;
    void *context;
};

struct cb_object_map *cb_object_map_create(cb_block_visitor *lost, void *context);
/** Gives up one share. Accepts null. */
void cb_object_map_destroy(struct cb_object_map *map);

/** Takes another share. */
struct cb_object_map *cb_object_map_share(struct cb_object_map *map);
/** Call before any change: swaps a shared map for a copy. */
CB_MUST_CHECK bool cb_object_map_unshare(struct cb_object_map **map);

CB_MUST_CHECK static inline bool cb_object_map_add_block(struct cb_object_map *map,
                                                         struct cb_block block)
{
    return cb_block_tree_insert(&map->layers[CB_LAYER_HEAP], &block, map->lost, map->context);
}

struct cb_map_hit {
    /** CB_LAYER_COUNT, with no block, if nothing is known at the address. */
    enum cb_layer layer;
    const struct cb_block *block;
    /** The addresses that get this same answer. */
    struct cb_extent extent;
    /** Outside heap blocks: the gap between the nearest two. */
    struct cb_extent heap_gap;
};

struct cb_map_hit cb_object_map_find(const struct cb_object_map *map, uint64_t address);

#endif
