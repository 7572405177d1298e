/* SPDX-License-Identifier: MIT */
#include "report/summary.h"

#include "base/text.h"
#include "report/reuse/curves.h"

static struct cb_error *print_curves(const struct cb_report *report,
                                     const struct cb_terminal *terminal)
{
    CB_CLEANUP(cb_reuse_view_deinit) struct cb_reuse_view view = {0};
    CB_TRY(cb_reuse_view_init(report->profile, &view));
    if (!view.blocks)
        return NULL;
    CB_TRY(cb_reuse_view_add_curves(&view, NULL, report->ranking->metric));
    fputc('\n', terminal->out);
    cb_print_curves(report, &view, terminal);
    return NULL;
}

struct cb_error *cb_print_summary(const struct cb_summary *summary,
                                  const struct cb_terminal *terminal)
{
    struct cb_profile *profile = summary->profile;
    CB_CLEANUP(cb_ranking_deinit) struct cb_ranking ranking = {0};
    CB_TRY(cb_ranking_init(profile, CB_BY_OBJECT, summary->metric, &ranking));
    CB_CLEANUP(cb_report_deinit)
    struct cb_report report = {profile, &ranking, .top = summary->rows};
    CB_TRY(cb_compare_methods(profile, &ranking, &report.methods));
    CB_TRY(cb_add_advice(&report));
    cb_write_text_report(&report, terminal);
    return summary->with_curves ? print_curves(&report, terminal) : NULL;
}

const char *cb_profile_argument(const char *name)
{
    if (strcmp(name, CB_DEFAULT_PROFILE) == 0)
        return "";
    return cb_format(" %s", cb_quote_words((char *[]){(char *)name, NULL}));
}
