/* SPDX-License-Identifier: MIT */
#include "sim/flow/blocks.h"

#include "profile/flow.h"

void cb_run_graph_deinit(struct cb_run_graph *graph)
{
    cb_map_deinit(&graph->blocks);
    cb_map_deinit(&graph->keys);
    cb_map_deinit(&graph->edges);
    cb_arena_deinit(&graph->arena);
}

/** The same in every run of a program, unless two collide. 0 stands for all other code. */
static uint32_t choose_key(const struct cb_run_graph *graph, struct cb_frame start, uint64_t extent)
{
    const char *module = start.module ? cb_base_name(cb_module_path(start.module)) : NULL;
    uint32_t key = cb_hash_add(cb_hash_string(module), extent);
    while (!key || cb_map_get(&graph->keys, key, 0))
        key++;
    return key;
}

struct cb_run_block *cb_run_block_at(struct cb_run_graph *graph, struct cb_frame start,
                                     uint32_t last_offset)
{
    /* Generated code has ever new addresses, and no file from which to read it. */
    if (!start.module)
        start.address = 0;
    uint64_t extent = start.address << 16 | (uint16_t)last_offset;
    struct cb_run_block *block = cb_map_get(&graph->blocks, (uintptr_t)start.module, extent);
    if (block)
        return block;
    if (!(block = cb_arena_new(&graph->arena, struct cb_run_block)))
        return NULL;
    *block = (struct cb_run_block){start, choose_key(graph, start, extent), .instructions = NULL};
    struct cb_generic_instruction instructions[CB_LONGEST_BASIC_BLOCK];
    if (start.module)
        block->shape =
            cb_read_generic_block(start, last_offset, instructions, CB_LONGEST_BASIC_BLOCK);
    for (size_t i = 0; i < block->shape.instruction_count; i++)
        block->strokes += instructions[i].loads || instructions[i].stores;
    block->strokes = CB_MAX(block->strokes, 1);
    size_t size = block->shape.instruction_count * sizeof(*instructions);
    if (!size)
        block->shape.bytes = last_offset + 1;
    else if (!(block->instructions = cb_arena_copy(&graph->arena, instructions, size)))
        return NULL;
    return cb_map_put(&graph->keys, block->key, 0, block) &&
                   cb_map_put(&graph->blocks, (uintptr_t)start.module, extent, block)
               ? block
               : NULL;
}

struct cb_run_edge *cb_find_run_edge(struct cb_run_graph *graph, struct cb_run_block *source,
                                     struct cb_run_block *target)
{
    struct cb_run_edge *edge = cb_map_obtain(&graph->edges, (uintptr_t)source, (uintptr_t)target,
                                             &graph->arena, sizeof(*edge));
    if (!edge)
        return NULL;
    edge->source = source;
    edge->target = target;
    source->edges[1] = source->edges[0];
    return source->edges[0] = edge;
}
