/* SPDX-License-Identifier: MIT */
/* Puts what the methods of a study have found into the profile. */
#include <math.h>

#include "base/text.h"
#include "collect/results/tally.h"
#include "measure/study/study.h"
#include "profile/levels.h"
#include "profile/views/ranking.h"

/* In cycles. The interrupt's is the one that Buck and Hollingsworth measured. */
#define INTERRUPT_COST 8800
#define SAMPLE_COST 200
#define COST_PER_WAY 3000
#define MISS_COST 250

/** A period resonates if some share is off by more than this much, and this many deviations. */
#define RESONANT_ERROR 0.01
#define RESONANT_DEVIATIONS 5

static void free_result(struct cb_search_result *result)
{
    cb_vector_deinit(&result->findings);
}

static struct cb_error *publish_value(struct cb_study *study, struct cb_tally *tally, size_t method,
                                      uint32_t thread_row, uint32_t object, uint64_t value)
{
    if (object == CB_OBJECT_PROFILER)
        return NULL;
    if (study->compares) {
        study->objects->all.items[object]->sampled = true;
        CB_TRY_ALLOC(
            cb_vector_push(&tally->estimates, (struct cb_estimate){method, object, value}));
        return NULL;
    }
    /* Region counters know nothing of code. */
    struct cb_count_key key = {.object = object, .thread = thread_row};
    CB_TRY(cb_tally_location(tally, (struct cb_frame){0}, &key.location));
    return cb_tally_add(tally, key, value);
}

static const struct cb_site *site_of(const struct cb_study *study,
                                     const struct cb_search_finding *finding)
{
    const struct cb_object *object = study->objects->all.items[finding->objects[0]];
    return object->path && finding->object_count == 1 ? object->path->site : NULL;
}

/** The large blocks of a site are found apart but may share a row, so they are given together. */
static bool is_worth_giving(const struct cb_study *study, const struct cb_search_result *result,
                            const struct cb_search_finding *finding)
{
    const struct cb_site *site = site_of(study, finding);
    cb_vector_for_each (other, &result->findings) {
        if (other->firm && (other == finding || (site && site == site_of(study, other))))
            return true;
    }
    return false;
}

static struct cb_error *publish_search(struct cb_study *study, struct cb_tally *tally,
                                       size_t method, const struct cb_searched_process *searched)
{
    CB_CLEANUP(free_result) struct cb_search_result result = {0};
    CB_TRY(cb_search_result(searched->searches[method].search, &result));
    uint64_t rest = result.total;
    cb_vector_for_each (finding, &result.findings) {
        uint64_t value = CB_MIN((uint64_t)llround(finding->misses), rest);
        if (finding->object_count != 1 || !value || !is_worth_giving(study, &result, finding))
            continue;
        CB_TRY(
            publish_value(study, tally, method, searched->thread_row, finding->objects[0], value));
        rest -= value;
    }
    study->not_found += rest;
    return NULL;
}

struct cb_error *cb_study_publish(void *context, struct cb_tally *tally)
{
    struct cb_study *study = context;
    study->not_found = 0;
    for (size_t i = 0; i < study->method_count; i++) {
        const struct cb_method *method = &study->methods[i];
        cb_map_for_each (entry, &method->samples)
            CB_TRY(publish_value(study, tally, i, 0, entry->first, (uintptr_t)entry->value));
        cb_map_for_each (entry, &study->processes)
            CB_TRY(method->searches ? publish_search(study, tally, i, entry->value) : NULL);
    }
    return NULL;
}

/** Says what a search could not do, and whether it finished for most of the misses. */
static struct cb_error *note_search(const struct cb_study *study, size_t index,
                                    struct cb_writer *writer, bool *finished_ret)
{
    const char *name = study->methods[index].name;
    uint64_t unfinished = 0;
    cb_map_for_each (entry, &study->processes) {
        CB_CLEANUP(free_result) struct cb_search_result result = {0};
        CB_TRY(cb_search_result(
            ((struct cb_searched_process *)entry->value)->searches[index].search, &result));
        unfinished += result.finished ? 0 : result.total;
        cb_vector_for_each (finding, &result.findings) {
            double share = finding->misses / (double)CB_MAX(study->total, 1);
            if (finding->picks && share >= 0.01)
                cb_write_note(writer,
                              "The blocks of %s are interleaved with others, so the %s has its "
                              "share from the misses in only %u blocks, picked at random.",
                              cb_object_label(study->objects->all.items[finding->objects[0]]), name,
                              finding->picks);
            if (finding->object_count == 1 || share < 0.01)
                continue;
            const char *sites = "";
            for (size_t i = 0; i < finding->object_count; i++)
                sites = cb_format("%s%s%s", sites, i ? ", " : "",
                                  cb_object_label(study->objects->all.items[finding->objects[i]]));
            cb_write_note(writer,
                          "The %s cannot tell these apart, since their blocks are interleaved: %s. "
                          "Together they have %.1f%%.",
                          name, sites, 100 * share);
        }
    }
    *finished_ret = unfinished * 10 < study->total;
    if (!*finished_ret)
        cb_write_note(writer,
                      "The %s is unfinished: it may lack one of the top objects. This is what it "
                      "had found when the program ended.",
                      name);
    return NULL;
}

static bool resonates(const struct cb_study *study, const struct cb_method *method)
{
    double samples = (double)method->interrupts;
    cb_map_for_each (entry, &study->exact) {
        double exact = (double)(uintptr_t)entry->value / (double)study->total;
        double error = fabs(
            (double)(uintptr_t)cb_map_get(&method->samples, entry->first, 0) / samples - exact);
        /* The slack of a few samples is for rare objects, whose counts are far from normal. */
        if (method->interrupts && error > RESONANT_ERROR &&
            error > RESONANT_DEVIATIONS * sqrt(exact * (1 - exact) / samples) + 3 / samples)
            return method->period.mode != CB_PERIOD_RANDOM;
    }
    return false;
}

static struct cb_error *write_method(const struct cb_study *study, size_t index,
                                     struct cb_writer *writer)
{
    const struct cb_method *method = &study->methods[index];
    double run =
        (double)(cb_follower_status(study->follower)->instructions + study->total * MISS_COST);
    uint64_t each =
        INTERRUPT_COST + (method->searches ? COST_PER_WAY * method->options.ways : SAMPLE_COST);
    struct cb_profile_method row = {
        .name = method->name,
        .kind = method->searches ? CB_METHOD_SEARCH : CB_METHOD_SAMPLED,
        .total = method->searches ? study->total : method->interrupts,
        .interrupts = method->interrupts,
        .slowdown = run > 0 ? (double)(method->interrupts * each) / run : 0,
        .extra_misses = study->observer.shadows->items[index].extra_misses,
        .finished = true,
        .resonates = !method->searches && resonates(study, method),
    };
    if (method->searches)
        CB_TRY(note_search(study, index, writer, &row.finished));
    if (row.resonates)
        cb_write_note(writer,
                      "The period of \"%s\" resonates with the program: its error is far beyond "
                      "chance. Use %s period.",
                      method->name,
                      method->period.mode == CB_PERIOD_PRIME ? "a random" : "a prime or a random");
    cb_write_row_with_id(writer, index, &row);
    return NULL;
}

static struct cb_error *write_sampled_profile(struct cb_profile *profile, uint32_t id,
                                              struct cb_writer *writer)
{
    CB_CLEANUP(cb_ranking_deinit) struct cb_ranking ranking = {0};
    /* The exact counts are of the last level. Bursts have each, so it may be the first. */
    size_t metric = cb_profile_default_metric(profile);
    for (size_t i = 0; i < profile->metrics.count; i++) {
        const struct cb_metric *level = &profile->metrics.items[i];
        if (cb_metric_is_level(level) && strcmp(level->level, "TLB") != 0 &&
            (!cb_has_bursts(profile) || strstr(cb_writer_run(writer)->cache, level->level)))
            metric = i;
    }
    CB_TRY(cb_ranking_init(profile, CB_BY_OBJECT, metric, &ranking));
    const char *source = profile->run.source;
    struct cb_profile_method row = {.name = source,
                                    .kind = CB_METHOD_RECORDED,
                                    .total = ranking.total.value,
                                    .interrupts = profile->run.samples,
                                    .finished = true};
    cb_write_row_with_id(writer, id, &row);
    uint64_t matched = 0;
    cb_vector_for_each (object, &ranking.rows) {
        /* This run's pools are not split by type. */
        const char *pool = cb_format("%.*s", cb_pool_name_length(object->name), object->name);
        uint64_t value = object->amount.value;
        if (value && (cb_write_estimate_by_name(writer, id, object->name, &object->place, value) ||
                      cb_write_estimate_by_name(writer, id, pool, &object->place, value)))
            matched += object->amount.value;
    }
    if (ranking.metric->unit != CB_UNIT_MISSES)
        cb_write_note(writer,
                      "The column \"%s\" has shares of %s, not of misses, so it need not agree.",
                      source, cb_unit_names[ranking.metric->unit]);
    if (cb_is_lossy(profile))
        cb_write_note(writer, "The column \"%s\" is from a lossy trace.", source);
    if (matched < ranking.total.value * 9 / 10)
        cb_write_note(writer,
                      "Only %.0f%% of %s is on objects of this run. It was recorded from: %s",
                      100 * (double)matched / (double)ranking.total.value, profile->name,
                      profile->run.command);
    return NULL;
}

static void write_steps(const struct cb_study *study, struct cb_writer *writer)
{
    uint64_t omitted = 0;
    for (size_t i = 0; i < study->method_count; i++) {
        cb_vector_for_each (step, &study->methods[i].steps)
            cb_write_row(writer, step);
        omitted += study->methods[i].omitted_iterations;
    }
    cb_writer_run(writer)->omitted_iterations = cb_known((int64_t)omitted);
}

struct cb_error *cb_study_write(struct cb_study *study, struct cb_writer *writer)
{
    write_steps(study, writer);
    if (study->compares) {
        cb_writer_run(writer)->ranked_by = cb_known((int64_t)study->ranked_by);
        for (size_t i = 0; i < study->method_count; i++)
            CB_TRY(write_method(study, i, writer));
        return study->sampled_profile
                   ? write_sampled_profile(study->sampled_profile, study->method_count, writer)
                   : NULL;
    }
    bool finished;
    CB_TRY(note_search(study, 0, writer, &finished));
    struct cb_run_description *run = cb_writer_run(writer);
    run->search = study->methods[0].name;
    run->not_found = study->not_found;
    run->unfinished = !finished;
    cb_write_as_estimate(writer);
    return NULL;
}
