/* SPDX-License-Identifier: MIT */
/**
 * @file Names generated code from the /tmp/perf-PID.map files that JIT compilers write for perf.
 *
 * Each line is "START SIZE NAME", with the numbers in hexadecimal. A runtime may write its file as
 * late as its exit, so the files are read at each save.
 */
#ifndef CB_COLLECT_PROCESS_PERF_MAPS_H
#define CB_COLLECT_PROCESS_PERF_MAPS_H

#include <sys/types.h>
#include <time.h>

#include "base/arena.h"
#include "base/error.h"
#include "symbolize/block_tree.h"

struct cb_perf_map {
    pid_t pid;
    /** The process's id in its own PID namespace, which is in the file's name. */
    pid_t inner_pid;
    /** Its /tmp if it has one of its own, as in a container, and otherwise -1. */
    int folder;
    /** A file of another user but root, or from before this time, is not the process's. */
    uid_t user;
    time_t started;
    /** A hash of the file's size and date when it was last read. */
    uint64_t version;
    /** A block's id is an index into the names. */
    struct cb_block_tree code;
    CB_VECTOR(const char *) names;
    struct cb_arena arena;
};

/** A zeroed one is empty. */
struct cb_perf_maps {
    CB_VECTOR(struct cb_perf_map) maps;
};

void cb_perf_maps_deinit(struct cb_perf_maps *maps);

/**
 * Call when a process generates code, while /proc can still say where its file will be. If it is
 * gone already, it is taken to have started at @p run_started.
 */
struct cb_error *cb_perf_maps_expect(struct cb_perf_maps *maps, pid_t pid, time_t run_started);
/** Reads the files that have changed. Earlier names are then invalid. */
struct cb_error *cb_perf_maps_update(struct cb_perf_maps *maps);
/** Null if no file names the code at @p address, or if those of two processes disagree. */
const char *cb_perf_maps_name(const struct cb_perf_maps *maps, uint64_t address);

#endif
