/* SPDX-License-Identifier: MIT */
#include "symbolize/object_map.h"

struct cb_object_map *cb_object_map_create(cb_block_visitor *lost, void *context)
{
    struct cb_object_map *map = malloc(sizeof(*map));
    if (map)
        *map = (struct cb_object_map){.sharers = 1, .lost = lost, .context = context};
    return map;
}

void cb_object_map_destroy(struct cb_object_map *map)
{
    if (!map || --map->sharers)
        return;
    for (int layer = 0; layer < CB_LAYER_COUNT; layer++)
        cb_block_tree_deinit(&map->layers[layer]);
    free(map);
}

struct cb_object_map *cb_object_map_share(struct cb_object_map *map)
{
    map->sharers++;
    return map;
}

bool cb_object_map_unshare(struct cb_object_map **map)
{
    if ((*map)->sharers == 1)
        return true;
    struct cb_object_map *copy = cb_object_map_create((*map)->lost, (*map)->context);
    if (!copy)
        return false;
    for (int layer = 0; layer < CB_LAYER_COUNT; layer++) {
        if (!cb_block_tree_copy(&(*map)->layers[layer], &copy->layers[layer])) {
            cb_object_map_destroy(copy);
            return false;
        }
    }
    copy->has_announced = (*map)->has_announced;
    (*map)->sharers--;
    *map = copy;
    return true;
}

struct cb_map_hit cb_object_map_find(const struct cb_object_map *map, uint64_t address)
{
    struct cb_map_hit hit = {.layer = map->has_announced ? CB_LAYER_INNERMOST : CB_LAYER_HEAP,
                             .extent = {0, UINT64_MAX}};
    for (; hit.layer < CB_LAYER_COUNT; hit.layer++) {
        hit.block = cb_block_tree_find(&map->layers[hit.layer], address, &hit.extent);
        if (hit.block)
            break;
        if (hit.layer == CB_LAYER_HEAP)
            hit.heap_gap = hit.extent;
    }
    return hit;
}
