/* SPDX-License-Identifier: MIT */
#include <signal.h>
#include <stdio.h>

#include "collect/preload/protocol.h"
#include "tools/cli.h"
#include "tools/doctor/workload.h"
#include "tools/large_stack.h"

/** Tells an exported LD_PRELOAD not to profile the profiler. */
const char cb_command_marker = 1;

static const struct command {
    const char *name;
    int (*run)(int argc, char **argv);
    /** Null for a command that is not for users. */
    const char *summary;
} commands[] = {
    {"record", cb_record_main, "run a program at full speed and sample it"},
    {"sim", cb_sim_main, "run a program through a cache simulator, for exact misses"},
    {"search", cb_search_main, "find the top data structures by an n-way search"},
    {"compare", cb_compare_main, "set sampling and the search against exact misses"},
    {"import", cb_import_main, "make a profile of a perf.data file"},
    {"trace", cb_trace_main, "keep a run in a small file, to replay against any cache"},
    {"predict", cb_predict_main, "give the misses of caches and sizes that were never run"},
    {"report", cb_report_main, "show a profile as text, as a web page, or for other tools"},
    {"diff", cb_diff_main, "show what changed between two profiles"},
    {"doctor", cb_doctor_main, "show which sources work here, and test them"},
    {CB_WORKLOAD_COMMAND, cb_doctor_workload_main, NULL},
    {CB_COLLECTOR_COMMAND, cb_bare_collector_main, NULL},
};

static void print_usage(FILE *stream)
{
    fputs("Usage: cacheblame COMMAND [OPTION]...\n"
          "Rank the data structures of an unmodified program by what they cost in cache\n"
          "misses, and say why they miss.\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < CB_ARRAY_SIZE(commands); i++) {
        if (commands[i].summary)
            fprintf(stream, "  %-9s%s\n", commands[i].name, commands[i].summary);
    }
    fputs("\n"
          "  -h, --help     show this help; each command has its own\n"
          "  -V, --version  show the version\n"
          "\n"
          "Examples:\n"
          "  cacheblame record -- ./solver input.dat\n"
          "  cacheblame sim --detail -- ./solver input.dat\n"
          "  cacheblame report -o report.html\n"
          "  cacheblame diff\n"
          "  cacheblame trace record -o solver.trace -- ./solver input.dat\n"
          "  cacheblame sim --trace solver.trace --cache zen5\n"
          "  cacheblame sim --reuse -- ./solver && cacheblame predict --cache skylake\n",
          stream);
}

static int dispatch(int argc, char **argv)
{
    for (size_t i = 0; i < CB_ARRAY_SIZE(commands); i++) {
        if (strcmp(argv[0], commands[i].name) == 0)
            return cb_run_with_large_stack(commands[i].run, argc, argv);
    }
    if (strchr(argv[0], '/'))
        cb_say("unknown command '%s'; to profile it, run `cacheblame record -- %s`", argv[0],
               argv[0]);
    else
        cb_say("unknown %s '%s'; see `cacheblame --help`", argv[0][0] == '-' ? "option" : "command",
               argv[0]);
    return CB_EXIT_BAD_INPUT;
}

static void do_nothing(int number)
{
    (void)number;
}

/** A limit on file size should give an error. A handler, unlike SIG_IGN, is not passed on. */
static void survive_file_size_limit(void)
{
    if (signal(SIGXFSZ, do_nothing) == SIG_IGN)
        signal(SIGXFSZ, SIG_IGN);
}

int main(int argc, char **argv)
{
    survive_file_size_limit();
    /* Whole lines, which do not mix with what a program writes there. */
    setvbuf(stderr, NULL, _IOLBF, BUFSIZ);
    if (argc < 2) {
        print_usage(stderr);
        return CB_EXIT_BAD_INPUT;
    }
    if (strcmp(argv[1], "help") == 0 && argc > 2)
        return dispatch(2, (char *[]){argv[2], "--help", NULL});
    if (strcmp(argv[1], "help") == 0 || strcmp(argv[1], "--help") == 0 ||
        strcmp(argv[1], "-h") == 0)
        print_usage(stdout);
    else if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0)
        puts("cacheblame " CB_VERSION);
    else
        return dispatch(argc - 1, argv + 1);
    return cb_flush_output();
}
