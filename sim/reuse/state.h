/* SPDX-License-Identifier: MIT */
/** @file The parts of the reuse analysis, for the files that make it up. */
#ifndef CB_SIM_REUSE_STATE_H
#define CB_SIM_REUSE_STATE_H

#include "sim/reuse/distances.h"
#include "sim/reuse/fragmentation.h"
#include "sim/reuse/histogram.h"
#include "sim/reuse/reuse.h"
#include "sim/run.h"

#define CB_RECENT_MARKS 1024

/** A loop, or what a routine does outside its loops. */
struct cb_code_scope {
    /** From 1. */
    uint32_t id;
    /** 0 for a routine. */
    uint32_t depth;
    struct cb_code_scope *parent, *routine;
    /** The loop's id, or 0. */
    uint32_t loop;
    /** A loop of another function than the scope around it. */
    bool inlined;
    /** A loop in it has run. */
    bool has_loops;
    /** Of some code in it. */
    uint32_t location;
    struct cb_source_place place;
    uint64_t entries;
};

/** One instruction's accesses to one object. */
struct cb_reuse_cell {
    /** From 1. */
    uint32_t id;
    uint32_t object, location, scope_id;
    const struct cb_code_scope *scope;
    /** The cell that its instruction last went on to, or null. */
    struct cb_reuse_cell *successor;
    /** Counted in sampled mode only. */
    uint64_t accesses;
    /**
     * For each block size, the accesses at each of the least distances. In sampled mode those of
     * the bursts follow.
     */
    uint64_t near[][CB_NEAR_DISTANCES];
};

/** Which windows are bursts, in sampled mode. */
struct cb_burst_schedule {
    uint64_t bursts, seed;
    /** The current stretch of windows has so many, of which one was drawn. */
    uint32_t stretch, drawn, next;
};

/** Some of a piece's accesses, in order. */
struct cb_index_list {
    size_t count, done;
    uint16_t items[CB_MOST_BATCH_USES];
};

/** A few accesses, which go through one pass after another. */
struct cb_reuse_piece {
    struct cb_reuse_process *process;
    struct cb_reuse_thread *thread;
    const struct cb_run *run;
    const struct cb_access *accesses;
    size_t count;
    /** Null for an access that does not count. */
    struct cb_reuse_cell *cells[CB_MOST_BATCH_USES];
    /** Their ids, or 0 for an access that does not count. */
    uint32_t scopes[CB_MOST_BATCH_USES];
    bool has_uncounted;
    /** Those that fragmentation must see, and those that an allocation may yet claim. */
    struct cb_index_list marked, provisional;
    struct cb_index_list straddlers;

    struct cb_piece_at_size {
        struct cb_use_batch batch;
        /** For each access, its first use. */
        uint16_t first[CB_MOST_BATCH_USES + 1];
        struct cb_index_list far;
        /** By access, for the far ones. */
        uint32_t carriers[CB_MOST_BATCH_USES];
    } sizes[CB_MAX_BLOCK_SIZES];
};

struct cb_reuse {
    struct cb_reuse_options options;
    struct cb_arena arena;
    /** Both are indexed by one less than the id. */
    CB_VECTOR(struct cb_code_scope *) scopes;
    CB_VECTOR(struct cb_reuse_cell *) cells;
    struct cb_map scopes_by_key, cells_by_key;
    /** Their owners are cells, and loops. */
    struct cb_histograms far, footprints;
    /** In sampled mode, what `far` is made from. The `stack` of a key is a part of the counts. */
    struct cb_histograms samples;
    struct cb_burst_schedule schedule;
    struct cb_fragmentation fragmentation;
    /** Hashes of what fragmentation has lately seen. */
    uint64_t marked[CB_RECENT_MARKS];
    struct cb_reuse_piece piece;
};

/** A scope that a thread is in. */
struct cb_activation {
    struct cb_code_scope *scope;
    /** At the entry to its routine. */
    uint64_t stack_pointer;
    /** Tells apart the executions of its routine's outermost loop, or for a routine its caller's.
     */
    uint64_t nest;
    /** The address of the code at which it was last entered or resumed. */
    uint64_t entry;
    /** An outermost loop whose callees have been left by an exception or a longjmp. */
    bool unwound;
    /** For each block size, the first stamp given since its entry. */
    uint32_t stamps[CB_MAX_BLOCK_SIZES];
};

/** A loop that has been left for the scope around it, and may yet go on. */
struct cb_paused_loop {
    struct cb_activation activation;
    /** Where it was among the active scopes. */
    size_t index;
    /** The address of the code that it was left for, and its footprint then. */
    uint64_t exit;
    uint32_t blocks;
};

/** What became of an access at one block size. */
struct cb_reuse_arc {
    uint32_t distance, source, carrier;
};

struct cb_pending_reuse {
    struct cb_reuse_cell *cell;
    /** In sampled mode, the part of the counts that it is in. There is one arc then. */
    uint64_t part;
    struct cb_reuse_arc arcs[CB_MAX_BLOCK_SIZES];
};

struct cb_reuse_thread {
    /** The outermost first. */
    CB_VECTOR(struct cb_activation) active;
    CB_VECTOR(struct cb_paused_loop) paused;
    /** The innermost one's, or null. */
    const struct cb_code_scope *scope;
    /** How many loop nests it has entered. */
    uint64_t nests;
    /** Its latest basic block ends in a call. */
    bool calls;
    /** What the collector's pending samples stand for. */
    CB_VECTOR(struct cb_pending_reuse) pending;
};

/** Its threads share the distances, as they do a last level. */
struct cb_reuse_process {
    struct cb_reuse *reuse;
    struct cb_map threads;
    /** Scopes are followed after the uses are measured: the latest at the least block size. */
    const struct cb_use_batch *lines;
    /** For each block size, how many of the latest uses the scopes have yet to come to. */
    uint32_t ahead[CB_MAX_BLOCK_SIZES];
    /** Null except in sampled mode, where the stacks have a sample of the blocks. */
    struct cb_windows *windows;
    struct cb_distances stacks[];
};

/** Takes the piece's accesses, however many. @p records are the same with the block marks. */
struct cb_error *cb_take_exact(struct cb_reuse_piece *piece, const struct cb_access *records,
                               size_t record_count);

/* Scopes. */
struct cb_error *cb_find_code_scope(const struct cb_run *run, struct cb_reuse *reuse,
                                    struct cb_point *point);
/** Leaves and enters loops, or passes to another routine without a call, until at @p point. */
struct cb_error *cb_move_to_scope(const struct cb_reuse_process *process,
                                  struct cb_reuse_thread *thread, const struct cb_point *point);
/** Follows calls and returns, at the start of a basic block. */
struct cb_error *cb_move_to_routine(const struct cb_reuse_process *process,
                                    struct cb_reuse_thread *thread, const struct cb_point *point,
                                    uint64_t stack_pointer);
/** Leaves the scopes beyond the outermost @p kept. */
struct cb_error *cb_leave_scopes(const struct cb_reuse_process *process,
                                 struct cb_reuse_thread *thread, size_t kept);
/** The id of the innermost scope that was entered before @p stamp was given, or 0. */
uint32_t cb_carrier_of(const struct cb_reuse_thread *thread, unsigned stack, uint32_t stamp);

#endif
