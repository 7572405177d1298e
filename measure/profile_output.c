/* SPDX-License-Identifier: MIT */
/* The output that saves a profile as the run goes on. */
#include <sys/wait.h>

#include "analyze/time/store.h"
#include "base/caches/host_caches.h"
#include "base/process.h"
#include "base/text.h"
#include "collect/preload/protocol.h"
#include "measure/measurement.h"
#include "measure/study/study.h"
#include "profile/files/output_name.h"

#define SAVE_INTERVAL_NS 2000000000ULL
/** Saving may take one part in this many of the collector's time. */
#define SAVE_RATIO 50
/** A save with reuse distances writes tens of thousands of rows, so assume at least this. */
#define REUSE_SAVE_NS 200000000

struct saving {
    enum cb_run_state state;
    /** 0 if unknown. */
    unsigned host_line_size;
    /** `next_save_ns` is 0 before the first tick. */
    uint64_t saved_ns, next_save_ns;
};

static void describe_subject(const struct cb_measurement *measurement, uint64_t now,
                             struct cb_writer *writer)
{
    const struct cb_subject *subject = &measurement->subject;
    struct cb_run_description *run = cb_writer_run(writer);
    run->version = CB_VERSION;
    run->command = subject->command_line;
    run->host = subject->recorded_on ?: cb_host_name();
    run->tracer = subject->tracer;
    run->attached = measurement->request->pid;
    run->partial = subject->was_let_go;
    run->pid = subject->pid;
    run->pid_namespace = cb_own_pid_namespace();
    run->writer_pid = subject->recorded_on ? 0 : getpid();
    run->started = subject->started;
    run->duration_ns = now - subject->start_ns;
    if (!subject->recorded_on)
        cb_write_job(writer, &measurement->job);
    if (subject->launcher)
        cb_write_note(writer,
                      "This has %s itself, and only those ranks that it started as its descendants "
                      "on this host. For a profile of each rank, put cacheblame after %s and its "
                      "options.",
                      subject->launcher, subject->launcher);
    /* Under the tracers of `sim`, most time in the kernel is the cost of tracing. */
    if (measurement->request->command && subject->has_wait_status && !subject->tracer)
        run->kernel_ns = cb_known((int64_t)subject->launch.kernel_ns);
    const char *death = cb_subject_death_note(subject);
    if (death) {
        cb_write_note(writer, "%s", death);
        run->signal = WTERMSIG(subject->wait_status);
    } else if (subject->has_wait_status) {
        run->exit_status = cb_known(WEXITSTATUS(subject->wait_status));
    }
}

static struct cb_error *write_profile(const struct saving *saving, const struct cb_run *run,
                                      uint64_t now)
{
    const struct cb_source *source = &run->measurement->source;
    CB_CLEANUP(cb_writer_cleanup) struct cb_writer *writer = NULL;
    CB_TRY(cb_writer_create(&writer));
    cb_writer_run(writer)->state = saving->state;
    cb_writer_run(writer)->host_line_size = saving->host_line_size;
    describe_subject(run->measurement, now, writer);
    CB_TRY(cb_collector_write(run->collector, writer));
    if (source->describe)
        source->describe(source->context, writer);
    const char *notes[CB_MAX_SOURCE_NOTES];
    size_t count = source->list_notes ? source->list_notes(source->context, notes) : 0;
    for (size_t i = 0; i < count; i++)
        cb_write_note(writer, "%s", notes[i]);
    if (run->sim.geometry.level_count > 1)
        CB_TRY(cb_write_time(&run->sim.machine, writer));
    if (run->study)
        CB_TRY(cb_study_write(run->study, writer));
    return cb_text_error() ?: cb_writer_finish(writer, run->profile);
}

static void plan_save(struct saving *saving, const struct cb_run *run, uint64_t now,
                      uint64_t took_ns)
{
    took_ns = CB_MAX(took_ns, run->sim.reuse.size_count ? REUSE_SAVE_NS : 0);
    saving->next_save_ns = now + CB_MAX(SAVE_INTERVAL_NS, took_ns * SAVE_RATIO);
}

static struct cb_error *save(struct saving *saving, const struct cb_run *run,
                             enum cb_run_state state)
{
    saving->state = state;
    uint64_t before = cb_clock_nanoseconds();
    struct cb_error *error = write_profile(saving, run, before);
    uint64_t after = cb_clock_nanoseconds();
    if (!error)
        saving->saved_ns = before;
    plan_save(saving, run, after, after - before);
    return error;
}

static struct cb_error *open_profile(void *context, struct cb_run *run)
{
    struct saving *saving = context;
    struct cb_host_cache caches[CB_MAX_CACHE_LEVELS];
    if (cb_read_host_caches(CB_HOST_CACHE_FOLDER, caches))
        saving->host_line_size = caches[0].line_size;
    return cb_output_create(cb_run_path(run), run->measurement->request->frontend->inputs, true,
                            &run->profile);
}

/** A live run replaces the earlier profile at once, so that it is not mistaken for this run's. */
static struct cb_error *begin(struct saving *saving, const struct cb_run *run)
{
    const struct cb_subject *subject = &run->measurement->subject;
    if (subject->recorded_on) {
        plan_save(saving, run, subject->start_ns, 0);
        return NULL;
    }
    CB_TRY(save(saving, run, CB_STATE_RUNNING));
    unlink(cb_format("%s" CB_FAILURE_SUFFIX, cb_run_path(run)));
    return NULL;
}

static struct cb_error *tick(void *context, struct cb_run *run)
{
    struct saving *saving = context;
    if (!saving->next_save_ns)
        return begin(saving, run);
    enum cb_run_state state =
        run->measurement->subject.lives_in_descendants ? CB_STATE_FOLLOWING : CB_STATE_RUNNING;
    /* If a failure lasts, the last save reports it. */
    if (state != saving->state || cb_clock_nanoseconds() >= saving->next_save_ns)
        cb_error_destroy(save(saving, run, state));
    return NULL;
}

static struct cb_error *finish(void *context, struct cb_run *run, struct cb_error *error)
{
    struct saving *saving = context;
    if (error && !run->measurement->subject.has_begun)
        return error;
    if ((error = error ?: cb_collector_finish(run->collector))) {
        cb_error_destroy(save(saving, run, saving->state));
        return error;
    }
    if (!(error = save(saving, run, CB_STATE_COMPLETE)) || !cb_output_is_stored(run->profile))
        return error;
    struct cb_error *told =
        cb_error_create("%s; the file has only the first %.1f s of the run", error->message,
                        (double)(saving->saved_ns - run->measurement->subject.start_ns) / 1e9);
    cb_error_destroy(error);
    return told;
}

struct cb_error *cb_add_profile_run(struct cb_measurement *measurement, struct cb_run **ret)
{
    CB_TRY(cb_add_run(measurement, ret));
    struct saving *saving = calloc(1, sizeof(*saving));
    CB_TRY_ALLOC(saving);
    saving->state = CB_STATE_RUNNING;
    (*ret)->output = (struct cb_run_output){saving, open_profile, tick, finish, free};
    return NULL;
}
