/* SPDX-License-Identifier: MIT */
/* cacheblame trace: makes and shows trace files. */
#include <stdio.h>

#include "tools/cli.h"
#include "tools/trace/commands.h"
#include "tools/trace/recording.h"

const char cb_trace_usage[] =
    "Usage: cacheblame trace record [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "   or: cacheblame trace pack [OPTION]... IN OUT\n"
    "   or: cacheblame trace unpack IN OUT\n"
    "   or: cacheblame trace show [OPTION]... FILE\n"
    "Keep a program's accesses in a small file, which `cacheblame sim --trace`\n"
    "replays against any caches, on any machine.\n"
    "\n"
    "`record` runs COMMAND under the tracer, and stores its accesses, its heap events\n"
    "and the names of its code and data.\n"
    "`pack` makes a trace of plain little-endian 64-bit addresses, and `unpack` gives\n"
    "those of any trace. IN and OUT may be - for standard input and output.\n"
    "`show` checks a trace and sums it up. Its FILE may be - for standard input.\n"
    "Of a psnap trace it prints the loops and stride patterns too, as a text that you\n"
    "can edit and replay.\n"
    "\n"
    "Options of record:\n"
    "      --codec CODEC       prsd (default) keeps every access; psnap, which\n"
    "                          is lossy, each instruction's pattern; and atc the\n"
    "                          lines that miss a filter, without code locations\n"
    "      --filter SPEC       with atc: the caches whose misses are kept, as for\n"
    "                          sim --cache (default: " CB_DEFAULT_FILTER ")\n"
    "      --within FUNCTION   record only in this function, its inlined copies and\n"
    "                          its callees; may contain * and ?\n"
    "      --skip N            leave out the first N accesses\n"
    "      --limit N           record at most N accesses\n" CB_NAMING_USAGE
    "  -o, --output FILE       write the trace to FILE (default: " CB_DEFAULT_TRACE ");\n"
    "                          an earlier one is kept as FILE.old. %r is the rank,\n"
    "                          %h the host and %p the process id\n"
    "  -q, --quiet             print no summary afterwards\n"
    "\n"
    "Options of record and pack:\n"
    "      --lossy             let an interval of addresses be imitated by an earlier\n"
    "                          one that resembles it; record needs --codec atc\n"
    "      --interval N        with --lossy: its length (default: 1M)\n"
    "      --threshold X       with --lossy: how far its histograms may differ, up to\n"
    "                          2 (default: 0.1)\n"
    "\n"
    "Options of pack:\n"
    "      --line SIZE         the bytes of a cache line, or 1 if the addresses\n"
    "                          number lines (default with --lossy: 64)\n"
    "\n"
    "Options of show:\n"
    "      --format FORMAT     text (default) or json for the summary; din or lackey\n"
    "                          for every access, for other tools\n"
    "      --loop ID           only this loop of a psnap trace, as in L17, and those\n"
    "                          inside it\n"
    "      --color WHEN        auto (default), always or never\n"
    "\n"
    "Options of all:\n"
    "  -h, --help              show this help\n"
    "\n"
    "The exit status of record is COMMAND's; or 125 if cacheblame failed, 126 if\n"
    "COMMAND could not be run, and 127 if it was not found. That of the others is 0,\n"
    "or 2 for bad usage or input, such as a damaged trace.\n"
    "\n"
    "Examples:\n"
    "  cacheblame trace record -o solver.trace -- ./solver input.dat\n"
    "  cacheblame trace record --within relax --limit 100M -- ./heat\n"
    "  cacheblame trace record --codec atc --lossy -o solver.trace -- ./solver\n"
    "  cacheblame trace pack misses.bin misses.trace\n"
    "  cacheblame trace show solver.trace\n"
    "  cacheblame trace show --format din solver.trace > solver.din\n";

static const struct subcommand {
    const char *name;
    int (*run)(int argc, char **argv);
} subcommands[] = {
    {"record", cb_trace_record_main},
    {"pack", cb_trace_pack_main},
    {"unpack", cb_trace_unpack_main},
    {"show", cb_trace_show_main},
};

int cb_trace_help(void)
{
    fputs(cb_trace_usage, stdout);
    return cb_flush_output();
}

int cb_trace_main(int argc, char **argv)
{
    if (argc < 2) {
        fputs(cb_trace_usage, stderr);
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
