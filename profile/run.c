/* SPDX-License-Identifier: MIT */
#include "profile/run.h"

#include <sqlite3.h>

#include "profile/query.h"

static bool is_set(const char *text)
{
    return text && *text;
}

static bool always(const struct cb_run_description *run)
{
    (void)run;
    return true;
}

static bool is_simulated(const struct cb_run_description *run)
{
    return is_set(run->cache);
}

static bool is_sampled(const struct cb_run_description *run)
{
    return !is_simulated(run);
}

static bool is_predicted(const struct cb_run_description *run)
{
    return is_set(run->model);
}

static bool is_measured(const struct cb_run_description *run)
{
    return !is_predicted(run);
}

static bool is_scaled(const struct cb_run_description *run)
{
    return is_set(run->size);
}

static bool is_replayed(const struct cb_run_description *run)
{
    return is_set(run->trace);
}

static bool is_imported(const struct cb_run_description *run)
{
    return is_set(run->imported);
}

static bool is_searched(const struct cb_run_description *run)
{
    return is_set(run->search);
}

static bool has_slices(const struct cb_run_description *run)
{
    return run->slice_unit;
}

/** The least may be 0. */
static bool has_kernel_range(const struct cb_run_description *run)
{
    return run->most_cpu_ns && run->kernel_ns.is_known;
}

static bool has_starts(const struct cb_run_description *run)
{
    return run->reuse == CB_REUSE_EXACT && !is_predicted(run);
}

#define KEY(key) .name = #key, .member = CB_STRUCT_MEMBER(struct cb_run_description, key)
#define IF(condition) .applies = (condition)
#define WARN(what) .difference = (what)
#define FATAL(what) .difference = (what), .must_agree = true
/* Without one of these, a merge has the value of the first profile that has the key. */
#define SUM .rule = CB_MERGE_SUM
#define LEAST .rule = CB_MERGE_LEAST
#define MOST .rule = CB_MERGE_MOST
#define DROPPED .rule = CB_MERGE_DROPPED

const struct cb_meta_key cb_meta_keys[] = {
    {KEY(source), FATAL("sources")},
    {KEY(cache), FATAL("caches")},
    {KEY(hertz), FATAL("machines' clock rates")},
    {KEY(machine_name), WARN("machines")},
    {KEY(search), FATAL("searches")},
    {KEY(size), FATAL("problem sizes")},
    {KEY(model), FATAL("models")},
    {KEY(withheld), IF(is_scaled), FATAL("withheld figures")},
    {KEY(command), IF(always), WARN("programs")},
    {KEY(within), IF(is_simulated), WARN("settings of --within")},
    {KEY(skip), IF(is_simulated), WARN("settings of --skip")},
    {KEY(skips_to_start), WARN("settings of --skip")},
    {KEY(limit), IF(is_simulated), WARN("settings of --limit")},
    {KEY(tracer), WARN("tracers")},
    {KEY(trace_part), WARN("parts of their runs")},
    {KEY(trace_filter), WARN("filters")},
    {KEY(moved), WARN("moves or padding")},
    {KEY(period), WARN("periods")},
    {KEY(ranks), WARN("numbers of ranks, so some may be left from an earlier run")},
    {KEY(job), WARN("jobs, so some may be left from an earlier run")},

    {KEY(version)},
    {KEY(host), IF(always)},
    {KEY(pid), IF(always), DROPPED},
    {KEY(writer_pid), IF(is_measured), DROPPED},
    {KEY(pid_namespace)},
    {KEY(started), IF(always), LEAST},
    {KEY(duration_ns), IF(always), MOST},
    {KEY(host_line_size)},
    {KEY(state), .names = cb_state_names, IF(always)},
    {KEY(partial), IF(is_replayed), MOST},
    {KEY(signal), MOST},
    {KEY(exit_status), MOST},
    {KEY(least_exit_status), LEAST},
    {KEY(rank), DROPPED},
    {KEY(merged), DROPPED},
    {KEY(repeats), DROPPED},
    {KEY(least_cpu_ns), LEAST},
    {KEY(most_cpu_ns), MOST},
    {KEY(least_kernel_ns), IF(has_kernel_range), LEAST},
    {KEY(most_kernel_ns), MOST},
    {KEY(seed)},
    {KEY(ranked_by)},
    {KEY(marked), IF(always), MOST},
    {KEY(slice_unit), .names = cb_slice_unit_names},
    {KEY(slice_width), IF(has_slices)},
    {KEY(span), IF(has_slices), MOST},

    {KEY(period_mode)},
    {KEY(fallback)},
    {KEY(imported)},
    {KEY(samples), IF(is_measured), SUM},
    {KEY(no_address), IF(always), SUM},
    {KEY(in_profiler), IF(always), SUM},
    {KEY(in_kernel), IF(is_imported), SUM},
    {KEY(lost), IF(is_sampled), SUM},
    {KEY(throttled), IF(always), SUM},
    {KEY(hit_capacity)},
    {KEY(cpu_ns), SUM},
    {KEY(kernel_ns), SUM},
    {KEY(host_cache)},
    {KEY(bursts), SUM},
    {KEY(covered_ns), SUM},
    {KEY(uncovered_ns), SUM},

    {KEY(attached), MOST},
    {KEY(machine)},
    {KEY(flow_error_ppm), MOST},
    {KEY(flow), .names = cb_flow_mode_names, MOST},
    {KEY(cache_origin), IF(is_simulated)},
    {KEY(accesses), IF(is_simulated), SUM},
    {KEY(all_accesses), IF(is_simulated), SUM},
    {KEY(instructions), IF(is_simulated), SUM},
    {KEY(threads), IF(is_simulated), MOST},
    {KEY(reuse), .names = cb_reuse_mode_names},
    {KEY(reuse_blocks)},
    {KEY(reuse_starts), IF(has_starts), DROPPED},

    {KEY(trace)},
    {KEY(trace_codec)},
    {KEY(trace_lossy), IF(is_replayed), MOST},
    {KEY(trace_nameless), IF(is_replayed)},

    {KEY(not_found), IF(is_searched), SUM},
    {KEY(unfinished), IF(is_searched), MOST},
    {KEY(omitted_iterations), DROPPED},

    {KEY(model_errors), IF(is_predicted), DROPPED},
    {KEY(size_inputs)},
    {KEY(size_formulas), IF(is_scaled)},
    {KEY(size_files), DROPPED},
    {KEY(size_terms), IF(is_scaled)},
    {0},
};

bool cb_run_has_key(const struct cb_run_description *run, const struct cb_meta_key *key)
{
    if (key->member.type == CB_MEMBER_OPTIONAL)
        return CB_MEMBER_AS(const struct cb_optional, run, key->member).is_known;
    if (key->member.type == CB_MEMBER_TEXT
            ? is_set(CB_MEMBER_AS(const char *const, run, key->member))
            : cb_get_number(run, key->member) != 0)
        return true;
    return key->applies && key->applies(run) && !(run->merged && key->rule == CB_MERGE_DROPPED);
}

static struct cb_error *take_key(struct cb_result *result, void *run)
{
    const char *name = cb_result_text(result, "");
    const struct cb_meta_key *key = cb_meta_keys;
    while (key->name && strcmp(key->name, name) != 0)
        key++;
    if (!key->name)
        return NULL;
    if (key->member.type == CB_MEMBER_TEXT) {
        CB_MEMBER_AS(const char *, run, key->member) = cb_result_text(result, "");
        return NULL;
    }
    int64_t number = key->names ? cb_result_enum(result, key->names, 0) : cb_result_number(result);
    cb_set_number(run, key->member,
                  key->member.type == CB_MEMBER_UNSIGNED ? CB_MAX(number, 0) : number);
    return NULL;
}

struct cb_error *cb_load_run(struct cb_profile *profile)
{
    profile->run = (struct cb_run_description){0};
    for (const struct cb_meta_key *key = cb_meta_keys; key->name; key++) {
        if (key->member.type == CB_MEMBER_TEXT)
            CB_MEMBER_AS(const char *, &profile->run, key->member) = "";
    }
    return cb_query(profile, "SELECT key, value FROM meta", NULL, 0, take_key, &profile->run);
}

struct cb_error *cb_store_run(struct cb_profile *profile)
{
    const struct cb_run_description *run = &profile->run;
    sqlite3_str *text = sqlite3_str_new(NULL);
    const char *joint = "DELETE FROM meta; INSERT INTO meta VALUES";
    for (const struct cb_meta_key *key = cb_meta_keys; key->name; key++) {
        if (!cb_run_has_key(run, key))
            continue;
        sqlite3_str_appendf(text, "%s(%Q, ", joint, key->name);
        joint = ", ";
        if (key->member.type == CB_MEMBER_TEXT)
            sqlite3_str_appendf(text, "%Q)", CB_MEMBER_AS(const char *const, run, key->member));
        else if (key->names)
            sqlite3_str_appendf(text, "%Q)", key->names[cb_get_number(run, key->member)]);
        else
            sqlite3_str_appendf(text, "%lld)", (long long)cb_get_number(run, key->member));
    }
    CB_AUTO_SQL char *sql = sqlite3_str_finish(text);
    return sql ? cb_execute(profile, sql) : &cb_out_of_memory;
}
