/* SPDX-License-Identifier: MIT */
/* The page's data that is the same for every level. */
#include "profile/views/layouts.h"
#include "report/html/data.h"
#include "report/ranking/layout.h"

static void add_object(struct cb_page *page, json_t *columns, const struct cb_row *row)
{
    const struct {
        const char *key, *text;
    } texts[] = {
        {"name", cb_short_name(row)},      {"site", row->site},
        {"kind", cb_kind_name(row->kind)}, {"elements", cb_describe_type(row)},
        {"function", row->place.function}, {"file", row->place.file ?: row->place.module},
    };
    for (size_t i = 0; i < CB_ARRAY_SIZE(texts); i++)
        cb_page_append_shared(page, cb_page_array(columns, texts[i].key), texts[i].text);
    cb_json_append(cb_page_array(columns, "bytes"), cb_json_number(row->bytes));
    cb_json_append(cb_page_array(columns, "blocks"), cb_json_number(row->blocks));
    cb_json_append(cb_page_array(columns, "type"), json_integer(row->type));
    json_t *evictors = cb_json_append(cb_page_array(columns, "evictors"), json_array());
    cb_vector_for_each (evictor, &row->evictors) {
        cb_json_append(evictors, cb_json_number(evictor->metric));
        cb_page_append_shared(
            page, evictors,
            cb_short_name(&(struct cb_row){.name = evictor->name, .site = evictor->site}));
        cb_page_append_shared(page, evictors, evictor->site);
        cb_json_append(evictors, cb_json_number(evictor->value));
    }
}

static void add_metrics(struct cb_page *page)
{
    for (size_t id = 0; id < page->profile->metrics.count; id++) {
        const struct cb_metric *metric = &page->profile->metrics.items[id];
        json_t *entry = cb_json_append(cb_page_array(page->root, "metrics"), json_object());
        cb_json_set(entry, "level", cb_page_text(metric->level));
        cb_json_set(entry, "unit", cb_page_text(cb_unit_names[metric->unit]));
        cb_json_set(entry, "basis", cb_page_basis(cb_basis_of(page->profile, metric)));
        cb_json_set(entry, "hertz", cb_json_number(metric->hertz));
        cb_json_set(entry, "total", cb_json_number(page->ranking->totals[id]));
        json_t *values = cb_page_array(entry, "values");
        for (size_t i = 0; page->ranking->totals[id] && i < page->objects.count; i++)
            cb_json_append(values, cb_json_number(page->objects.items[i]->values[id]));
    }
}

static struct cb_error *add_type(struct cb_page *page, json_t *types, const struct cb_row *row)
{
    const char *key = row->type ? cb_format("%jd", (intmax_t)row->type) : NULL;
    if (!key || json_object_get(types, key))
        return NULL;
    CB_CLEANUP(cb_counted_layout_deinit) struct cb_counted_layout layout = {0};
    CB_TRY(cb_counted_layout_init(page->profile, row->object, 0, &layout));
    json_t *type = json_object();
    cb_json_set(types, key, type);
    cb_json_set(type, "size", cb_json_number(layout.size));
    json_t *fields = cb_page_array(type, "fields");
    cb_vector_for_each (counted, &layout.fields) {
        json_t *field = cb_json_append(fields, json_object());
        cb_json_set(field, "offset", cb_json_number(counted->field.offset));
        cb_json_set(field, "size", cb_json_number(counted->field.size));
        cb_json_set(field, "name", cb_page_text(counted->field.name));
    }
    return NULL;
}

static struct cb_error *add_loops(struct cb_page *page)
{
    CB_CLEANUP(cb_ranking_deinit) struct cb_ranking ranking = {0};
    CB_TRY(cb_ranking_init(page->profile, CB_BY_LOOP, 0, &ranking));
    json_t *loops = json_object();
    cb_json_set(page->root, "loops", loops);
    cb_vector_for_each (row, &ranking.rows) {
        if (!row->depth)
            continue;
        json_t *entry = json_object();
        cb_json_set(loops, cb_format("%jd", (intmax_t)row->id), entry);
        cb_json_set(entry, "name", cb_page_text(row->name));
        cb_json_set(entry, "function", cb_page_text(row->place.function ?: ""));
        cb_json_set(entry, "text", cb_page_text(row->text ?: ""));
    }
    return NULL;
}

struct cb_error *cb_page_add_objects(struct cb_page *page)
{
    json_t *columns = json_object(), *types = json_object();
    cb_json_set(page->root, "objects", columns);
    cb_json_set(page->root, "types", types);
    for (size_t i = 0; i < page->objects.count; i++) {
        add_object(page, columns, page->objects.items[i]);
        CB_TRY(add_type(page, types, page->objects.items[i]));
    }
    add_metrics(page);
    return add_loops(page);
}
