/* SPDX-License-Identifier: MIT */
/* The report as text. */
#include "report/format.h"
#include "report/ranking/streams.h"
#include "report/ranking/tree.h"
#include "report/reuse/reuse.h"
#include "report/time/costs.h"

void cb_write_text_report(const struct cb_report *report, const struct cb_terminal *terminal)
{
    struct cb_report_description description = {.unicode = terminal->unicode};
    if (report->tree) {
        cb_describe_heading(report, &description);
        (report->shows_costs ? cb_describe_costs : cb_describe_tree)(report, &description);
    } else {
        cb_describe_report(report, &description);
    }
    cb_print_description(&description, terminal);
}

static struct cb_error *write_text(const struct cb_report *report, FILE *out)
{
    struct cb_terminal terminal = cb_terminal_for(out, report->colour);
    if (report->shows_streams)
        return cb_print_streams(report, &terminal);
    if (report->reuse)
        cb_write_text_reuse(report, &terminal);
    else
        cb_write_text_report(report, &terminal);
    return NULL;
}

const struct cb_report_format cb_text_format = {
    "*.txt",
    write_text,
    {"*\n*: * a simulated cache*", "*\n*: *misses, *ed from *", "*\n*: *, not * misses*",
     "*\n*: *, predicted for size *", "*\n*: samples of * misses, *", "*\n*: * events[,.] *"},
    .is_brief = true,
    .shows_tree = true,
    .shows_reuse = true,
    .shows_curves_with_patterns = true};
