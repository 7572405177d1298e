/* SPDX-License-Identifier: MIT */
/* cacheblame trace: makes and shows trace files. */
#include <stdio.h>

#include "tools/cli.h"
#include "tools/trace/commands.h"

static const char usage[] =
    "Usage: cacheblame trace show [OPTION]... FILE\n"
    "Keep a program's accesses in a small file, which `cacheblame sim --trace`\n"
    "replays against any caches, on any machine.\n"
    "\n"
    "`show` checks a trace and sums it up. Its FILE may be - for standard input.\n"
    "\n"
    "      --format FORMAT     with show: text (default) or json for the summary;\n"
    "                          din or lackey for every access, for other tools\n"
    "      --color WHEN        with show: auto (default), always or never\n"
    "  -h, --help              show this help\n"
    "\n"
    "The exit status is 0, or 2 for bad usage or input, such as a damaged trace.\n"
    "\n"
    "Examples:\n"
    "  cacheblame trace show solver.trace\n"
    "  cacheblame trace show --format din solver.trace > solver.din\n";

static const struct subcommand {
    const char *name;
    int (*run)(int argc, char **argv);
} subcommands[] = {
    {"show", cb_trace_show_main},
};

int cb_trace_help(void)
{
    fputs(usage, stdout);
    return cb_flush_output();
}

int cb_trace_main(int argc, char **argv)
{
    if (argc < 2) {
        fputs(usage, stderr);
        return CB_EXIT_BAD_INPUT;
    }
    const char *word = argv[1];
    for (size_t i = 0; i < CB_ARRAY_SIZE(subcommands); i++) {
        if (strcmp(word, subcommands[i].name) == 0)
            return subcommands[i].run(argc - 1, argv + 1);
    }
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0)
        return cb_trace_help();
    cb_say(
        "trace needs record, pack, unpack or show first, not '%s'; see `cacheblame trace --help`",
        word);
    return CB_EXIT_BAD_INPUT;
}
