/* SPDX-License-Identifier: MIT */
/** @file The report as one web page. */
#ifndef CB_TOOLS_REPORT_HTML_HTML_H
#define CB_TOOLS_REPORT_HTML_HTML_H

#include "tools/report/report.h"

/** The page ranks objects by every level, and opens with the one that the report is by. */
struct cb_error *cb_write_html_report(const struct cb_report *report, FILE *stream);

#endif
