/* SPDX-License-Identifier: MIT */
#include "profile/merge/merge.h"

#include "profile/merge/fold.h"
#include "profile/merge/runs.h"
#include "profile/query.h"
#include "profile/reuse.h"
#include "profile/rows.h"

/** Beyond this many counts, slices of time are widened, until only a few are left. */
#define MAX_COUNTS 400000
#define FEWEST_SLICES 4
/** Names of threads and mapped files may differ in each rank. Beyond so many, they are pooled. */
#define MAX_NAMES 2048

struct cb_merge {
    struct cb_fold folds[CB_PROFILE_TABLES];
    struct cb_merged_runs runs;
    /** The indexes of the columns that the hooks look at. */
    struct {
        int process_name, thread_name, object_name, object_kind, hit_footprint;
        int metric, object, slice, value, input_file;
    } at;
    /** The profile that is being folded in. */
    struct cb_profile *profile;
    /** Of the merged slices, and of those that are being folded in. */
    int64_t slice_width, incoming_width;
    /** The hashes of the names that MAX_NAMES limits. */
    struct cb_map names;
    /** The current profile's values, by object and then by metric. */
    uint64_t *sums;
    /** How many profiles were added, and by metric how many of them had it. */
    size_t profiles;
    struct cb_map profiles_by_metric;
    bool with_positions;
    /** An input had a negative count, which validating the sums might miss. */
    bool is_spoilt;
};

struct cb_error *cb_merge_create(bool with_positions, struct cb_merge **ret)
{
    CB_TRY_ALLOC(*ret = calloc(1, sizeof(**ret)));
    (*ret)->with_positions = with_positions;
    for (size_t i = 0; i < CB_PROFILE_TABLES; i++)
        (*ret)->folds[i] = cb_empty_fold(cb_profile_tables[i]);
    (*ret)->at = (__typeof__((*ret)->at)){
        .process_name = cb_find_column(CB_TABLE_PROCESS, "name"),
        .thread_name = cb_find_column(CB_TABLE_THREAD, "name"),
        .object_name = cb_find_column(CB_TABLE_OBJECT, "name"),
        .object_kind = cb_find_column(CB_TABLE_OBJECT, "kind"),
        .hit_footprint = cb_find_column(CB_TABLE_OBJECT, "hit_footprint"),
        .metric = cb_find_column(CB_TABLE_COUNT, "metric"),
        .object = cb_find_column(CB_TABLE_COUNT, "object"),
        .slice = cb_find_column(CB_TABLE_COUNT, "slice"),
        .value = cb_find_column(CB_TABLE_COUNT, "value"),
        .input_file = cb_find_column(CB_TABLE_INPUT, "file"),
    };
    return NULL;
}

void cb_merge_destroy(struct cb_merge *merge)
{
    if (!merge)
        return;
    for (size_t i = 0; i < CB_PROFILE_TABLES; i++)
        cb_fold_deinit(&merge->folds[i]);
    cb_merged_runs_deinit(&merge->runs);
    cb_map_deinit(&merge->names);
    cb_map_deinit(&merge->profiles_by_metric);
    free(merge->sums);
    free(merge);
}

void cb_merge_expect_repeats(struct cb_merge *merge)
{
    merge->runs.are_repeats = true;
}

static size_t rows_in(const struct cb_merge *merge, enum cb_table_id table)
{
    return merge->folds[table].rows.count;
}

static void limit_name(struct cb_merge *merge, union cb_fold_cell *name, const char *otherwise)
{
    uint64_t hash = name->text ? cb_hash_string(name->text) : 0;
    if (!cb_map_get(&merge->names, hash, 0) &&
        (merge->names.count >= MAX_NAMES || !cb_map_put(&merge->names, hash, 0, merge)))
        name->text = otherwise;
}

static void see_process(union cb_fold_cell *cells, void *context)
{
    struct cb_merge *merge = context;
    limit_name(merge, &cells[merge->at.process_name], "(others)");
}

static void see_thread(union cb_fold_cell *cells, void *context)
{
    struct cb_merge *merge = context;
    limit_name(merge, &cells[merge->at.thread_name], "(others)");
}

static void see_object(union cb_fold_cell *cells, void *context)
{
    struct cb_merge *merge = context;
    union cb_fold_cell *name = &cells[merge->at.object_name];
    if (cb_starts_with(name->text ?: "", "file ") &&
        cb_find_name(cb_kind_names, cells[merge->at.object_kind].text, CB_NO_KIND) == CB_KIND_MMAP)
        limit_name(merge, name, "other mapped files");
}

/** "run 2" becomes "run 2 of a.db". */
static void see_input(union cb_fold_cell *cells, void *context)
{
    struct cb_merge *merge = context;
    const char **file = &cells[merge->at.input_file].text;
    *file = cb_arena_printf(&merge->profile->strings, "%s of %s", *file ?: "", merge->profile->name)
                ?: *file;
}

static void move_slice(union cb_fold_cell *cells, void *context)
{
    const struct cb_merge *merge = context;
    int64_t *slice = &cells[merge->at.slice].number;
    if (*slice > 0 && merge->incoming_width < merge->slice_width)
        *slice = (int64_t)((__int128)*slice * merge->incoming_width / merge->slice_width);
}

static void see_count(union cb_fold_cell *cells, void *context)
{
    struct cb_merge *merge = context;
    move_slice(cells, merge);
    merge->is_spoilt |= cells[merge->at.value].number < 0;
    int64_t object = cells[merge->at.object].number, metric = cells[merge->at.metric].number;
    if (object != CB_NO_NUMBER && metric != CB_NO_NUMBER)
        merge->sums[object * rows_in(merge, CB_TABLE_METRIC) + metric] +=
            cells[merge->at.value].number;
}

static struct cb_error *widen_slices(struct cb_merge *merge, int64_t width)
{
    if (width <= merge->slice_width)
        return NULL;
    merge->incoming_width = merge->slice_width;
    merge->slice_width = width;
    return cb_fold_again(&merge->folds[CB_TABLE_COUNT], move_slice, merge);
}

static struct cb_error *add_spread(struct cb_merge *merge, size_t metric, int64_t object,
                                   uint64_t sum)
{
    struct cb_merge_spread row = {metric, object, 1, sum, sum, rows_in(merge, CB_TABLE_INPUT)};
    return sum ? cb_fold_add(&merge->folds[CB_TABLE_SPREAD], &row) : NULL;
}

static struct cb_error *add_spreads(struct cb_merge *merge, const struct cb_profile *profile)
{
    const struct cb_fold *objects = &merge->folds[CB_TABLE_OBJECT];
    size_t metrics = rows_in(merge, CB_TABLE_METRIC);
    for (size_t metric = 0; metric < metrics; metric++) {
        uint64_t total = cb_not_found(profile, metric);
        for (size_t object = 0; object < objects->rows.count; object++) {
            uint64_t sum = merge->sums[object * metrics + metric];
            if (!sum || (!metric && objects->rows.items[object][merge->at.hit_footprint].number !=
                                        CB_NO_NUMBER))
                continue;
            total += sum;
            CB_TRY(add_spread(merge, metric, (int64_t)object, sum));
        }
        CB_TRY(add_spread(merge, metric, -1, total));
    }
    return NULL;
}

static struct cb_error *prepare_counts(struct cb_merge *merge, const struct cb_profile *profile)
{
    int64_t width = (int64_t)profile->run.slice_width;
    CB_TRY(widen_slices(merge, width));
    int64_t span = (int64_t)merge->runs.run.span;
    while (rows_in(merge, CB_TABLE_COUNT) > MAX_COUNTS && merge->slice_width > 0 &&
           span / merge->slice_width >= 2L * FEWEST_SLICES)
        CB_TRY(widen_slices(merge, 2 * merge->slice_width));
    merge->incoming_width = width;
    free(merge->sums);
    CB_TRY_ALLOC(merge->sums = calloc(rows_in(merge, CB_TABLE_OBJECT) + 1,
                                      rows_in(merge, CB_TABLE_METRIC) * sizeof(*merge->sums)));
    return NULL;
}

static struct cb_error *count_metrics(struct cb_merge *merge)
{
    merge->profiles++;
    cb_map_for_each (entry, &merge->folds[CB_TABLE_METRIC].indexes) {
        size_t metric = (size_t)entry->value - 1;
        size_t profiles = (size_t)cb_map_get(&merge->profiles_by_metric, metric, 0) + 1;
        CB_TRY_ALLOC(cb_map_put(&merge->profiles_by_metric, metric, 0, (void *)profiles));
    }
    return NULL;
}

/** Drops the metrics that some input lacks, since a partial sum would look like a total. */
static struct cb_error *drop_partial_metrics(struct cb_merge *merge)
{
    size_t metrics = rows_in(merge, CB_TABLE_METRIC);
    for (size_t metric = metrics; metric--;) {
        if ((size_t)cb_map_get(&merge->profiles_by_metric, metric, 0) < merge->profiles)
            cb_fold_drop(merge->folds, CB_TABLE_METRIC, metric);
    }
    return rows_in(merge, CB_TABLE_METRIC) == metrics
               ? NULL
               : cb_merged_runs_note(&merge->runs, "A level is left out, because the clock did not "
                                                   "tell it from the next in every run.");
}

struct cb_error *cb_merge_add(struct cb_merge *merge, struct cb_profile *profile)
{
    static cb_fold_hook *const hooks[CB_PROFILE_TABLES] = {[CB_TABLE_PROCESS] = see_process,
                                                           [CB_TABLE_THREAD] = see_thread,
                                                           [CB_TABLE_OBJECT] = see_object,
                                                           [CB_TABLE_COUNT] = see_count,
                                                           [CB_TABLE_INPUT] = see_input};
    CB_TRY(cb_merged_runs_add(&merge->runs, profile));
    merge->profile = profile;
    for (enum cb_table_id id = 0; id < CB_PROFILE_TABLES; id++) {
        const struct cb_profile_table *table = cb_profile_tables[id];
        if (table->is_unmerged || (table->role == CB_ROLE_MERGE && !profile->run.repeats) ||
            (id == CB_TABLE_POSITION && !merge->with_positions))
            continue;
        if (id == CB_TABLE_COUNT)
            CB_TRY(prepare_counts(merge, profile));
        CB_TRY(cb_fold_read(merge->folds, id, profile, hooks[id], merge));
    }
    if (merge->is_spoilt)
        return cb_error_create("%s is damaged: it has a negative count", profile->name);
    CB_TRY(count_metrics(merge));
    /* Repeated runs have brought their own inputs and spreads. */
    if (profile->run.repeats)
        return NULL;
    CB_TRY(add_spreads(merge, profile));
    struct cb_optional rank = profile->run.rank;
    struct cb_merge_input input = {profile->name, profile->run.host,
                                   rank.is_known ? rank.value : -1};
    return cb_fold_add(&merge->folds[CB_TABLE_INPUT], &input);
}

struct cb_error *cb_merge_note(struct cb_merge *merge, const char *note)
{
    return cb_merged_runs_note(&merge->runs, "%s", note);
}

#define NUMBER_NAMESAKES(table, partition)                                                         \
    "UPDATE " table " SET name = name || ' #' || n FROM (SELECT id AS namesake, row_number() OVER" \
    " (PARTITION BY " partition " ORDER BY id) AS n FROM " table                                   \
    ") WHERE id = namesake AND n > 1;"

/* clang-format off */
static const char finishing_sql[] =
    /* An object that is likely hits in only some inputs has two rows, which need two names. */
    "UPDATE object SET name = name || iif(EXISTS (SELECT 1 FROM meta WHERE key = 'repeats'),"
    " ' (in some runs)', ' (in some ranks)') WHERE hit_footprint IS NOT NULL AND"
    " (name, coalesce(file, ''), coalesce(line, 0)) IN (SELECT name, coalesce(file, ''),"
    " coalesce(line, 0) FROM object WHERE hit_footprint IS NULL);"
    /* A merge has no pids or tids to tell namesakes apart. */
    NUMBER_NAMESAKES("process", "name")
    NUMBER_NAMESAKES("thread", "name");
/* clang-format on */

struct cb_error *cb_merge_finish(struct cb_merge *merge, const char *name, struct cb_profile **ret)
{
    CB_CLEANUP(cb_profile_cleanup) struct cb_profile *profile = NULL;
    CB_TRY(cb_profile_create(name, &profile));
    CB_CLEANUP(cb_writer_cleanup) struct cb_writer *writer = NULL;
    CB_TRY(cb_writer_create_on(profile, &writer));
    CB_TRY(cb_create_tables(profile, CB_ROLE_MERGE));
    CB_TRY(drop_partial_metrics(merge));
    for (size_t i = 0; i < CB_PROFILE_TABLES; i++) {
        CB_TRY(cb_fold_store(&merge->folds[i], profile));
        cb_fold_deinit(&merge->folds[i]);
    }
    merge->runs.run.slice_width = merge->slice_width;
    CB_TRY(cb_merged_runs_write(&merge->runs, writer));
    CB_TRY(cb_writer_commit(writer));
    if (merge->runs.drops_reuse)
        CB_TRY(cb_drop_reuse(profile));
    CB_TRY(cb_execute(profile, finishing_sql));
    CB_TRY(cb_profile_read_small_tables(profile));
    CB_TRY(cb_validate_profile(profile));
    *ret = CB_TAKE(profile);
    return NULL;
}
