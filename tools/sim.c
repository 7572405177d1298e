/* SPDX-License-Identifier: MIT */
/* cacheblame sim */
#include <errno.h>
#include <strings.h>

#include "report/sweep.h"
#include "tools/measuring.h"

static const char *const reuse_modes[] = {"exact", "sampled"};
static int reuse_mode, table_format;
static bool has_format;

static struct cb_error *add_to_sweep(const char *value)
{
    return cb_add_to_sweep(&cb_request.sim, value);
}

static struct cb_error *add_moves(const char *value)
{
    return cb_add_moves(&cb_request.sim.moves, value, false);
}

static struct cb_error *add_paddings(const char *value)
{
    return cb_add_moves(&cb_request.sim.moves, value, true);
}

static struct cb_error *set_skip(const char *value)
{
    cb_request.part.skip = 0;
    if ((cb_request.part.skips_to_start = strcasecmp(value, "start") == 0))
        return NULL;
    return cb_parse_count("--skip", value, 0, INT64_MAX, &cb_request.part.skip);
}

static const struct cb_option options[] = {
    {.include = cb_simulation_options},
    {"--machine FILE",
     "estimate time for this machine, and simulate its caches unless --cache is given: a file from "
     "`cacheblame machine`, or a preset as for --cache",
     .text = &cb_request.sim.machine},
    {.include = cb_attach_options},
    {"--sweep SPEC",
     "with --trace, simulate this too in the same pass, and print a table; may be repeated, and "
     "alternatives multiply, as in L1=16K/32K:4/8:64, up to 64 in all. The profiles are numbered: "
     "cacheblame-1.db, ...",
     .parse = add_to_sweep, CB_CHOICES(cb_cache_presets)},
    {"--format FORMAT", "print that table as text, csv or json", .flag = &has_format,
     .choice = &table_format, CB_CHOICES(cb_sweep_format_names)},
    {"--detail", "also say why: hits, line use, kinds of miss, evictors",
     .flag = &cb_request.sim.detail},
    {"--streams", "also count streams, for report --streams and advice",
     .flag = &cb_request.sim.streams},
    {"--reuse[=MODE]",
     "also measure reuse distances, for `predict`, curves and advice on loops. MODE is exact "
     "(default), or sampled to estimate them faster",
     .flag = &cb_request.sim.reuse, .choice = &reuse_mode, CB_CHOICES(reuse_modes)},
    {"--reuse-block SIZE",
     "measure them for lines or pages of this size too, and not only for those of the caches; may "
     "be repeated",
     .flag = &cb_request.sim.reuse, .joined = &cb_request.sim.reuse_sizes},
    {"--within FUNCTION",
     "count only in this function, its inlined copies and its callees; may contain * and ?",
     .parse = cb_parse_within},
    {"--skip N",
     "do not count the first N accesses; or with `start`, simulate nothing before CACHEBLAME_START",
     .parse = set_skip},
    {"--limit N", "count at most N accesses", .count = &cb_request.part.limit, .least = 1,
     .most = INT64_MAX},
    {"--move OBJECT=BYTES", "simulate OBJECT this much further on, as in b=64", .parse = add_moves},
    {"--pad OBJECT=ROW+BYTES", "simulate BYTES of padding after every ROW bytes of it",
     .parse = add_paddings},
    {"--level NAME", "print the ranking by this level's misses, and not by estimated time",
     .text = &cb_request.sim.level, CB_CHOICES(cb_usual_levels)},
    {.include = cb_profile_options},
    {0},
};

static struct cb_error *print_sweep(const struct cb_measurement *measurement)
{
    struct cb_swept_profile profiles[CB_MAX_SWEEP];
    for (size_t i = 0; i < measurement->runs.count; i++)
        profiles[i] = (struct cb_swept_profile){measurement->runs.items[i]->profile,
                                                measurement->runs.items[i]->metric};
    CB_TRY(cb_print_sweep(profiles, measurement->runs.count, table_format, stdout));
    return fflush(stdout) || ferror(stdout) ? cb_error_from_errno(errno, "cannot write the table")
                                            : NULL;
}

static struct cb_error *simulate(struct cb_measurement *measurement)
{
    bool sweeps = cb_request.sim.sweep.count;
    if (has_format && !sweeps)
        return cb_error_create("--format is for the table of --sweep; for a ranking, use "
                               "`cacheblame report --format` afterwards");
    cb_request.sim.samples_reuse = reuse_mode;
    CB_TRY(cb_measure_simulation(measurement));
    if (!sweeps)
        return cb_summarize(measurement);
    return has_format || !cb_request.quiet ? print_sweep(measurement) : NULL;
}

const struct cb_command cb_sim_command = {
    .name = "sim",
    .summary = "run a program through a cache simulator, for exact misses",
    .usage = "Usage: cacheblame sim [OPTION]... [--] COMMAND [ARGUMENT]...\n"
             "       cacheblame sim [OPTION]... -p PID [--duration TIME]\n"
             "       cacheblame sim [OPTION]... --trace FILE\n"
             "Run COMMAND through a cache simulator, and rank its data structures by exact\n"
             "miss counts. It runs several times slower than usual.\n",
    .closing = CB_MEASURING_STATUS_HELP
    "Examples:\n"
    "  cacheblame sim -- ./solver input.dat\n"
    "  cacheblame sim --detail --within relax -- ./heat\n"
    "  cacheblame sim --move b=64 --move c=128 -o padded.db -- ./heat\n"
    "  cacheblame sim --cache L1=48K:12:64,L2=1M:16:64,TLB=64:4:4K -- ./heat\n"
    "  cacheblame sim --reuse=sampled --reuse-block 2M -- ./solver input.dat\n"
    "  cacheblame sim --trace heat.trace --sweep L1=16K/32K/64K:4/8:64\n"
    "  zcat gcc.din.gz | cacheblame sim --trace - --cache L1=8K:1:32\n",
    .options = options,
    .measure = simulate,
};
