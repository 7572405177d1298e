/* SPDX-License-Identifier: MIT */
/**
 * @file The native tracer, which runs a copy of the program's code on the real processor.
 *
 * It steers threads with ptrace, so one thread must make all the calls here.
 */
#ifndef CB_TRACER_NATIVE_H
#define CB_TRACER_NATIVE_H

#include "base/excerpt_marks.h"
#include "base/ring.h"
#include "collect/launch.h"
#include "tracer/follower.h"

struct cb_native_tracer;

struct cb_native_news {
    /** How many program images have begun to be traced. */
    size_t images;
    /** Some process that the command started was still running at the finish. */
    bool cut_short;
    /** Address space layout randomisation could not be turned off. */
    bool is_randomised;
    /** The first process that had to be let go: its name, why, and when by the clock. */
    char released[16];
    const char *release_reason;
    uint64_t released_ns;
    /** That happened to the command's own process. */
    bool lost_subject;
    /** For how long threads ran their own code because that could not be copied, and where first.
     */
    uint64_t stray_ns, stray_pc;
};

/** It keeps @p news up to date. An error says why there can be no such tracer here. */
struct cb_error *cb_native_tracer_create(enum cb_marking marking, struct cb_native_news *news,
                                         struct cb_native_tracer **ret);
/** Any thread that is still traced goes back to its own code. Accepts null. */
void cb_native_tracer_destroy(struct cb_native_tracer *tracer);

/** To be rung on SIGCHLD, or when the caller has something else to do. */
struct cb_bell *cb_native_tracer_bell(const struct cb_native_tracer *tracer);

/**
 * As cb_launch_init. The launch must stay where it is, and its child is for the tracer to wait for.
 * After an error, which says why tracing is refused, there is no child.
 */
struct cb_error *cb_native_tracer_launch(struct cb_native_tracer *tracer, struct cb_launch *launch,
                                         char *const *command);

/** Call once, before any of the rest. */
void cb_native_tracer_feed(struct cb_native_tracer *tracer, struct cb_follower *follower);
/** In place of a launch. */
struct cb_error *cb_native_tracer_attach(struct cb_native_tracer *tracer, pid_t pid);

/** Serves the threads and gives the follower what they have done, or waits a little for them. */
struct cb_error *cb_native_tracer_step(struct cb_native_tracer *tracer);
/** Whether the process that was launched or attached to is still traced. */
bool cb_native_tracer_has_subject(const struct cb_native_tracer *tracer);

/** Whether the program may yet pass a mark of cacheblame.h, which would begin the counts anew. */
bool cb_native_tracer_expects_marks(const struct cb_native_tracer *tracer);
/** Has the next steps let every process go on untraced. */
void cb_native_tracer_let_go(struct cb_native_tracer *tracer);
/** Does that, and gives the follower what is left. With @p discards, it gives it nothing more. */
struct cb_error *cb_native_tracer_finish(struct cb_native_tracer *tracer, bool discards);

#endif
