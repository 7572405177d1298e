/* SPDX-License-Identifier: MIT */
/* cacheblame report */
#include "tools/report.h"

#include "base/process.h"
#include "tools/filter_options.h"
#include "tools/measurement.h"
#include "tools/text.h"

#define DEFAULT_TOP 20
#define DEFAULT_DETAILED 10
#define DEFAULT_PARTS 3

static const char usage[] =
    "Usage: cacheblame report [OPTION]... [FILE]\n"
    "Show a profile. FILE is " CB_DEFAULT_PROFILE " unless given.\n"
    "\n"
    "      --by VIEW        object (default), field, function, line, loop, access (an\n"
    "                       instruction and its object), thread or process\n"
    "      --level NAME     rank by one cache level, or by latency, hitm, remote,\n"
    "                       stores or an event, if the profile has it\n" CB_FILTER_USAGE
    "      --format FORMAT  text (default), json or csv\n"
    "  -n, --top N          list N rows (default: 20 as text, and all otherwise)\n"
    "  -a, --all            list every row, with every line that accesses it\n"
    "      --color WHEN     auto (default), always or never\n"
    "  -h, --help           show this help\n"
    "\n"
    "Examples:\n"
    "  cacheblame report\n"
    "  cacheblame report --by line -n 5 run.db\n"
    "  cacheblame report --format json | jq '.rows[0].name'\n";

enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV
};
enum {
    OPTION_BY = 256,
    OPTION_LEVEL,
    OPTION_FORMAT,
    OPTION_COLOUR
};

struct settings {
    int view, format, colour;
    const char *level;
    struct cb_filter_options filter;
    uint64_t top;
    bool all, help;
};

static struct cb_error *apply_option(void *context, int option, const char *value)
{
    static const char *const formats[] = {"text", "json", "csv"};
    static const char *const colours[CB_COLOUR_CHOICES] = {"auto", "always", "never"};
    struct settings *settings = context;
    switch (option) {
    case OPTION_BY:
        return cb_parse_choice("--by", value, cb_view_names, CB_VIEWS, &settings->view);
    case OPTION_FORMAT:
        return cb_parse_choice("--format", value, formats, CB_ARRAY_SIZE(formats),
                               &settings->format);
    case OPTION_COLOUR:
        return cb_parse_choice("--color", value, colours, CB_COLOUR_CHOICES, &settings->colour);
    case OPTION_LEVEL:
        settings->level = value;
        return NULL;
    case 'n':
        return cb_parse_count("--top", value, 1, UINT32_MAX, &settings->top);
    case 'a':
        settings->all = true;
        return NULL;
    default:
        settings->help |= !cb_take_filter_option(&settings->filter, option, value);
        return NULL;
    }
}

static const struct cb_option_parser parser = {
    "report",
    ":n:ah",
    (const struct option[]){
        {"by", required_argument, NULL, OPTION_BY},
        {"level", required_argument, NULL, OPTION_LEVEL},
        {"format", required_argument, NULL, OPTION_FORMAT},
        CB_FILTER_LONG_OPTIONS,
        {"top", required_argument, NULL, 'n'},
        {"all", no_argument, NULL, 'a'},
        {"color", required_argument, NULL, OPTION_COLOUR},
        {"colour", required_argument, NULL, OPTION_COLOUR},
        {"help", no_argument, NULL, 'h'},
        {0},
    },
    apply_option,
};

/** Opens a profile, and passes on what a collector that had nowhere to print has left beside it. */
static struct cb_error *open_profile(const char *path, struct cb_profile **ret)
{
    struct cb_error *error = cb_profile_open(path, ret);
    char failure[2048];
    if (cb_read_small_file(failure, sizeof(failure), "%s" CB_FAILURE_SUFFIX, path) <= 0)
        return error;
    if (error) {
        cb_error_destroy(error);
        return cb_error_create("%s was not recorded: %s", path, failure);
    }
    cb_say("warning: the last recording to %s failed: %s", path, failure);
    return NULL;
}

static struct cb_error *report(const struct settings *settings, const char *path)
{
    CB_CLEANUP(cb_profile_cleanup) struct cb_profile *profile = NULL;
    CB_TRY(open_profile(path, &profile));
    CB_TRY(cb_apply_filter_options(&settings->filter, profile));
    size_t ranked_by = cb_profile_default_metric(profile), metric = ranked_by;
    if (settings->level)
        CB_TRY(cb_profile_find_level(profile, settings->level, &metric));
    CB_CLEANUP(cb_ranking_deinit) struct cb_ranking ranking = {0};
    CB_TRY(cb_ranking_init(profile, settings->view, metric, &ranking));

    bool brief = !settings->all && settings->format == FORMAT_TEXT;
    CB_CLEANUP(cb_report_deinit)
    struct cb_report report = {profile, &ranking, .top = brief ? DEFAULT_TOP : SIZE_MAX,
                               .detailed = brief ? DEFAULT_DETAILED : SIZE_MAX,
                               .parts = brief ? DEFAULT_PARTS : SIZE_MAX};
    if (settings->view == CB_BY_OBJECT && metric == ranked_by)
        CB_TRY(cb_compare_methods(profile, &ranking, &report.methods));
    if (settings->top)
        report.top = report.detailed = settings->top;
    if (settings->format == FORMAT_JSON) {
        cb_write_json_report(&report, stdout);
    } else if (settings->format == FORMAT_CSV) {
        cb_write_csv_report(&report, stdout);
        CB_AUTO_FREE cb_sentences caveats = cb_list_caveats(profile);
        cb_vector_for_each (caveat, &caveats)
            cb_say("%s", *caveat);
    } else {
        struct cb_terminal terminal = cb_terminal_for(stdout, settings->colour);
        cb_write_text_report(&report, &terminal);
    }
    return NULL;
}

int cb_report_main(int argc, char **argv)
{
    struct settings settings = {0};
    struct cb_error *error = cb_parse_options(&parser, argc, argv, &settings);
    if (!error && settings.help)
        fputs(usage, stdout);
    else if (!error && argc - optind > 1)
        error = cb_error_create("report reads one profile at a time, and got %d", argc - optind);
    else if (!error)
        error = report(&settings, optind < argc ? argv[optind] : CB_DEFAULT_PROFILE);
    return error ? cb_fail(CB_EXIT_BAD_INPUT, error) : cb_flush_output();
}
