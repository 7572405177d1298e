/* SPDX-License-Identifier: MIT */
/** @file Opens a stored profile. Strings live as long as the profile. */
#ifndef CB_PROFILE_READER_H
#define CB_PROFILE_READER_H

#include <stdio.h>

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"
#include "profile/entities.h"
#include "profile/output.h"
#include "profile/run.h"

struct cb_profile {
    const char *name;
    /** Whether its collector was still running when it was opened. */
    bool being_written;
    /** Null, or in words what cb_profile_select has left of it. */
    const char *selection;
    /** Null, or if the selection is only of objects, the whole profile. */
    struct cb_profile *all_objects;
    /** Indexed by id. There is at least one. */
    CB_VECTOR(struct cb_metric) metrics;
    CB_VECTOR(struct cb_profile_note) notes;
    struct cb_run_description run;
    struct sqlite3 *database;
    struct cb_arena strings;
};

/** Waits first if the program has ended and its collector is finishing the profile. */
struct cb_error *cb_profile_open(const char *path, struct cb_profile **ret);
/** Far quicker, and fit only for a merge: its rows may be anything. */
struct cb_error *cb_profile_open_unchecked(const char *path, struct cb_profile **ret);
/** Reads the whole of @p fd, and leaves it open. */
struct cb_error *cb_profile_read(int fd, const char *name, struct cb_profile **ret);
/** One with empty tables, and without those that only a merge has. */
struct cb_error *cb_profile_create(const char *name, struct cb_profile **ret);
/** Fills `run`, `notes` and `metrics`, once the tables are complete. */
struct cb_error *cb_profile_read_small_tables(struct cb_profile *profile);
/** Writes it as a file. The caller looks for errors of @p out. */
struct cb_error *cb_profile_write(const struct cb_profile *profile, FILE *out);
struct cb_error *cb_profile_store(const struct cb_profile *profile, struct cb_output *output);
struct cb_error *cb_profile_copy(const struct cb_profile *original, struct cb_profile **ret);
void cb_profile_destroy(struct cb_profile *profile);

static inline void cb_profile_cleanup(struct cb_profile **profile)
{
    cb_profile_destroy(*profile);
}

/** Whether the file starts as a profile does. */
bool cb_is_profile(const char *path);

/** Opens a file as openat does, after the wait of cb_profile_open. */
int cb_profile_await(int folder, const char *path, bool *being_written_ret);

/** The metric that ranks unless the user chooses another. */
size_t cb_profile_default_metric(const struct cb_profile *profile);
/** The metric of a cache level, or another by its cb_metric_name, in any letter case. */
struct cb_error *cb_profile_find_level(const struct cb_profile *profile, const char *level,
                                       size_t *ret);

/** Whether the counts are a search's findings. */
static inline bool cb_is_searched(const struct cb_profile *profile)
{
    return *profile->run.search;
}

/**
 * What a search gave to no object. It is part of the first metric's total, unless a part is
 * selected.
 */
static inline uint64_t cb_not_found(const struct cb_profile *profile, size_t metric)
{
    return profile->selection || metric ? 0 : profile->run.not_found;
}

/** Whether the counts are of a model of the caches, and not of a machine. True of predictions. */
static inline bool cb_is_simulated(const struct cb_profile *profile)
{
    return *profile->run.cache;
}

/** Whether it has the misses that bursts found, beside a timer's samples. */
static inline bool cb_has_bursts(const struct cb_profile *profile)
{
    return *profile->run.host_cache;
}

static inline bool cb_is_predicted(const struct cb_profile *profile)
{
    return strcmp(profile->run.source, CB_SOURCE_PREDICT) == 0;
}

static inline bool cb_is_replayed(const struct cb_profile *profile)
{
    return *profile->run.trace;
}

/** It asked for bursts and got none, so its misses are unknown, and not 0. */
static inline bool cb_lacks_misses(const struct cb_profile *profile)
{
    return cb_has_bursts(profile) && !profile->run.bursts;
}

/** Whether some of its counts are from a trace that only resembles the program's accesses. */
static inline bool cb_is_lossy(const struct cb_profile *profile)
{
    return profile->run.trace_lossy;
}

/** In nanoseconds of user mode, summed over its runs. 0 unless it is of timer samples. */
static inline uint64_t cb_profile_user_time(const struct cb_profile *profile)
{
    if (profile->metrics.items->unit != CB_UNIT_STALLS)
        return 0;
    return profile->run.cpu_ns ?: profile->run.samples * profile->run.period;
}

/** The same with the time in the kernel, as far as that is known. */
static inline uint64_t cb_profile_cpu_time(const struct cb_profile *profile)
{
    uint64_t user = cb_profile_user_time(profile);
    return user ? user + (uint64_t)profile->run.kernel_ns.value : 0;
}

/** How many runs its counts are the sums of. */
static inline uint64_t cb_profile_runs(const struct cb_profile *profile)
{
    return profile->run.merged ?: 1;
}

#endif
