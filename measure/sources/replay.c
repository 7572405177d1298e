/* SPDX-License-Identifier: MIT */
/* The source of batches from a trace. */
#include "base/file_kind.h"
#include "base/process.h"
#include "base/secrets.h"
#include "base/text.h"
#include "collect/preload/protocol.h"
#include "measure/signals.h"
#include "measure/sources/sources.h"
#include "profile/migrations.h"
#include "tracefile/follow.h"
#include "tracefile/psnap/psnap.h"
#include "tracefile/read_ahead.h"

struct replay {
    struct cb_measurement *measurement;
    /** As messages have it. */
    const char *name;
    struct cb_read_ahead *input;
    /** The decoding thread adds to its facts, so they cannot be read during the replay. */
    struct cb_trace_source *source;
    /** A copy of the facts at the start of the trace. */
    struct cb_trace_facts facts;
    /** How many accesses have been read. */
    uint64_t accesses;
    bool has_ended;
    /** Null, or what is wrong with the trace. */
    struct cb_error *damage;
};

static struct cb_error *prepare(void *context, struct cb_run *run,
                                struct cb_collector_options *options)
{
    const struct replay *replay = context;
    options->makes_ranges = !replay->source->has_names;
    replay->source->gives_sections &= !run->study;
    CB_TRY_ALLOC(run->transcript = cb_transcript_create(CB_TRANSCRIPT_READ));
    return NULL;
}

static struct cb_error *start(void *context)
{
    struct replay *replay = context;
    struct cb_subject *subject = &replay->measurement->subject;
    subject->command_line =
        cb_mask_secrets(cb_trace_fact(&replay->facts, CB_FACT_COMMAND)) ?: replay->name;
    subject->tracer = cb_trace_fact(&replay->facts, CB_FACT_TRACER);
    subject->recorded_on = cb_trace_fact(&replay->facts, CB_FACT_HOST) ?: "";
    subject->started = time(NULL);
    subject->start_ns = cb_clock_nanoseconds();
    cb_catch_stop_signals(false);
    return cb_read_ahead_start(replay->input);
}

/** A follower overwrites the times of a batch's events, so all but the @p last get a copy. */
static struct cb_error *follow_item(struct cb_follower *follower, struct cb_trace_item item,
                                    bool last)
{
    uint64_t events[CB_MAX_BATCH_EVENT_BYTES / sizeof(uint64_t)];
    if (!last && item.kind == CB_TRACE_BATCH && item.batch.event_bytes)
        item.batch.events = memcpy(events, item.batch.events, item.batch.event_bytes);
    return cb_follow_item(follower, &item);
}

static struct cb_error *take_item(struct replay *replay, const struct cb_trace_item *item)
{
    struct cb_measurement *measurement = replay->measurement;
    for (size_t i = 0; i < measurement->runs.count && !replay->damage; i++) {
        const struct cb_run *run = measurement->runs.items[i];
        if (item->kind == CB_TRACE_NAMES)
            replay->damage = cb_transcript_add(run->transcript, item->names);
        else
            CB_TRY(follow_item(run->follower, *item, i + 1 == measurement->runs.count));
    }
    if (item->kind == CB_TRACE_START_PROCESS && !measurement->subject.pid)
        measurement->subject.pid = (pid_t)item->pid;
    if (item->kind == CB_TRACE_BATCH)
        replay->accesses += item->batch.access_count;
    /* The earlier profile stays until the input has proved to be a trace. */
    measurement->subject.has_begun = replay->accesses;
    return NULL;
}

/** After --limit, only a trace with names is read on: later events still size and name objects. */
static bool needs_no_more(const struct replay *replay)
{
    return !replay->source->has_names &&
           cb_follower_status(cb_first_run(replay->measurement)->follower)->reached_limit;
}

static struct cb_error *step(void *context, bool *done_ret)
{
    struct replay *replay = context;
    const struct cb_trace_item *item;
    replay->damage = cb_read_ahead_next(replay->input, &item);
    if (item && !replay->damage)
        CB_TRY(take_item(replay, item));
    int stop_signal = replay->measurement->subject.stop_signal = cb_stop_signal();
    *done_ret = stop_signal || replay->damage || (item && item->kind == CB_TRACE_DONE) ||
                needs_no_more(replay);
    return NULL;
}

/** A trace that ends early is no error, unless it had no access. */
static struct cb_error *finish(void *context, struct cb_error *error)
{
    struct replay *replay = context;
    bool was_stopped = replay->measurement->subject.stop_signal;
    cb_read_ahead_stop(replay->input);
    replay->has_ended = true;
    /* Ctrl-C also ends whatever writes to the pipe, perhaps within a line. */
    if (was_stopped)
        cb_error_destroy(CB_TAKE(replay->damage));
    if (!error && !replay->accesses)
        error = was_stopped ? cb_error_create("it was interrupted before the first access")
                            : CB_TAKE(replay->damage);
    if (replay->damage)
        replay->measurement->flaw =
            cb_error_create("%s is damaged: %s; the results cover what came before", replay->name,
                            replay->damage->message);
    return error ? cb_error_wrap(error, "cannot replay %s", replay->name) : NULL;
}

static uint64_t number_of(const struct replay *replay, const char *key)
{
    return strtoull(cb_trace_fact(&replay->facts, key) ?: "0", NULL, 10);
}

/** Null if the trace has the whole run. */
static const char *describe_part(const struct replay *replay)
{
    const char *within = cb_trace_fact(&replay->facts, CB_FACT_WITHIN);
    uint64_t skip = number_of(replay, CB_FACT_SKIP), limit = number_of(replay, CB_FACT_LIMIT);
    const char *loop = cb_trace_fact(&replay->facts, CB_FACT_LOOP);
    if (!within && !skip && !limit)
        return loop ? cb_format("the accesses of the loop %s", loop) : NULL;
    return cb_format("%s%saccesses%s%s", loop ? cb_format("the loop %s, among ", loop) : "",
                     limit ? cb_format("up to %s ", cb_format_count(limit)) : "the ",
                     within ? cb_format(" within %s", within) : "",
                     skip ? cb_format(" after the first %s", cb_format_count(skip)) : "");
}

static void write_ending(const struct replay *replay, struct cb_writer *writer)
{
    const char *read = cb_format("%s access%s", cb_format_count(replay->accesses),
                                 replay->accesses == 1 ? "" : "es");
    if (replay->damage)
        cb_write_note(writer, "The trace is damaged (%s); this covers the %s before that.",
                      replay->damage->message, read);
    if (replay->measurement->subject.stop_signal)
        cb_write_note(writer, "The replay was interrupted; this covers the first %s.", read);
    cb_writer_run(writer)->partial = replay->damage || replay->measurement->subject.stop_signal;
    cb_vector_for_each (fact, &replay->source->facts.all) {
        if (strcmp(fact->key, CB_FACT_EXIT_STATUS) == 0)
            cb_writer_run(writer)->exit_status = cb_known(strtol(fact->value, NULL, 10));
        cb_writer_run(writer)->partial |= strcmp(fact->key, CB_FACT_LET_GO) == 0;
        if (strcmp(fact->key, CB_FACT_NOTE) == 0) {
            cb_write_note(writer, "%s", fact->value);
            cb_infer_ending(fact->value, cb_writer_run(writer));
        }
    }
}

static void describe(void *context, struct cb_writer *writer)
{
    const struct replay *replay = context;
    const struct cb_trace_source *source = replay->source;
    const char *filter = cb_trace_fact(&replay->facts, CB_FACT_FILTER),
               *part = describe_part(replay);
    struct cb_run_description *run = cb_writer_run(writer);
    run->trace = replay->name;
    run->trace_codec = source->format;
    run->trace_filter = filter;
    run->trace_part = part;
    run->trace_lossy = source->lossy;
    run->trace_nameless = !source->has_names;
    if (source->lossy)
        cb_write_as_estimate(writer);
    if (filter)
        cb_write_note(
            writer,
            "The trace is filtered: it has only the misses of %s, and the other levels are "
            "simulated behind that. It has no code locations, fields, strides or sharing misses.",
            filter);
    if (part)
        cb_write_note(writer,
                      "The trace is partial: it has only %s. The caches started cold, and saw "
                      "nothing else.",
                      part);
    if (replay->has_ended)
        write_ending(replay, writer);
}

static void destroy(void *context)
{
    struct replay *replay = context;
    cb_read_ahead_destroy(replay->input);
    cb_trace_facts_deinit(&replay->facts);
    cb_error_destroy(replay->damage);
    free(replay);
}

static struct cb_error *refuse_command(const char *word)
{
    if (strchr(word, ':') && strchr(word, '='))
        return cb_error_create("'%s' is no option; join the levels of a cache with commas, or "
                               "quote them",
                               word);
    return cb_error_create("--trace replays one file in place of a program, so it does not go with "
                           "'%s'; to make a trace, use `cacheblame trace record`",
                           word);
}

static struct cb_error *check_request(const struct cb_run_request *request)
{
    const char *misplaced = request->part.within      ? "--within"
                            : request->types.count    ? "--type"
                            : request->wrappers.count ? "--wrapper"
                                                      : NULL;
    if (misplaced)
        return cb_error_create("%s needs the program's files, so it does not go with --trace; give "
                               "it to `cacheblame trace record`",
                               misplaced);
    if (*request->command)
        return refuse_command(*request->command);
    return *request->trace
               ? NULL
               : cb_error_create("--trace needs the name of a file, or - for standard input");
}

/** Names come out as they were recorded only under the same wrappers and types. */
static struct cb_error *take_facts(struct replay *replay, struct cb_run_request *request)
{
    cb_vector_for_each (fact, &replay->source->facts.all)
        CB_TRY(cb_trace_facts_add(&replay->facts, fact->key, fact->value));
    cb_vector_for_each (fact, &replay->facts.all) {
        if (strcmp(fact->key, CB_FACT_WRAPPER) == 0)
            CB_TRY_ALLOC(cb_vector_push(&request->wrappers, fact->value));
        if (strcmp(fact->key, CB_FACT_TYPE) == 0)
            CB_TRY(cb_add_given_type(request, fact->value));
    }
    return NULL;
}

struct cb_error *cb_replay_trace(struct cb_measurement *measurement,
                                 struct cb_batch_traits *traits_ret)
{
    struct cb_run_request *request = measurement->request;
    uint32_t loop = 0;
    CB_TRY(check_request(request));
    if (request->loop)
        CB_TRY(cb_parse_loop(request->loop, &loop));
    struct replay *replay = calloc(1, sizeof(*replay));
    CB_TRY_ALLOC(replay);
    measurement->source =
        (struct cb_source){replay, prepare, start, step, finish, describe, .destroy = destroy};
    replay->measurement = measurement;
    replay->name = strcmp(request->trace, "-") == 0 ? CB_STANDARD_INPUT : request->trace;
    struct cb_error *error =
        cb_read_ahead_create(request->frontend, request->trace, &replay->input);
    if (!error && request->loop)
        error = cb_psnap_choose_loop(cb_read_ahead_source(replay->input), loop);
    if (error)
        return cb_error_wrap(error, "cannot replay %s", replay->name);
    replay->source = cb_read_ahead_source(replay->input);
    if (request->sim.moves.count && !replay->source->has_names)
        return cb_error_create("--move and --pad need the names of objects, and %s has only "
                               "addresses; record the program with `cacheblame trace record`",
                               replay->name);
    CB_TRY(take_facts(replay, request));
    *traits_ret = (struct cb_batch_traits){.filter = cb_trace_fact(&replay->facts, CB_FACT_FILTER),
                                           .are_lossy = replay->source->lossy};
    /* A sweep has a profile open for each geometry. */
    cb_raise_descriptor_limit();
    return NULL;
}
