/* SPDX-License-Identifier: MIT */
/** @file Starts the program to be profiled, and holds it until everything is ready for it. */
#ifndef CB_COLLECT_LAUNCH_H
#define CB_COLLECT_LAUNCH_H

#include <sys/types.h>

#include "base/error.h"

struct cb_launch {
    /** 0 before the fork and once the child has been waited for. */
    pid_t pid;
    /** Carries the go-ahead one way, and the reason for a failed exec the other. */
    int socket;
    /** As from waitpid, once the child has ended. */
    int status;
    /** Once it has ended: its kernel time, with that of the descendants that it waited for. */
    uint64_t kernel_ns;
};

/**
 * Forks a child that waits before its exec. Call before starting threads, and before changing
 * signals or limits, which the program would inherit. @p settings are NAME=VALUE, ending with null.
 */
struct cb_error *cb_launch_init(struct cb_launch *launch, char *const *arguments,
                                char *const *settings);
/** A child that was never released exits without running anything. Accepts a zeroed launch. */
void cb_launch_deinit(struct cb_launch *launch);

/** Lets the child go, for a tracer that has to serve it until its exec. Release it after that. */
void cb_launch_go(const struct cb_launch *launch);
/** Lets the child go. Returns 0 once it runs the program, or else the errno of its exec. */
int cb_launch_release(struct cb_launch *launch);

/** Whether the child has ended. */
bool cb_launch_poll(struct cb_launch *launch, bool wait);

/** Finds a command as execvp would. Returns its path, to be freed, or null with errno set. */
char *cb_find_program(const char *name);

#endif
