/* SPDX-License-Identifier: MIT */
/* The page's data from the searches of `compare` and `search`. */
#include <inttypes.h>

#include "profile/rows.h"
#include "report/html/data.h"

static json_t *describe_region(const struct cb_search_step *step)
{
    json_t *region = json_object();
    /* JavaScript's numbers cannot hold every address. */
    cb_json_set(region, "start", cb_json_text(cb_format("%016" PRIx64, step->start)));
    cb_json_set(region, "end", cb_json_text(cb_format("%016" PRIx64, step->end)));
    cb_json_set(region, "share", cb_json_real(step->share));
    cb_json_set(region, "objects", cb_json_number(step->objects));
    cb_json_set(region, "first", cb_page_text(step->first ?: ""));
    cb_json_set(region, "last", cb_page_text(step->last ?: ""));
    return region;
}

struct cb_error *cb_page_add_searches(struct cb_page *page)
{
    CB_AUTO_VECTOR(struct cb_search_step) steps = {0};
    CB_AUTO_VECTOR(struct cb_profile_method) methods = {0};
    CB_TRY(cb_read_rows(page->profile, "method, pid, pass, iteration, start", &steps));
    CB_TRY(cb_read_rows(page->profile, "id", &methods));
    json_t *passes = cb_page_array(page->root, "passes"), *pass = NULL, *regions = NULL;
    const struct cb_search_step *previous = NULL;
    cb_vector_for_each (step, &steps) {
        bool starts_pass = !previous || step->method != previous->method ||
                           step->pid != previous->pid || step->pass != previous->pass;
        if (starts_pass) {
            pass = cb_json_append(passes, json_object());
            /* Only `compare` has rows for its methods. */
            const char *search = step->method < methods.count ? methods.items[step->method].name
                                                              : page->profile->run.search;
            cb_json_set(pass, "search", cb_page_text(search));
            cb_json_set(pass, "pid", cb_json_number(step->pid));
            cb_json_set(pass, "number", cb_json_number(step->pass));
        }
        if (starts_pass || step->iteration != previous->iteration) {
            json_t *iteration = cb_json_append(cb_page_array(pass, "iterations"), json_object());
            cb_json_set(iteration, "number", cb_json_number(step->iteration));
            regions = cb_page_array(iteration, "regions");
        }
        cb_json_append(regions, describe_region(step));
        previous = step;
    }
    return NULL;
}
