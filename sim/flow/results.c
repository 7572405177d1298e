/* SPDX-License-Identifier: MIT */
/* What the flow sink puts into the profile. */
#include <math.h>

#include "collect/results/tally.h"
#include "sim/flow/state.h"

/** Naming a basic block takes time and room, so the least of the code is summed in one row. */
#define NEGLIGIBLE_WORK 0.002
#define MOST_BLOCKS 4096
/** For code that cannot be read. */
#define BYTES_OF_INSTRUCTION 4

static double work_of(const struct cb_run_block *block)
{
    size_t length = block->shape.instruction_count ?: 1 + block->shape.bytes / BYTES_OF_INSTRUCTION;
    return block->executions * (double)length;
}

static int compare_work(const void *left, const void *right)
{
    const struct cb_run_block *a = *(void *const *)left, *b = *(void *const *)right;
    return CB_COMPARE(work_of(b), work_of(a)) ?: CB_COMPARE(a->key, b->key);
}

static double total_work(const struct cb_flow_sink *flow)
{
    double total = 0;
    cb_vector_for_each (block, &flow->blocks)
        total += work_of(*block);
    return total;
}

struct cb_error *cb_publish_flow(void *context, struct cb_tally *tally)
{
    struct cb_flow_sink *flow = context;
    flow->blocks.count = 0;
    cb_map_for_each (entry, &flow->graph.blocks) {
        struct cb_run_block *block = entry->value;
        block->number = 0;
        block->is_in_excerpt = false;
        CB_TRY_ALLOC(block->executions == 0 || cb_vector_push(&flow->blocks, block));
    }
    cb_vector_sort(&flow->blocks, compare_work);
    flow->chosen_count = cb_choose_excerpts(&flow->pool, flow->chosen);
    for (size_t i = 0; i < flow->chosen_count; i++) {
        cb_vector_for_each (step, &flow->chosen[i]->steps)
            ((struct cb_run_block *)cb_map_get(&flow->graph.keys, step->key, 0))->is_in_excerpt =
                true;
    }
    double notable = total_work(flow) * (1 - NEGLIGIBLE_WORK);
    uint32_t count = 0;
    cb_vector_for_each (item, &flow->blocks) {
        struct cb_run_block *block = *item;
        bool is_notable = notable > 0 && count < MOST_BLOCKS && block->instructions;
        notable -= work_of(block);
        block->number = is_notable || block->is_in_excerpt ? ++count : 0;
        block->location = 0;
        if (!is_notable)
            continue;
        CB_TRY(cb_tally_location(tally, block->start, &block->location));
        tally->locations.items[block->location++].wanted = true;
    }
    return NULL;
}

static void write_blocks(const struct cb_flow_sink *flow, struct cb_writer *writer)
{
    struct cb_profile_basic_block rest = {.instructions = 1};
    uint32_t count = 0;
    cb_vector_for_each (item, &flow->blocks) {
        const struct cb_run_block *block = *item;
        if (!block->number) {
            rest.executions += work_of(block);
            continue;
        }
        struct cb_profile_basic_block row = {block->key, block->location,
                                             block->shape.instruction_count, block->executions};
        cb_write_row_with_id(writer, count++, &row);
        for (size_t i = 0; block->is_in_excerpt && i < row.instructions; i++)
            cb_write_row(writer,
                         &(struct cb_profile_instruction){count - 1, block->instructions[i]});
    }
    cb_write_row_with_id(writer, count, &rest);
}

struct cb_error *cb_write_flow(void *context, const struct cb_tally *tally,
                               struct cb_writer *writer)
{
    (void)tally;
    const struct cb_flow_sink *flow = context;
    if (!flow->chosen_count)
        return NULL;
    cb_writer_run(writer)->flow = flow->mode;
    if (flow->strokes > 0)
        cb_writer_run(writer)->flow_error_ppm =
            llround(1e6 * sqrt(flow->stroke_variance) / flow->strokes);
    write_blocks(flow, writer);
    cb_map_for_each (entry, &flow->graph.edges) {
        const struct cb_run_edge *edge = entry->value;
        if (edge->source->number && edge->target->number && edge->executions > 0)
            cb_write_row(writer, &(struct cb_profile_edge){edge->source->number - 1,
                                                           edge->target->number - 1,
                                                           edge->executions, edge->mispredictions});
    }
    for (size_t i = 0; i < flow->chosen_count; i++) {
        CB_AUTO_FREE char *steps = cb_encode_excerpt(flow->chosen[i]);
        CB_TRY_ALLOC(steps);
        cb_write_row(writer, &(struct cb_profile_excerpt){i, steps});
    }
    return NULL;
}
