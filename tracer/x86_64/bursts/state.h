/* SPDX-License-Identifier: MIT */
/** @file The burst tracer's parts, for the files that make it up. */
#ifndef CB_TRACER_X86_64_BURSTS_STATE_H
#define CB_TRACER_X86_64_BURSTS_STATE_H

#include <pthread.h>
#include <time.h>

#include "collect/preload/protocol.h"
#include "tracer/x86_64/bursts/copies.h"
#include "tracer/x86_64/shared_memory.h"
#include "tracer/x86_64/thread_status.h"

/** In a process's code memory, what comes after the caches. */
#define CB_RESTS_OFFSET ((size_t)CB_BURST_PHASES * CB_BURST_CACHE_SIZE)

/** A burst ends once it has needed more code this many times. */
#define CB_MOST_REQUESTS 16

/** What one program in one process has been given. */
struct cb_burst_image {
    struct cb_shared_memory code_memory, area_memory;
    struct cb_attachment lifeline, code, area;
    struct cb_burst_copies copies;
    /** For cb_emit_rest. It comes after the caches, and begins with the signature. */
    struct cb_assembler rests;
    uint64_t signature;
    /** The size of its read-only code when the mappings were last read. */
    uint64_t code_kb;
};

enum cb_visit_state {
    CB_NO_VISIT,
    CB_VISIT_STOPPING,
    CB_VISIT_IN_BURST,
};

/** The time from seizing a thread to letting it go. A process has one at a time. */
struct cb_visit {
    enum cb_visit_state state;
    pid_t tid;
    /** When it began, when the thread first entered the copies, and when it ended. */
    uint64_t start_ns, entered_ns, end_ns;
    /** From when on the thread's next stop is likely. */
    uint64_t stop_due_ns;
    /** The CPU time that it stands for, and the thread's own when its burst began. */
    uint64_t cpu_ns, thread_ns;
    /** How often its burst has needed more code, and how long that took. */
    unsigned requests;
    uint64_t copying_ns;
    bool wants_retry;
};

struct cb_burst_process {
    struct cb_burst_tracer *tracer;
    pid_t pid;
    clockid_t clock;
    /** It is to be left alone; it has ended. */
    bool is_spared, is_gone;
    /** Its first thread ended during a visit. We have to take that report, which comes last. */
    bool has_traced_zombie;
    /** Null until its first burst, and again after an exec. */
    struct cb_burst_image *image;
    struct cb_visit visit;

    /** Its CPU time up to which visits stand for it, and that of bursts that came to nothing. */
    uint64_t visited_ns, carried_ns;
    /** Its CPU time at the last look, and what its last burst took for its own work. */
    uint64_t seen_ns, burst_ns;
    /** By the clock: when to look at it next, and when the last visit began. */
    uint64_t due_ns, last_visit_ns;
    /** Recent means: how long a visit delays it, and how many threads run. */
    double delay_ns, busy_threads;
    /** The part of their usual length that bursts have, since system calls end them. */
    double length;
    /** How long we can sleep into a burst, and mostly be awake for its end. */
    double shortest_ns;
    uint64_t bursts;
    /** How many bursts in a row we have been too late to plan looks for. */
    unsigned missed_looks;
    /** How many visits have come to nothing since the last one that was due by the clock. */
    unsigned retries;
};

struct cb_burst_tracer {
    struct cb_burst_options options;
    pthread_t thread;
    bool is_running, is_stopping;
    sigset_t callers_signals;
    struct cb_shared_memory lifeline;
    CB_VECTOR(struct cb_burst_process *) processes;
    uint64_t random_state, oldest_ns;
    /** The recent mean of our thread's CPU time for a visit. */
    double effort_ns;
    /** Our own number of seccomp filters. */
    long filters;
    struct cb_error *error;

    pthread_mutex_t lock;
    /* Guarded by the lock. */
    CB_VECTOR(struct cb_burst_process *) added;
    struct cb_burst_news news;
};

/** Moves a recent mean towards @p value. */
static inline void cb_update_mean(double *mean, double value)
{
    *mean += *mean > 0 ? (value - *mean) / 8 : value;
}

/* obstacles.c */

/** Null, or why the thread cannot be given our memory. That completes "since it". */
const char *cb_find_burst_obstacle(pid_t tid, const struct cb_thread_status *status,
                                   long own_filters);
/** Makes no more visits to it, and notes why. */
void cb_spare_process(struct cb_burst_process *process, const char *reason);

/* image.c */

void cb_burst_image_destroy(struct cb_burst_image *image);

enum cb_readiness {
    CB_READY,
    CB_UNREADY,
    /** The thread has another stop to report. */
    CB_MOVED_ON,
};

/** Has the stopped thread attach our memory if it must, and makes sure that the copies are current.
 */
struct cb_error *cb_prepare_image(struct cb_burst_process *process,
                                  const struct user_regs_struct *registers, enum cb_readiness *ret);

/* looks.c */

/** Plans looks ahead of the streams that the last accesses before the timed ones belong to. */
void cb_plan_looks_ahead(struct cb_burst_area *area, pid_t tid, uint64_t *random_state);

/* weights.c */

/** Readies the area for a burst. */
void cb_plan_burst(struct cb_burst_process *process);
/** For a thread that has been let go, after a burst that took it @p own_ns. */
struct cb_error *cb_hand_on_burst(struct cb_burst_process *process, uint64_t own_ns);
/** Has a retry stand for this visit's time too. A later burst would be in another phase. */
void cb_carry_over(struct cb_burst_process *process);

/* These count CPU time as uncovered: what is carried; that and the visit's; all that is left. */
void cb_write_off_carried_time(struct cb_burst_process *process);
void cb_write_off_visit(struct cb_burst_process *process);
void cb_write_off_time(struct cb_burst_process *process);

/* visit.c */

/** Asks the thread to stop. False if it cannot be traced just now. */
bool cb_begin_visit_to(struct cb_burst_process *process, pid_t tid);
/** Deals with the visited thread's stop or death, if there has been one. */
struct cb_error *cb_continue_visit(struct cb_burst_process *process);

/** Of a process's clock or our own thread's; 0 if it is gone. */
static inline uint64_t cb_cpu_time(clockid_t clock)
{
    struct timespec time;
    return clock_gettime(clock, &time) == 0 ? (uint64_t)time.tv_sec * 1000000000 + time.tv_nsec : 0;
}

#endif
