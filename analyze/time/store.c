/* SPDX-License-Identifier: MIT */
#include "analyze/time/store.h"

#include <math.h>

#include "analyze/time/causes.h"
#include "profile/query.h"

#define PRICED                                                                                     \
    " CROSS JOIN object o ON o.id = c.object WHERE metric IN " CB_SQL_PRICED_METRICS               \
    " AND" CB_SQL_WITHOUT_HUGE_WALKS

/** The misses of one row of `count` in all metrics; or of one position. */
struct priced_row {
    struct cb_count_key key;
    const struct cb_accessor *accessor;
    struct cb_miss_sums sums;
};

/** For each supplier. */
struct object_sums {
    double cycles[CB_SUPPLIERS], served[CB_SUPPLIERS];
};

struct storing {
    struct cb_time_model model;
    struct cb_writer *writer;
    uint32_t metric;
    /** Each is a priced_row, in the order in which they came; and an object_sums. */
    struct cb_map rows_by_key, objects;
    CB_VECTOR(struct priced_row *) rows;
};

static void forget_rows(struct storing *storing)
{
    cb_map_deinit(&storing->rows_by_key);
    cb_vector_deinit(&storing->rows);
}

static void storing_deinit(struct storing *storing)
{
    forget_rows(storing);
    cb_map_deinit(&storing->objects);
    cb_time_model_deinit(&storing->model);
}

static struct cb_error *take_row(struct cb_result *result, void *context)
{
    struct storing *storing = context;
    struct cb_count_key key = {.metric = storing->metric};
    uint32_t *const parts[] = {&key.object, &key.location, &key.thread, &key.field, &key.slice};
    for (size_t i = 0; i < CB_ARRAY_SIZE(parts); i++)
        *parts[i] = cb_result_number(result);
    size_t known = storing->rows_by_key.count;
    struct priced_row *row =
        cb_map_obtain(&storing->rows_by_key, (uint64_t)key.object << 32 | key.location,
                      (uint64_t)key.field << 32 | key.thread << 8 | key.slice,
                      &storing->model.arena, sizeof(*row));
    CB_TRY_ALLOC(row &&
                 (storing->rows_by_key.count == known || cb_vector_push(&storing->rows, row)));
    row->key = key;
    row->accessor = cb_map_get(&storing->model.accessors, cb_result_number(result), 0);
    int64_t metric = cb_result_number(result);
    cb_add_misses(&storing->model, metric, cb_result_real(result), &row->sums);
    return NULL;
}

/** Rounds a series so that its sum is rounded only once. */
static uint64_t round_with(double cycles, double *carried)
{
    double whole = floor(CB_MIN(cycles, 0x1p60) + *carried + 0.5);
    *carried += CB_MIN(cycles, 0x1p60) - whole;
    return (uint64_t)whole;
}

static struct cb_error *write_counts(struct storing *storing)
{
    CB_TRY(cb_query(storing->model.profile,
                    "SELECT object, location, thread, offset + 1, slice + 1, " CB_SQL_INSTRUCTION
                    ", metric, value FROM count c JOIN location l ON l.id = location" PRICED,
                    &(int64_t){storing->model.machine->huge_page_size}, 1, take_row, storing));
    double carried = 0;
    cb_vector_for_each (item, &storing->rows) {
        const struct priced_row *row = *item;
        struct object_sums *object = cb_map_obtain(&storing->objects, row->key.object, 0,
                                                   &storing->model.arena, sizeof(*object));
        CB_TRY_ALLOC(object);
        double served[CB_SUPPLIERS], cycles = 0;
        cb_find_suppliers(&storing->model, &row->sums, served);
        for (unsigned i = 0; i < CB_SUPPLIERS; i++) {
            cycles += served[i] * row->accessor->prices[i];
            object->cycles[i] += served[i] * row->accessor->prices[i];
            object->served[i] += served[i];
        }
        if (item > storing->rows.items && item[-1]->key.object != row->key.object)
            carried = 0;
        uint64_t value = round_with(cycles, &carried);
        if (value)
            cb_write_row(storing->writer, &(struct cb_profile_count){row->key, {.value = value}});
    }
    forget_rows(storing);
    return NULL;
}

/** Positions are not kept by instruction, so they get the mean prices of their object. */
static struct cb_error *write_positions(struct storing *storing)
{
    CB_TRY(cb_query(storing->model.profile,
                    "SELECT object, 0, 0, 0, part, 0, metric, value FROM position c" PRICED,
                    &(int64_t){storing->model.machine->huge_page_size}, 1, take_row, storing));
    double carried = 0;
    cb_vector_for_each (item, &storing->rows) {
        const struct priced_row *row = *item;
        const struct object_sums *object = cb_map_get(&storing->objects, row->key.object, 0);
        double served[CB_SUPPLIERS], cycles = 0;
        cb_find_suppliers(&storing->model, &row->sums, served);
        for (unsigned i = 0; object && i < CB_SUPPLIERS; i++)
            cycles += object->served[i] > 0 ? served[i] * object->cycles[i] / object->served[i] : 0;
        if (item > storing->rows.items && item[-1]->key.object != row->key.object)
            carried = 0;
        struct cb_profile_position position = {storing->metric, row->key.object, row->key.slice,
                                               round_with(cycles, &carried)};
        if (position.value)
            cb_write_row(storing->writer, &position);
    }
    return NULL;
}

struct cb_error *cb_write_time(const struct cb_machine *machine, struct cb_writer *writer)
{
    struct cb_profile *profile = cb_writer_profile(writer);
    int64_t metric = -1;
    CB_TRY(
        cb_query_number(profile, "SELECT id FROM metric WHERE unit = 'cycles'", NULL, 0, &metric));
    if (metric < 0)
        return NULL;
    CB_AUTO_FREE char *description = cb_format_machine(machine);
    CB_TRY_ALLOC(description);
    profile->run.machine = cb_writer_keep(writer, description);
    profile->run.machine_name = cb_writer_keep(writer, machine->name);
    profile->run.hertz = llround(machine->ghz * 1e9);

    CB_CLEANUP(storing_deinit) struct storing storing = {.writer = writer, .metric = metric};
    CB_TRY(cb_time_model_init(profile, machine, &storing.model));
    CB_TRY(cb_price_code(&storing.model));
    CB_TRY(cb_price_misses(&storing.model));
    cb_sum_regions(&storing.model);
    CB_AUTO_FREE cb_time_list times = {0};
    CB_TRY(cb_list_time(&storing.model, &times));
    cb_vector_for_each (time, &times)
        cb_write_row(writer, time);
    return write_counts(&storing) ?: write_positions(&storing);
}

#define OTHER_CACHES "The misses are those of the simulated caches, and not of the caches of"
#define OF_CYCLES " WHERE metric IN (SELECT id FROM metric WHERE unit = 'cycles');"

struct cb_error *cb_retime_profile(const struct cb_profile *original,
                                   const struct cb_machine *machine, struct cb_profile **ret)
{
    if (original->metrics.items->unit != CB_UNIT_CYCLES)
        return cb_error_create("%s has no simulated misses of two levels or more to estimate time "
                               "from; use `cacheblame sim --reuse -- COMMAND`",
                               original->name);
    CB_CLEANUP(cb_profile_cleanup) struct cb_profile *draft = NULL;
    CB_TRY(cb_profile_copy(original, &draft));
    CB_TRY(cb_execute(draft, "DELETE FROM count" OF_CYCLES "DELETE FROM position" OF_CYCLES
                             "DELETE FROM time; DROP TABLE IF EXISTS spread;"
                             "DELETE FROM note WHERE text GLOB '" OTHER_CACHES "*'"));
    CB_CLEANUP(cb_writer_cleanup) struct cb_writer *writer = NULL;
    CB_TRY(cb_writer_create_on(draft, &writer));
    struct cb_geometry geometry;
    char spec[CB_GEOMETRY_TEXT_SIZE];
    CB_TRY(cb_parse_geometry(machine->cache, CB_HOST_CACHE_FOLDER, &geometry));
    cb_format_geometry(&geometry, spec);
    if (!cb_starts_with(original->run.cache, spec))
        cb_write_note(writer,
                      OTHER_CACHES " %s. For those, predict from a profile of `sim --reuse`.",
                      machine->name);
    CB_TRY(cb_write_time(machine, writer));
    CB_TRY(cb_writer_commit(writer));
    return cb_profile_copy(draft, ret);
}
