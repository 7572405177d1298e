/* SPDX-License-Identifier: MIT */
#include "report/ranking/streams.h"
#include "report/html/data.h"

#define POINTS_SHOWN 5
#define VALUES_SHOWN 2

static void add_row(struct cb_page *page, json_t *rows, const char *where,
                    const struct cb_stream_metrics *metrics)
{
    json_t *row = cb_json_append(rows, json_array());
    cb_page_append_shared(page, row, where);
    cb_json_append(row, cb_json_number(metrics->sums.accesses));
    cb_json_append(row, cb_json_number(metrics->sums.predictable));
    cb_json_append(row, cb_json_number(metrics->sums.streams));
    cb_page_append_shared(page, row, cb_format_regularity(&metrics->sums));
    for (int i = 0; i < CB_STREAM_PROPERTIES; i++) {
        const struct cb_distribution *distribution = &metrics->of[i];
        const char *list = cb_list_stream_values(metrics, i, VALUES_SHOWN);
        if (distribution->distinct > VALUES_SHOWN)
            list = cb_format("%s, and %s%s more", list, distribution->unlisted ? "at least " : "",
                             cb_format_count(distribution->distinct - VALUES_SHOWN));
        cb_page_append_shared(page, row, list);
    }
}

struct cb_error *cb_page_add_streams(struct cb_page *page)
{
    if (!page->ranking->has_streams)
        return NULL;
    json_t *column = cb_page_array(json_object_get(page->root, "objects"), "streams");
    for (size_t i = 0; i < page->objects.count; i++) {
        json_t *rows = cb_json_append(column, json_array());
        if (page->objects.items[i]->streams)
            add_row(page, rows, "everywhere", page->objects.items[i]->streams);
    }
    CB_CLEANUP(cb_ranking_deinit) struct cb_ranking points = {0};
    CB_TRY(cb_ranking_init(page->profile, CB_BY_ACCESS,
                           page->ranking->metric - page->profile->metrics.items, &points));
    cb_vector_for_each (point, &points.rows) {
        json_t *rows = json_array_get(column, cb_page_index(page, point->object));
        if (rows && point->streams && json_array_size(rows) <= POINTS_SHOWN)
            add_row(page, rows, cb_describe_where(&points, point), point->streams);
    }
    return NULL;
}
