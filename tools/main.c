/* SPDX-License-Identifier: MIT */
#include <signal.h>

#include "base/text.h"
#include "tools/large_stack.h"
#include "tools/measuring.h"

/** Tells an exported LD_PRELOAD not to profile the profiler. */
const char cb_command_marker = 1;

static const struct cb_command choices_command;

static const struct cb_command *const commands[] = {
    &cb_record_command,         &cb_sim_command,    &cb_search_command,
    &cb_compare_command,        &cb_import_command, &cb_trace_command,
    &cb_predict_command,        &cb_report_command, &cb_diff_command,
    &cb_machine_command,        &cb_doctor_command, &cb_workload_command,
    &cb_bare_collector_command, &choices_command,   NULL,
};

static int print_choices(const struct cb_parsed_words *words)
{
    (void)words;
    for (const struct cb_command *const *command = commands; *command; command++)
        cb_print_choices((*command)->name, (*command)->options, stdout);
    return cb_conclude(NULL);
}

/** The build makes the completions from this and the help. */
static const struct cb_command choices_command = {"__choices", .options = cb_no_options,
                                                  .run = print_choices};

static void print_usage(FILE *out)
{
    fputs("Usage: cacheblame COMMAND [OPTION]...\n"
          "Rank the data structures of an unmodified program by what they cost in cache\n"
          "misses, and say why they miss.\n\n"
          "Commands:\n",
          out);
    for (const struct cb_command *const *command = commands; *command; command++) {
        if ((*command)->summary)
            fprintf(out, "  %-9s%s\n", (*command)->name, (*command)->summary);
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
          out);
}

static void print_help(const struct cb_command *command, FILE *out)
{
    fprintf(out, "%s\n", command->usage);
    cb_print_options(command->options, out);
    fprintf(out, "\n%s", command->closing);
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "help") == 0 || strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static const struct cb_command *find(const struct cb_command *const *list, const char *name)
{
    while (*list && strcmp((*list)->name, name) != 0)
        list++;
    return *list;
}

/** @p command is @p owner, or one of its subcommands. */
static int run(const struct cb_command *owner, const struct cb_command *command, char **words)
{
    const char *name =
        command == owner ? owner->name : cb_format("%s %s", owner->name, command->name);
    struct cb_parsed_words parsed;
    struct cb_error *error =
        cb_parse_options(name, command->options, command->measure, words, &parsed);
    if (error) {
        int status = cb_conclude(error);
        return command->measure ? CB_EXIT_OWN_FAILURE : status;
    }
    if (parsed.asks_for_help && owner->usage) {
        print_help(owner, stdout);
        return cb_conclude(NULL);
    }
    if (command->run)
        return command->run(&parsed);
    cb_request.name = name;
    cb_request.command = parsed.operands;
    struct cb_measurement measurement = {.request = &cb_request};
    if (cb_request.duration_ns && !cb_request.pid)
        return cb_measurement_end(
            &measurement,
            cb_error_create("--duration needs -p PID; to limit a command, run it under `timeout`"));
    return cb_measurement_end(&measurement, command->measure(&measurement));
}

static int run_subcommand(const struct cb_command *owner, char **words)
{
    const struct cb_command *command = *words ? find(owner->subcommands, *words) : NULL;
    if (command)
        return run(owner, command, words);
    if (!*words || asks_for_help(*words)) {
        print_help(owner, *words ? stdout : stderr);
        return *words ? cb_conclude(NULL) : CB_EXIT_BAD_INPUT;
    }
    const char *names = owner->subcommands[0]->name;
    for (const struct cb_command *const *next = owner->subcommands + 1; *next; next++)
        names = cb_format("%s%s%s", names, next[1] ? ", " : " or ", (*next)->name);
    return cb_conclude(cb_error_create("%s needs %s first, not '%s'; see `cacheblame %s --help`",
                                       owner->name, names, *words, owner->name));
}

static int dispatch(char **words)
{
    const struct cb_command *command = find(commands, *words);
    if (command)
        return command->subcommands ? run_subcommand(command, words + 1)
                                    : run(command, command, words);
    if (strchr(*words, '/'))
        cb_say("unknown command '%s'; to profile it, run `cacheblame record -- %s`", *words,
               *words);
    else
        cb_say("unknown %s '%s'; see `cacheblame --help`", **words == '-' ? "option" : "command",
               *words);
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
        return dispatch((char *[]){argv[2], "--help", NULL});
    if (asks_for_help(argv[1]))
        print_usage(stdout);
    else if (strcmp(argv[1], "--version") == 0 || strcmp(argv[1], "-V") == 0)
        puts("cacheblame " CB_VERSION);
    else
        return cb_run_with_large_stack(dispatch, argv + 1);
    return cb_conclude(NULL);
}
