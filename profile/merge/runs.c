/* SPDX-License-Identifier: MIT */
#include "profile/merge/runs.h"

#include <stdio.h>

/** Notes may have numbers in them, and so differ in each rank. */
#define MAX_NOTES 20

void cb_merged_runs_deinit(struct cb_merged_runs *runs)
{
    cb_map_deinit(&runs->noted);
    cb_vector_deinit(&runs->notes);
    cb_map_deinit(&runs->ranks);
    cb_arena_deinit(&runs->strings);
}

struct cb_error *cb_merged_runs_keep_note(struct cb_merged_runs *runs, const char *text,
                                          size_t profiles)
{
    CB_TRY_ALLOC(text && cb_vector_push(&runs->notes, (struct cb_merged_note){text, profiles}));
    return NULL;
}

#define IS_KEY(key, name) ((key)->member.offset == offsetof(struct cb_run_description, name))

/** A value as it is compared, on one line. Of a command, that is the program without its folder. */
static void spell_value(const struct cb_run_description *run, const struct cb_meta_key *key,
                        char *ret, size_t capacity)
{
    *ret = '\0';
    if (key->member.type == CB_MEMBER_TEXT)
        snprintf(ret, capacity, "%s", CB_MEMBER_AS(const char *const, run, key->member) ?: "");
    else if (cb_run_has_key(run, key))
        snprintf(ret, capacity, "%jd", (intmax_t)cb_get_number(run, key->member));
    if (!*ret)
        snprintf(ret, capacity, "none");
    for (char *next = ret; (next = strpbrk(next, "\t\n"));)
        *next = ' ';
    if (!IS_KEY(key, command))
        return;
    bool quoted = *ret == '\'';
    ret[quoted + strcspn(ret + quoted, quoted ? "'" : " ")] = '\0';
    const char *program = cb_base_name(ret + quoted);
    memmove(ret, program, strlen(program) + 1);
}

static struct cb_error *compare_settings(struct cb_merged_runs *runs,
                                         const struct cb_profile *profile)
{
    for (const struct cb_meta_key *key = cb_meta_keys; key->name; key++) {
        if (!key->difference || cb_map_get(&runs->noted, key - cb_meta_keys, 0) ||
            (runs->are_repeats && IS_KEY(key, job)))
            continue;
        char ours[1024], theirs[1024];
        spell_value(&runs->run, key, ours, sizeof(ours));
        spell_value(&profile->run, key, theirs, sizeof(theirs));
        if (strcmp(ours, theirs) == 0)
            continue;
        if (key->must_agree)
            return cb_error_create(
                "cannot merge profiles of different %s: %s has %s, and %s has %s", key->difference,
                runs->first, ours, profile->name, theirs);
        CB_TRY_ALLOC(cb_map_put(&runs->noted, key - cb_meta_keys, 0, runs));
        CB_TRY(cb_merged_runs_note(runs,
                                   "The profiles are of different %s: %s has %s, and %s has %s.",
                                   key->difference, runs->first, ours, profile->name, theirs));
    }
    return NULL;
}

/** Histograms of only some profiles would pass for those of all. */
static struct cb_error *compare_reuse(struct cb_merged_runs *runs, const struct cb_profile *profile)
{
    if (runs->drops_reuse || (runs->run.reuse == profile->run.reuse &&
                              strcmp(runs->run.reuse_blocks ?: "", profile->run.reuse_blocks) == 0))
        return NULL;
    runs->drops_reuse = true;
    return cb_merged_runs_note(
        runs, "Reuse distances are left out, since %s and %s did not measure them alike.",
        runs->first, profile->name);
}

static struct cb_error *compare_metrics(struct cb_merged_runs *runs,
                                        const struct cb_profile *profile)
{
    char text[4096] = "";
    cb_vector_for_each (metric, &profile->metrics) {
        const char *of = metric->level ?: metric->event;
        size_t used = strlen(text);
        snprintf(text + used, sizeof(text) - used, "%s%s%s%s", used ? ", " : "", of ?: "",
                 of ? " " : "", cb_unit_names[metric->unit]);
    }
    if (!runs->metrics)
        CB_TRY_ALLOC(runs->metrics = cb_arena_strdup(&runs->strings, text));
    /* Which levels the clock tells apart may differ between runs of bursts, and between hosts. */
    if (strcmp(runs->metrics, text) == 0 || (cb_has_bursts(profile) && *runs->run.host_cache))
        return NULL;
    return cb_error_create("cannot merge profiles of different units: %s counts %s; %s counts %s",
                           runs->first, runs->metrics, profile->name, text);
}

static struct cb_error *add_keys(struct cb_merged_runs *runs, const struct cb_run_description *more)
{
    const struct cb_run_description before = runs->run;
    for (const struct cb_meta_key *key = cb_meta_keys; key->name; key++) {
        bool has_value = runs->count && cb_run_has_key(&before, key);
        if (key->rule == CB_MERGE_DROPPED || !cb_run_has_key(more, key) ||
            (has_value && key->rule == CB_MERGE_FIRST))
            continue;
        if (key->member.type == CB_MEMBER_TEXT) {
            CB_TRY_ALLOC(CB_MEMBER_AS(const char *, &runs->run, key->member) = cb_arena_strdup(
                             &runs->strings, CB_MEMBER_AS(const char *const, more, key->member)));
            continue;
        }
        int64_t number = cb_get_number(more, key->member);
        if (has_value)
            number = cb_merge_numbers(key->rule, cb_get_number(&before, key->member), number);
        cb_set_number(&runs->run, key->member, number);
    }
    return NULL;
}

/** The profile's description, with the values whose extremes only a merge has. */
static struct cb_run_description with_extremes(const struct cb_merged_runs *runs,
                                               const struct cb_profile *profile)
{
    struct cb_run_description run = profile->run;
    /* A job's ranks may differ in status in every run, so the job's status is their greatest. */
    if (!run.repeats)
        run.least_exit_status = run.exit_status;
    run.least_cpu_ns = run.most_cpu_ns = runs->are_repeats ? cb_profile_user_time(profile) : 0;
    run.least_kernel_ns = run.most_kernel_ns = run.most_cpu_ns ? (uint64_t)run.kernel_ns.value : 0;
    return run;
}

static struct cb_error *add_note(struct cb_merged_runs *runs, const char *text, size_t profiles)
{
    cb_vector_for_each (note, &runs->notes) {
        if (note->profiles && strcmp(note->text, text) == 0) {
            note->profiles += profiles;
            return NULL;
        }
    }
    if (runs->notes.count >= MAX_NOTES)
        return NULL;
    return cb_merged_runs_keep_note(runs, cb_arena_strdup(&runs->strings, text), profiles);
}

static struct cb_error *add_rank(struct cb_merged_runs *runs, const struct cb_profile *profile)
{
    int64_t rank = profile->run.rank.value;
    if (cb_map_get(&runs->ranks, rank, 0) && !runs->has_repeated_rank) {
        runs->has_repeated_rank = true;
        CB_TRY(cb_merged_runs_note(runs,
                                   "Rank %jd comes again in %s. Each profile counts as a rank of "
                                   "its own.",
                                   (intmax_t)rank, profile->name));
    }
    CB_TRY_ALLOC(cb_map_put(&runs->ranks, rank, 0, runs));
    return NULL;
}

struct cb_error *cb_merged_runs_add(struct cb_merged_runs *runs, const struct cb_profile *profile)
{
    if (runs->count) {
        CB_TRY(compare_settings(runs, profile));
        CB_TRY(compare_reuse(runs, profile));
    } else {
        CB_TRY_ALLOC(runs->first = cb_arena_strdup(&runs->strings, profile->name));
    }
    CB_TRY(compare_metrics(runs, profile));
    struct cb_run_description run = with_extremes(runs, profile);
    bool lacks_kernel_time =
        !run.kernel_ns.is_known || (runs->count && !runs->run.kernel_ns.is_known);
    CB_TRY(add_keys(runs, &run));
    if (lacks_kernel_time)
        runs->run.kernel_ns = (struct cb_optional){0};
    size_t count = run.repeats ?: 1;
    runs->count += count;
    cb_vector_for_each (note, &profile->notes)
        CB_TRY(add_note(runs, note->text, count));
    if (run.state != CB_STATE_COMPLETE && !runs->incomplete++)
        CB_TRY_ALLOC(runs->first_incomplete = cb_arena_strdup(&runs->strings, profile->name));
    return run.rank.is_known && !runs->are_repeats ? add_rank(runs, profile) : NULL;
}

static struct cb_error *note_gaps(struct cb_merged_runs *runs)
{
    if (runs->incomplete)
        CB_TRY(cb_merged_runs_note(runs,
                                   "Recording was cut short or is still going on in %zu of %zu "
                                   "profiles, first in %s.",
                                   runs->incomplete, runs->count, runs->first_incomplete));
    int64_t size = (int64_t)runs->run.ranks, missing = size, first = 0;
    cb_map_for_each (entry, &runs->ranks)
        missing -= entry->first < (uint64_t)size;
    while (cb_map_get(&runs->ranks, first, 0))
        first++;
    if (missing <= 0 || runs->are_repeats)
        return NULL;
    return cb_merged_runs_note(runs,
                               "There is no profile of %jd of the %jd ranks, first of rank %jd.",
                               (intmax_t)missing, (intmax_t)size, (intmax_t)first);
}

struct cb_error *cb_merged_runs_write(struct cb_merged_runs *runs, struct cb_writer *writer)
{
    CB_TRY(note_gaps(runs));
    uint32_t id = 1;
    cb_vector_for_each (note, &runs->notes) {
        struct cb_profile_note row = {note->text};
        if (note->profiles && note->profiles < runs->count)
            CB_TRY_ALLOC(row.text = cb_arena_printf(&runs->strings, "In %zu of %zu profiles: %s",
                                                    note->profiles, runs->count, note->text));
        cb_write_row_with_id(writer, id++, &row);
    }
    struct cb_run_description *run = cb_writer_run(writer);
    *run = runs->run;
    run->merged = runs->count;
    run->repeats = runs->are_repeats ? runs->count : 0;
    run->state = runs->incomplete ? CB_STATE_RUNNING : CB_STATE_COMPLETE;
    return NULL;
}
