/* SPDX-License-Identifier: MIT */
/* The sink that counts basic blocks and edges, and takes excerpts, for the time model. */
#include "collect/process/segments.h"
#include "sim/flow/facts.h"
#include "sim/flow/state.h"
#include "sim/options.h"

/** A shorter excerpt would be mostly its start, where the pipeline is empty. */
#define SHORTEST_EXCERPT_STROKES 256

static void drop_excerpt(struct cb_flow_sink *flow, struct cb_flow_thread *thread)
{
    if (!thread->open)
        return;
    cb_excerpt_deinit(&thread->open->excerpt);
    cb_vector_deinit(&thread->open->accesses);
    free(CB_TAKE(thread->open));
    flow->open_count--;
}

/** The key of the basic block that has the most steps and accesses in the excerpt. */
static uint32_t find_main_block(const struct cb_excerpt *excerpt)
{
    /* A collision only joins two groups. */
    uint32_t sums[1024] = {0}, most = 0, key = 0;
    cb_vector_for_each (step, &excerpt->steps) {
        uint32_t sum = sums[step->key % CB_ARRAY_SIZE(sums)] += 1 + step->access_count;
        key = sum > most ? step->key : key;
        most = CB_MAX(most, sum);
    }
    return key;
}

static struct cb_error *keep_excerpt(struct cb_flow_sink *flow, struct cb_flow_thread *thread)
{
    struct cb_open_excerpt *open = thread->open;
    struct cb_excerpt *kept = NULL;
    if (open->excerpt.steps.count + open->accesses.count >= SHORTEST_EXCERPT_STROKES)
        CB_TRY(
            cb_offer_excerpt(&flow->pool, find_main_block(&open->excerpt), thread->weight, &kept));
    if (!kept)
        return NULL;
    *kept = open->excerpt;
    open->excerpt = (struct cb_excerpt){0};
    return cb_find_access_facts(open->accesses.items, flow->line_bits, kept);
}

static struct cb_error *close_excerpt(struct cb_flow_sink *flow, struct cb_flow_thread *thread)
{
    struct cb_error *error = thread->open ? keep_excerpt(flow, thread) : NULL;
    drop_excerpt(flow, thread);
    if (flow->mode == CB_FLOW_SAMPLED)
        thread->block = NULL;
    return error;
}

static struct cb_error *open_excerpt(struct cb_flow_sink *flow, struct cb_flow_thread *thread)
{
    if (thread->open)
        return NULL;
    CB_TRY_ALLOC(thread->open = calloc(1, sizeof(*thread->open)));
    flow->open_count++;
    return NULL;
}

/** Adds a basic block to the open excerpt. @p edge is null, or the one that led to it. */
static struct cb_error *add_step(struct cb_flow_sink *flow, struct cb_flow_thread *thread,
                                 struct cb_run_edge *edge, uint64_t code)
{
    struct cb_open_excerpt *open = thread->open;
    struct cb_excerpt *excerpt = &open->excerpt;
    bool is_mispredicted = edge && cb_mispredicts(&flow->predictor, &open->path, edge);
    if (is_mispredicted)
        edge->mispredictions += thread->weight;
    if (open->is_full)
        return NULL;
    if (edge && excerpt->steps.count) {
        struct cb_excerpt_step *last = &excerpt->steps.items[excerpt->steps.count - 1];
        last->is_taken = code != open->code + edge->source->shape.bytes;
        last->is_mispredicted = is_mispredicted;
    }
    open->code = code;
    open->position = 0;
    open->is_full = !thread->block->instructions || excerpt->steps.count == CB_MOST_EXCERPT_STEPS;
    CB_TRY_ALLOC(open->is_full || cb_vector_push(&excerpt->steps, (struct cb_excerpt_step){
                                                                      .key = thread->block->key}));
    return NULL;
}

/** Gives null for the profiler's own code. */
static struct cb_error *find_block(struct cb_flow_sink *flow, const struct cb_stretch *stretch,
                                   uint64_t code, uint32_t last_offset, struct cb_run_block **ret)
{
    bool in_profiler;
    struct cb_frame start = cb_frame_at(stretch->thread->process, code, &in_profiler);
    *ret = NULL;
    CB_TRY_ALLOC(in_profiler || (*ret = cb_run_block_at(&flow->graph, start, last_offset)));
    return NULL;
}

CB_FAST_PATH struct cb_error *enter_block(struct cb_flow_sink *flow, struct cb_flow_thread *thread,
                                          struct cb_run_block *block, uint64_t code, double weight)
{
    if (!block)
        return NULL;
    struct cb_run_edge *edge = NULL;
    if (thread->block) {
        CB_TRY_ALLOC(edge = cb_run_edge(&flow->graph, thread->block, block));
        edge->executions += weight;
    }
    block->executions += weight;
    thread->block = block;
    return thread->open ? add_step(flow, thread, edge, code) : NULL;
}

/**
 * A row of strata that all count stands for its length, give or take half a stratum at each end.
 * So each row adds a sixth of its last stratum's square to the variance.
 */
static void count_stratum(struct cb_flow_sink *flow, struct cb_flow_thread *thread)
{
    double length = (double)thread->stratum, last = (double)thread->counted_stratum;
    if (thread->stratum == thread->counted_stratum)
        return;
    bool goes_on = thread->stratum == thread->counted_stratum + CB_STRATUM_GROWTH;
    flow->strokes += length;
    flow->stroke_variance += (length * length - (goes_on ? last * last : 0)) / 6;
    thread->counted_stratum = thread->stratum;
}

static struct cb_error *take_excerpt_mark(struct cb_flow_sink *flow, struct cb_flow_thread *thread,
                                          const struct cb_stretch *stretch, struct cb_access mark)
{
    flow->mode = CB_FLOW_SAMPLED;
    if (mark.info == CB_EXCERPT_BEGINS)
        thread->stratum = mark.address;
    if (mark.info != CB_EXCERPT_ENTERS)
        return close_excerpt(flow, thread);
    thread->weight = (double)CB_MAX(thread->stratum, CB_EXCERPT_STROKES) / CB_EXCERPT_STROKES;
    count_stratum(flow, thread);
    CB_TRY(open_excerpt(flow, thread));
    uint64_t code = mark.address & ((1ULL << CB_LAST_OFFSET_SHIFT) - 1);
    struct cb_run_block *block;
    CB_TRY(find_block(flow, stretch, code, mark.address >> CB_LAST_OFFSET_SHIFT, &block));
    return enter_block(flow, thread, block, code, thread->weight);
}

/** With every basic block marked, the counts are exact, and the excerpts are ours to place. */
static struct cb_error *take_block_mark(struct cb_flow_sink *flow, struct cb_flow_thread *thread,
                                        const struct cb_stretch *stretch, uint32_t id)
{
    flow->mode = CB_FLOW_EXACT;
    struct cb_excerpt_plan *plan = &thread->plan;
    if (cb_unlikely(!plan->stratum_length || cb_excerpt_is_over(plan))) {
        CB_TRY(close_excerpt(flow, thread));
        cb_plan_excerpt(plan, 0);
        thread->weight = (double)plan->stratum_length / CB_EXCERPT_STROKES;
    }
    if (cb_unlikely(cb_excerpt_has_begun(plan)))
        CB_TRY(open_excerpt(flow, thread));
    const struct cb_point *point = &stretch->points[id];
    struct cb_run_block **memo = (struct cb_run_block **)stretch->memos + id;
    if (cb_unlikely(!*memo))
        CB_TRY(find_block(flow, stretch, point->code, point->block.last_offset, memo));
    plan->now += *memo ? (*memo)->strokes : 1;
    return enter_block(flow, thread, *memo, point->code, 1);
}

static struct cb_error *add_access(struct cb_flow_sink *flow, struct cb_flow_thread *thread,
                                   const struct cb_stretch *stretch, struct cb_access access)
{
    struct cb_open_excerpt *open = thread->open;
    struct cb_excerpt *excerpt = &open->excerpt;
    uint32_t id = cb_access_point(access.info);
    if (open->is_full || !excerpt->steps.count || id >= stretch->point_count)
        return NULL;
    const struct cb_run_block *block = thread->block;
    uint64_t offset = stretch->points[id].code - open->code;
    while (open->position < block->shape.instruction_count &&
           block->instructions[open->position].offset != offset)
        open->position++;
    /* An access that is not of the marked basic block: the mark that ends the excerpt was lost. */
    if (open->position == block->shape.instruction_count)
        return flow->mode == CB_FLOW_SAMPLED ? close_excerpt(flow, thread) : NULL;
    bool bypasses = stretch->points[id].hint == CB_HINT_NON_TEMPORAL;
    struct cb_excerpt_access kept = {open->position, .facts = bypasses ? CB_FACT_BYPASSES : 0};
    CB_TRY_ALLOC(cb_vector_push(&open->accesses, access) &&
                 cb_vector_push(&excerpt->accesses, kept));
    excerpt->steps.items[excerpt->steps.count - 1].access_count++;
    open->is_full = open->accesses.count == CB_MOST_EXCERPT_ACCESSES;
    return NULL;
}

static struct cb_error *take(void *context, const struct cb_stretch *stretch)
{
    struct cb_flow_sink *flow = context;
    if (!stretch->batch->has_marks && !flow->open_count)
        return NULL;
    struct cb_flow_thread *thread = cb_map_get(&flow->threads, stretch->thread->tid, 0);
    if (!thread) {
        CB_AUTO_FREE struct cb_flow_thread *made = calloc(1, sizeof(*made));
        CB_TRY_ALLOC(made && cb_map_put(&flow->threads, stretch->thread->tid, 0, made));
        thread = CB_TAKE(made);
        thread->weight = 1;
    }
    if (!stretch->batch->has_marks && (!thread->open || thread->open->is_full))
        return NULL;
    for (size_t i = 0; i < stretch->counted_count; i++) {
        struct cb_access record = stretch->counted[i];
        uint32_t id = cb_access_point(record.info);
        if (!cb_is_mark(record.info))
            CB_TRY(thread->open ? add_access(flow, thread, stretch, record) : NULL);
        else if (id == CB_UNCOUNTED_POINT)
            CB_TRY(take_excerpt_mark(flow, thread, stretch, record));
        else if (id < stretch->point_count)
            CB_TRY(take_block_mark(flow, thread, stretch, id));
    }
    return NULL;
}

static struct cb_error *bypass(void *context, const struct cb_stretch *stores)
{
    struct cb_flow_sink *flow = context;
    struct cb_flow_thread *thread =
        flow->open_count ? cb_map_get(&flow->threads, stores->thread->tid, 0) : NULL;
    for (size_t i = 0; thread && thread->open && i < stores->count; i++)
        CB_TRY(add_access(flow, thread, stores, stores->accesses[i]));
    return NULL;
}

static struct cb_error *end_thread(void *context, uint32_t pid, uint32_t tid)
{
    (void)pid;
    struct cb_flow_sink *flow = context;
    CB_AUTO_FREE struct cb_flow_thread *thread = cb_map_remove(&flow->threads, tid, 0);
    return thread ? close_excerpt(flow, thread) : NULL;
}

/** The basic blocks stay, since memos point to them. */
static void reset(void *context)
{
    struct cb_flow_sink *flow = context;
    cb_map_for_each (entry, &flow->threads) {
        struct cb_flow_thread *thread = entry->value;
        drop_excerpt(flow, thread);
        *thread = (struct cb_flow_thread){.weight = thread->weight, .stratum = thread->stratum};
    }
    flow->strokes = flow->stroke_variance = 0;
    cb_excerpt_pool_deinit(&flow->pool);
    cb_map_for_each (entry, &flow->graph.blocks)
        ((struct cb_run_block *)entry->value)->executions = 0;
    cb_map_for_each (entry, &flow->graph.edges) {
        struct cb_run_edge *edge = entry->value;
        edge->executions = edge->mispredictions = 0;
    }
}

static void destroy(void *context)
{
    struct cb_flow_sink *flow = context;
    cb_map_for_each (entry, &flow->threads)
        drop_excerpt(flow, entry->value);
    cb_map_free_values(&flow->threads);
    cb_excerpt_pool_deinit(&flow->pool);
    cb_run_graph_deinit(&flow->graph);
    cb_vector_deinit(&flow->blocks);
    free(flow);
}

struct cb_error *cb_add_flow_sink(const struct cb_sim_options *options,
                                  struct cb_follower *follower)
{
    if (!options->follows_flow)
        return NULL;
    struct cb_flow_sink *flow = calloc(1, sizeof(*flow));
    CB_TRY_ALLOC(flow);
    flow->line_bits = options->geometry.units->line_bits;
    flow->counter = (struct cb_counter){flow, .reset = reset, .publish = cb_publish_flow,
                                        .write = cb_write_flow};
    struct cb_sink sink = {flow,
                           sizeof(struct cb_run_block *),
                           take,
                           .end_thread = end_thread,
                           .destroy = destroy,
                           .bypass = bypass,
                           .warm_up = 1};
    return cb_follower_add_sink(follower, sink, &flow->counter);
}
