/* SPDX-License-Identifier: MIT */
/* Chooses the tracer. */
#include "base/text.h"
#include "measure/sources/running.h"
#include "measure/sources/sources.h"
#include "tracer/program.h"

const char *const cb_tracer_names[CB_TRACER_CHOICES] = {
    [CB_TRACER_AUTO] = "auto", [CB_TRACER_NATIVE] = "native", [CB_TRACER_VALGRIND] = "valgrind"};

#ifndef __x86_64__
struct cb_error *cb_trace_natively(struct cb_measurement *measurement, enum cb_marking marking)
{
    (void)measurement, (void)marking;
    return cb_error_create(CB_NO_NATIVE_TRACER);
}
#endif

static struct cb_error *trace_process(struct cb_measurement *measurement, enum cb_marking marking)
{
    if (measurement->request->tracer == CB_TRACER_VALGRIND)
        return cb_error_create("Valgrind cannot attach to a running process; leave --tracer out");
    return cb_prepare_visit(measurement) ?: cb_trace_natively(measurement, marking);
}

struct cb_error *cb_trace_subject(struct cb_measurement *measurement, enum cb_marking marking)
{
    const struct cb_run_request *request = measurement->request;
    if (request->pid)
        return trace_process(measurement, marking);
    CB_TRY(cb_subject_find(&measurement->subject, request->name, request->command));
    CB_TRY(cb_check_traceable(*request->command));
    if (request->tracer == CB_TRACER_VALGRIND)
        return cb_trace_with_valgrind(measurement, marking, NULL);
    struct cb_error *error = cb_trace_natively(measurement, marking);
    if (!error || request->tracer == CB_TRACER_NATIVE)
        return error;
    const char *refusal = cb_format("%s", error->message);
    cb_error_destroy(error);
    error = cb_trace_with_valgrind(measurement, marking, refusal);
    /* Where both fail for one reason, such as a missing interposer, say it once. */
    return error && strcmp(error->message, refusal) != 0
               ? cb_error_wrap(error, CB_NO_TRACER_AT_ALL, refusal)
               : error;
}
