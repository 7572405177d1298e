/* SPDX-License-Identifier: MIT */
#include "analyze/time/analysis.h"

#include "profile/query.h"

void cb_time_analysis_destroy(struct cb_time_analysis *analysis)
{
    if (!analysis)
        return;
    cb_vector_for_each (loop, &analysis->loops) {
        cb_round_deinit(&loop->round);
        cb_vector_deinit(&loop->bounds.cycle);
    }
    cb_vector_deinit(&analysis->loops);
    cb_time_model_deinit(&analysis->model);
    free(analysis);
}

static void analysis_cleanup(struct cb_time_analysis **analysis)
{
    cb_time_analysis_destroy(*analysis);
}

static struct cb_error *take_loop(struct cb_result *result, void *context)
{
    struct cb_hot_loop *loop = context;
    loop->place = cb_result_place(result);
    loop->text = cb_result_text(result, NULL);
    loop->address = cb_result_number(result);
    double entries = cb_result_real(result);
    loop->rounds_per_entry = loop->region.executions / CB_MAX(entries, 1);
    return NULL;
}

static void count_mix(const struct cb_time_model *model, struct cb_hot_loop *loop)
{
    cb_vector_for_each (block, &model->blocks) {
        if (block->region != loop->modelled || !block->instructions)
            continue;
        double times = block->row.executions / loop->region.executions;
        for (size_t i = 0; i < block->row.instructions; i++)
            loop->mix[block->instructions[i].generic.class] += times;
    }
}

static struct cb_error *study_loop(const struct cb_time_model *model, struct cb_hot_loop *loop)
{
    CB_TRY(cb_query(model->profile,
                    "SELECT k.module, k.function, k.file, k.line, k.text, k.address,"
                    " (SELECT total(e.executions) FROM edge e JOIN basic_block a ON a.id = source"
                    " JOIN basic_block b ON b.id = target JOIN location f ON f.id = a.location"
                    " JOIN location t ON t.id = b.location WHERE t.loop = ?1 AND f.loop IS k.parent"
                    " AND coalesce(f.routine, f.function) IS coalesce(t.routine, t.function))"
                    " FROM loop k WHERE id = ?1",
                    &loop->region.loop, 1, take_loop, loop));
    count_mix(model, loop);
    cb_map_for_each (entry, &model->accessors) {
        const struct cb_accessor *accessor = entry->value;
        if (accessor->region == loop->modelled)
            loop->streams = CB_MAX(loop->streams, accessor->streams);
    }
    CB_TRY(cb_round_init(model, loop->modelled, &loop->round));
    return loop->round.instructions.count
               ? cb_find_bounds(model->machine, &loop->round, &loop->bounds)
               : NULL;
}

static int compare_loops(const void *left, const void *right)
{
    const struct cb_timed_region *a = left, *b = right;
    return CB_COMPARE(cb_region_cycles(b), cb_region_cycles(a)) ?: CB_COMPARE(a->loop, b->loop);
}

static struct cb_error *find_hot_loops(struct cb_time_analysis *analysis)
{
    cb_map_for_each (entry, &analysis->model.regions) {
        const struct cb_timed_region *region = entry->value;
        analysis->region_cycles += cb_region_cycles(region);
        analysis->waiting += region->waiting;
        if (region->loop && region->code > 0 &&
            cb_region_cycles(region) >= CB_HOT_LOOP_SHARE * analysis->cycles)
            CB_TRY_ALLOC(cb_vector_push(&analysis->loops,
                                        (struct cb_hot_loop){*region, .modelled = region}));
    }
    cb_vector_sort(&analysis->loops, compare_loops);
    cb_vector_for_each (loop, &analysis->loops)
        CB_TRY(study_loop(&analysis->model, loop));
    return NULL;
}

struct cb_error *cb_time_analysis_create(struct cb_profile *profile, struct cb_time_analysis **ret)
{
    *ret = NULL;
    double seconds;
    CB_TRY(cb_profile_seconds(profile, &seconds));
    if (profile->selection || !(seconds > 0) || !cb_is_simulated(profile))
        return NULL;
    struct cb_machine machine;
    struct cb_error *error = cb_parse_machine(profile->run.machine, &machine);
    if (error)
        return cb_error_wrap(error, "%s is damaged: its machine", profile->name);
    CB_CLEANUP(analysis_cleanup) struct cb_time_analysis *analysis = calloc(1, sizeof(*analysis));
    CB_TRY_ALLOC(analysis);
    analysis->cycles = seconds * (double)profile->run.hertz;
    int64_t unseen = 0;
    CB_TRY(cb_count_unseen_cycles(profile, &unseen));
    analysis->unseen = (double)unseen;
    CB_TRY(cb_time_model_init(profile, &machine, &analysis->model));
    CB_TRY(cb_price_code(&analysis->model));
    CB_TRY(cb_price_misses(&analysis->model));
    cb_sum_regions(&analysis->model);
    cb_map_for_each (entry, &analysis->model.accessors) {
        struct cb_accessor *accessor = entry->value;
        memcpy(accessor->real_prices, accessor->prices, sizeof(accessor->prices));
    }
    CB_TRY(find_hot_loops(analysis));
    *ret = CB_TAKE(analysis);
    return NULL;
}

const struct cb_hot_loop *cb_hot_loop_of(const struct cb_time_analysis *analysis,
                                         const struct cb_accessor *accessor)
{
    cb_vector_for_each (loop, &analysis->loops) {
        if (loop->modelled == accessor->region)
            return loop;
    }
    return NULL;
}

static double line_bytes(const struct cb_time_model *model)
{
    return (double)(1u << model->geometry.units->line_bits);
}

double cb_needed_bandwidth(const struct cb_time_analysis *analysis, const struct cb_hot_loop *loop,
                           unsigned supplier)
{
    const struct cb_time_model *model = &analysis->model;
    double lines = 0;
    for (unsigned i = supplier; i <= cb_memory_supplier(model); i++)
        lines += loop->region.served[i];
    return lines * line_bytes(model) * model->machine->ghz /
           (loop->region.code + loop->region.branches);
}

double cb_supplied_bandwidth(const struct cb_time_analysis *analysis, unsigned supplier)
{
    const struct cb_time_model *model = &analysis->model;
    return line_bytes(model) * model->machine->ghz / model->costs[supplier].read;
}
