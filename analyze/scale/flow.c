/* SPDX-License-Identifier: MIT */
/* Each size may have a build of its own, so the code is matched and fitted by source loop. */
#include "analyze/scale/flow.h"

#include "profile/query.h"

#define SOURCE_LOOP                                                                                \
    "printf('%s %s %d', coalesce(k.function, l.function), k.file, coalesce(k.line, k.address))"
#define FROM_BLOCKS                                                                                \
    " FROM basic_block b JOIN location l ON l.id = b.location LEFT JOIN loop k ON k.id = l.loop"

struct fitted_code {
    /** By input. */
    double instructions[CB_MAX_SIZES];
    double growth;
};

struct scaling {
    const struct cb_scale_request *request;
    size_t input;
    struct cb_arena arena;
    /** By a hash of SOURCE_LOOP. */
    struct cb_map codes;
    /** By the id of a basic block. */
    CB_VECTOR(double) growths;
    double usual_growth;
};

static void scaling_deinit(struct scaling *scaling)
{
    cb_arena_deinit(&scaling->arena);
    cb_map_deinit(&scaling->codes);
    cb_vector_deinit(&scaling->growths);
}

static struct cb_error *take_instructions(struct cb_result *result, void *context)
{
    struct scaling *scaling = context;
    struct fitted_code *code =
        cb_map_obtain(&scaling->codes, cb_hash_string(cb_result_text(result, "")), 0,
                      &scaling->arena, sizeof(*code));
    CB_TRY_ALLOC(code);
    code->instructions[scaling->input] = cb_result_real(result);
    return NULL;
}

static double fit(const struct scaling *scaling, const struct fitted_code *code)
{
    size_t count = scaling->request->count;
    for (size_t i = 0; i < count; i++) {
        if (!(code->instructions[i] > 0))
            return scaling->usual_growth;
    }
    return cb_scale_count(scaling->request, code->instructions) / code->instructions[count - 1];
}

static struct cb_error *take_block(struct cb_result *result, void *context)
{
    struct scaling *scaling = context;
    int64_t id = cb_result_number(result);
    struct fitted_code *code =
        cb_map_get(&scaling->codes, cb_hash_string(cb_result_text(result, "")), 0);
    code->growth = code->growth > 0 ? code->growth : fit(scaling, code);
    scaling->growths.items[id] = code->growth;
    return NULL;
}

struct cb_error *cb_scale_flow(const struct cb_scale_request *request, double usual_growth)
{
    CB_CLEANUP(scaling_deinit) struct scaling scaling = {request, .usual_growth = usual_growth};
    for (; scaling.input < request->count; scaling.input++)
        CB_TRY(cb_query(request->inputs[scaling.input]->profile,
                        "SELECT " SOURCE_LOOP ", total(executions * instructions)" FROM_BLOCKS
                        " GROUP BY 1",
                        NULL, 0, take_instructions, &scaling));
    struct cb_profile *profile = request->inputs[request->count - 1]->profile;
    int64_t count = 0;
    CB_TRY(cb_query_number(profile, "SELECT count(*) FROM basic_block", NULL, 0, &count));
    for (int64_t id = 0; id < count; id++)
        CB_TRY_ALLOC(cb_vector_push(&scaling.growths, usual_growth));
    CB_TRY(
        cb_query(profile, "SELECT b.id, " SOURCE_LOOP FROM_BLOCKS, NULL, 0, take_block, &scaling));
    for (int id = 0; id < count; id++) {
        double growth = CB_MIN(scaling.growths.items[id], CB_MOST_SCALED);
        CB_TRY(cb_execute_format(
            profile,
            "UPDATE basic_block SET executions = min(executions * %!.15g, 1e30) WHERE id = %d;"
            "UPDATE edge SET executions = min(executions * %!.15g, 1e30),"
            " mispredictions = min(mispredictions * %!.15g, 1e30) WHERE source = %d",
            growth, id, growth, growth, id));
    }
    return NULL;
}
