/* SPDX-License-Identifier: MIT */
/* The burst tracer's thread: decides when each process is due for a visit, and picks a thread. */
#include <math.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/bell.h"
#include "base/thread.h"
#include "tracer/x86_64/bursts/state.h"
#include "tracer/x86_64/stopped.h"

/** What visits may cost a process, as parts of its time: its own delay, and that with our effort.
 */
#define DELAY_BUDGET 0.05
#define EFFORT_BUDGET 0.13
/** Once it has had so many bursts, the budgets fall, down to this part of them. */
#define ENOUGH_BURSTS 200
#define LATE_BUDGET 0.25
#define FIRST_DELAY_NS 150000
/** More effort than this for a visit was in copying code, which is done only once. */
#define MOST_EFFORT_NS 2000000
/** A younger process may be about to exec a set-ID program, which must not be traced then. */
#define LEAST_AGE_NS 3000000
/** Long enough for the thread to get going again, and through a short system call. */
#define RETRY_NS 100000
#define IDLE_NS 10000000
/** A thread in a long system call stops only at its end, and is let go when our thread ends. */
#define LONGEST_STOPPING_NS 1000000000
/** A burst that lasts longer is in a loop that counts nothing. */
#define LONGEST_BURST_NS 200000000
#define LONGEST_SPIN_NS 400000
/** We rest this many times as long as we work. */
#define REST_RATIO 3

static void destroy_process(struct cb_burst_process *process)
{
    cb_burst_image_destroy(process->image);
    free(process);
}

static bool is_running(const struct cb_burst_process *process, pid_t tid)
{
    struct cb_process_stat stat;
    return cb_read_thread_stat(process->pid, tid, &stat) && stat.state == 'R' && !stat.is_exiting;
}

/** Gives the thread to retry, or one of the running threads at random, or 0. */
static struct cb_error *pick_thread(struct cb_burst_process *process, pid_t *ret)
{
    *ret = process->retries && is_running(process, process->visit.tid) ? process->visit.tid : 0;
    if (*ret)
        return NULL;
    CB_AUTO_FREE cb_thread_list tids = {0};
    CB_TRY_ALLOC(cb_list_threads(process->pid, &tids));
    while (tids.count && !*ret) {
        pid_t *tid = &tids.items[cb_random_below(&process->tracer->random_state, tids.count)];
        *ret = is_running(process, *tid) ? *tid : 0;
        *tid = tids.items[--tids.count];
    }
    /* One thread's burst must not stand for another's time. */
    if (*ret && *ret != process->visit.tid)
        cb_write_off_carried_time(process);
    return NULL;
}

static void plan_next_visit(struct cb_burst_process *process, uint64_t now)
{
    struct cb_burst_tracer *tracer = process->tracer;
    double interval = (double)tracer->options.interval_ns;
    if (!tracer->options.interval_ns) {
        double delay = process->delay_ns ?: FIRST_DELAY_NS;
        double budget = ENOUGH_BURSTS / (double)CB_MAX(process->bursts, ENOUGH_BURSTS);
        interval = fmax(delay / DELAY_BUDGET, (delay + tracer->effort_ns) / EFFORT_BUDGET) /
                   fmax(budget, LATE_BUDGET) * (1 + process->retries);
    }
    /* Visits at even intervals could keep step with the program's loops. */
    interval *= 0.5 + (double)cb_random_below(&tracer->random_state, 1024) / 1024;
    process->due_ns = now + (uint64_t)(interval / fmax(process->busy_threads, 1));
}

static void follow_visit(struct cb_burst_process *process)
{
    uint64_t now = cb_clock_nanoseconds();
    if (process->visit.wants_retry) {
        process->due_ns = now + RETRY_NS;
        process->retries++;
        return;
    }
    plan_next_visit(process, now);
    process->retries = 0;
}

static struct cb_error *look_at(struct cb_burst_process *process, uint64_t now)
{
    uint64_t cpu_ns = cb_cpu_time(process->clock);
    process->is_gone |= !cpu_ns && kill(process->pid, 0) != 0;
    process->seen_ns = CB_MAX(process->seen_ns, cpu_ns);
    if (process->is_spared) {
        cb_write_off_time(process);
        process->due_ns = now + IDLE_NS;
        return NULL;
    }
    plan_next_visit(process, now);
    /* The kernel brings a running thread's time up to date only at its ticks. */
    bool may_run = cpu_ns > process->visited_ns || now < process->last_visit_ns + IDLE_NS;
    pid_t tid = 0;
    if (may_run && cpu_ns >= LEAST_AGE_NS)
        CB_TRY(pick_thread(process, &tid));
    if (!tid) {
        cb_write_off_carried_time(process);
        process->retries = 0;
        process->due_ns = CB_MAX(process->due_ns, now + (may_run ? IDLE_NS / 10 : IDLE_NS));
        return NULL;
    }
    if (!process->image) {
        struct cb_thread_status status = cb_read_thread_status(tid);
        const char *obstacle = cb_find_burst_obstacle(tid, &status, process->tracer->filters);
        if (obstacle) {
            cb_spare_process(process, obstacle);
            return NULL;
        }
    }
    if (process->last_visit_ns && cpu_ns > process->visited_ns)
        cb_update_mean(&process->busy_threads,
                       (double)(cpu_ns - process->visited_ns) /
                           (double)CB_MAX(now - process->last_visit_ns, IDLE_NS / 4));
    process->last_visit_ns = now;
    struct cb_process_stat stat;
    if (!cb_begin_visit_to(process, tid) && errno == EPERM &&
        cb_read_thread_stat(process->pid, tid, &stat) && !stat.is_exiting)
        cb_spare_process(process, cb_read_thread_status(tid).debugger ? "let a debugger in"
                                                                      : "may not be traced");
    return NULL;
}

static struct cb_error *take_added(struct cb_burst_tracer *tracer)
{
    pthread_mutex_lock(&tracer->lock);
    bool fits = cb_vector_append_all(&tracer->processes, &tracer->added);
    tracer->added.count = fits ? 0 : tracer->added.count;
    pthread_mutex_unlock(&tracer->lock);
    CB_TRY_ALLOC(fits);
    return NULL;
}

static void keep_error(struct cb_burst_tracer *tracer, struct cb_error *error)
{
    if (tracer->error)
        cb_error_destroy(error);
    else if ((tracer->error = error))
        cb_store_relaxed(&tracer->is_stopping, true);
}

/** Returns the process without a visit that is due first, or null. */
static struct cb_burst_process *continue_visits(struct cb_burst_tracer *tracer)
{
    struct cb_burst_process *first = NULL;
    uint64_t oldest = UINT64_MAX;
    size_t kept = 0;
    cb_vector_for_each (item, &tracer->processes) {
        struct cb_burst_process *process = *item;
        struct cb_visit *visit = &process->visit;
        if (visit->state) {
            keep_error(tracer, cb_continue_visit(process));
            if (!visit->state)
                follow_visit(process);
        }
        if (visit->state == CB_VISIT_IN_BURST &&
            (cb_load_relaxed(&tracer->is_stopping) ||
             cb_clock_nanoseconds() - visit->start_ns > LONGEST_BURST_NS))
            ptrace(PTRACE_INTERRUPT, visit->tid, NULL, NULL);
        if (process->has_traced_zombie && waitpid(process->pid, NULL, WNOHANG | __WALL) != 0)
            process->has_traced_zombie = false;
        if (!visit->state && process->is_gone) {
            cb_write_off_time(process);
            destroy_process(process);
            continue;
        }
        tracer->processes.items[kept++] = process;
        if (visit->state)
            oldest = CB_MIN(oldest, visit->start_ns);
        else if (!first || process->due_ns < first->due_ns)
            first = process;
    }
    tracer->processes.count = kept;
    cb_store_release(&tracer->oldest_ns, oldest);
    return first;
}

/** Each stop sends SIGCHLD. So does the end of the caller's child, of which it has to hear. */
static void sleep_for(const struct cb_burst_tracer *tracer, uint64_t nanoseconds)
{
    sigset_t only_children;
    sigemptyset(&only_children);
    sigaddset(&only_children, SIGCHLD);
    siginfo_t info;
    if (sigtimedwait(&only_children, &info, &(struct timespec){0, (long)nanoseconds}) > 0 &&
        info.si_code > 0 && info.si_code != CLD_TRAPPED)
        cb_bell_wake(tracer->options.bell);
}

/** A stopped thread would wait while we wake, so we stay awake when its stop is near. */
static void wait_for_stop(const struct cb_burst_tracer *tracer, uint64_t now, uint64_t until)
{
    cb_vector_for_each (process, &tracer->processes) {
        const struct cb_visit *visit = &(*process)->visit;
        if (visit->state && now < visit->stop_due_ns + LONGEST_SPIN_NS)
            until = CB_MIN(until, visit->stop_due_ns);
    }
    if (until > now)
        sleep_for(tracer, CB_MIN(until - now, IDLE_NS));
    else
        sched_yield();
}

static void *visit_until_stopped(void *argument)
{
    struct cb_burst_tracer *tracer = argument;
    /* By default, a short sleep may last 50 microseconds more. */
    prctl(PR_SET_TIMERSLACK, 1UL);
    keep_error(tracer, cb_lifeline_init(&tracer->lifeline));
    bool holds_lifeline = !tracer->error;
    uint64_t rested_ns = 0, worked_ns = 0;
    for (;;) {
        keep_error(tracer, take_added(tracer));
        struct cb_burst_process *next = continue_visits(tracer);
        uint64_t now = cb_clock_nanoseconds(), oldest = tracer->oldest_ns;
        bool is_stopping = cb_load_relaxed(&tracer->is_stopping);
        if (is_stopping && (oldest == UINT64_MAX || now - oldest > LONGEST_STOPPING_NS))
            break;
        uint64_t due =
            next && !is_stopping ? CB_MAX(next->due_ns, next->retries ? 0 : rested_ns) : UINT64_MAX;
        if (due > now) {
            wait_for_stop(tracer, now, due);
            continue;
        }
        cb_store_release(&tracer->oldest_ns, CB_MIN(oldest, now));
        keep_error(tracer, look_at(next, now));
        uint64_t worked = cb_cpu_time(CLOCK_THREAD_CPUTIME_ID);
        if (!tracer->options.interval_ns)
            rested_ns = now + (REST_RATIO + 1) * CB_MIN(worked - worked_ns, IDLE_NS);
        if (next->visit.state)
            cb_update_mean(&tracer->effort_ns, fmin((double)(worked - worked_ns), MOST_EFFORT_NS));
        worked_ns = worked;
    }
    cb_vector_for_each (process, &tracer->processes)
        cb_write_off_time(*process);
    cb_store_release(&tracer->oldest_ns, UINT64_MAX);
    if (holds_lifeline)
        pthread_mutex_unlock(tracer->lifeline.local);
    return NULL;
}

struct cb_error *cb_burst_tracer_create(const struct cb_burst_options *options,
                                        struct cb_burst_tracer **ret)
{
    struct cb_burst_tracer *tracer = *ret = malloc(sizeof(*tracer));
    CB_TRY_ALLOC(tracer);
    *tracer = (struct cb_burst_tracer){
        *options, .random_state = options->seed, .oldest_ns = UINT64_MAX,
        .filters = cb_read_thread_status(getpid()).filters, .lock = PTHREAD_MUTEX_INITIALIZER};
    /* The kernel sends no SIGCHLD for a stop if that is ignored. */
    struct sigaction action;
    if (sigaction(SIGCHLD, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        signal(SIGCHLD, SIG_DFL);
    sigset_t only_children;
    sigemptyset(&only_children);
    sigaddset(&only_children, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &only_children, &tracer->callers_signals);
    CB_TRY(cb_thread_start(visit_until_stopped, tracer, &tracer->thread));
    tracer->is_running = true;
    return NULL;
}

struct cb_error *cb_burst_tracer_stop(struct cb_burst_tracer *tracer)
{
    if (tracer->is_running) {
        cb_store_relaxed(&tracer->is_stopping, true);
        pthread_kill(tracer->thread, SIGCHLD);
        pthread_join(tracer->thread, NULL);
        tracer->is_running = false;
    }
    return CB_TAKE(tracer->error);
}

void cb_burst_tracer_destroy(struct cb_burst_tracer *tracer)
{
    if (!tracer)
        return;
    cb_error_destroy(cb_burst_tracer_stop(tracer));
    pthread_sigmask(SIG_SETMASK, &tracer->callers_signals, NULL);
    cb_vector_for_each (process, &tracer->processes)
        destroy_process(*process);
    cb_vector_for_each (process, &tracer->added)
        destroy_process(*process);
    cb_vector_deinit(&tracer->processes);
    cb_vector_deinit(&tracer->added);
    cb_shared_memory_deinit(&tracer->lifeline);
    free(tracer);
}

struct cb_error *cb_burst_tracer_add(struct cb_burst_tracer *tracer, pid_t pid, bool from_start)
{
    struct cb_burst_process *process = calloc(1, sizeof(*process));
    CB_TRY_ALLOC(process);
    *process = (struct cb_burst_process){tracer, pid, .length = 1};
    process->is_gone = clock_getcpuclockid(pid, &process->clock) != 0;
    process->visited_ns = from_start || process->is_gone ? 0 : cb_cpu_time(process->clock);
    pthread_mutex_lock(&tracer->lock);
    bool fits = cb_vector_push(&tracer->added, process);
    pthread_mutex_unlock(&tracer->lock);
    if (!fits)
        free(process);
    CB_TRY_ALLOC(fits);
    return NULL;
}

struct cb_burst_news cb_burst_tracer_news(struct cb_burst_tracer *tracer)
{
    pthread_mutex_lock(&tracer->lock);
    struct cb_burst_news news = tracer->news;
    pthread_mutex_unlock(&tracer->lock);
    return news;
}

uint64_t cb_burst_tracer_oldest(const struct cb_burst_tracer *tracer)
{
    return cb_load_acquire(&tracer->oldest_ns);
}
