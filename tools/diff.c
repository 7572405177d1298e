/* SPDX-License-Identifier: MIT */
/* cacheblame diff */
#include <math.h>

#include "report/diff/request.h"
#include "tools/output_file.h"
#include "tools/viewing.h"

#define EXIT_GREW 1

static struct cb_diff_report_request request = {&cb_this_command, .format = CB_DIFF_FORMATS,
                                                .limit = INFINITY};
/** The place among the operands of the first --vs. */
static size_t first_after = SIZE_MAX;

static struct cb_error *add_later_run(const char *value)
{
    first_after = CB_MIN(first_after, cb_operand_count());
    return cb_add_operand(value);
}

static const struct cb_option options[] = {
    {"--vs FILE", "the first of several runs of the new build, after those of the old one",
     .parse = add_later_run},
    {"--level NAME", "compare one cache level, or another count as in `report`",
     .text = &cb_view.level, CB_CHOICES(cb_profile_levels)},
    {"--fail-above PERCENT",
     "exit 1 if the estimated time or else the total grew by more, or if a run failed",
     .percent = &request.limit},
    {.include = cb_selection_options},
    {"-a, --all", "list every row", .flag = &cb_view.all},
    {"--format FORMAT", "text (default), json, csv or html", .choice = &request.format,
     CB_CHOICES(cb_diff_format_names)},
    {"-o, --output FILE", "write to FILE, whose name also chooses the format",
     .text = &request.output},
    {.include = cb_colour_options},
    {0},
};

static struct cb_error *diff(const struct cb_parsed_words *words, const char **excess_ret)
{
    for (size_t i = 0; i < words->operand_count; i++)
        CB_TRY_ALLOC(cb_vector_push(&request.names[i < first_after ? CB_BEFORE : CB_AFTER],
                                    words->operands[i]));
    request.common = cb_view;
    if (request.output && strcmp(request.output, "-") == 0)
        request.output = NULL;
    CB_CLEANUP(cb_prepared_diff_deinit) struct cb_prepared_diff prepared = {0};
    CB_TRY(cb_prepared_diff_init(&request, &prepared));
    *excess_ret = prepared.excess;
    CB_CLEANUP(cb_output_file_deinit) struct cb_output_file output = {0};
    CB_TRY(cb_output_file_open(&output, request.output, prepared.kind));
    return cb_write_diff(&prepared, output.out) ?: cb_output_file_commit(&output);
}

static int run(const struct cb_parsed_words *words)
{
    const char *excess = NULL;
    int status = cb_conclude(diff(words, &excess));
    if (status || !excess)
        return status;
    cb_say("%s", excess);
    return EXIT_GREW;
}

const struct cb_command cb_diff_command = {
    .name = "diff",
    .summary = "show what changed between two profiles",
    .usage = "Usage: cacheblame diff [OPTION]... [BEFORE AFTER]\n"
             "       cacheblame diff [OPTION]... BEFORE... --vs AFTER...\n"
             "Show what changed between two profiles, for each data structure. Without files,\n"
             "compare the last two runs: cacheblame.db.old and cacheblame.db.\n"
             "Each may be a folder or a pattern of many ranks' profiles, which are merged.\n"
             "Time is judged only with three runs a side, from `record --repeat` or --vs.\n",
    .closing = "The exit status is 0; or 1 if --fail-above is given and not met, and 2 for bad\n"
               "usage or input.\n"
               "\n"
               "Examples:\n"
               "  cacheblame diff\n"
               "  cacheblame diff -o diff.html\n"
               "  cacheblame diff old-*.db --vs new-*.db\n"
               "  cacheblame diff --level L2 --fail-above 5% main.db branch.db\n",
    .options = options,
    .run = run,
};
