/* SPDX-License-Identifier: MIT */
/* A diff as one web page. */
#include "report/diff/diff.h"
#include "report/html/data.h"

/* Made by embed.cmake. */
extern const char cb_diff_page_before[], cb_diff_page_after[];

struct cb_error *cb_write_html_diff(const struct cb_diff_report *report, FILE *out)
{
    CB_CLEANUP(cb_page_deinit)
    struct cb_page page = {.root = json_object(), .text_indexes = json_object()};
    CB_CLEANUP(cb_report_description_deinit)
    struct cb_report_description description = {.unicode = true};
    cb_describe_diff(report, &description);
    cb_page_add_description(&page, &description, page.root);
    cb_json_set(page.root, "command", cb_page_text(report->diff->profiles[CB_AFTER]->run.command));
    cb_json_set(page.root, "compared", cb_page_text(cb_name_total(report->diff->total.metric)));
    cb_json_set(page.root, "result", cb_page_text(cb_diff_result_names[report->judgement.result]));
    return cb_page_write(&page, cb_diff_page_before, cb_diff_page_after, out);
}
