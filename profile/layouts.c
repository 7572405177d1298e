/* SPDX-License-Identifier: MIT */
#include "profile/layouts.h"

#include <stdio.h>

#include "profile/query.h"

#define USUAL_LINE_SIZE 64

static struct cb_error *take_field(struct cb_result *result, void *context)
{
    struct cb_counted_layout *layout = context;
    layout->name = cb_result_text(result, "");
    layout->size = cb_result_number(result);
    struct cb_counted_field counted = {.field = cb_result_field(result)};
    counted.value = cb_result_number(result);
    counted.accesses = cb_result_number(result);
    layout->value += counted.value;
    layout->accesses += counted.accesses;
    CB_TRY_ALLOC(!counted.field.size || cb_vector_push(&layout->fields, counted));
    return NULL;
}

struct cb_error *cb_counted_layout_init(struct cb_profile *profile, int64_t object, size_t metric,
                                        struct cb_counted_layout *ret)
{
    /* Naming the metrics lets SQLite find the object's counts by their key. */
    static const char sql[] =
        "WITH counted AS MATERIALIZED (SELECT metric, offset, sum(value) AS value FROM count"
        " WHERE metric IN (SELECT id FROM metric WHERE id = ?2 OR unit = '" CB_UNIT_ACCESSES "')"
        " AND object = ?1 GROUP BY 1, 2)"
        " SELECT y.name, y.size, f.offset, f.size, f.name, f.type_name,"
        " (SELECT sum(value) FROM counted c WHERE c.offset = f.offset AND c.metric = ?2),"
        " (SELECT sum(value) FROM counted c JOIN metric m ON m.id = c.metric"
        " WHERE c.offset = f.offset AND m.unit = '" CB_UNIT_ACCESSES "')"
        " FROM object o JOIN type y ON y.id = o.type LEFT JOIN field f ON f.type = y.id"
        " WHERE o.id = ?1 ORDER BY f.offset";
    return cb_query(profile, sql, (int64_t[]){object, (int64_t)metric}, 2, take_field, ret);
}

void cb_counted_layout_deinit(struct cb_counted_layout *layout)
{
    cb_vector_deinit(&layout->fields);
}

uint64_t cb_profile_line_size(const struct cb_profile *profile, const struct cb_metric *metric)
{
    int64_t size = cb_profile_number(profile, "host_line_size");
    const char *spec = cb_profile_text(profile, "cache");
    for (const char *at = spec; at && *at; at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL) {
        char name[32], line[16], *unit;
        if (sscanf(at, "%31[^=,]=%*[^:]:%*[^:]:%15[^:,]", name, line) != 2)
            continue;
        /* The "lines" of a TLB are pages, so for it the first level's stand. */
        long bytes = strtol(line, &unit, 10);
        if (!*unit && (at == spec || (metric->level && strcmp(name, metric->level) == 0)))
            size = bytes;
    }
    return size > 0 ? size : USUAL_LINE_SIZE;
}
