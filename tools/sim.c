/* SPDX-License-Identifier: MIT */
/* cacheblame sim */
#include <strings.h>

#include "sim/counts.h"
#include "tools/replay.h"
#include "tools/scope_options.h"
#include "tools/text.h"

static const char usage[] =
    "Usage: cacheblame sim [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "       cacheblame sim [OPTION]... --trace FILE\n"
    "Run COMMAND through a cache simulator, and rank its data structures by exact\n"
    "miss counts. It runs several times slower than usual.\n"
    "\n" CB_CACHE_USAGE CB_TRACE_USAGE
    "      --detail            also say why: hits, line use, kinds of miss, evictors\n"
    "      --streams           also count streams, for report --streams and advice\n"
    "      --within FUNCTION   count only in this function, its inlined copies and\n"
    "                          its callees; may contain * and ?\n"
    "      --skip N            do not count the first N accesses\n"
    "      --limit N           count at most N accesses\n"
    "      --move OBJECT=BYTES simulate OBJECT this much further on, as in b=64\n"
    "      --pad OBJECT=ROW+BYTES\n"
    "                          simulate BYTES of padding after every ROW bytes of it\n"
    "      --level NAME        print the ranking by this level's misses, and not by\n"
    "                          estimated stall cycles\n" CB_MEASUREMENT_USAGE "Examples:\n"
    "  cacheblame sim -- ./solver input.dat\n"
    "  cacheblame sim --detail --within relax -- ./heat\n"
    "  cacheblame sim --move b=64 --move c=128 -o padded.db -- ./heat\n"
    "  cacheblame sim --cache L1=48K:12:64,L2=1M:16:64,TLB=64:4:4K -- ./heat\n";

enum {
    OPTION_DETAIL = CB_FIRST_OPTION_AFTER_SCOPE,
    OPTION_STREAMS,
    OPTION_MOVE,
    OPTION_PAD,
    OPTION_LEVEL
};

struct sim {
    struct cb_simulated_run run;
    struct cb_cache_settings cache;
    const char *level;
};

static struct cb_error *parse_distance(char *text, int64_t *ret)
{
    text += strspn(text, " ");
    bool back = *text == '-';
    text += back || *text == '+';
    uint64_t bytes = 0;
    if (strcmp(text, "0") != 0)
        CB_TRY(cb_parse_size("size", text, &bytes));
    if (bytes > CB_MAX_MOVE_BYTES)
        return cb_error_create("the size '%s' is far too large", text);
    *ret = back ? -(int64_t)bytes : (int64_t)bytes;
    return NULL;
}

static struct cb_error *parse_padding(char *text, struct cb_move *move)
{
    char *plus = strchr(text, '+');
    if (!plus)
        return cb_error_create("give the size of a row and of its padding, as in grid=4096+64");
    *plus = '\0';
    CB_TRY(cb_parse_size("size of a row", text, &move->row));
    CB_TRY(parse_distance(plus + 1, &move->bytes));
    if (move->bytes < 0 || (uint64_t)move->bytes / CB_MAX_PADDING_FACTOR > move->row)
        return cb_error_create("a padding must be from 0 to %d times its row",
                               CB_MAX_PADDING_FACTOR);
    return NULL;
}

/** Takes one move, or several with commas between them. */
static struct cb_error *add_moves(struct cb_simulation_options *options, const char *value,
                                  bool pads)
{
    const char *option = pads ? "--pad" : "--move";
    for (char *rest = (char *)cb_format("%s", value); rest;) {
        char *name = rest + strspn(rest, " "), *equals = strchr(name, '=');
        if (!equals || equals == name)
            return cb_error_create("%s needs a name and a size, as in %s, not '%s'", option,
                                   pads ? "grid=4096+64" : "grid=64", value);
        if (options->move_count == CB_MAX_MOVES)
            return cb_error_create("there can be at most %d moves and paddings", CB_MAX_MOVES);
        rest = equals + 1;
        char *size = strsep(&rest, ",");
        do
            *equals-- = '\0';
        while (*equals == ' ');
        struct cb_move *move = &options->moves[options->move_count++];
        move->object = name;
        struct cb_error *error =
            pads ? parse_padding(size, move) : parse_distance(size, &move->bytes);
        if (error)
            return cb_error_wrap(error, "%s %s", option, value);
    }
    return NULL;
}

static struct cb_error *apply_option(void *context, int option, const char *value)
{
    struct sim *sim = context;
    if (cb_is_scope_option(option))
        return cb_apply_scope_option(&sim->run.options, option, value);
    switch (option) {
    case OPTION_MOVE:
    case OPTION_PAD:
        return add_moves(&sim->run.options, value, option == OPTION_PAD);
    case OPTION_LEVEL:
        sim->level = value;
        return NULL;
    default:
        sim->run.options.detail |= option == OPTION_DETAIL;
        sim->run.options.streams |= option == OPTION_STREAMS;
        return cb_apply_cache_option(&sim->cache, &sim->run.measurement, option, value);
    }
}

static struct cb_error *settle_level(struct sim *sim)
{
    const struct cb_geometry *geometry = &sim->run.options.geometry;
    const char *names = "";
    for (unsigned unit = 0; sim->level && unit < geometry->unit_count; unit++) {
        sim->run.measurement.metric = cb_miss_metric(geometry, unit);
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
        CB_CACHE_LONG_OPTIONS,
        CB_TRACE_LONG_OPTION,
        {"detail", no_argument, NULL, OPTION_DETAIL},
        {"streams", no_argument, NULL, OPTION_STREAMS},
        CB_SCOPE_LONG_OPTIONS,
        {"move", required_argument, NULL, OPTION_MOVE},
        {"pad", required_argument, NULL, OPTION_PAD},
        {"level", required_argument, NULL, OPTION_LEVEL},
        CB_MEASUREMENT_LONG_OPTIONS,
        {0},
    };
    const struct cb_option_parser parser = {"sim", CB_MEASUREMENT_SHORT_OPTIONS, options,
                                            apply_option};
    CB_TRY(cb_parse_options(&parser, argc, argv, measurement));
    struct sim *sim = (struct sim *)measurement;
    CB_TRY(cb_settle_simulated_run(&sim->cache, argv + optind, &sim->run));
    return settle_level(sim);
}

int cb_sim_main(int argc, char **argv)
{
    static const struct cb_measuring_command command = {
        usage, parse, cb_simulated_run_set_up, cb_simulated_run_follow, cb_simulated_run_deinit};
    struct sim sim = {0};
    return cb_run_measuring_command(&command, &sim.run.measurement, argc, argv);
}
