/* SPDX-License-Identifier: MIT */
/* cacheblame report */
#include "tools/output_file.h"
#include "tools/viewing.h"

#define FORMAT_NAME(name) #name,

static const char *const format_names[] = {CB_EACH_REPORT_FORMAT(FORMAT_NAME)};
static const char *const blocks[] = {"line", "page"};
static struct cb_report_request request = {.frontend = &cb_this_command};

static struct cb_error *set_format(const char *value)
{
    return cb_parse_report_format(value, &request.format);
}

static struct cb_error *refuse_type(const char *value)
{
    (void)value;
    return cb_error_create("fields are counted while the program runs, so --type belongs to "
                           "record, sim, compare or import");
}

static const struct cb_option options[] = {
    {"--by VIEW",
     "object (default), field, function, line, loop, access (an instruction and its object), "
     "thread or process",
     .choice = &request.view, CB_CHOICES(cb_view_names)},
    {"--level NAME",
     "rank by one cache level, or by latency, hitm, remote, stores or an event, if the profile has "
     "it",
     .text = &cb_view.level, CB_CHOICES(cb_profile_levels)},
    {"--tree", "show the tree of routines and loops, each with its own and its inclusive share",
     .flag = &request.tree},
    {"--costs",
     "show where the estimated time goes, by routine and loop, and what limits each hot loop; "
     "needs `sim`",
     .flag = &request.costs},
    {"--streams",
     "show how regular the accesses are, with their strides and the lengths of their streams",
     .flag = &request.streams},
    {"--curves",
     "show each data structure's miss ratio by cache size, and from what size it fits; needs `sim "
     "--reuse`",
     .flag = &request.reuse.curves},
    {"--block SIZE", "the curves for another line size, or for a TLB: page",
     .flag = &request.reuse.curves, .text = &request.reuse.block, CB_CHOICES(blocks)},
    {"--reuse",
     "show which loops last touched the data, miss, and carry the reuse, by object or by loop; "
     "needs `sim --reuse`",
     .flag = &request.reuse.patterns},
    {"--histograms", "--reuse, with the histograms of distances; for json",
     .flag = &request.reuse.histograms},
    {.include = cb_selection_options},
    {"-a, --all", "list every row, with every line that accesses it", .flag = &cb_view.all},
    {"--format FORMAT",
     "text (default), json, csv, html, pprof, callgrind, or profile to keep a merge",
     .parse = set_format, CB_CHOICES(format_names)},
    {"-o, --output FILE", "write to FILE, whose name also chooses the format",
     .text = &request.output},
    {"--skip-damaged", "merge the rest if some files cannot be read",
     .flag = &request.skip_damaged},
    {"--type[=SITE=TYPE]", NULL, .parse = refuse_type},
    {.include = cb_colour_options},
    {0},
};

static struct cb_error *report(void)
{
    CB_CLEANUP(cb_prepared_report_deinit) struct cb_prepared_report prepared = {0};
    CB_TRY(cb_prepared_report_init(&request, &prepared));
    CB_CLEANUP(cb_output_file_deinit) struct cb_output_file output = {0};
    CB_TRY(cb_output_file_open(&output, request.output, prepared.kind));
    return cb_write_report(&prepared, output.out) ?: cb_output_file_commit(&output);
}

static int run(const struct cb_parsed_words *words)
{
    request.names = (const char *const *)words->operands;
    request.name_count = words->operand_count;
    request.common = cb_view;
    request.reuse.patterns |= request.reuse.histograms;
    if (request.output && strcmp(request.output, "-") == 0)
        request.output = NULL;
    return cb_conclude(report());
}

const struct cb_command cb_report_command = {
    .name = "report",
    .summary = "show a profile as text, as a web page, or for other tools",
    .usage = "Usage: cacheblame report [OPTION]... [FILE]...\n"
             "Show a profile. FILE is cacheblame.db unless given. Several are merged, with\n"
             "each data structure's minimum, mean and maximum over the ranks. FILE may also be\n"
             "a folder, or the name that the ranks were given with -o.\n",
    .closing = CB_BAD_INPUT_STATUS_HELP "Examples:\n"
                                        "  cacheblame report\n"
                                        "  cacheblame report -o report.html\n"
                                        "  cacheblame report --by line -n 5 run.db\n"
                                        "  cacheblame report --tree --object grid\n"
                                        "  cacheblame report --costs\n"
                                        "  cacheblame report --curves --block page\n"
                                        "  cacheblame report -o merged.db run.*.db\n"
                                        "  cacheblame report --format json | jq '.rows[0].name'\n",
    .options = options,
    .run = run,
};
