/* SPDX-License-Identifier: MIT */
#include <jansson.h>
#include <math.h>

#include "profile/levels.h"
#include "profile/samples.h"
#include "tools/cli.h"
#include "tools/report.h"
#include "tools/text.h"

static json_t *text(const char *value)
{
    return value ? json_string(cb_valid_utf8(value)) : json_null();
}

static json_t *number(uint64_t value)
{
    return json_integer((json_int_t)value);
}

static json_t *number_or_null(uint64_t value)
{
    return value ? number(value) : json_null();
}

static json_t *real(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *fraction(uint64_t part, uint64_t whole)
{
    return real(cb_fraction(part, whole));
}

static void set(json_t *object, const char *key, json_t *value)
{
    cb_or_die(json_object_set_new(object, key, value) == 0 ? object : NULL);
}

/** Returns @p value. */
static json_t *append(json_t *array, json_t *value)
{
    return cb_or_die(json_array_append_new(array, value) == 0 ? value : NULL);
}

static json_t *describe_parts(const struct cb_ranking *ranking, const struct cb_row *row)
{
    bool lines = ranking->view == CB_BY_OBJECT;
    json_t *parts = json_array();
    cb_vector_for_each (part, &row->parts) {
        json_t *entry = append(parts, json_object());
        set(entry, lines ? "function" : "name", text(part->name));
        set(entry, "site", text(part->site));
        if (lines)
            set(entry, "text", text(part->text));
        set(entry, "value", number(part->value));
        set(entry, "share", fraction(part->value, row->amount.value));
    }
    return parts;
}

static json_t *describe_evictors(const struct cb_row *row, size_t level)
{
    uint64_t all = 0;
    cb_vector_for_each (evictor, &row->evictors)
        all += evictor->metric == level ? evictor->value : 0;
    json_t *evictors = json_array();
    cb_vector_for_each (evictor, &row->evictors) {
        if (evictor->metric != level)
            continue;
        json_t *entry = append(evictors, json_object());
        set(entry, "name", text(evictor->name));
        set(entry, "site", text(evictor->site));
        set(entry, "value", number(evictor->value));
        set(entry, "share", fraction(evictor->value, all));
    }
    return evictors;
}

static json_t *describe_level(struct cb_level_counts counts)
{
    json_t *entry = json_object();
    uint64_t hits = cb_level_hits(&counts);
    set(entry, "misses", number(counts.misses));
    if (counts.has_sharing) {
        set(entry, "true_sharing", number(counts.true_sharing));
        set(entry, "false_sharing", number(counts.false_sharing));
    }
    if (counts.has_detail) {
        set(entry, "hits", number(hits));
        set(entry, "miss_ratio", fraction(counts.misses, counts.misses + hits));
        set(entry, "compulsory", number(counts.compulsory));
        set(entry, "capacity", number(counts.capacity));
        set(entry, "conflict", number(counts.conflict));
        set(entry, "coherence", number(counts.true_sharing + counts.false_sharing));
    }
    if (counts.has_lines) {
        set(entry, "temporal", hits ? fraction(counts.temporal_hits, hits) : json_null());
        set(entry, "spatial", hits ? fraction(counts.spatial_hits, hits) : json_null());
        set(entry, "line_use",
            counts.bytes_fetched ? fraction(counts.bytes_used, counts.bytes_fetched) : json_null());
        set(entry, "write_backs", number(counts.write_backs));
    }
    return entry;
}

/** For a row, or with null for the total. */
static json_t *describe_levels(const struct cb_report *report, const struct cb_row *row)
{
    json_t *levels = json_object();
    for (size_t id = 0; id < report->profile->metrics.count; id++) {
        if (!cb_metric_is_level(&report->profile->metrics.items[id]))
            continue;
        struct cb_level_counts counts =
            cb_level_counts(report->profile, id, row ? row->values : report->ranking->totals);
        json_t *entry = describe_level(counts);
        if (row && counts.has_detail)
            set(entry, "evictors", describe_evictors(row, id));
        set(levels, cb_valid_utf8(counts.name), entry);
    }
    return levels;
}

/** Adds what the hardware said, if it said anything. */
static void add_sampled_accesses(const struct cb_profile *profile, const uint64_t *values,
                                 json_t *parent)
{
    struct cb_sample_counts counts = cb_sample_counts(profile, values);
    if (counts.present) {
        json_t *entry = json_object();
        for (int i = 0; i < CB_SAMPLE_COUNTS; i++)
            set(entry, cb_sample_count_units[i], number(counts.of[i]));
        set(entry, "mean_latency",
            counts.of[CB_LOADS_TIMED]
                ? fraction(counts.of[CB_LOAD_LATENCY], counts.of[CB_LOADS_TIMED])
                : json_null());
        set(parent, "access_samples", entry);
    }
    json_t *events = NULL;
    for (size_t id = 0; id < profile->metrics.count; id++) {
        const char *event = profile->metrics.items[id].event;
        if (event && !events)
            set(parent, "events", events = json_object());
        if (event)
            set(events, cb_valid_utf8(event), number(values[id]));
    }
}

static json_t *share_or_null(const struct cb_verdict *verdict)
{
    return verdict && verdict->rank ? real(verdict->share.value) : json_null();
}

static void add_verdicts(const struct cb_report *report, const struct cb_row *row, json_t *entry)
{
    const struct cb_verdict *sampled = NULL, *search = NULL;
    json_t *estimates = json_array();
    cb_vector_for_each (method, &report->methods) {
        const struct cb_verdict *verdict = &method->verdicts[row - report->ranking->rows.items];
        bool searches = strcmp(method->facts.kind, CB_METHOD_SEARCH) == 0;
        search = search || !searches ? search : verdict;
        sampled = sampled || searches ? sampled : verdict;
        json_t *estimate = append(estimates, json_object());
        set(estimate, "method", text(method->facts.name));
        set(estimate, "rank", number_or_null(verdict->rank));
        set(estimate, "share", share_or_null(verdict));
        set(estimate, "share_low", verdict->rank ? real(verdict->share.low) : json_null());
        set(estimate, "share_high", verdict->rank ? real(verdict->share.high) : json_null());
    }
    set(entry, "exact", real(row->share.value));
    set(entry, "sampled", share_or_null(sampled));
    set(entry, "search", share_or_null(search));
    set(entry, "estimates", estimates);
}

static json_t *describe_methods(const struct cb_report *report)
{
    json_t *methods = json_array();
    cb_vector_for_each (method, &report->methods) {
        bool modelled = strcmp(method->facts.kind, CB_METHOD_RECORDED) != 0;
        json_t *entry = append(methods, json_object());
        set(entry, "name", text(method->facts.name));
        set(entry, "kind", text(method->facts.kind));
        set(entry, "largest_error", real(method->largest_error));
        set(entry, "rank_agreement",
            method->pairs ? fraction(method->pairs_in_order, method->pairs) : json_null());
        set(entry, "interrupts", number(method->facts.interrupts));
        set(entry, "estimated_cost", modelled ? real(method->facts.slowdown) : json_null());
        set(entry, "estimated_extra_misses",
            modelled ? json_integer(method->facts.extra_misses) : json_null());
        set(entry, "finished", json_boolean(method->facts.finished));
        set(entry, "resonates", json_boolean(method->facts.resonates));
    }
    return methods;
}

static json_t *describe_row(const struct cb_report *report, const struct cb_row *row)
{
    const struct cb_ranking *ranking = report->ranking;
    json_t *entry = json_object();
    set(entry, "name", text(row->name));
    set(entry, "kind", text(row->kind));
    set(entry, "site", text(row->site));
    set(entry, "bytes", row->kind ? number(row->bytes) : json_null());
    set(entry, "value", number(row->amount.value));
    set(entry, "share", real(row->share.value));
    set(entry, "share_low", real(row->share.low));
    set(entry, "share_high", real(row->share.high));
    set(entry, "samples", number(row->amount.samples));
    if (ranking->view == CB_BY_THREAD || ranking->view == CB_BY_PROCESS) {
        set(entry, "pid", number_or_null(row->pid));
    } else {
        set(entry, "module", text(row->place.module));
        set(entry, "function", text(row->place.function));
        set(entry, "file", text(row->place.file));
        set(entry, "line", number_or_null(row->place.line));
    }
    if (ranking->view == CB_BY_THREAD)
        set(entry, "tid", number_or_null(row->tid));
    if (ranking->view == CB_BY_LINE || ranking->view == CB_BY_ACCESS)
        set(entry, "text", text(row->text));
    if (ranking->view == CB_BY_ACCESS) {
        set(entry, "access", text(row->access));
        set(entry, "address", number(row->address));
    }
    set(entry, "levels", describe_levels(report, row));
    add_sampled_accesses(report->profile, row->values, entry);
    if (report->methods.count)
        add_verdicts(report, row, entry);
    if (ranking->view == CB_BY_OBJECT) {
        set(entry, "blocks", number(row->blocks));
        set(entry, "likely_hits", json_boolean(row->hit_footprint));
        set(entry, "footprint", number_or_null(row->hit_footprint));
        set(entry, "group", row->group ? number(row->group - 1) : json_null());
    }
    set(entry, ranking->view == CB_BY_OBJECT ? "lines" : "objects", describe_parts(ranking, row));
    return entry;
}

static json_t *describe_groups(const struct cb_ranking *ranking)
{
    json_t *groups = json_array();
    cb_vector_for_each (group, &ranking->groups) {
        json_t *entry = append(groups, json_object());
        set(entry, "function", text(group->function));
        set(entry, "bytes", number(group->bytes));
        set(entry, "members", number(group->members));
        set(entry, "value", number(group->value));
        set(entry, "share", fraction(group->value, ranking->total.value));
    }
    return groups;
}

void cb_write_json_report(const struct cb_report *report, FILE *stream)
{
    const struct cb_profile *profile = report->profile;
    const struct cb_ranking *ranking = report->ranking;
    json_t *root = json_object();
    set(root, "source", text(cb_profile_text(profile, "source")));
    set(root, "unit", text(ranking->metric->unit));
    set(root, "meaning", text(cb_describe_unit(report)));
    set(root, "level", text(ranking->metric->level));
    set(root, "event", text(ranking->metric->event));
    set(root, "exact", json_boolean(ranking->metric->exact));
    set(root, "by", text(cb_view_names[ranking->view]));
    set(root, "command", text(cb_profile_text(profile, "command")));
    set(root, "complete",
        json_boolean(strcmp(cb_profile_text(profile, "state"), CB_STATE_COMPLETE) == 0));
    set(root, "total", number(ranking->total.value));
    const char *const counters[] = {"lost", "throttled", "samples", "no_address", "in_profiler"};
    for (size_t i = 0; i < CB_ARRAY_SIZE(counters); i++)
        set(root, counters[i], number(cb_profile_number(profile, counters[i])));
    set(root, "likely_hits", number(ranking->likely_hits.samples));
    set(root, "period", number_or_null(cb_profile_number(profile, "period")));
    const char *const settings[] = {"period_mode", "cache", "within", "fallback", "imported"};
    for (size_t i = 0; i < CB_ARRAY_SIZE(settings); i++) {
        const char *setting = cb_profile_text(profile, settings[i]);
        set(root, settings[i], text(*setting ? setting : NULL));
    }
    bool simulated = *cb_profile_text(profile, "cache");
    set(root, "accesses", simulated ? number(cb_profile_number(profile, "accesses")) : json_null());
    set(root, "instructions", number_or_null(cb_profile_number(profile, "instructions")));
    set(root, "levels", describe_levels(report, NULL));
    add_sampled_accesses(profile, ranking->totals, root);
    if (report->methods.count)
        set(root, "methods", describe_methods(report));
    if (cb_is_searched(profile))
        set(root, "finished", json_boolean(!cb_profile_number(profile, "unfinished")));

    json_t *notes = json_array(), *rows = json_array();
    CB_AUTO_FREE cb_sentences caveats = cb_list_caveats(profile);
    cb_vector_for_each (caveat, &caveats)
        append(notes, text(*caveat));
    set(root, "notes", notes);
    for (size_t i = 0; i < ranking->rows.count && i < report->top; i++)
        append(rows, describe_row(report, &ranking->rows.items[i]));
    set(root, "rows", rows);
    set(root, "groups", describe_groups(ranking));
    json_dumpf(root, stream, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
    fputc('\n', stream);
    json_decref(root);
}
