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
    free(map->nursery);
    free(map);
}

struct cb_object_map *cb_object_map_share(struct cb_object_map *map)
{
    if (!cb_object_map_settle(map))
        return NULL;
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

bool cb_object_map_vacate(struct cb_object_map *map, size_t slot)
{
    struct cb_nursery *nursery = map->nursery;
    if (!nursery)
        return (map->nursery = calloc(1, sizeof(*nursery)));
    if (!cb_block_tree_insert(&map->layers[CB_LAYER_HEAP], &nursery->blocks[slot], map->lost,
                              map->context))
        return false;
    nursery->occupied[slot / 64] &= ~(1ULL << slot % 64);
    nursery->count--;
    return true;
}

bool cb_object_map_settle(struct cb_object_map *map)
{
    struct cb_nursery *nursery = map->nursery;
    for (size_t word = 0; nursery && nursery->count; word++) {
        while (nursery->occupied[word]) {
            if (!cb_object_map_vacate(map, word * 64 + __builtin_ctzll(nursery->occupied[word])))
                return false;
        }
    }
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
