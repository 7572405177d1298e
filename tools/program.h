/* SPDX-License-Identifier: MIT */
/** @file Runs the user's program so that it seems to have been run directly. */
#ifndef CB_TOOLS_PROGRAM_H
#define CB_TOOLS_PROGRAM_H

#include "base/ring.h"
#include "collect/launch.h"

/**
 * Finds a file of ours: beside the command in a build folder, or else in @p installed_folder, which
 * is relative to the command's. Null if it is in neither.
 */
const char *cb_find_own_file(const char *installed_folder, const char *name);

/** A name for @p path that is fit for a list like LD_PRELOAD, which has no quoting. */
const char *cb_path_without_separators(const char *path);

/** The path of libcacheblame.so, or null with the error. */
struct cb_error *cb_find_interposer(const char **ret);

/** The LD_PRELOAD=... that puts the interposer before whatever is there already. */
struct cb_error *cb_preload_setting(char **ret);

/** Passes signals that are meant for the program on to it, and rings any @p bell at its end. */
void cb_relay_signals(const struct cb_launch *launch, struct cb_bell *bell);
/** Call before the bell's memory goes away. */
void cb_forget_bell(void);

/** Says why the program could not be run, and returns the status for that. */
int cb_report_exec_failure(const char *name, int errnum);

/** Returns the program's exit status, or dies of the signal that it died of. */
int cb_exit_like(int wait_status);

#endif
