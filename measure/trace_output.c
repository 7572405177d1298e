/* SPDX-License-Identifier: MIT */
/* The output that writes a run's batches into a trace file. */
#include <signal.h>
#include <sys/wait.h>

#include "base/process.h"
#include "base/text.h"
#include "measure/kinds.h"
#include "measure/sources/sources.h"
#include "sim/filter.h"
#include "tracefile/prsd/prsd.h"
#include "tracefile/psnap/psnap.h"
#include "tracefile/sink.h"
#include "tracer/meeting.h"

/** A killed recording loses its open block. This many misses take about a second to code. */
#define ATC_BLOCK_BUDGET 500000

struct trace_output {
    struct cb_run *run;
    struct cb_trace_receipt *receipt;
    /** Only with atc. */
    struct cb_geometry filter;
    struct cb_trace_facts facts;
    const struct cb_codec *codec;
    struct cb_destination *destination;
    /** The destination's. */
    int fd;
    struct cb_trace_sink sink;
};

static bool is_filtered(const struct cb_run_request *request)
{
    return request->codec == CB_CODEC_ATC;
}

static struct cb_error *add_sinks(struct cb_run *run)
{
    struct trace_output *trace = run->output.context;
    struct cb_sink sink = cb_sink_into_trace(&trace->sink);
    if (is_filtered(run->measurement->request))
        return cb_add_filter_sink(run->follower, &trace->filter, sink);
    return cb_add_meeting_sink(run->follower) ?: cb_follower_add_sink(run->follower, sink, NULL);
}

static struct cb_error *supply_names(void *context, struct cb_bytes *names)
{
    const struct cb_run *run = context;
    return cb_collector_transcribe(run->collector) ?: cb_transcript_take(run->transcript, names);
}

static const char *unless_zero(uint64_t number)
{
    return number ? cb_format("%ju", (uintmax_t)number) : NULL;
}

static struct cb_error *gather_facts(struct trace_output *trace,
                                     const struct cb_run_request *request)
{
    const struct cb_trace_fact facts[] = {
        {CB_FACT_VERSION, CB_VERSION},
        {CB_FACT_COMMAND, trace->run->measurement->subject.command_line},
        {CB_FACT_TRACER, trace->run->measurement->subject.tracer},
        {CB_FACT_HOST, cb_host_name()},
        {CB_FACT_WITHIN, request->part.within},
        {CB_FACT_SKIP, unless_zero(request->part.skip)},
        {CB_FACT_LIMIT, unless_zero(request->part.limit)},
    };
    for (size_t i = 0; i < CB_ARRAY_SIZE(facts); i++)
        CB_TRY(cb_trace_facts_add(&trace->facts, facts[i].key, facts[i].value));
    cb_vector_for_each (wrapper, &request->wrappers)
        CB_TRY(cb_trace_facts_add(&trace->facts, CB_FACT_WRAPPER, *wrapper));
    cb_vector_for_each (given, &request->types)
        CB_TRY(cb_trace_facts_add(&trace->facts, CB_FACT_TYPE,
                                  cb_format("%s=%s", given->site, given->type)));
    char filter[CB_GEOMETRY_TEXT_SIZE];
    cb_format_geometry(&trace->filter, filter);
    return cb_trace_facts_add(&trace->facts, CB_FACT_FILTER, is_filtered(request) ? filter : NULL);
}

/** Null if memory ran out. */
static struct cb_encoder *create_encoder(const struct cb_run_request *request,
                                         const struct cb_codec **codec_ret)
{
    if (is_filtered(request))
        return cb_create_atc_encoder(&request->atc, codec_ret);
    *codec_ret = request->codec == CB_CODEC_PSNAP ? &cb_psnap_codec : &cb_prsd_codec;
    return request->codec == CB_CODEC_PSNAP ? cb_psnap_encoder_create() : cb_prsd_encoder_create();
}

static struct cb_error *open_trace(void *context, struct cb_run *run)
{
    struct trace_output *trace = context;
    const struct cb_run_request *request = run->measurement->request;
    const char *path = trace->receipt->path = cb_run_path(run);
    if (strcmp(path, "-") == 0)
        return cb_error_create("standard output is the program's; for a pipe, write "
                               "-o >(COMMAND), or give the name of a FIFO");
    struct cb_destination_options where = {path, CB_FILE_TRACE, request->frontend->inputs,
                                           .keeps_earlier = true};
    CB_TRY(cb_destination_create(&where, &trace->destination));
    CB_TRY(cb_destination_begin(trace->destination, &trace->fd));
    if (isatty(trace->fd))
        return cb_error_create("%s is a terminal, and a trace is not text", path);
    signal(SIGPIPE, SIG_IGN);
    CB_TRY(gather_facts(trace, request));

    struct cb_trace_writer_options options = {
        .fd = trace->fd, .facts = &trace->facts, .names = {run, supply_names}};
    options.encoder = create_encoder(request, &trace->codec);
    options.codec = trace->codec;
    struct cb_error *error = cb_trace_writer_create(&options, &trace->sink.writer);
    if (error)
        return cb_error_wrap(error, "%s", path);
    trace->sink.collector = run->collector;
    trace->sink.previews =
        trace->codec->wants_long_blocks && !cb_destination_is_direct(trace->destination);
    /* The blocks are appended in place, so that a killed recording leaves those that it wrote. */
    return cb_destination_commit(trace->destination);
}

static struct cb_error *tick(void *context, struct cb_run *run)
{
    (void)run;
    struct trace_output *trace = context;
    return cb_checkpoint_if_due(&trace->sink);
}

static struct cb_error *gather_notes(const struct cb_run *run, struct cb_trace_facts *facts)
{
    const struct cb_source *source = &run->measurement->source;
    const struct cb_counted_part *part = &run->following.part;
    const struct cb_follower_status *status = cb_follower_status(run->follower);
    const char *notes[CB_MAX_SOURCE_NOTES + 2];
    size_t count = source->list_notes ? source->list_notes(source->context, notes) : 0;
    notes[count++] = cb_subject_death_note(&run->measurement->subject);
    if (part->within && !status->entered)
        notes[count++] = cb_format(CB_NEVER_ENTERED_NOTE, part->within);
    else if (part->skip && !status->accesses)
        notes[count++] = "The trace has no accesses: --skip passed over all of them.";
    for (size_t i = 0; i < count; i++)
        CB_TRY(cb_trace_facts_add(facts, CB_FACT_NOTE, notes[i]));
    return NULL;
}

static const char *sum_up(const struct trace_output *trace)
{
    const struct cb_trace_totals *totals = cb_trace_written(trace->sink.writer);
    const char *density =
        totals->accesses
            ? cb_format(", %.3g bits each", 8 * (double)totals->bytes / (double)totals->accesses)
            : "";
    return cb_format("Wrote %s: %s %s in %s%s (%s, %s).", trace->receipt->path,
                     cb_format_amount(totals->accesses),
                     is_filtered(trace->run->measurement->request) ? "accesses past the filter"
                                                                   : "accesses",
                     cb_format_bytes(totals->bytes), density, trace->codec->name,
                     trace->codec->lossy ? "lossy" : "lossless");
}

static struct cb_error *write_end(struct trace_output *trace, const struct cb_error *failure)
{
    const struct cb_subject *subject = &trace->run->measurement->subject;
    CB_CLEANUP(cb_trace_facts_deinit) struct cb_trace_facts closing = {0};
    CB_TRY(gather_notes(trace->run, &closing) ?: gather_notes(trace->run, &trace->receipt->notes));
    if (subject->has_wait_status && WIFEXITED(subject->wait_status))
        CB_TRY(cb_trace_facts_add(&closing, CB_FACT_EXIT_STATUS,
                                  cb_format("%d", WEXITSTATUS(subject->wait_status))));
    CB_TRY(cb_trace_facts_add(&closing, CB_FACT_LET_GO, subject->was_let_go ? "1" : NULL));
    if (failure)
        CB_TRY(cb_trace_facts_add(&closing, CB_FACT_NOTE,
                                  cb_format("The recording failed: %s.", failure->message)));
    CB_TRY(cb_trace_writer_finish(trace->sink.writer, &closing));
    trace->receipt->summary = sum_up(trace);
    int errnum = cb_check_writes(trace->fd);
    return errnum ? cb_error_from_errno(errnum, "cannot write the trace") : NULL;
}

static struct cb_error *finish(void *context, struct cb_run *run, struct cb_error *error)
{
    (void)run;
    struct trace_output *trace = context;
    struct cb_error *unwritten = trace->sink.has_failed ? CB_TAKE(error) : write_end(trace, error);
    if (!error)
        return unwritten ? cb_error_wrap(unwritten, "%s is incomplete", trace->receipt->path)
                         : NULL;
    cb_error_destroy(unwritten);
    return error;
}

static void destroy(void *context)
{
    struct trace_output *trace = context;
    cb_trace_writer_destroy(trace->sink.writer);
    cb_destination_destroy(trace->destination);
    cb_trace_facts_deinit(&trace->facts);
    free(trace);
}

static struct cb_error *settle_filter(struct cb_run_request *request, struct cb_geometry *ret)
{
    if (!is_filtered(request) && (request->filter || request->atc.lossy))
        return cb_error_create("%s needs --codec atc", request->filter ? "--filter" : "--lossy");
    struct cb_error *error = cb_parse_filter(request->filter ?: CB_DEFAULT_FILTER, ret);
    request->atc.line_bits = ret->units->line_bits;
    request->atc.block_budget = ATC_BLOCK_BUDGET;
    return error ? cb_error_wrap(error, "--filter") : cb_settle_atc_options(&request->atc);
}

struct cb_error *cb_measure_into_trace(struct cb_measurement *measurement,
                                       struct cb_trace_receipt *receipt)
{
    struct cb_run_request *request = measurement->request;
    const struct cb_counted_part *part = &request->part;
    struct cb_run *run;
    CB_TRY(cb_add_run(measurement, &run));
    struct trace_output *trace = calloc(1, sizeof(*trace));
    CB_TRY_ALLOC(trace);
    *trace = (struct trace_output){.run = run, .receipt = receipt};
    run->output = (struct cb_run_output){trace, open_trace, tick, finish, destroy};
    run->pattern = request->output ?: CB_DEFAULT_TRACE;
    run->add_sinks = add_sinks;
    /* A whole trace keeps the marks of cacheblame.h as events, for the replay to apply. */
    run->following = (struct cb_follower_options){
        *part, .drops_uncounted = true, .keeps_hinted = !is_filtered(request),
        .ignores_marks = !part->within && !part->skip && !part->limit};
    CB_TRY_ALLOC(run->transcript = cb_transcript_create(CB_TRANSCRIPT_WRITE));
    CB_TRY(settle_filter(request, &trace->filter));
    return cb_trace_subject(measurement, part->within ? CB_MARKS_ALL : CB_MARKS_NOTHING)
               ?: cb_measure(measurement);
}
