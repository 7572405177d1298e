/* SPDX-License-Identifier: MIT */
/** @file What a subcommand is, and how it speaks to the user. */
#ifndef CB_TOOLS_COMMAND_H
#define CB_TOOLS_COMMAND_H

#include "base/frontend.h"
#include "tools/options.h"

#define CB_EXIT_BAD_INPUT 2
#define CB_BAD_INPUT_STATUS_HELP "The exit status is 0, or 2 for bad usage or input.\n\n"

struct cb_measurement;

struct cb_command {
    const char *name;
    /** For the list of commands. Null for one that is not for users. */
    const char *summary;
    /** The help before its options, and after them. */
    const char *usage, *closing;
    const struct cb_option *options;
    /** Returns the exit status. */
    int (*run)(const struct cb_parsed_words *words);
    /** In place of `run`, if the operands are a program to run. Its exit status is passed on. */
    struct cb_error *(*measure)(struct cb_measurement *measurement);
    /** In place of `run`. They share its help, and end with null. */
    const struct cb_command *const *subcommands;
};

extern const struct cb_command cb_record_command, cb_sim_command, cb_search_command,
    cb_compare_command, cb_import_command, cb_trace_command, cb_predict_command, cb_report_command,
    cb_diff_command, cb_machine_command, cb_doctor_command, cb_workload_command,
    cb_bare_collector_command;

/** The command as libraries see it. */
extern const struct cb_frontend cb_this_command;

/** Prints one line to standard error. */
void cb_say(const char *format, ...) CB_PRINTF(1, 2);

/** Like the frontend's show_progress, for work of a known length. */
void cb_show_timed_progress(const char *activity, int total_seconds);

/** Flushes standard output, and reports and destroys any error. Returns 0 or CB_EXIT_BAD_INPUT. */
int cb_conclude(struct cb_error *error);

#endif
