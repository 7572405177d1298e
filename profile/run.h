/* SPDX-License-Identifier: MIT */
/**
 * @file The description of a profile's run, which the table `meta` stores.
 *
 * Each member has the name of its key; docs/internals/profile-format.md says more of each. What a
 * profile lacks is read as 0 or "". A producer may also leave a text null.
 */
#ifndef CB_PROFILE_RUN_H
#define CB_PROFILE_RUN_H

#include "base/error.h"
#include "profile/member.h"
#include "profile/schema.h"

struct cb_run_description {
    /** The version is cacheblame's. */
    const char *version, *command, *host;
    /** The program's process, the collector's, and the namespace that all ids are of. */
    int64_t pid, writer_pid;
    uint64_t pid_namespace;
    /** In Unix time. */
    int64_t started;
    uint64_t duration_ns, host_line_size;

    enum cb_run_state state;
    /** The counts stop before the run did, although the state may be complete. */
    bool partial;
    /** The signal that ended the program, 0, or CB_SOME_SIGNAL. */
    int64_t signal;
    /** Unknown after an attach or an import. A merge has the greatest, and the least too. */
    struct cb_optional exit_status, least_exit_status;

    /* The place in a parallel job. */
    struct cb_optional rank;
    uint64_t ranks;
    const char *job;

    /** How many profiles this is the merge of, or 0; and the same if they repeat one command. */
    uint64_t merged, repeats;
    /** Of repeated runs with timer samples: the extremes of `cpu_ns` and of `kernel_ns`. */
    uint64_t least_cpu_ns, most_cpu_ns, least_kernel_ns, most_kernel_ns;

    const char *source;
    struct cb_optional seed;
    /** The metric that ranks unless the user chooses another. */
    struct cb_optional ranked_by;
    /** The program passed a mark of cacheblame.h. */
    bool marked;
    enum cb_slice_unit slice_unit;
    uint64_t slice_width, span;

    /* Sampling. The fallback says why there are no hardware samples. */
    const char *period_mode, *fallback, *imported;
    uint64_t period, samples, no_address, in_profiler, in_kernel, lost, throttled, hit_capacity;

    /** What the samples of time stand for together. Their weights may differ from the period. */
    uint64_t cpu_ns;
    /** The CPU time in the kernel, which has no samples. Known of a command that was waited for. */
    struct cb_optional kernel_ns;

    /* Bursts: the host's caches as a SPEC, and the CPU time that they do and do not stand for. */
    const char *host_cache;
    uint64_t bursts, covered_ns, uncovered_ns;

    /* Simulation. The cache is a SPEC. */
    const char *cache, *cache_origin, *tracer, *within, *moved;
    uint64_t skip, limit, accesses, all_accesses, instructions, threads;
    bool skips_to_start, attached;
    enum cb_reuse_mode reuse;
    /** "64,4096"; and "OBJECT:LOCATION:ADDRESS " for the first access of each regular point. */
    const char *reuse_blocks, *reuse_starts;

    /* The time model. The machine is a description in JSON. */
    const char *machine, *machine_name;
    uint64_t hertz;
    enum cb_flow_mode flow;
    /** The standard error of the sum of sampled basic blocks, in parts per million. */
    uint64_t flow_error_ppm;

    /* A replay. */
    const char *trace, *trace_codec, *trace_filter, *trace_part;
    bool trace_lossy, trace_nameless;

    /** The search whose findings the counts are, and what it gave to no object. */
    const char *search;
    uint64_t not_found;
    bool unfinished;
    struct cb_optional omitted_iterations;

    /* A prediction. */
    const char *model, *model_errors;
    const char *size, *size_inputs, *size_formulas, *size_files, *size_terms, *withheld;
};

#define CB_SOME_SIGNAL (-1)

struct cb_meta_key {
    const char *name;
    /** For a member that is an enum: the names under which its values are stored. */
    const char *const *names;
    /** Null, or whether a run has the key even while the member is 0 or empty. */
    bool (*applies)(const struct cb_run_description *run);
    /** Null, or what the profiles of a merge are said to differ in if the values do. */
    const char *difference;
    enum cb_merge_rule rule;
    struct cb_struct_member member;
    /** Profiles with a difference cannot be merged. */
    bool must_agree;
};

/** Up to one without a name. A merge looks for differences in this order. */
extern const struct cb_meta_key cb_meta_keys[];

bool cb_run_has_key(const struct cb_run_description *run, const struct cb_meta_key *key);

struct cb_profile;
/** Copy between a profile's `run` and its table `meta`. */
struct cb_error *cb_load_run(struct cb_profile *profile);
struct cb_error *cb_store_run(struct cb_profile *profile);

static inline bool cb_run_is_cut_short(const struct cb_run_description *run)
{
    return run->state != CB_STATE_COMPLETE || run->partial;
}

static inline bool cb_run_reached_limit(const struct cb_run_description *run)
{
    return run->limit && run->accesses >= run->limit * (run->merged ?: 1);
}

/** Whether the counts are of all that ran, as far as the user did not choose a part. */
static inline bool cb_run_counts_all(const struct cb_run_description *run)
{
    return !run->marked && !run->attached && run->accesses == run->all_accesses &&
           !cb_run_reached_limit(run);
}

/** 0 if it is not known. Only in a merge may it differ from `exit_status`. */
static inline int64_t cb_least_status(const struct cb_run_description *run)
{
    return (run->least_exit_status.is_known ? run->least_exit_status : run->exit_status).value;
}

#endif
