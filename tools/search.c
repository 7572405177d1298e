/* SPDX-License-Identifier: MIT */
/* cacheblame search */
#include "tools/recording.h"
#include "tools/replay.h"
#include "tools/search_options.h"

static const char usage[] =
    "Usage: cacheblame search [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "       cacheblame search [OPTION]... --trace FILE\n"
    "Find the data structures with the most last-level misses by an n-way search of\n"
    "the address space, with counters that have a base and bounds. No processor of\n"
    "today has those, so they are simulated, or with --source fed by samples.\n"
    "\n"
    "      --ways N            measure N regions at a time (default: 10)\n" CB_SEARCH_USAGE
        CB_CACHE_USAGE CB_TRACE_USAGE
    "      --source SOURCE     run at full speed on the samples of a source of record\n"
    "      --event NAME, --period N\n"
    "                          with --source, as for record\n" CB_MEASUREMENT_USAGE "Examples:\n"
    "  cacheblame search --cache L2=2M:8:64 -- ./solver\n"
    "  cacheblame search --ways 2 --iterations -- ./solver\n";

struct search_command {
    /** Only the measurement is used until the options have said which of the others it is. */
    union {
        struct cb_measurement measurement;
        struct cb_simulated_run simulated;
        struct cb_recording recording;
    };
    const struct cb_measuring_command *steps;
    struct cb_cache_settings cache;
    struct cb_sampling_request request;
    struct cb_search_settings search;
    uint64_t ways;
    struct cb_study study;
};

static struct cb_error *apply_option(void *context, int option, const char *value)
{
    struct search_command *command = context;
    if (option == CB_OPTION_SOURCE)
        command->steps = &cb_record_command;
    if (cb_is_sampling_option(option))
        return cb_apply_sampling_option(&command->request, option, value);
    if (option == CB_OPTION_WAYS)
        return cb_parse_ways(value, &command->ways);
    if (option >= CB_FIRST_OPTION_AFTER_CACHE)
        return cb_apply_search_option(&command->search, option, value);
    return cb_apply_cache_option(&command->cache, &command->measurement, option, value);
}

static struct cb_error *parse(struct cb_measurement *measurement, int argc, char **argv)
{
    static const struct option options[] = {
        CB_SAMPLING_LONG_OPTIONS, CB_SEARCH_LONG_OPTIONS,      CB_CACHE_LONG_OPTIONS,
        CB_TRACE_LONG_OPTION,     CB_MEASUREMENT_LONG_OPTIONS, {0},
    };
    struct search_command *command = (struct search_command *)measurement;
    const struct cb_option_parser parser = {"search", CB_MEASUREMENT_SHORT_OPTIONS, options,
                                            apply_option};
    CB_TRY(cb_parse_options(&parser, argc, argv, command));
    bool live = command->steps == &cb_record_command;
    if (live && command->cache.trace)
        return cb_error_create(
            "--source samples a running program, so it does not go with --trace");
    if (live && (command->cache.spec || command->cache.prefetch))
        return cb_error_create(
            "--source samples the real machine, so it does not go with --cache or --prefetch");
    if (!live && (command->request.period || command->request.event_count))
        return cb_error_create("%s goes with --source; the simulated counters see every miss",
                               command->request.period ? "--period" : "--event");
    command->study.methods[command->study.method_count++] =
        cb_search_method(&command->search, command->ways, live);
    command->study.prints_iterations = command->search.iterations;
    cb_study_init(&command->study);
    measurement->study = &command->study;
    if (!live)
        return cb_settle_simulated_run(&command->cache, argv + optind, &command->simulated);
    command->recording.request = command->request;
    command->recording.request.last_level_only = true;
    return NULL;
}

static struct cb_error *set_up(struct cb_measurement *measurement, struct cb_launch *launch,
                               char **words)
{
    return ((struct search_command *)measurement)->steps->set_up(measurement, launch, words);
}

static struct cb_error *follow(struct cb_measurement *measurement, struct cb_launch *launch,
                               char **words)
{
    return ((struct search_command *)measurement)->steps->follow(measurement, launch, words);
}

static void deinit(struct cb_measurement *measurement)
{
    ((struct search_command *)measurement)->steps->deinit(measurement);
}

int cb_search_main(int argc, char **argv)
{
    static const struct cb_measuring_command steps = {usage, parse, set_up, follow, deinit};
    static const struct cb_measuring_command simulated = {
        NULL, NULL, cb_simulated_run_set_up, cb_simulated_run_follow, cb_simulated_run_deinit};
    /* Static, since only that zeroes the whole of a union. */
    static struct search_command command;
    command.steps = &simulated;
    command.ways = CB_DEFAULT_WAYS;
    return cb_run_measuring_command(&steps, &command.measurement, argc, argv);
}
