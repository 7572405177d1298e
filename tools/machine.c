/* SPDX-License-Identifier: MIT */
/* cacheblame machine */
#include "base/text.h"
#include "machine/keys.h"
#include "machine/measure.h"
#include "machine/presets.h"
#include "tools/output_file.h"
#include "tools/viewing.h"

#define MEASURING_SECONDS 15

static const char *output_path;

static const struct cb_option options[] = {
    {"-o, --output FILE", "write to FILE, and show a summary", .text = &output_path},
    {.include = cb_colour_options},
    {0},
};

static void show_progress(void)
{
    cb_show_timed_progress("measuring", MEASURING_SECONDS);
}

static void print_levels(const struct cb_machine *machine, const struct cb_geometry *geometry,
                         const struct cb_terminal *terminal)
{
    static const struct cb_column columns[] = {
        {.title = "level"},
        {"size", .align_right = true},
        {"latency ns", .align_right = true},
        {"overlap", .align_right = true},
        {"read GB/s", .align_right = true},
        {"write GB/s", .align_right = true},
    };
    struct cb_table table = {0};
    cb_table_add_columns(&table, columns);
    for (unsigned i = 0; i <= machine->level_count; i++) {
        const char **cells = cb_table_add_row(&table, CB_PLAIN)->cells;
        const struct cb_shape *shape = &geometry->units[i];
        cells[0] = i ? cb_level_key(geometry, i - 1) : shape->name;
        if (i < machine->level_count)
            cells[1] = cb_format_bytes(cb_shape_lines(shape) << shape->line_bits);
        if (i == 0) {
            cells[2] = cb_format("%.1f", machine->classes[CB_CLASS_LOAD].latency / machine->ghz);
            continue;
        }
        const struct cb_level_cost *level = &machine->levels[i - 1];
        cells[2] = cb_format("%.1f", level->latency_ns);
        cells[3] = cb_format("%.1f", level->overlap);
        cells[4] = cb_format("%.1f", level->read_bandwidth);
        cells[5] = cb_format("%.1f", level->write_bandwidth);
    }
    cb_table_print(&table, terminal);
}

/** It goes to standard error, since FILE may be /dev/stdout. */
static struct cb_error *print_summary(const struct cb_machine *machine)
{
    struct cb_geometry geometry;
    CB_TRY(cb_parse_geometry(machine->cache, CB_HOST_CACHE_FOLDER, &geometry));
    struct cb_terminal terminal = cb_terminal_for(stderr, cb_view.colour);
    cb_print_paragraph(&terminal, CB_BOLD, cb_format("%s, in %s", machine->name, output_path));
    fputc('\n', stderr);
    print_levels(machine, &geometry, &terminal);
    fputc('\n', stderr);
    cb_print_labelled(&terminal, "core      ",
                      cb_format("%g GHz, %g wide, a window of %u; a misprediction takes %g cycles",
                                machine->ghz, machine->width, machine->window,
                                machine->misprediction));
    cb_print_labelled(&terminal, "pages     ",
                      cb_format("%u in the TLB; a walk takes %g to %g ns, and a fault %g ns",
                                machine->tlb_entries, machine->near_walk_ns, machine->far_walk_ns,
                                machine->page_fault_ns));
    cb_print_labelled(&terminal, "prefetch  ",
                      cb_format("%s, with strides up to %s",
                                cb_format_plural(machine->streams, "stream"),
                                cb_format_bytes(machine->longest_stride)));
    cb_print_labelled(&terminal, "sharing   ",
                      cb_format("a line from another core takes %g ns", machine->shared_line_ns));
    fputc('\n', stderr);
    for (const char *line = machine->sources; *line; line += strspn(line, "\n")) {
        int length = (int)strcspn(line, "\n");
        cb_print_paragraph(&terminal, CB_DIM, cb_format("%.*s", length, line));
        line += length;
    }
    return NULL;
}

static struct cb_error *describe(const struct cb_parsed_words *words)
{
    if (words->operand_count > 1)
        return cb_error_create("machine takes one preset or file, not also '%s'",
                               words->operands[1]);
    const char *given = *words->operands;
    struct cb_machine machine;
    if (given)
        CB_TRY(cb_load_machine(given, &machine));
    if (given && !cb_find_machine_preset(given))
        CB_TRY(cb_frontend_add_input(&cb_this_command, given));
    /* A bad name is refused before the wait. */
    CB_CLEANUP(cb_output_file_deinit) struct cb_output_file output = {0};
    CB_TRY(cb_output_file_open(&output, output_path, CB_FILE_OTHER));
    if (!given) {
        show_progress();
        struct cb_error *error = cb_measure_machine(MEASURING_SECONDS, show_progress, &machine);
        cb_this_command.end_progress();
        CB_TRY(error);
    }
    CB_AUTO_FREE char *json = cb_format_machine(&machine);
    CB_TRY_ALLOC(json);
    fputs(json, output.out);
    CB_TRY(cb_output_file_commit(&output));
    return output_path ? print_summary(&machine) : NULL;
}

static int run(const struct cb_parsed_words *words)
{
    return cb_conclude(describe(words));
}

const struct cb_command cb_machine_command = {
    .name = "machine",
    .summary = "measure this host for the time model, or write out a preset",
    .usage = "Usage: cacheblame machine [OPTION]... [PRESET|FILE]\n"
             "Measure this host's core, caches and memory for 15 seconds, and write the\n"
             "description that the time model needs, as JSON. With a preset of `sim --cache`\n"
             "or a description's file, check that and write it out in full instead.\n",
    .closing = CB_BAD_INPUT_STATUS_HELP "Examples:\n"
                                        "  cacheblame machine -o host.json\n"
                                        "  cacheblame machine zen4 -o mine.json\n",
    .options = options,
    .run = run,
};
