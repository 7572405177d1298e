/* SPDX-License-Identifier: MIT */
/* Reads what the time model needs from a profile. */
#include "analyze/time/model.h"

#include "analyze/time/pipeline.h"
#include "profile/levels.h"
#include "profile/query.h"
#include "profile/rows.h"

#define SUMMAND(member) ((int)(offsetof(struct cb_miss_sums, member) / sizeof(double)))

void cb_time_model_deinit(struct cb_time_model *model)
{
    cb_vector_for_each (timed, &model->excerpts)
        cb_excerpt_deinit(&timed->excerpt);
    cb_vector_deinit(&model->excerpts);
    cb_vector_deinit(&model->summands);
    cb_vector_deinit(&model->blocks);
    cb_map_deinit(&model->accessors);
    cb_map_deinit(&model->regions);
    cb_arena_deinit(&model->arena);
    cb_pipeline_destroy(model->pipeline);
}

/** The caches may have more levels than the machine, or fewer. The last supplier is memory. */
static void find_costs(struct cb_time_model *model)
{
    const struct cb_machine *machine = model->machine;
    double line = (double)(1u << model->geometry.units->line_bits) * machine->ghz;
    for (unsigned i = 0; i <= cb_memory_supplier(model); i++) {
        unsigned furthest = machine->level_count - (i == cb_memory_supplier(model) ? 1 : 2);
        const struct cb_level_cost *level =
            &machine->levels[i == cb_memory_supplier(model) ? furthest : CB_MIN(i, furthest)];
        double latency = level->latency_ns * machine->ghz;
        model->costs[i] = (struct cb_supply_cost){latency,
                                                  latency / level->overlap,
                                                  latency / level->store_overlap,
                                                  latency / level->stride_overlap,
                                                  line / level->read_bandwidth,
                                                  line / level->write_bandwidth};
    }
    struct cb_supply_cost *shared = &model->costs[CB_OTHER_CORE];
    shared->latency = machine->shared_line_ns * machine->ghz;
    shared->loaded = shared->stored = shared->strided = shared->read = shared->written =
        shared->latency / machine->levels[machine->level_count - 1].overlap;
}

static int summand_of(struct cb_time_model *model, const struct cb_metric *metric)
{
    const struct cb_shape *shape = cb_shape_of_metric(&model->geometry, metric);
    unsigned unit = shape ? shape - model->geometry.units : CB_MAX_UNITS;
    model->has_walks |= metric->unit == CB_UNIT_WALKS;
    if (metric->unit == CB_UNIT_WALKS)
        return SUMMAND(walks);
    if (metric->unit == CB_UNIT_TRUE_SHARING || metric->unit == CB_UNIT_FALSE_SHARING)
        return unit ? -1 : SUMMAND(sharing);
    if (!shape || (metric->unit != CB_UNIT_MISSES && metric->unit != CB_UNIT_SOFTWARE_PREFETCHES))
        return -1;
    model->has_tlb |= unit == model->geometry.level_count;
    return unit < model->geometry.level_count ? SUMMAND(misses) + (int)unit : SUMMAND(tlb_misses);
}

static struct cb_error *read_metrics(struct cb_time_model *model)
{
    CB_AUTO_VECTOR(struct cb_metric) metrics = {0};
    CB_TRY(cb_read_rows(model->profile, "id", &metrics));
    cb_vector_for_each (metric, &metrics)
        CB_TRY_ALLOC(cb_vector_push(&model->summands, summand_of(model, metric)));
    return NULL;
}

void cb_add_misses(const struct cb_time_model *model, int64_t metric, double value,
                   struct cb_miss_sums *sums)
{
    if ((uint64_t)metric < model->summands.count && model->summands.items[metric] >= 0)
        ((double *)sums)[model->summands.items[metric]] += value;
}

void cb_find_suppliers(const struct cb_time_model *model, const struct cb_miss_sums *sums,
                       double ret[CB_SUPPLIERS])
{
    memset(ret, 0, CB_SUPPLIERS * sizeof(*ret));
    double further = 0, shared = sums->sharing;
    for (unsigned level = model->geometry.level_count; level--;) {
        ret[level] = CB_MAX(sums->misses[level] - further, 0);
        further += ret[level];
    }
    /* The simulator finds another core's line in the last level. */
    for (unsigned level = cb_memory_supplier(model); level--;) {
        double taken = CB_MIN(ret[level], shared);
        ret[level] -= taken;
        ret[CB_OTHER_CORE] += taken;
        shared -= taken;
    }
    /* A simulated TLB may be a first level, whose misses are seldom walks; or have huge pages. */
    ret[CB_PAGE_TABLE] = !model->has_tlb    ? sums->walks
                         : model->has_walks ? CB_MIN(sums->walks, sums->tlb_misses)
                                            : CB_MIN(further, sums->tlb_misses);
}

struct loading {
    struct cb_time_model *model;
    /** Accessors by module and address, basic blocks by key, and cb_miss_sums by location. */
    struct cb_map accessors, blocks, sums;
};

static void loading_deinit(struct loading *loading)
{
    cb_map_deinit(&loading->accessors);
    cb_map_deinit(&loading->blocks);
    cb_map_deinit(&loading->sums);
}

#define REGION_COLUMNS "l.loop, l.module, l.function"

/** Null if memory ran out. */
static struct cb_timed_region *take_region(struct cb_time_model *model, struct cb_result *result)
{
    int64_t loop = cb_result_number(result);
    uint64_t module = cb_hash_string(cb_result_text(result, ""));
    uint64_t function = cb_hash_add(module, cb_hash_string(cb_result_text(result, "")));
    struct cb_timed_region *region =
        cb_map_obtain(&model->regions, loop, loop ? 0 : function, &model->arena, sizeof(*region));
    if (region)
        region->loop = loop;
    return region;
}

static struct cb_error *take_misses(struct cb_result *result, void *context)
{
    struct loading *loading = context;
    struct cb_time_model *model = loading->model;
    int64_t location = cb_result_number(result), metric = cb_result_number(result);
    struct cb_miss_sums *sums =
        cb_map_obtain(&loading->sums, location, 0, &model->arena, sizeof(*sums));
    struct cb_accessor *accessor =
        cb_map_obtain(&model->accessors, location, 0, &model->arena, sizeof(*accessor));
    CB_TRY_ALLOC(sums && accessor);
    cb_add_misses(model, metric, cb_result_real(result), sums);
    uint64_t bytes = cb_result_number(result);
    accessor->location = location;
    accessor->object_bytes = CB_MAX(accessor->object_bytes, bytes);
    return NULL;
}

static struct cb_error *take_accessor(struct cb_result *result, void *context)
{
    struct loading *loading = context;
    int64_t location = cb_result_number(result);
    struct cb_accessor *accessor = cb_map_get(&loading->model->accessors, location, 0);
    if (!accessor)
        return NULL;
    cb_find_suppliers(loading->model, cb_map_get(&loading->sums, location, 0), accessor->served);
    accessor->chases = cb_result_number(result);
    accessor->writes = cb_result_number(result);
    uint64_t module = cb_hash_string(cb_result_text(result, ""));
    CB_TRY_ALLOC(cb_map_put(&loading->accessors, module, cb_result_number(result), accessor));
    CB_TRY_ALLOC(accessor->region = take_region(loading->model, result));
    return NULL;
}

static struct cb_error *take_regular(struct cb_result *result, void *context)
{
    struct cb_time_model *model = context;
    struct cb_accessor *accessor = cb_map_get(&model->accessors, cb_result_number(result), 0);
    if (accessor)
        accessor->is_regular = true;
    return NULL;
}

static struct cb_error *read_accessors(struct loading *loading)
{
    struct cb_profile *profile = loading->model->profile;
    CB_TRY(cb_query(
        profile,
        "SELECT " CB_SQL_INSTRUCTION ", c.metric, c.value, o.bytes FROM (SELECT metric,"
        " object, location, total(value) AS value FROM count WHERE metric IN " CB_SQL_PRICED_METRICS
        " GROUP BY 1, 2, 3) c"
        " JOIN location l ON l.id = c.location JOIN object o ON o.id = c.object"
        " WHERE" CB_SQL_WITHOUT_HUGE_WALKS,
        &(int64_t){loading->model->machine->huge_page_size}, 1, take_misses, loading));
    CB_TRY(cb_query(
        profile,
        "SELECT l.id, l.chases, l.access IS NOT 'read', l.module, l.address, " REGION_COLUMNS
        " FROM location l WHERE l.instruction IS NULL",
        NULL, 0, take_accessor, loading));
    return cb_query(
        profile,
        "SELECT " CB_SQL_INSTRUCTION " FROM stride JOIN location l ON l.id = location"
        " GROUP BY 1 HAVING 2 * total(max(near, iif(stride BETWEEN -?1 AND ?1, regular, 0)))"
        " > total(steps)",
        &(int64_t){loading->model->machine->longest_stride}, 1, take_regular, loading->model);
}

static struct cb_error *take_block(struct cb_result *result, void *context)
{
    struct cb_time_model *model = context;
    struct cb_timed_block *block = &model->blocks.items[cb_result_number(result)];
    CB_TRY_ALLOC(block->region = take_region(model, result));
    block->mispredictions = cb_result_real(result);
    block->region->executions = CB_MAX(block->region->executions, block->row.executions);
    return NULL;
}

static struct cb_error *refuse(const struct cb_time_model *model)
{
    return cb_error_create("%s is damaged: its excerpts do not fit its basic blocks",
                           model->profile->name);
}

/** The place of a basic block, for finding the accessors among its instructions. */
struct block_place {
    uint64_t module, address;
};

static struct cb_error *take_place(struct cb_result *result, void *places)
{
    struct block_place *place = (struct block_place *)places + cb_result_number(result);
    place->module = cb_hash_string(cb_result_text(result, ""));
    place->address = cb_result_number(result);
    return NULL;
}

static struct cb_error *read_instructions(struct loading *loading)
{
    struct cb_time_model *model = loading->model;
    CB_AUTO_FREE struct block_place *places = calloc(model->blocks.count + 1, sizeof(*places));
    CB_TRY_ALLOC(places);
    CB_TRY(cb_query(
        model->profile,
        "SELECT b.id, module, address FROM basic_block b JOIN location l ON l.id = location", NULL,
        0, take_place, places));
    CB_AUTO_VECTOR(struct cb_profile_instruction) rows = {0};
    CB_TRY(cb_read_rows(model->profile, "basic_block, offset", &rows));
    for (size_t first = 0; first < rows.count;) {
        uint32_t id = rows.items[first].basic_block;
        struct cb_timed_block *block = &model->blocks.items[id];
        size_t count = block->row.instructions;
        if (first + count > rows.count || rows.items[first + count - 1].basic_block != id)
            return refuse(model);
        CB_TRY_ALLOC(block->instructions =
                         cb_arena_alloc(&model->arena, count * sizeof(*block->instructions)));
        for (size_t i = 0; i < count; i++) {
            struct cb_generic_instruction generic = rows.items[first++].generic;
            block->instructions[i] = (struct cb_timed_instruction){
                generic, .accessor = cb_map_get(&loading->accessors, places[id].module,
                                                places[id].address + generic.offset)};
        }
        CB_TRY_ALLOC(cb_map_put(&loading->blocks, block->row.key, 0, block));
    }
    return NULL;
}

/** How long a thread spins under the tracer says nothing of how long it would without. */
static void leave_out_spins(struct cb_time_model *model)
{
    cb_vector_for_each (block, &model->blocks) {
        for (size_t i = 0; block->instructions && i < block->row.instructions; i++)
            block->region->spins |=
                block->region->loop && block->instructions[i].generic.class == CB_CLASS_PAUSE;
    }
    cb_vector_for_each (block, &model->blocks) {
        model->has_spins |= block->region->spins;
        if (block->region->spins)
            block->row.executions = block->mispredictions = 0;
    }
}

static struct cb_error *read_blocks(struct loading *loading)
{
    struct cb_time_model *model = loading->model;
    CB_AUTO_VECTOR(struct cb_profile_basic_block) rows = {0};
    CB_TRY(cb_read_rows(model->profile, "id", &rows));
    cb_vector_for_each (row, &rows)
        CB_TRY_ALLOC(cb_vector_push(&model->blocks, (struct cb_timed_block){.row = *row}));
    CB_TRY(cb_query(model->profile,
                    "SELECT b.id, " REGION_COLUMNS
                    ", (SELECT total(mispredictions) FROM edge WHERE source = b.id)"
                    " FROM basic_block b LEFT JOIN location l ON l.id = b.location",
                    NULL, 0, take_block, model));
    return read_instructions(loading);
}

static struct cb_error *link_excerpt(struct loading *loading, struct cb_timed_excerpt *timed)
{
    struct cb_time_model *model = loading->model;
    const struct cb_excerpt *excerpt = &timed->excerpt;
    CB_TRY_ALLOC(timed->blocks =
                     cb_arena_alloc(&model->arena, (excerpt->steps.count + 1) * sizeof(void *)));
    const struct cb_excerpt_access *access = excerpt->accesses.items;
    for (size_t i = 0; i < excerpt->steps.count; i++) {
        const struct cb_excerpt_step *step = &excerpt->steps.items[i];
        struct cb_timed_block *block = timed->blocks[i] =
            cb_map_get(&loading->blocks, step->key, 0);
        if (!block)
            return refuse(model);
        block->steps++;
        block->taken += step->is_taken != 0;
        for (unsigned left = step->access_count, position = 0; left; left--) {
            if (access->position < position || access->position >= block->row.instructions)
                return refuse(model);
            position = access++->position;
        }
    }
    return NULL;
}

static struct cb_error *read_excerpts(struct loading *loading)
{
    struct cb_time_model *model = loading->model;
    CB_AUTO_VECTOR(struct cb_profile_excerpt) rows = {0};
    CB_TRY(cb_read_rows(model->profile, "number", &rows));
    if (rows.count > CB_MOST_EXCERPTS)
        return refuse(model);
    cb_vector_for_each (row, &rows) {
        CB_TRY_ALLOC(cb_vector_push(&model->excerpts, (struct cb_timed_excerpt){0}));
        struct cb_timed_excerpt *timed = &model->excerpts.items[model->excerpts.count - 1];
        struct cb_error *error = cb_decode_excerpt(row->steps, &timed->excerpt);
        if (error)
            return cb_error_wrap(error, "%s is damaged", model->profile->name);
        CB_TRY(link_excerpt(loading, timed));
    }
    return NULL;
}

struct cb_error *cb_time_model_init(struct cb_profile *profile, const struct cb_machine *machine,
                                    struct cb_time_model *ret)
{
    ret->profile = profile;
    CB_TRY_ALLOC(ret->machine = cb_arena_new(&ret->arena, struct cb_machine));
    *ret->machine = *machine;
    ret->geometry = cb_profile_geometry(profile);
    if (ret->geometry.level_count < 2)
        return cb_error_create("time is estimated only for caches of two levels or more");
    find_costs(ret);
    CB_CLEANUP(loading_deinit) struct loading loading = {.model = ret};
    CB_TRY(read_metrics(ret));
    CB_TRY(read_accessors(&loading));
    CB_TRY(read_blocks(&loading));
    leave_out_spins(ret);
    CB_TRY(read_excerpts(&loading));
    CB_TRY(cb_survey_accessors(ret));
    CB_TRY_ALLOC(!ret->excerpts.count || (ret->pipeline = cb_pipeline_create(ret)));
    return NULL;
}
