/* SPDX-License-Identifier: MIT */
/* cacheblame sim */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <strings.h>
#include <sys/wait.h>

#include "base/process.h"
#include "sim/counts.h"
#include "sim/tracer_server.h"
#include "tools/measurement.h"
#include "tools/program.h"
#include "tools/progress.h"
#include "tools/text.h"
#include "tools/valgrind.h"

static const char usage[] =
    "Usage: cacheblame sim [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "Run COMMAND through a cache simulator, and rank its data structures by exact\n"
    "miss counts. It runs several times slower than usual.\n"
    "\n"
    "      --cache SPEC        NAME=SIZE:WAYS:LINE[:POLICY],... from the nearest level\n"
    "                          on; by default this host's caches. POLICY is lru, plru,\n"
    "                          fifo or random, and wb or wt. TLB=ENTRIES:WAYS:PAGE\n"
    "                          adds a TLB. Presets: generic, zen3, zen4, zen5, skylake,\n"
    "                          icelake, sapphirerapids, graviton3\n"
    "      --prefetch          simulate a stream prefetcher\n"
    "      --seed N            choose the victims of the random policy (default: 0)\n"
    "      --detail            also say why: hits, line use, kinds of miss, evictors\n"
    "      --within FUNCTION   count only in this function, its inlined copies and its\n"
    "                          callees; may contain * and ?\n"
    "      --skip N            do not count the first N accesses\n"
    "      --limit N           count at most N accesses\n"
    "      --level NAME        print the ranking by this level's misses, and not by\n"
    "                          estimated stall cycles\n" CB_MEASUREMENT_USAGE "\n"
    "The exit status is COMMAND's; or 125 if cacheblame failed, 126 if COMMAND\n"
    "could not be run, and 127 if it was not found.\n"
    "\n"
    "Examples:\n"
    "  cacheblame sim -- ./solver input.dat\n"
    "  cacheblame sim --detail --within relax -- ./heat\n"
    "  cacheblame sim --cache L1=48K:12:64,L2=1M:16:64,TLB=64:4:4K -- ./heat\n";

enum {
    OPTION_CACHE = CB_FIRST_OWN_OPTION,
    OPTION_PREFETCH,
    OPTION_SEED,
    OPTION_DETAIL,
    OPTION_WITHIN,
    OPTION_SKIP,
    OPTION_LIMIT,
    OPTION_LEVEL
};

struct sim {
    struct cb_measurement measurement;
    struct cb_simulation_options options;
    const char *spec, *level;
    bool prefetch;
    uint64_t seed;
    struct cb_simulation *simulation;
    struct cb_tracer_server *server;
    struct cb_tracer_news news;
};

/** Drops the return type and parameters of a name copied from a declaration or a debugger. */
static const char *function_name(const char *text)
{
    const char *end = strchr(text, '(');
    if (!end || end == text || strstr(text, "operator") || strstr(text, "(anonymous"))
        return text;
    while (end > text && end[-1] == ' ')
        end--;
    const char *start = end;
    for (int depth = 0; start > text && (depth || start[-1] != ' '); start--)
        depth += (start[-1] == '>') - (start[-1] == '<');
    if (start > text)
        start += strspn(start, "*&");
    return cb_format("%.*s", (int)(end - start), start);
}

static struct cb_error *apply_option(void *context, int option, const char *value)
{
    struct sim *sim = context;
    switch (option) {
    case OPTION_CACHE:
        sim->spec = sim->spec ? cb_format("%s,%s", sim->spec, value) : value;
        return NULL;
    case OPTION_SEED:
        return cb_parse_count("--seed", value, 0, UINT64_MAX, &sim->seed);
    case OPTION_SKIP:
        return cb_parse_count("--skip", value, 0, INT64_MAX, &sim->options.skip);
    case OPTION_LIMIT:
        return cb_parse_count("--limit", value, 1, INT64_MAX, &sim->options.limit);
    case OPTION_WITHIN:
        sim->options.within = function_name(value);
        return *value ? NULL : cb_error_create("--within needs the name of a function");
    case OPTION_LEVEL:
        sim->level = value;
        return NULL;
    default:
        sim->prefetch |= option == OPTION_PREFETCH;
        sim->options.detail |= option == OPTION_DETAIL;
        cb_measurement_apply_option(&sim->measurement, option, value);
        return NULL;
    }
}

static struct cb_error *settle_geometry(struct sim *sim)
{
    struct cb_geometry *geometry = &sim->options.geometry;
    struct cb_error *error = cb_parse_geometry(sim->spec ?: "host", CB_HOST_CACHE_FOLDER, geometry);
    if (error)
        return cb_error_wrap(
            error, "%s",
            sim->spec ? "--cache" : "give --cache, since this host's caches cannot be simulated");
    geometry->prefetcher |= sim->prefetch;
    geometry->seed = sim->seed;
    const char *names = "";
    for (unsigned unit = 0; sim->level && unit < geometry->unit_count; unit++) {
        sim->measurement.metric = cb_miss_metric(geometry, unit);
        if (strcasecmp(sim->level, geometry->units[unit].name) == 0)
            return NULL;
        names = cb_format("%s%s%s", names, unit ? ", " : "", geometry->units[unit].name);
    }
    return sim->level ? cb_error_create("there is no level '%s'; there are %s", sim->level, names)
                      : NULL;
}

static struct cb_error *parse(struct cb_measurement *measurement, int argc, char **argv)
{
    static const struct option options[] = {
        {"cache", required_argument, NULL, OPTION_CACHE},
        {"prefetch", no_argument, NULL, OPTION_PREFETCH},
        {"seed", required_argument, NULL, OPTION_SEED},
        {"detail", no_argument, NULL, OPTION_DETAIL},
        {"within", required_argument, NULL, OPTION_WITHIN},
        {"skip", required_argument, NULL, OPTION_SKIP},
        {"limit", required_argument, NULL, OPTION_LIMIT},
        {"level", required_argument, NULL, OPTION_LEVEL},
        CB_MEASUREMENT_LONG_OPTIONS,
        {0},
    };
    const struct cb_option_parser parser = {"sim", CB_MEASUREMENT_SHORT_OPTIONS, options,
                                            apply_option};
    CB_TRY(cb_parse_options(&parser, argc, argv, measurement));
    if (!measurement->help && argv[optind] && strchr(argv[optind], ':') &&
        strchr(argv[optind], '=') && access(argv[optind], F_OK) != 0)
        return cb_error_create(
            "'%s' is no command; join the levels of --cache with commas, or quote them",
            argv[optind]);
    return settle_geometry((struct sim *)measurement);
}

static struct cb_error *publish(struct cb_measurement *measurement)
{
    return cb_simulation_publish(((struct sim *)measurement)->simulation);
}

static struct cb_error *write_source(struct cb_measurement *measurement, struct cb_writer *writer)
{
    const struct sim *sim = (const struct sim *)measurement;
    cb_simulation_write(sim->simulation, writer);
    if (sim->news.cut_short)
        cb_write_note(
            writer,
            "The command left processes running, and what they did after its end is missing.");
    if (*sim->news.warning)
        cb_write_note(writer, "Valgrind failed a system call that it does not know (%s).",
                      sim->news.warning);
    return NULL;
}

static struct cb_error *set_up(struct cb_measurement *measurement, struct cb_launch *launch,
                               char **command)
{
    struct sim *sim = (struct sim *)measurement;
    CB_TRY(cb_simulation_create(&sim->options, &sim->simulation));
    CB_TRY(cb_tracer_server_create(sim->simulation, &sim->server));
    measurement->publish = publish;
    measurement->write_source = write_source;
    CB_TRY(cb_measurement_prepare(
        measurement,
        (struct cb_collector_options){.own_counts = cb_simulation_counts(sim->simulation)}));
    cb_simulation_use(sim->simulation, measurement->collector);
    CB_TRY(
        cb_launch_traced(launch, command, cb_tracer_server_name(sim->server), sim->options.within));
    cb_relay_signals(launch, NULL);
    cb_raise_descriptor_limit();
    return NULL;
}

static struct cb_error *explain_failure(const struct sim *sim, const struct cb_launch *launch,
                                        char **command)
{
    const struct cb_simulation_status *status = cb_simulation_status(sim->simulation);
    if (*sim->news.crash)
        return cb_error_create("Valgrind gave up on the program: %s", sim->news.crash);
    /* A shell passes its child's death on as a status. */
    bool illegal = WIFSIGNALED(launch->status) ? WTERMSIG(launch->status) == SIGILL
                                               : WEXITSTATUS(launch->status) == 128 + SIGILL;
    if (!status->undecoded_at || !illegal)
        return NULL;
    return cb_error_create("%s uses %s, which the simulator cannot run; rebuild with "
                           "-march=x86-64-v3, or sample it with `cacheblame record -- %s`",
                           status->undecoded_at,
                           status->undecoded_is_avx512 ? "AVX-512" : "an instruction beyond AVX2",
                           cb_quote_words(command));
}

static struct cb_error *simulate(struct sim *sim, struct cb_launch *launch, char **command)
{
    struct cb_measurement *measurement = &sim->measurement;
    pid_t pid = launch->pid;
    /* The earlier profile stays until Valgrind has accepted the program. */
    for (bool ended = false; !cb_tracer_server_news(sim->server)->connections;) {
        if (ended)
            return cb_error_create("Valgrind could not start %s", *command);
        ended = cb_launch_poll(launch, false);
        CB_TRY(cb_tracer_server_step(sim->server));
    }
    CB_TRY(cb_measurement_begin(measurement, command, pid));
    struct cb_progress progress = cb_progress_start(measurement->quiet);
    struct cb_error *error = NULL;
    while (!error && !cb_launch_poll(launch, false)) {
        error = cb_tracer_server_step(sim->server);
        cb_measurement_tick(measurement);
        cb_progress_show(&progress, cb_simulation_status(sim->simulation)->accesses);
    }
    cb_progress_end(&progress);
    error = error ?: cb_tracer_server_finish(sim->server);
    sim->news = *cb_tracer_server_news(sim->server);
    measurement->wait_status = launch->status;
    return cb_measurement_finish(measurement, error ?: explain_failure(sim, launch, command));
}

static struct cb_error *follow(struct cb_measurement *measurement, struct cb_launch *launch,
                               char **command)
{
    struct sim *sim = (struct sim *)measurement;
    struct cb_error *error = simulate(sim, launch, command);
    cb_tracer_server_destroy(CB_TAKE(sim->server));
    return error;
}

static void deinit(struct cb_measurement *measurement)
{
    struct sim *sim = (struct sim *)measurement;
    cb_tracer_server_destroy(sim->server);
    cb_simulation_destroy(sim->simulation);
    cb_measurement_deinit(measurement);
}

int cb_sim_main(int argc, char **argv)
{
    static const struct cb_measuring_command command = {usage, parse, set_up, follow, deinit};
    struct sim sim = {0};
    return cb_run_measuring_command(&command, &sim.measurement, argc, argv);
}
