/* SPDX-License-Identifier: MIT */
#include "profile/views/loop_rows.h"

#include "base/text.h"
#include "profile/views/views.h"

struct mapping {
    struct cb_map rows_by_id, *rows_by_location;
};

static struct cb_error *take_location(struct cb_result *result, void *context)
{
    struct mapping *mapping = context;
    int64_t location = cb_result_number(result);
    struct cb_row *row = cb_map_get(&mapping->rows_by_id, cb_result_number(result), 0);
    CB_TRY_ALLOC(!row || cb_map_put(mapping->rows_by_location, location, 0, row));
    return NULL;
}

struct cb_error *cb_map_loop_rows(struct cb_profile *profile, const struct cb_ranking *loops,
                                  struct cb_map *ret)
{
    CB_CLEANUP(cb_map_deinit) struct cb_map rows_by_id = {0};
    cb_vector_for_each (row, &loops->rows)
        CB_TRY_ALLOC(cb_map_put(&rows_by_id, row->id, 0, row));
    return cb_query(
        profile, cb_format(CB_WITH_PLACES "SELECT l.id, %s FROM place l", cb_views[CB_BY_LOOP].key),
        NULL, 0, take_location, &(struct mapping){rows_by_id, ret});
}
