/* SPDX-License-Identifier: MIT */
/**
 * @file Gathers the data of the page, whose shape page/profile.js and page/description.js give.
 *
 * To keep it small, what each object has is a column: an array with an entry for each object.
 */
#ifndef CB_REPORT_HTML_DATA_H
#define CB_REPORT_HTML_DATA_H

#include "base/map.h"
#include "base/text.h"
#include "report/output/json.h"
#include "report/reuse/view.h"

/** The most nodes of a tree. */
#define CB_PAGE_NODES 2000

/** The report by one metric. */
struct cb_page_view {
    /** Empty if the report borrows its ranking. */
    struct cb_ranking ranking;
    struct cb_report report;
    struct cb_report_description description;
};

/** The page of a diff has only `root` and `text_indexes`. */
struct cb_page {
    struct cb_profile *profile;
    json_t *root;
    /** By object, in the metric with which the page opens. */
    const struct cb_ranking *ranking;
    /** Those that the ranking of any view lists. */
    CB_VECTOR(const struct cb_row *) objects;
    /** From an object's id to its place in `objects`, plus 1. */
    struct cb_map places;
    /** From a text to its place in the root's "texts". */
    json_t *text_indexes;
    /** Empty unless the profile has reuse distances. */
    struct cb_reuse_view reuse;
};

void cb_page_deinit(struct cb_page *page);
/** Writes the data between the two halves of a page that embed.cmake has made. */
struct cb_error *cb_page_write(const struct cb_page *page, const char *before, const char *after,
                               FILE *out);

/** Text as the page shows it: control characters and invalid bytes are spelt out. */
static inline json_t *cb_page_text(const char *text)
{
    return cb_json_text(text ? cb_printable(text) : NULL);
}

/** The array under @p key, which is made if need be. */
json_t *cb_page_array(json_t *parent, const char *key);
/** Appends the index of a text that is stored only once. Null counts as empty. */
void cb_page_append_shared(struct cb_page *page, json_t *array, const char *text);
/** An object's place in the columns, or SIZE_MAX if it is not on the page. */
size_t cb_page_index(const struct cb_page *page, int64_t object);

json_t *cb_page_basis(enum cb_figure_basis basis);
/** Adds every statement to the "statements" of @p parent. */
void cb_page_add_description(struct cb_page *page, const struct cb_report_description *description,
                             json_t *parent);

/** Adds what does not depend on the level: objects, their counts and types, and loops. */
struct cb_error *cb_page_add_objects(struct cb_page *page);
/** Adds to the objects their streams, if the profile has any. */
struct cb_error *cb_page_add_streams(struct cb_page *page);
/** Reads the reuse distances, if there are any, and adds the curves for each size of block. */
struct cb_error *cb_page_add_curves(struct cb_page *page);
/** After that, adds to a ranking the reuse patterns at its level, if there are any. */
struct cb_error *cb_page_add_patterns(struct cb_page *page, const struct cb_metric *metric,
                                      json_t *parent);
/** Adds a ranking, with each object's details in its metric. */
struct cb_error *cb_page_add_view(struct cb_page *page, struct cb_page_view *view);
struct cb_error *cb_page_add_searches(struct cb_page *page);

#endif
