/* SPDX-License-Identifier: MIT */
/* cacheblame doctor */
#include "tools/doctor/doctor.h"

#include "tools/cli.h"

static const char usage[] =
    "Usage: cacheblame doctor [OPTION]...\n"
    "Show which sources work on this machine, why the others do not, and what would\n"
    "fix them. Then run a workload with a known answer through each that works.\n"
    "\n"
    "      --no-self-test      do not run the workload\n"
    "      --format FORMAT     text (default) or json\n"
    "      --color WHEN        auto (default), always or never\n"
    "  -h, --help              show this help\n"
    "\n"
    "The exit status is 0 if some source works and no self-test failed, 1 otherwise,\n"
    "and 2 for bad usage.\n"
    "\n"
    "Examples:\n"
    "  cacheblame doctor\n"
    "  cacheblame doctor --no-self-test --format json\n";

enum {
    OPTION_NO_SELF_TEST = 256,
    OPTION_FORMAT,
    OPTION_COLOUR
};

enum format {
    TEXT,
    JSON,
    FORMATS
};

struct settings {
    bool help, skips_self_test;
    int format, colour;
};

static struct cb_error *apply_option(void *context, int option, const char *value)
{
    static const char *const formats[FORMATS] = {"text", "json"};
    struct settings *settings = context;
    if (option == OPTION_FORMAT)
        return cb_parse_choice("--format", value, formats, FORMATS, &settings->format);
    if (option == OPTION_COLOUR)
        return cb_parse_colour(value, &settings->colour);
    settings->skips_self_test |= option == OPTION_NO_SELF_TEST;
    settings->help |= option == 'h';
    return NULL;
}

static struct cb_error *parse(int argc, char **argv, struct settings *settings)
{
    static const struct option options[] = {
        {"no-self-test", no_argument, NULL, OPTION_NO_SELF_TEST},
        {"format", required_argument, NULL, OPTION_FORMAT},
        CB_COLOUR_LONG_OPTIONS(OPTION_COLOUR),
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    const struct cb_option_parser parser = {"doctor", ":h", options, apply_option};
    CB_TRY(cb_parse_options(&parser, argc, argv, settings));
    return optind < argc ? cb_error_create("doctor takes only options, not '%s'", argv[optind])
                         : NULL;
}

bool cb_is_healthy(const struct cb_diagnosis *diagnosis)
{
    bool healthy = false;
    for (size_t i = 0; i < CB_ARRAY_SIZE(diagnosis->sources); i++)
        healthy |= diagnosis->sources[i].state == CB_WORKS;
    cb_vector_for_each (test, &diagnosis->tests)
        healthy &= !test->verdict.complaint;
    return healthy;
}

int cb_doctor_main(int argc, char **argv)
{
    struct settings settings = {0};
    struct cb_error *error = parse(argc, argv, &settings);
    if (error)
        return cb_fail(CB_EXIT_BAD_INPUT, error);
    if (settings.help) {
        fputs(usage, stdout);
        return cb_flush_output();
    }

    struct cb_diagnosis diagnosis = {.self_tested = !settings.skips_self_test};
    struct cb_terminal terminal = cb_terminal_for(stdout, settings.colour);
    cb_diagnose(&diagnosis);
    if (settings.format == TEXT)
        cb_print_findings(&diagnosis, &terminal);
    fflush(stdout);
    for (size_t i = 0; diagnosis.self_tested && i < CB_ARRAY_SIZE(diagnosis.sources); i++) {
        if (diagnosis.sources[i].state == CB_WORKS)
            cb_run_self_test(&diagnosis, &diagnosis.sources[i]);
    }
    if (settings.format == TEXT)
        cb_print_outcome(&diagnosis, &terminal);
    else
        cb_write_diagnosis_json(&diagnosis, stdout);
    int status = cb_is_healthy(&diagnosis) ? EXIT_SUCCESS : EXIT_FAILURE;
    cb_vector_deinit(&diagnosis.tests);
    return cb_flush_output() ?: status;
}
