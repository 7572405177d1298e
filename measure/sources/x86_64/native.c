/* SPDX-License-Identifier: MIT */
/* The source of batches from the native tracer. */
#include "tracer/native.h"

#include "base/process.h"
#include "base/text.h"
#include "collect/preload/protocol.h"
#include "collect/process/tasks.h"
#include "measure/signals.h"
#include "measure/sources/running.h"
#include "measure/sources/sources.h"

/** Many programs have an instruction or two that cannot be copied, and run them once. */
#define NOTABLE_STRAY_NS 10000000

/** After this many instructions, a program that has not loaded the interposer is taken to be
 * static. */
#define LONGEST_LOADING 100000000

struct native {
    struct cb_measurement *measurement;
    struct cb_native_tracer *tracer;
    struct cb_native_news news;
    /** The limit has been reached, and the program searched for marks. */
    bool has_looked_for_marks;
};

/** The earlier output stays until the program runs. */
static struct cb_error *start_command(struct native *native)
{
    struct cb_subject *subject = &native->measurement->subject;
    cb_relay_signals(&subject->launch, cb_native_tracer_bell(native->tracer));
    cb_launch_go(&subject->launch);
    while (!native->news.images && cb_native_tracer_has_subject(native->tracer))
        CB_TRY(cb_native_tracer_step(native->tracer));
    CB_TRY(cb_subject_release(subject, native->measurement->request->command));
    cb_subject_begin(subject);
    return NULL;
}

static struct cb_error *start_visit(struct native *native)
{
    cb_relay_signals(NULL, cb_native_tracer_bell(native->tracer));
    cb_catch_stop_signals(true);
    CB_TRY(cb_native_tracer_attach(native->tracer, native->measurement->request->pid));
    cb_begin_visit(native->measurement, "tracing");
    return NULL;
}

static struct cb_error *start(void *context)
{
    struct native *native = context;
    cb_native_tracer_feed(native->tracer, cb_first_run(native->measurement)->follower);
    struct cb_error *error =
        native->measurement->request->pid ? start_visit(native) : start_command(native);
    if (error)
        cb_error_destroy(cb_native_tracer_finish(native->tracer, true));
    return error;
}

/** Whether the limit is reached for good. A first start mark would drop the counts and begin anew.
 */
static bool has_counted_all(struct native *native)
{
    const struct cb_run *run = cb_first_run(native->measurement);
    if (!cb_follower_status(run->follower)->reached_limit)
        return false;
    if (cb_collector_is_marked(run->collector) || native->measurement->request->pid)
        return true;
    /* Only once it is loaded does a program show its marks, and whether it takes the interposer. */
    const struct cb_process *process =
        cb_collector_process(run->collector, native->measurement->subject.pid);
    if (process && process->tracking == CB_TRACKS_NOTHING &&
        cb_follower_status(run->follower)->instructions < LONGEST_LOADING)
        return false;
    bool is_first_look = !native->has_looked_for_marks;
    native->has_looked_for_marks = true;
    return is_first_look && !cb_native_tracer_expects_marks(native->tracer);
}

static struct cb_error *step(void *context, bool *done_ret)
{
    struct native *native = context;
    struct cb_measurement *measurement = native->measurement;
    measurement->subject.was_let_go = native->news.lost_subject;
    if (measurement->request->pid) {
        *done_ret = cb_visit_is_over(measurement) || has_counted_all(native) ||
                    !cb_native_tracer_has_subject(native->tracer);
    } else {
        *done_ret = !measurement->subject.launch.pid && cb_subject_has_ended(&measurement->subject);
        if (has_counted_all(native))
            cb_native_tracer_let_go(native->tracer);
    }
    return *done_ret ? NULL : cb_native_tracer_step(native->tracer);
}

static struct cb_error *finish(void *context, struct cb_error *error)
{
    struct native *native = context;
    struct cb_error *failure = cb_native_tracer_finish(native->tracer, error);
    if (error)
        cb_error_destroy(failure);
    return error ?: failure;
}

static void describe(void *context, struct cb_writer *writer)
{
    const struct native *native = context;
    /* How many were still traced after the limit depends on timing. */
    if (cb_follower_status(cb_first_run(native->measurement)->follower)->reached_limit)
        cb_writer_run(writer)->instructions = 0;
}

static size_t list_notes(void *context, const char *notes[CB_MAX_SOURCE_NOTES])
{
    const struct native *native = context;
    const struct cb_native_news *news = &native->news;
    uint64_t start = native->measurement->subject.start_ns, took = cb_clock_nanoseconds() - start;
    size_t count = 0;
    if (news->cut_short)
        notes[count++] = CB_CUT_SHORT_NOTE;
    if (news->release_reason)
        notes[count++] =
            cb_format("%s and its descendants are missing from %s into the run of %s: it %s, so it "
                      "went on untraced.",
                      news->released, cb_format_duration(CB_MAX(news->released_ns, start) - start),
                      cb_format_duration(took), news->release_reason);
    if (news->stray_ns >= NOTABLE_STRAY_NS)
        notes[count++] = cb_format("Threads ran untraced for %s of the run's %s, at code that "
                                   "cannot run from a copy, such as "
                                   "that which uses GS. The first was at %#jx.",
                                   cb_format_duration(news->stray_ns), cb_format_duration(took),
                                   (uintmax_t)news->stray_pc);
    if (news->is_randomised)
        notes[count++] =
            "Address randomisation could not be turned off here, so counts vary a little "
            "from run to run. With --tracer valgrind they do not.";
    return count;
}

static void destroy(void *context)
{
    struct native *native = context;
    cb_native_tracer_destroy(native->tracer);
    free(native);
}

struct cb_error *cb_trace_natively(struct cb_measurement *measurement, enum cb_marking marking)
{
    struct cb_subject *subject = &measurement->subject;
    struct native *native = calloc(1, sizeof(*native));
    CB_TRY_ALLOC(native);
    native->measurement = measurement;
    struct cb_error *error = cb_native_tracer_create(marking, &native->news, &native->tracer);
    if (!error && !measurement->request->pid)
        error = cb_native_tracer_launch(native->tracer, &subject->launch,
                                        measurement->request->command);
    if (error) {
        destroy(native);
        return error;
    }
    measurement->source =
        (struct cb_source){native, NULL, start, step, finish, describe, list_notes, destroy};
    subject->pid = measurement->request->pid ?: subject->launch.pid;
    subject->tracer = cb_tracer_names[CB_TRACER_NATIVE];
    cb_raise_descriptor_limit();
    return NULL;
}
