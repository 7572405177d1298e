/* SPDX-License-Identifier: MIT */
/** @file `sim --sweep`: many geometries in one pass over a trace, and a table of them. */
#ifndef CB_TOOLS_SWEEP_H
#define CB_TOOLS_SWEEP_H

#include "tools/simulated_run.h"

#define CB_MAX_SWEEP 64

enum cb_sweep_format {
    CB_SWEEP_TEXT,
    CB_SWEEP_CSV,
    CB_SWEEP_JSON,
    CB_SWEEP_FORMATS
};

/** A zeroed one is empty. */
struct cb_sweep {
    /** Without alternatives. */
    CB_VECTOR(const char *) specs;
    /** One for each of them. They share the trace of the run that they are copies of. */
    CB_VECTOR(struct cb_simulated_run) runs;
    bool has_format;
    int format;
};

void cb_sweep_deinit(struct cb_sweep *sweep);

/** Adds each combination of the alternatives in @p spec, as in L1=16K/32K:4/8:64. */
struct cb_error *cb_sweep_add(struct cb_sweep *sweep, const char *spec);
struct cb_error *cb_sweep_set_format(struct cb_sweep *sweep, const char *name);

/** Opens the trace for @p model, and makes the runs. Each ranks by the first level that varies. */
struct cb_error *cb_sweep_settle(struct cb_sweep *sweep, const struct cb_cache_settings *settings,
                                 char *const *command, struct cb_simulated_run *model);
/** Replays the trace, saves the profiles, and prints the table in place of a summary. */
struct cb_error *cb_sweep_run(struct cb_sweep *sweep, struct cb_simulated_run *model);

/** Prints what the runs have saved to standard output. */
struct cb_error *cb_print_sweep(const struct cb_sweep *sweep);

#endif
