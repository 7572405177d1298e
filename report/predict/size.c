/* SPDX-License-Identifier: MIT */
#include "report/predict/size.h"

#include <math.h>

#include "analyze/scale/coverage.h"
#include "analyze/scale/flow.h"
#include "analyze/scale/objects.h"
#include "analyze/scale/trials.h"
#include "base/caches/geometry.h"
#include "base/text.h"
#include "profile/files/gather.h"
#include "report/predict/formulas.h"
#include "report/predict/operands.h"

/** How far beyond the inputs, as a factor, a size may be without a warning. */
#define MOST_ABOVE 4.0
#define MOST_BELOW 2.0
#define NOTABLE_SHARE 0.1

_Static_assert(CB_MAX_UNITS <= CB_MAX_FORECAST_LEVELS, "a forecast has room for every level");

void cb_size_prediction_deinit(struct cb_size_prediction *sized)
{
    for (size_t i = 0; i < CB_MAX_SIZES; i++)
        cb_scale_input_deinit(&sized->inputs[i]);
    cb_forecast_deinit(&sized->forecast);
    cb_withholding_deinit(&sized->withholding);
    cb_vector_deinit(&sized->withheld);
    cb_vector_deinit(&sized->sizes);
    cb_vector_deinit(&sized->warnings);
}

static const char *format_size(const struct cb_scale_request *request, struct cb_size size)
{
    return cb_format_size(&request->basis.parameters, size);
}

/** As SIZE:PROFILE, for any working folder. */
static const char *format_absolute(const struct cb_scale_request *request,
                                   struct cb_sized_operand operand)
{
    CB_AUTO_FREE char *folder = *operand.path == '/' ? NULL : getcwd(NULL, 0);
    return cb_format("%s:%s%s%s", format_size(request, operand.size), folder ?: "",
                     folder ? "/" : "", operand.path);
}

static struct cb_error *add_terms(const char *terms, struct cb_basis *basis)
{
    for (const char *next = terms; next;) {
        const char *comma = strchrnul(next, ',');
        struct cb_error *error = cb_basis_add(basis, cb_format("%.*s", (int)(comma - next), next));
        if (error)
            return cb_error_wrap(error, "--term");
        next = *comma ? comma + 1 : NULL;
    }
    return NULL;
}

static struct cb_error *open_input(const struct cb_frontend *frontend,
                                   struct cb_sized_operand operand, struct cb_scale_input *ret)
{
    ret->size = operand.size;
    CB_TRY(
        cb_open_profiles(frontend, &operand.path, 1, (struct cb_merge_options){0}, &ret->profile));
    CB_TRY(cb_check_predictable(ret->profile, NULL, 0));
    if (*ret->profile->run.size)
        return cb_error_create("%s is itself predicted for a size; give only profiles of runs",
                               operand.path);
    return cb_scale_input_init(ret);
}

struct cb_error *cb_size_prediction_open(struct cb_size_prediction *sized, const char *size,
                                         const char *terms, char **operands, size_t count)
{
    struct cb_scale_request *request = &sized->request;
    struct cb_sized_operands parsed = {0};
    CB_TRY(cb_parse_sized_operands(size, operands, count, &parsed));
    request->size = parsed.wanted;
    request->basis = cb_default_basis(parsed.parameters);
    sized->terms = terms;
    CB_TRY(add_terms(terms, &request->basis));
    sized->files = "";
    for (; request->count < count; request->count++) {
        struct cb_sized_operand operand = parsed.items[request->count];
        sized->files = cb_format("%s%s\n", sized->files, format_absolute(request, operand));
        CB_TRY(open_input(sized->frontend, operand, &sized->inputs[request->count]));
        request->inputs[request->count] = &sized->inputs[request->count];
    }
    for (size_t i = 0; i + 1 < count; i++)
        CB_TRY(cb_check_same_kind(&sized->inputs[i], &sized->inputs[count - 1]));
    return NULL;
}

struct cb_error *cb_size_prediction_reopen(struct cb_size_prediction *sized,
                                           const struct cb_profile *earlier)
{
    const char *size = earlier->run.size, *terms = earlier->run.size_terms;
    CB_AUTO_VECTOR(char *) operands = {0};
    char *rest = (char *)cb_format("%s", earlier->run.size_files);
    for (char *line; (line = strsep(&rest, "\n")) && rest;)
        CB_TRY_ALLOC(cb_vector_push(&operands, line));
    if (!operands.count)
        return cb_error_create("%s is predicted for size %s, and other caches can only be checked "
                               "against its inputs; give --size %s and those: %s",
                               earlier->name, size, size, earlier->run.size_inputs);
    struct cb_error *error =
        cb_size_prediction_open(sized, size, *terms ? terms : NULL, operands.items, operands.count);
    return error ? cb_error_wrap(error, "%s is predicted for size %s, and needs its inputs",
                                 earlier->name, size)
                 : NULL;
}

static void warn_of_range(struct cb_size_prediction *sized, const struct cb_size_range *range,
                          size_t parameter)
{
    const struct cb_parameters *parameters = &sized->request.basis.parameters;
    const char *name = parameters->names[parameter];
    double wanted = sized->request.size.of[parameter], largest = range->most.of[parameter];
    bool is_alone = parameters->count == 1;
    const char *size = is_alone ? format_size(&sized->request, sized->request.size)
                                : cb_format("%s=%.15g", name, wanted);
    if (range->distinct[parameter] == CB_LEAST_VALUES)
        cb_text_push(&sized->warnings,
                     cb_format("Three %s allow only formulas of two terms%s, and can hardly test "
                               "them. Add a fourth and a fifth.",
                               is_alone ? "sizes" : cb_format("values of %s", name),
                               is_alone ? "" : " in it"));
    if (wanted > largest * MOST_ABOVE)
        cb_text_push(&sized->warnings,
                     cb_format("Size %s is far beyond the inputs, at %.4g times the largest: small "
                               "errors in the formulas grow with the size.",
                               size, wanted / largest));
    if (wanted < range->least.of[parameter] / MOST_BELOW)
        cb_text_push(
            &sized->warnings,
            cb_format("Size %s is far below the inputs, where the formulas need not hold.", size));
}

/** The nearest earlier input that is larger in no parameter, or else the input itself. */
static const struct cb_scale_input *find_smaller(const struct cb_scale_request *request,
                                                 size_t index)
{
    for (size_t i = index; i--;) {
        if (cb_size_is_within(request->inputs[i]->size, request->inputs[index]->size))
            return request->inputs[i];
    }
    return request->inputs[index];
}

static void warn_of_inputs(struct cb_size_prediction *sized)
{
    const struct cb_scale_request *request = &sized->request;
    struct cb_sizes sizes = cb_sizes_of(request);
    struct cb_size_range range = cb_range_of_sizes(sizes.values, sizes.count);
    for (size_t p = 0; p < request->basis.parameters.count; p++)
        warn_of_range(sized, &range, p);
    for (size_t i = 0; i < request->count; i++) {
        const struct cb_profile *profile = request->inputs[i]->profile;
        if (profile->run.state != CB_STATE_COMPLETE)
            cb_text_push(&sized->warnings,
                         cb_format("%s covers only a part of its run.", profile->name));
        const struct cb_profile *smaller = find_smaller(request, i)->profile;
        if (profile->run.accesses < smaller->run.accesses)
            cb_text_push(&sized->warnings,
                         cb_format("%s has fewer accesses than %s, whose size is smaller. Check "
                                   "the sizes, and that both were built and run alike.",
                                   profile->name, smaller->name));
    }
}

/** Collisions get a note, since reuse distances, curves and advice do not show them. */
static void note_collisions(struct cb_size_prediction *sized)
{
    const struct cb_forecast *forecast = &sized->forecast;
    for (size_t level = 0; level < forecast->level_count; level++) {
        const struct cb_figure *all =
            &forecast->figures[level][cb_largest_input(forecast)->objects.count];
        if (sized->withholding.is_withheld[level] || all->colliding <= NOTABLE_SHARE * all->misses)
            continue;
        cb_text_push(&sized->warnings,
                     cb_format("At this size, arrays that one loop goes through fall in the same "
                               "sets of %s, which causes %s of its misses. Padding each array, or "
                               "a slightly different size, avoids that.",
                               forecast->levels[level].name,
                               cb_format_share(all->colliding / all->misses)));
    }
}

static void scale_objects(struct cb_size_prediction *sized)
{
    const struct cb_scale_request *request = &sized->request;
    cb_vector_for_each (object, &request->inputs[request->count - 1]->objects) {
        uint64_t values[CB_OBJECT_MEASURES];
        for (int i = 0; i <= CB_OBJECT_ALLOCATED; i++) {
            struct cb_formula formula = cb_fit_measure(request, object, i);
            values[i] = cb_whole_number(cb_formula_at(&formula, request->size));
        }
        cb_text_push(&sized->sizes, (struct cb_object_size){object->id, values[CB_OBJECT_BYTES],
                                                            values[CB_OBJECT_BLOCKS],
                                                            values[CB_OBJECT_ALLOCATED]});
    }
}

static void describe(struct cb_size_prediction *sized)
{
    const struct cb_scale_request *request = &sized->request;
    const struct cb_scaled *scaled = &sized->forecast.scaled;
    const struct cb_run_description *small = &request->inputs[0]->profile->run;
    struct cb_run_description *run = &sized->run;
    *run = request->inputs[request->count - 1]->profile->run;
    run->accesses = cb_scale_total(request, scaled, small->accesses, run->accesses);
    run->all_accesses = cb_scale_total(request, scaled, small->all_accesses, run->all_accesses);
    run->instructions = cb_scale_total(request, scaled, small->instructions, run->instructions);
    const char *inputs = "";
    for (size_t i = 0; i < request->count; i++)
        inputs = cb_format("%s%s%s:%s", inputs, i ? ", " : "",
                           format_size(request, request->inputs[i]->size),
                           request->inputs[i]->profile->name);
    run->size = format_size(request, request->size);
    run->size_inputs = inputs;
    run->size_formulas = sized->formulas;
    run->size_files = sized->files;
    run->size_terms = sized->terms ?: "";
    run->withheld = cb_list_withheld(&sized->forecast, &sized->withholding);
    run->reuse_starts = "";
}

static void withhold_time(struct cb_size_prediction *sized, struct cb_prediction *prediction)
{
    for (size_t i = 0; prediction->machine && i < prediction->level_count; i++) {
        const char *name = prediction->levels[i].name;
        if (!sized->withholding.is_withheld[i])
            continue;
        if (strcmp(name, "TLB") == 0) {
            cb_text_push(&sized->warnings,
                         "Without the TLB's misses, the time leaves out page walks.");
        } else {
            cb_text_push(&sized->warnings,
                         cb_format("Without the misses of %s, the time is withheld too.", name));
            prediction->machine = NULL;
        }
    }
}

static void keep_what_passed(struct cb_size_prediction *sized, struct cb_prediction *prediction)
{
    size_t kept = 0, ranked = 0;
    for (size_t i = 0; i < prediction->level_count; i++) {
        if (sized->withholding.is_withheld[i])
            continue;
        /* In place of a level that is withheld, the nearest before it ranks, or the first after. */
        ranked = i <= prediction->ranked_level ? kept : ranked;
        sized->levels[kept] = prediction->levels[i];
        sized->misses[kept++] = sized->forecast.misses[i];
    }
    prediction->levels = sized->levels;
    prediction->level_count = kept;
    prediction->ranked_level = ranked;
    prediction->misses = sized->misses;
    const struct cb_scale_input *largest = cb_largest_input(&sized->forecast);
    cb_vector_for_each (failure, &sized->withholding.objects)
        cb_text_push(&sized->withheld, largest->objects.items[failure->object].id);
    prediction->withheld = sized->withheld.items;
    prediction->withheld_count = sized->withheld.count;
    /* Block sizes that no level has were not scaled. */
    prediction->withheld_blocks =
        sized->withholding.blocks | ~(sized->request.blocks | largest->line);
}

struct cb_error *cb_size_prediction_run(struct cb_size_prediction *sized,
                                        struct cb_prediction *prediction)
{
    struct cb_forecast *forecast = &sized->forecast;
    for (size_t i = 0; i < prediction->level_count; i++)
        sized->request.blocks |= prediction->levels[i].shape.block;
    *forecast = (struct cb_forecast){&sized->request, prediction->levels, prediction->level_count,
                                     .model = prediction->model};
    CB_TRY(cb_forecast_init(forecast));
    CB_TRY(cb_try_forecast(forecast));
    CB_TRY(cb_withholding_init(forecast, prediction->ranked_level, &sized->withholding));
    cb_explain_withholding(forecast, &sized->withholding, &sized->warnings);
    note_collisions(sized);
    warn_of_inputs(sized);
    withhold_time(sized, prediction);
    keep_what_passed(sized, prediction);
    if (!prediction->level_count)
        return NULL;
    scale_objects(sized);
    CB_TRY(cb_scale_strides(prediction->base, &sized->request, &forecast->scaled));
    sized->formulas = cb_format_formulas(forecast, &sized->withholding,
                                         prediction->levels[prediction->ranked_level].shape);
    describe(sized);
    CB_TRY(
        cb_scale_flow(&sized->request, (double)sized->run.instructions /
                                               (double)CB_MAX(prediction->base->run.instructions, 1)
                                           ?: 1));
    prediction->tables = &forecast->scaled.tables;
    prediction->other_run = &sized->run;
    prediction->sizes = sized->sizes.items;
    prediction->size_count = sized->sizes.count;
    prediction->notes = sized->warnings.items;
    prediction->note_count = sized->warnings.count;
    return NULL;
}
