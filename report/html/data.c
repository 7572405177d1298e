/* SPDX-License-Identifier: MIT */
#include "report/html/data.h"

void cb_page_deinit(struct cb_page *page)
{
    json_decref(page->root);
    json_decref(page->text_indexes);
    cb_vector_deinit(&page->objects);
    cb_map_deinit(&page->places);
    cb_reuse_view_deinit(&page->reuse);
}

json_t *cb_page_array(json_t *parent, const char *key)
{
    json_t *array = json_object_get(parent, key);
    if (!array)
        cb_json_set(parent, key, array = json_array());
    return array;
}

void cb_page_append_shared(struct cb_page *page, json_t *array, const char *text)
{
    const char *shown = cb_printable(text ?: "");
    json_t *index = json_object_get(page->text_indexes, shown);
    if (!index) {
        json_t *texts = cb_page_array(page->root, "texts");
        cb_json_set(page->text_indexes, shown, index = cb_json_number(json_array_size(texts)));
        cb_json_append(texts, cb_json_text(shown));
    }
    cb_json_append(array, json_incref(index));
}

size_t cb_page_index(const struct cb_page *page, int64_t object)
{
    return (uintptr_t)cb_map_get(&page->places, object, 0) - 1;
}

/** Without a "<", nothing in the data can end its element or start a comment. */
static int write_escaped(const char *text, size_t size, void *out)
{
    for (size_t i = 0; i < size; i++) {
        if (text[i] == '<')
            fputs("\\u003c", out);
        else
            putc_unlocked(text[i], out);
    }
    return 0;
}

struct cb_error *cb_page_write(const struct cb_page *page, const char *before, const char *after,
                               FILE *out)
{
    cb_json_set(page->root, "version", cb_page_text(CB_VERSION));
    CB_TRY(cb_text_error());
    fputs(before, out);
    CB_TRY_ALLOC(json_dump_callback(page->root, write_escaped, out,
                                    JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(6)) ==
                 0);
    fputs(after, out);
    return NULL;
}
