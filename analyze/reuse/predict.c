/* SPDX-License-Identifier: MIT */
#include "analyze/reuse/predict.h"

#include <math.h>

#include "analyze/reuse/density.h"
#include "analyze/reuse/walks.h"
#include "analyze/time/store.h"
#include "profile/query.h"
#include "profile/rows.h"

const char *const cb_set_model_names[CB_SET_MODELS] = {"density", "binomial"};

/** The most that a count of a profile may be. */
#define MOST_MISSES 0x1p61

#define CROWDED "A strided walk crowds some sets of"
#define NOTABLE_SHARE 0.01

/** Distances are not kept by thread, so thread 0 stands for all. */
static const char join_threads[] =
    "CREATE TEMP TABLE joined AS SELECT"
    " iif(count(DISTINCT t.process) = 1, min(p.pid), NULL) AS pid,"
    " iif(count(DISTINCT p.name) = 1, min(p.name), 'all processes') AS process,"
    " iif(count(*) = 1, min(t.tid), NULL) AS tid,"
    " iif(count(*) = 1, min(t.name), 'all threads') AS thread"
    " FROM thread t JOIN process p ON p.id = t.process;"
    "DELETE FROM thread; DELETE FROM process;"
    "INSERT INTO process SELECT 0, pid, process FROM joined;"
    "INSERT INTO thread SELECT 0, 0, tid, thread FROM joined; DROP TABLE joined;";

/** Pools the objects whose ids are in the table `withheld`, under the least of those ids. */
static const char pool_withheld[] =
    "CREATE TEMP TABLE pooled AS SELECT metric, (SELECT min(id) FROM withheld), location, thread,"
    " offset, slice, sum(value), sum(samples), sum(squares) FROM count WHERE object IN withheld"
    " GROUP BY metric, location, thread, offset, slice;"
    "DELETE FROM count WHERE object IN withheld; INSERT INTO count SELECT * FROM pooled;"
    "DELETE FROM stride WHERE object IN withheld; DELETE FROM stack WHERE object IN withheld;"
    "UPDATE reuse_group SET object = (SELECT min(id) FROM withheld) WHERE object IN withheld;"
    "DELETE FROM object WHERE id IN withheld;"
    "INSERT INTO object(id, name, kind, bytes, blocks, allocated)"
    " SELECT min(id), '" CB_WITHHELD_OBJECTS "', 'unknown', 0, 0, 0 FROM withheld;"
    "DROP TABLE pooled; DROP TABLE withheld;";

static bool has_block(const struct cb_profile *profile, uint64_t block)
{
    for (const char *next = profile->run.reuse_blocks; next;) {
        if (strtoull(next + (*next == ','), NULL, 10) == block)
            return true;
        next = *next ? strchr(next + 1, ',') : NULL;
    }
    return false;
}

struct cb_error *cb_check_predictable(const struct cb_profile *profile,
                                      const struct cb_predicted_level *levels, size_t level_count)
{
    if (!cb_has_reuse(profile))
        return cb_error_create("%s has no reuse distances; measure them with `cacheblame sim "
                               "--reuse -- COMMAND`",
                               profile->name);
    for (size_t i = 0; i < level_count; i++) {
        const struct cb_predicted_level *level = &levels[i];
        if (!has_block(profile, level->shape.block))
            return cb_error_create("%s needs reuse distances for blocks of %ju bytes, and %s has "
                                   "them only for blocks of %s; "
                                   "run `cacheblame sim --reuse --reuse-block %ju`",
                                   level->name, (uintmax_t)level->shape.block, profile->name,
                                   profile->run.reuse_blocks, (uintmax_t)level->shape.block);
    }
    return NULL;
}

struct cb_error *cb_level_misses_init(const struct cb_reuse_tables *tables, const double *densities,
                                      struct cb_cache_shape shape, struct cb_level_misses *ret)
{
    CB_TRY(cb_find_bin_misses(tables, shape, densities, &ret->of_bins));
    CB_TRY_ALLOC(ret->unsure = calloc(tables->groups.count + 1, sizeof(*ret->unsure)));
    CB_TRY_ALLOC(ret->is_of_walks = calloc(tables->bins.count + 1, sizeof(bool)));
    return densities
               ? cb_find_walk_misses(tables, shape, ret->of_bins, ret->is_of_walks, ret->unsure)
               : NULL;
}

void cb_level_misses_deinit(struct cb_level_misses *misses)
{
    free(misses->of_bins);
    free(misses->unsure);
    free(misses->is_of_walks);
}

/** Gives a value for each group, for the caller to free. */
static struct cb_error *find_misses(const struct cb_reuse_tables *tables, const double *densities,
                                    struct cb_cache_shape shape, double **ret, double *unsure_ret)
{
    CB_CLEANUP(cb_level_misses_deinit) struct cb_level_misses misses = {0};
    CB_TRY(cb_level_misses_init(tables, densities, shape, &misses));
    CB_TRY_ALLOC(*ret = calloc(tables->groups.count + 1, sizeof(**ret)));
    cb_vector_for_each (bin, &tables->bins)
        (*ret)[bin->group] += misses.of_bins[bin - tables->bins.items];
    *unsure_ret = 0;
    for (size_t group = 0; group < tables->groups.count; group++)
        *unsure_ret += misses.unsure[group];
    return NULL;
}

/** A group's points, and how much of it they have been given. */
struct portions {
    double far, near, given;
};

/**
 * Misses go to a group's far accesses, and only those beyond them to the near ones. What rounding
 * takes from one point goes to the next, so that each group keeps its sum.
 */
static struct cb_error *write_level(const struct cb_reuse_tables *tables, uint32_t metric,
                                    const double *misses, struct cb_writer *writer)
{
    struct portions *groups = calloc(tables->groups.count + 1, sizeof(*groups));
    CB_TRY_ALLOC(groups);
    cb_vector_for_each (point, &tables->points) {
        groups[point->group].far += (double)point->far;
        groups[point->group].near +=
            (double)(point->accesses - CB_MIN(point->far, point->accesses));
    }
    cb_vector_for_each (point, &tables->points) {
        struct portions *group = &groups[point->group];
        double all = fmin(misses[point->group], MOST_MISSES), before = round(group->given);
        double of_far = group->near > 0 ? fmin(all, group->far) : all;
        if (point->far)
            group->given += of_far * (double)point->far / group->far;
        if (point->accesses > point->far)
            group->given += (all - of_far) * (double)(point->accesses - point->far) / group->near;
        struct cb_amount amount = {.value = (uint64_t)(round(group->given) - before)};
        struct cb_count_key key = {metric, tables->groups.items[point->group].object,
                                   .location = point->location};
        if (amount.value)
            cb_write_row(writer, &(struct cb_profile_count){key, amount});
    }
    free(groups);
    return NULL;
}

static struct cb_error *write_counts(const struct cb_prediction *prediction,
                                     const double *densities, struct cb_writer *writer)
{
    CB_AUTO_FREE double *nearer = NULL;
    for (size_t id = 0; id < prediction->level_count; id++) {
        const struct cb_predicted_level *level = &prediction->levels[id];
        bool is_walks = prediction->counts_walks && strcmp(level->name, "TLB") == 0;
        cb_write_row_with_id(
            writer, id,
            &(struct cb_metric){is_walks ? NULL : level->name,
                                .unit = is_walks ? CB_UNIT_WALKS : CB_UNIT_MISSES});
        if (prediction->misses) {
            CB_TRY(write_level(prediction->tables, id, prediction->misses[id], writer));
            continue;
        }
        double *misses, unsure, all = 0;
        CB_TRY(find_misses(prediction->tables, densities, level->shape, &misses, &unsure));
        for (size_t group = 0; group < prediction->tables->groups.count; group++)
            all += misses[group];
        if (unsure > NOTABLE_SHARE * all)
            cb_write_note(writer,
                          CROWDED " %s. How often other data misses there depends on its "
                                  "address, which only `cacheblame sim` knows.",
                          level->name);
        bool is_behind = nearer && cb_level_is_behind(prediction->levels, id);
        for (size_t group = 0; is_behind && group < prediction->tables->groups.count; group++)
            misses[group] = fmin(misses[group], nearer[group]);
        free(nearer);
        nearer = misses;
        CB_TRY(write_level(prediction->tables, id, misses, writer));
    }
    return NULL;
}

static struct cb_error *take_total(struct cb_result *result, void *total)
{
    *(double *)total = cb_result_real(result);
    return NULL;
}

/** How far off the model is on the base's own caches tells how well it suits the program. */
static struct cb_error *try_model(const struct cb_prediction *prediction, const double *densities,
                                  struct cb_writer *writer)
{
    struct cb_profile *base = prediction->base;
    const char *errors = "";
    /* An earlier prediction has no simulated counts, but its trial may still hold. */
    if (strcmp(base->run.model, cb_set_model_names[prediction->model]) == 0 &&
        !prediction->other_run)
        errors = base->run.model_errors;
    for (size_t i = 0; i < prediction->simulated_level_count && !prediction->other_run; i++) {
        const struct cb_predicted_level *level = &prediction->simulated_levels[i];
        size_t metric;
        CB_TRY(cb_profile_find_level(base, level->name, &metric));
        double simulated = 0, predicted = 0, unsure;
        CB_TRY(cb_query(base, "SELECT total(value) FROM count WHERE metric = ?1",
                        &(int64_t){(int64_t)metric}, 1, take_total, &simulated));
        if (simulated < 1 || !has_block(base, level->shape.block))
            continue;
        CB_AUTO_FREE double *misses = NULL;
        CB_TRY(find_misses(prediction->tables, densities, level->shape, &misses, &unsure));
        for (size_t group = 0; group < prediction->tables->groups.count; group++)
            predicted += misses[group];
        /* Adding 0 turns -0 into 0. */
        double percent = round(1000 * (predicted / simulated - 1)) / 10 + 0.0;
        CB_TRY_ALLOC(errors = cb_arena_printf(&base->strings, "%s%s%s %+.1f%%", errors,
                                              *errors ? ", " : "", level->name, percent));
    }
    cb_writer_run(writer)->model_errors = errors;
    return NULL;
}

static void describe_run(const struct cb_prediction *prediction, struct cb_writer *writer)
{
    struct cb_run_description *run = cb_writer_run(writer);
    if (prediction->other_run)
        *run = *prediction->other_run;
    run->source = CB_SOURCE_PREDICT;
    run->cache = prediction->cache;
    run->cache_origin = prediction->cache_origin;
    run->model = cb_set_model_names[prediction->model];
    run->ranked_by = cb_known((int64_t)prediction->ranked_level);
    /* These are about the counts that the prediction replaces. */
    run->slice_unit = CB_NO_SLICES;
    run->slice_width = run->span = run->samples = run->not_found = 0;
    run->writer_pid = 0;
    run->seed = (struct cb_optional){0};
    run->search = run->machine = run->machine_name = "";
    run->hertz = 0;
    run->unfinished = false;
    for (size_t i = 0; i < prediction->note_count; i++)
        cb_write_note(writer, "%s", prediction->notes[i]);
}

static struct cb_error *write_time(const struct cb_prediction *prediction, struct cb_writer *writer)
{
    cb_write_row_with_id(writer, prediction->level_count,
                         &(struct cb_metric){.unit = CB_UNIT_CYCLES});
    if (prediction->ranks_by_time)
        cb_writer_run(writer)->ranked_by = cb_known((int64_t)prediction->level_count);
    return cb_write_time(prediction->machine, writer);
}

/** Removes what only a simulation of the caches can give, and what is written anew. */
static struct cb_error *clear(const struct cb_prediction *prediction, struct cb_profile *profile)
{
    CB_TRY(cb_clear_tables(profile, CB_ROLE_COUNTS | CB_ROLE_STUDY | CB_ROLE_REUSE |
                                        (prediction->other_run ? CB_ROLE_STREAMS : 0)));
    CB_TRY(cb_execute(profile, "DROP TABLE IF EXISTS spread; DELETE FROM metric;"
                               "DELETE FROM note WHERE text GLOB '" CROWDED "*'"));
    CB_TRY(cb_execute(profile, join_threads));
    CB_TRY(cb_execute(profile, "UPDATE stride SET location = (SELECT " CB_SQL_INSTRUCTION
                               " FROM location l WHERE l.id = stride.location)"));
    for (size_t i = 0; i < prediction->size_count; i++) {
        const struct cb_object_size *size = &prediction->sizes[i];
        const int64_t values[] = {size->object, (int64_t)size->bytes, (int64_t)size->blocks,
                                  (int64_t)size->allocated};
        CB_TRY(cb_query(profile,
                        "UPDATE object SET bytes = ?2, blocks = ?3, allocated = ?4 WHERE id = ?1",
                        values, CB_ARRAY_SIZE(values), NULL, NULL));
    }
    return NULL;
}

static struct cb_error *pool_objects(const struct cb_prediction *prediction,
                                     struct cb_profile *profile)
{
    if (!prediction->withheld_count)
        return NULL;
    CB_TRY(cb_execute(profile, "CREATE TEMP TABLE withheld(id INTEGER PRIMARY KEY)"));
    for (size_t i = 0; i < prediction->withheld_count; i++)
        CB_TRY(cb_query(profile, "INSERT INTO withheld VALUES(?1)",
                        &(int64_t){prediction->withheld[i]}, 1, NULL, NULL));
    return cb_execute(profile, pool_withheld);
}

static struct cb_error *take_text(struct cb_result *result, void *text)
{
    *(const char **)text = cb_result_text(result, NULL);
    return NULL;
}

static struct cb_error *drop_blocks(uint32_t blocks, struct cb_profile *profile)
{
    if (!blocks)
        return NULL;
    CB_TRY(
        cb_query(profile, "DELETE FROM reuse WHERE block & ?1", &(int64_t){blocks}, 1, NULL, NULL));
    const char *left = NULL;
    CB_TRY(cb_query(profile,
                    "SELECT group_concat(block) FROM (SELECT DISTINCT block FROM reuse ORDER BY 1)",
                    NULL, 0, take_text, &left));
    if (!left)
        return cb_drop_reuse(profile);
    profile->run.reuse_blocks = left;
    return cb_store_run(profile);
}

struct cb_error *cb_predict(const struct cb_prediction *prediction, struct cb_profile **ret)
{
    CB_TRY(cb_check_predictable(prediction->base, prediction->levels, prediction->level_count));
    CB_CLEANUP(cb_profile_cleanup) struct cb_profile *draft = NULL;
    CB_TRY(cb_profile_copy(prediction->base, &draft));
    CB_TRY(clear(prediction, draft));
    CB_CLEANUP(cb_writer_cleanup) struct cb_writer *writer = NULL;
    CB_TRY(cb_writer_create_on(draft, &writer));
    describe_run(prediction, writer);
    cb_write_reuse(writer, prediction->tables);
    CB_AUTO_FREE double *densities = NULL;
    if (prediction->model == CB_MODEL_DENSITY && !prediction->misses)
        CB_TRY(cb_find_densities(prediction->tables, &densities));
    CB_TRY(write_counts(prediction, densities, writer));
    CB_TRY(try_model(prediction, densities, writer));
    if (prediction->machine)
        CB_TRY(write_time(prediction, writer));
    CB_TRY(cb_writer_commit(writer));
    CB_TRY(pool_objects(prediction, draft));
    CB_TRY(drop_blocks(prediction->withheld_blocks, draft));
    CB_TRY(cb_execute(draft, "VACUUM"));
    return cb_profile_copy(draft, ret);
}
