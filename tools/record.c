/* SPDX-License-Identifier: MIT */
/* cacheblame record */
#include <stdio.h>

#include "tools/program.h"
#include "tools/recording.h"
#include "tools/text.h"

static const char usage[] =
    "Usage: cacheblame record [OPTION]... [--] COMMAND [ARGUMENT]...\n"
    "Run COMMAND at full speed, sample it, and rank its data structures.\n"
    "\n"
    "      --source SOURCE     auto (default): the best that this machine has\n"
    "                          timer: time at memory instructions, not misses\n"
    "                          faults: page faults\n"
    "      --period N          sample every N nanoseconds (timer) or N faults;\n"
    "                          by default about 1 ms, and every fault\n"
    "      --period-mode MODE  prime (default): the next prime from N on\n"
    "                          random: N on average; fixed: N itself\n"
    "      --seed N            choose the random periods (default: 0)\n" CB_MEASUREMENT_USAGE "\n"
    "The exit status is COMMAND's; or 125 if cacheblame failed, 126 if COMMAND\n"
    "could not be run, and 127 if it was not found.\n"
    "\n"
    "Examples:\n"
    "  cacheblame record -- ./solver input.dat\n"
    "  cacheblame record --source faults -o faults.db -- make -j4\n"
    "  LD_PRELOAD=libcacheblame.so CACHEBLAME_OPTIONS='-o run.db' ./solver\n";

static struct cb_error *set_up(struct cb_recording *recording, struct cb_launch *launch,
                               char **command)
{
    CB_TRY(cb_recording_prepare(recording));
    char *settings[] = {(char *)cb_format(CB_SESSION_VARIABLE "=%d", recording->session.id), NULL,
                        NULL};
    CB_TRY(cb_preload_setting(&settings[1]));
    CB_TRY(cb_launch_init(launch, command, settings));
    cb_relay_signals(launch, &recording->session.memory->drain);
    return cb_recording_attach(recording, launch->pid, true);
}

/** Whatever goes wrong, the program runs to its end. */
static struct cb_error *follow(struct cb_recording *recording, struct cb_launch *launch,
                               char **command)
{
    struct cb_error *error = cb_measurement_begin(&recording->measurement, command, launch->pid);
    while (!error && !cb_launch_poll(launch, false))
        error = cb_recording_step(recording);
    error = cb_recording_finish(recording, error);
    cb_launch_poll(launch, true);
    return error ?: cb_measurement_summarize(&recording->measurement);
}

/** Returns an exit status, or -1 to end as the program did. */
static int record(struct cb_recording *recording, struct cb_launch *launch, int argc, char **argv)
{
    struct cb_error *error = cb_recording_parse(recording, argc, argv);
    if (!error && recording->measurement.help) {
        fputs(usage, stdout);
        return cb_flush_output();
    }
    char **command = argv + optind;
    if (!error && !*command)
        error = cb_error_create("no command to run; try `cacheblame record -- ./program`");
    if (error)
        return cb_fail(CB_EXIT_OWN_FAILURE, error);
    CB_AUTO_FREE char *found = cb_find_program(*command);
    if (!found)
        return cb_report_exec_failure(*command, errno);
    if ((error = set_up(recording, launch, command)))
        return cb_fail(CB_EXIT_OWN_FAILURE, error);
    int errnum = cb_launch_release(launch);
    if (errnum)
        return cb_report_exec_failure(*command, errnum);
    error = follow(recording, launch, command);
    return error ? cb_fail(CB_EXIT_OWN_FAILURE, error) : -1;
}

int cb_record_main(int argc, char **argv)
{
    /* Static, since signal handlers look at it. */
    static struct cb_launch launch;
    struct cb_recording recording = {0};
    int status = record(&recording, &launch, argc, argv);
    cb_forget_bell();
    cb_launch_deinit(&launch);
    cb_recording_deinit(&recording);
    return status < 0 ? cb_exit_like(launch.status) : status;
}
