/* SPDX-License-Identifier: MIT */
/* What the reports call rows, values and their columns. */
#include "base/text.h"
#include "report/report.h"

static const char *const titles[CB_VIEWS][2] = {
    [CB_BY_OBJECT] = {"data structure", "allocated at"},
    [CB_BY_FIELD] = {"field", "allocated at"},
    [CB_BY_FUNCTION] = {"function", "in"},
    [CB_BY_LOOP] = {"loop", "function"},
    [CB_BY_LINE] = {"line", "function"},
    [CB_BY_ACCESS] = {"data structure", "access point"},
    [CB_BY_THREAD] = {"thread", "id"},
    [CB_BY_PROCESS] = {"process", "id"},
};

const char *cb_row_title(enum cb_view view)
{
    return titles[view][0];
}

const char *cb_where_title(enum cb_view view)
{
    return titles[view][1];
}

enum cb_figure_basis cb_basis_of(const struct cb_profile *profile, const struct cb_metric *metric)
{
    if (cb_is_searched(profile) || !cb_error_is_known(profile) || metric->unit == CB_UNIT_CYCLES)
        return CB_ESTIMATED;
    if (cb_metric_counts_samples(metric) || metric->unit == CB_UNIT_LATENCY)
        return CB_MEASURED;
    if (!metric->exact)
        return CB_ESTIMATED;
    return cb_is_simulated(profile) ? CB_SIMULATED : CB_MEASURED;
}

const char *cb_format_value(const struct cb_metric *metric, uint64_t value)
{
    if (metric->hertz)
        return cb_format_seconds(cb_ratio(value, metric->hertz));
    if (metric->unit == CB_UNIT_CYCLES || (cb_metric_is_level(metric) && !metric->exact))
        return cb_format_amount(value);
    return metric->unit == CB_UNIT_STALLS ? cb_format_duration(value) : cb_format_count(value);
}

const char *cb_value_title(const struct cb_metric *metric)
{
    if (cb_metric_is_level(metric))
        return cb_format("%s%s misses", metric->exact ? "" : "est. ", metric->level);
    if (metric->unit == CB_UNIT_LATENCY)
        return "sampled cycles";
    if (cb_metric_counts_samples(metric))
        return "samples";
    if (metric->unit == CB_UNIT_CYCLES)
        return metric->hertz ? "est. wait" : "est. cycles";
    return metric->unit == CB_UNIT_STALLS ? "time" : cb_unit_names[metric->unit];
}

const char *cb_describe_where(const struct cb_ranking *ranking, const struct cb_row *row)
{
    switch (ranking->view) {
    case CB_BY_OBJECT:
    case CB_BY_FIELD:
        return cb_ends_with(row->name, row->site) ? "" : row->site;
    case CB_BY_FUNCTION:
        return cb_base_name(row->place.file ?: row->place.module ?: "");
    case CB_BY_LINE:
        return row->place.line ? row->place.function : row->site;
    case CB_BY_LOOP:
        return row->depth ? row->place.function : "";
    case CB_BY_ACCESS:
        return cb_format("%s %s", row->access ?: "at", row->place.line ? row->site : row->place.function ?: row->site);
    case CB_BY_THREAD:
        return row->tid ? cb_format("%u/%u", row->pid, row->tid) : "";
    default:
        return row->pid ? cb_format("%u", row->pid) : "";
    }
}

const char *cb_short_name(const struct cb_row *row)
{
    const char *suffix = cb_format(" (%s)", row->site);
    int length = (int)(strlen(row->name) - strlen(suffix));
    /* In stripped code, only the offset tells the blocks of one function apart. */
    const char *offset = row->place.line ? NULL : strrchr(row->site, '+');
    const char *name = row->name;
    if (cb_ends_with(name, suffix))
        name = cb_format("%.*s%s", length, name, offset ? cb_format(" (%s)", offset) : "");
    return row->field.size ? cb_format("%s.%s", name, cb_field_name(row)) : name;
}

static const char *caller_caveat(const struct cb_report *report)
{
    return cb_estimates_callers(report) ? " (est. caller)" : "";
}

const char *cb_describe_line(const struct cb_report *report, const struct cb_part *line)
{
    return line->callee ? cb_format("%s > %s%s", line->name, line->callee, caller_caveat(report))
                        : line->name;
}

const char *cb_describe_callees(const struct cb_report *report, const struct cb_row *row)
{
    if (!row->callees.count)
        return NULL;
    const struct cb_callee *first = row->callees.items;
    double share = cb_ratio(first->value, row->amount.value);
    if (share < CB_NOTABLE_SHARE)
        return NULL;
    return cb_format("%.0f%% %s%s%s", 100 * share, first->name,
                     row->callees.count > 1 ? ", ..." : "", caller_caveat(report));
}

const char *cb_row_label(const struct cb_ranking *ranking, const struct cb_row *row)
{
    if (ranking->view == CB_BY_ACCESS)
        return cb_format("%s %s %s", row->name, row->access ?: "at", row->site);
    return cb_short_name(row);
}
