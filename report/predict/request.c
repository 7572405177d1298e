/* SPDX-License-Identifier: MIT */
#include "report/predict/request.h"

#include "analyze/reuse/target.h"
#include "analyze/time/store.h"
#include "base/text.h"
#include "profile/files/gather.h"
#include "report/predict/operands.h"
#include "report/predict/size.h"
#include "report/summary.h"

static struct cb_error *print_ranking(struct cb_profile *profile, const char *name, FILE *out)
{
    struct cb_terminal terminal = cb_terminal_for(out, CB_COLOUR_AUTO);
    struct cb_summary summary = {profile, cb_profile_default_metric(profile), CB_DEFAULT_TOP,
                                 .with_curves = true};
    CB_TRY(cb_print_summary(&summary, &terminal));
    if (strcmp(name, "/dev/null") == 0)
        return NULL;
    fputc('\n', out);
    cb_print_paragraph(
        &terminal, CB_DIM,
        cb_format("Wrote %s. For more: cacheblame report%s", name, cb_profile_argument(name)));
    return NULL;
}

static bool is_input(const struct cb_frontend *frontend, const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && cb_is_among_files(&status, frontend->inputs);
}

/** One prediction after another must not push their measured profile out of FILE.old. */
static bool replaces_prediction(const struct cb_frontend *frontend, const char *path)
{
    if (!is_input(frontend, path) && !is_input(frontend, cb_format("%s" CB_OLD_SUFFIX, path)))
        return false;
    CB_CLEANUP(cb_profile_cleanup) struct cb_profile *earlier = NULL;
    cb_error_destroy(cb_profile_open_unchecked(path, &earlier));
    return earlier && cb_is_predicted(earlier);
}

/** The inputs are in memory by now, so the output may be one of them. */
static struct cb_error *store(const struct cb_predict_request *request, struct cb_profile *profile)
{
    CB_TRY(cb_text_error());
    const char *path = request->output ?: CB_DEFAULT_PROFILE;
    struct cb_output *output = NULL;
    /* A prediction can be made again from what was measured, so the next may replace it. */
    static const cb_file_list no_inputs;
    CB_TRY(replaces_prediction(request->frontend, path)
               ? cb_output_create(path, &no_inputs, false, &output)
               : cb_output_create(path, request->frontend->inputs, true, &output));
    struct cb_error *error = cb_profile_store(profile, output);
    if (!error && request->out)
        error = print_ranking(profile, cb_output_name(output), request->out);
    cb_output_destroy(output);
    return error;
}

static struct cb_error *deliver(const struct cb_predict_request *request,
                                const struct cb_prediction *prediction)
{
    CB_CLEANUP(cb_profile_cleanup) struct cb_profile *profile = NULL;
    return cb_predict(prediction, &profile) ?: store(request, profile);
}

/** Without reuse distances the misses stay, and only their time and that of the code can change. */
static struct cb_error *deliver_time(const struct cb_predict_request *request,
                                     const struct cb_machine *machine, struct cb_profile *base)
{
    CB_CLEANUP(cb_profile_cleanup) struct cb_profile *profile = NULL;
    CB_TRY(cb_retime_profile(base, machine, &profile));
    if (request->level) {
        size_t metric;
        CB_TRY(cb_profile_find_level(profile, request->level, &metric));
        profile->run.ranked_by = cb_known((int64_t)metric);
        CB_TRY(cb_store_run(profile));
    }
    return store(request, profile);
}

static struct cb_error *finish_for_size(const struct cb_predict_request *request,
                                        const struct cb_machine *machine, const char *spec,
                                        struct cb_size_prediction *sized, bool *withheld_all_ret)
{
    struct cb_target_caches target;
    struct cb_prediction prediction = {sized->inputs[sized->request.count - 1].profile,
                                       .model = request->model, .machine = machine};
    CB_TRY(cb_choose_caches(spec, request->level, &target, &prediction));
    CB_TRY(cb_size_prediction_run(sized, &prediction));
    bool withheld_all = *withheld_all_ret = !prediction.level_count;
    if (!withheld_all && request->out && *sized->formulas)
        fprintf(request->out,
                "Formulas of the size %s; first uses and distances are in lines of %u bytes\n%s\n",
                cb_list_parameters(&sized->request.basis.parameters), sized->inputs[0].line,
                sized->formulas);
    if (!withheld_all)
        CB_TRY(deliver(request, &prediction));
    /* Otherwise the ranking has shown the warnings. */
    for (size_t i = 0; (!request->out || withheld_all) && i < sized->warnings.count; i++)
        request->frontend->say("warning: %s", sized->warnings.items[i]);
    if (withheld_all)
        request->frontend->say("every level is withheld, so no profile was written");
    return NULL;
}

/** A prediction for a size was checked only for its own caches, so others go back to its inputs. */
static struct cb_error *predict_again(const struct cb_predict_request *request,
                                      const struct cb_machine *machine,
                                      const struct cb_profile *earlier, bool *withheld_all_ret)
{
    CB_CLEANUP(cb_size_prediction_deinit)
    struct cb_size_prediction sized = {.frontend = request->frontend};
    CB_TRY(cb_size_prediction_reopen(&sized, earlier));
    return finish_for_size(request, machine,
                           request->spec
                               ?: machine ? NULL
                                          : earlier->run.cache,
                           &sized, withheld_all_ret);
}

static struct cb_error *predict_caches(const struct cb_predict_request *request,
                                       const struct cb_machine *machine, bool *withheld_all_ret)
{
    char **operands = request->operands;
    size_t count = request->operand_count;
    if (request->terms || (count && cb_is_sized_operand(*operands)))
        return cb_error_create("%s needs --size N, the problem size to predict for",
                               request->terms ? "--term" : cb_format("'%s'", *operands));
    if (count > 1)
        return cb_error_create("predict reads one profile, and got %zu; %s", count,
                               strchr(operands[0], '=') || strchr(operands[1], '=')
                                   ? "join the levels of --cache with commas"
                                   : "name their folder to merge them, or give --size N and each "
                                     "as SIZE:PROFILE");
    const char *name = count ? *operands : CB_DEFAULT_PROFILE;
    CB_CLEANUP(cb_profile_cleanup) struct cb_profile *base = NULL;
    CB_TRY(cb_open_profiles(request->frontend, &name, 1, (struct cb_merge_options){0}, &base));
    if (*base->run.size)
        return predict_again(request, machine, base, withheld_all_ret);
    if (machine && !request->spec && !cb_has_reuse(base))
        return deliver_time(request, machine, base);
    CB_CLEANUP(cb_reuse_tables_deinit) struct cb_reuse_tables tables = {0};
    struct cb_target_caches target;
    struct cb_prediction prediction = {base, .tables = &tables, .model = request->model,
                                       .machine = machine};
    CB_TRY(cb_choose_caches(request->spec, request->level, &target, &prediction));
    CB_TRY(cb_read_reuse(base, &tables));
    return deliver(request, &prediction);
}

struct cb_error *cb_write_prediction(const struct cb_predict_request *request,
                                     bool *withheld_all_ret)
{
    *withheld_all_ret = false;
    struct cb_machine described;
    const struct cb_machine *machine = request->machine ? &described : NULL;
    if (machine)
        CB_TRY(cb_choose_machine(request->machine, NULL, &described));
    if (!request->size)
        return predict_caches(request, machine, withheld_all_ret);
    CB_CLEANUP(cb_size_prediction_deinit)
    struct cb_size_prediction sized = {.frontend = request->frontend};
    CB_TRY(cb_size_prediction_open(&sized, request->size, request->terms, request->operands,
                                   request->operand_count));
    return finish_for_size(request, machine, request->spec, &sized, withheld_all_ret);
}
