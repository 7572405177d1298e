/* SPDX-License-Identifier: MIT */
#include "profile/views/row_time.h"

#include "base/map.h"
#include "base/text.h"
#include "profile/views/views.h"

static struct cb_error *take_code(struct cb_result *result, void *times_by_row)
{
    struct cb_row_time *time = cb_map_get(times_by_row, cb_result_number(result), 0);
    bool is_in_metric = cb_result_enum(result, cb_cause_names, 0) >= CB_CAUSE_LEVEL;
    if (time && !is_in_metric)
        time->code += cb_result_real(result) / (double)result->profile->run.hertz;
    return NULL;
}

struct cb_error *cb_find_row_times(struct cb_profile *profile, const struct cb_ranking *ranking,
                                   struct cb_row_time **ret)
{
    *ret = NULL;
    const struct cb_metric *cycles = NULL;
    cb_vector_for_each (metric, &profile->metrics)
        cycles = metric->hertz ? metric : cycles;
    if (!cycles)
        return NULL;
    CB_TRY_ALLOC(*ret = calloc(ranking->rows.count + 1, sizeof(**ret)));
    CB_CLEANUP(cb_map_deinit) struct cb_map times_by_row = {0};
    for (size_t i = 0; i < ranking->rows.count; i++) {
        const struct cb_row *row = &ranking->rows.items[i];
        (*ret)[i].waiting = cb_ratio(row->values[cycles - profile->metrics.items], cycles->hertz);
        CB_TRY_ALLOC(cb_map_put(&times_by_row, row->id, 0, &(*ret)[i]));
    }
    if (ranking->view != CB_BY_FUNCTION && ranking->view != CB_BY_LOOP)
        return NULL;
    return cb_query(profile,
                    cb_format(CB_WITH_PLACES "SELECT %s, cause, total(cycles) FROM time"
                                             " JOIN place l ON l.id = location GROUP BY 1, 2",
                              cb_views[ranking->view].key),
                    NULL, 0, take_code, &times_by_row);
}
