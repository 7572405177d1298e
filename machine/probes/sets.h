/* SPDX-License-Identifier: MIT */
/** @file The sets of probes, each of which measures some figures of a machine. */
#ifndef CB_MACHINE_PROBES_SETS_H
#define CB_MACHINE_PROBES_SETS_H

#include "machine/probes/bench.h"

struct cb_probe_set {
    /** Adds its probes. */
    void (*plan)(struct cb_bench *bench);
    /** After the trials, replaces the preset's figures, or says in the sources why not. */
    void (*conclude)(const struct cb_bench *bench, struct cb_machine *machine);
};

extern const struct cb_probe_set cb_core_probes, cb_queue_probes, cb_level_probes, cb_tlb_probes,
    cb_prefetch_probes, cb_sharing_probes;

#endif
