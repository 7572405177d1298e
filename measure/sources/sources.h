/* SPDX-License-Identifier: MIT */
/**
 * @file The sources. Each function here gives a measurement its source.
 *
 * One that starts a program leaves a child that waits to be released.
 */
#ifndef CB_MEASURE_SOURCES_SOURCES_H
#define CB_MEASURE_SOURCES_SOURCES_H

#include "base/excerpt_marks.h"
#include "measure/measurement.h"

/** Samples the request's command. */
struct cb_error *cb_sample_command(struct cb_measurement *measurement);
/** Samples the request's process, and leaves it running. */
struct cb_error *cb_sample_process(struct cb_measurement *measurement);
/** Samples the request's process and its descendants, for the bare LD_PRELOAD that is in it. */
struct cb_error *cb_sample_host(struct cb_measurement *measurement);

/** Reads a perf.data file, or for "-" standard input. */
struct cb_error *cb_import_samples(struct cb_measurement *measurement, const char *path);

/** Traces the request's command or process, with the tracer that it asks for or else the best. */
struct cb_error *cb_trace_subject(struct cb_measurement *measurement, enum cb_marking marking);
/* These two are for that to choose from. After an error, the first has left no source. */
struct cb_error *cb_trace_natively(struct cb_measurement *measurement, enum cb_marking marking);
/** @p stands_in is null, or says why the native tracer was not to be had. */
struct cb_error *cb_trace_with_valgrind(struct cb_measurement *measurement, enum cb_marking marking,
                                        const char *stands_in);

#define CB_CUT_SHORT_NOTE                                                                          \
    "The command left processes running, and what they did after its end is missing."

/** Plays the request's trace to every run. */
struct cb_error *cb_replay_trace(struct cb_measurement *measurement,
                                 struct cb_batch_traits *traits_ret);

#endif
