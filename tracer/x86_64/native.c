/* SPDX-License-Identifier: MIT */
#include "tracer/native.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/personality.h>
#include <sys/ptrace.h>

#include "base/bell.h"
#include "collect/own_files.h"
#include "collect/process/heap.h"
#include "tracer/x86_64/code/recover.h"
#include "tracer/x86_64/state.h"
#include "tracer/x86_64/thread_status.h"

/** Chunks that are too few to wake us wait this long at most. */
#define IDLE_MS 20
#define SHORTEST_SLEEP_NS 100000
/** Requests come in runs, and waking from a sleep takes longer than most of them. */
#define SPINS 2000
/** A thread in the middle of a write is not waited for any longer than this. */
#define LONGEST_FINISH_NS 1000000000
#define KEEP_PERSONALITY 0xffffffff

static struct cb_error *share_with_all(struct cb_native_tracer *tracer)
{
    struct cb_shared_memory trial;
    CB_TRY(cb_shared_memory_init(&trial, CB_SHARE_TO_RUN, cb_code_cache_size(0)));
    cb_shared_memory_deinit(&trial);
    CB_TRY(cb_shared_memory_init(&tracer->hub, CB_SHARE_WITH_ALL, sizeof(struct cb_hub)));
    cb_choose_treatments(cb_hub_of(tracer)->treatments);
    cpu_set_t cores;
    bool has_one_core = sched_getaffinity(0, sizeof(cores), &cores) == 0 && CPU_COUNT(&cores) == 1;
    cb_hub_of(tracer)->spins = has_one_core ? 0 : SPINS;

    return cb_lifeline_init(&tracer->lifeline);
}

struct cb_error *cb_native_tracer_create(enum cb_marking marking, struct cb_native_news *news,
                                         struct cb_native_tracer **ret)
{
    struct cb_native_tracer *tracer = calloc(1, sizeof(*tracer));
    CB_TRY_ALLOC(tracer);
    *tracer = (struct cb_native_tracer){.news = news, .marking = marking, .due_ns = UINT64_MAX};
    struct cb_error *error = share_with_all(tracer);
    if (error)
        cb_native_tracer_destroy(tracer);
    else
        *ret = tracer;
    return error;
}

void cb_native_tracer_destroy(struct cb_native_tracer *tracer)
{
    if (!tracer)
        return;
    tracer->follower = NULL;
    for (size_t i = tracer->images.count; i--;)
        cb_error_destroy(cb_remove_image(tracer->images.items[i]));
    if (tracer->lifeline.local)
        pthread_mutex_unlock(tracer->lifeline.local);
    cb_shared_memory_deinit(&tracer->lifeline);
    cb_shared_memory_deinit(&tracer->hub);
    cb_vector_deinit(&tracer->images);
    cb_map_deinit(&tracer->tracees);
    cb_map_deinit(&tracer->early_stops);
    free(tracer);
}

struct cb_bell *cb_native_tracer_bell(const struct cb_native_tracer *tracer)
{
    return &cb_hub_of(tracer)->bell;
}

void cb_native_tracer_feed(struct cb_native_tracer *tracer, struct cb_follower *follower)
{
    tracer->follower = follower;
    /* Each stop rings the bell through this signal. */
    sigset_t only_children;
    sigemptyset(&only_children);
    sigaddset(&only_children, SIGCHLD);
    pthread_sigmask(SIG_UNBLOCK, &only_children, NULL);
}

static bool seize(pid_t tid)
{
    return ptrace(PTRACE_SEIZE, tid, NULL, (long)CB_PTRACE_OPTIONS) == 0;
}

struct cb_error *cb_native_tracer_launch(struct cb_native_tracer *tracer, struct cb_launch *launch,
                                         char *const *command)
{
    /* An empty session keeps the interposer quiet in a process that has been let go. */
    char *settings[] = {CB_SESSION_VARIABLE "=", NULL, NULL};
    CB_TRY(cb_preload_setting(&settings[1]));
    /* The same addresses give the same counts. */
    int persona = personality(KEEP_PERSONALITY);
    tracer->news->is_randomised = personality(persona | ADDR_NO_RANDOMIZE) < 0;
    struct cb_error *error = cb_launch_init(launch, command, settings);
    personality(persona);
    CB_TRY(error);
    if (!seize(launch->pid)) {
        error = cb_error_from_errno(errno, "ptrace is refused");
        cb_launch_deinit(launch);
        *launch = (struct cb_launch){0};
        return error;
    }
    tracer->launch = launch;
    tracer->subject = launch->pid;
    struct cb_program_image *image;
    struct cb_tracee *tracee;
    CB_TRY(cb_add_image(tracer, launch->pid, &image) ?: cb_add_tracee(image, launch->pid, &tracee));
    image->awaits_exec = true;
    tracee->mode = CB_TRACEE_WATCHED;
    return NULL;
}

static struct cb_error *check_attachable(pid_t pid)
{
    struct cb_thread_status status = cb_read_thread_status(pid);
    if (status.debugger)
        return cb_error_create("process %d is being traced already, by process %ld", pid,
                               status.debugger);
    if (!cb_shares_ipc_namespace(pid))
        return cb_error_create("process %d is in another IPC namespace; run cacheblame in its "
                               "container, or under `nsenter --ipc --target %d`",
                               pid, pid);
    if (status.has_shadow_stack)
        return cb_error_create("process %d has a shadow stack, which cannot be traced", pid);
    /* Such a filter could kill it for a system call of ours. */
    if (status.filters > cb_read_thread_status(getpid()).filters)
        return cb_error_create(
            "process %d filters its system calls, so it cannot be traced safely; "
            "sample it with `cacheblame record -p %d`",
            pid, pid);
    return NULL;
}

/** Gives the first thread that it seized, if any. One that a seized thread starts is seized
 * already. */
static struct cb_error *seize_threads(struct cb_program_image *image, struct cb_tracee **first_ret,
                                      int *errnum_ret)
{
    CB_AUTO_FREE cb_thread_list tids = {0};
    CB_TRY_ALLOC(cb_list_threads(image->pid, &tids));
    *first_ret = NULL;
    cb_vector_for_each (tid, &tids) {
        if (!seize(*tid)) {
            *errnum_ret = errno;
            continue;
        }
        struct cb_tracee *tracee;
        CB_TRY(cb_add_tracee(image, *tid, &tracee));
        tracee->mode = CB_TRACEE_WATCHED;
        *first_ret = *first_ret ?: tracee;
    }
    return NULL;
}

struct cb_error *cb_native_tracer_attach(struct cb_native_tracer *tracer, pid_t pid)
{
    CB_TRY(check_attachable(pid));
    struct cb_program_image *image;
    CB_TRY(cb_add_image(tracer, pid, &image));
    tracer->subject = pid;
    tracer->due_ns = 0;
    struct cb_tracee *first, *later;
    int errnum = 0;
    CB_TRY(seize_threads(image, &first, &errnum));
    if (!first)
        return cb_error_from_errno(errnum,
                                   "cannot trace process %d, which may need root, the "
                                   "capability SYS_PTRACE or `sysctl kernel.yama.ptrace_scope=0`",
                                   pid);
    do
        CB_TRY(seize_threads(image, &later, &errnum));
    while (later);
    /* What a thread maps between our look at the mappings and its first stop would be missed. */
    cb_map_for_each (entry, &tracer->tracees) {
        struct cb_tracee *tracee = entry->value;
        if (!cb_is_mid_transfer(tracee->tid, false))
            cb_interrupt(tracee);
    }
    CB_TRY(cb_begin_image(first, NULL));
    cb_map_for_each (entry, &tracer->tracees) {
        struct cb_tracee *tracee = entry->value;
        if (tracee != first)
            CB_TRY(cb_send_task(first, CB_EVENT_FORK, pid, tracee->tid)
                       ?: cb_send_name(tracee, false));
        struct cb_collector *collector = cb_follower_collector(tracer->follower);
        CB_TRY(cb_explore_thread(collector, cb_collector_thread(collector, tracee->tid), NULL));
    }
    return NULL;
}

/** Gives 0 if the thread has to leave the code cache. */
static struct cb_error *translate_at_gate(struct cb_tracee *tracee, uint32_t *entry_ret)
{
    struct cb_translator *translator = &tracee->image->translator;
    const struct cb_thread_area *area = cb_area_of(tracee);
    struct cb_gate gate = *cb_gate_of(&translator->cache, &area->copy);
    if (gate.kind == CB_GATE_STALE)
        cb_forget_code(translator, gate.pc, gate.pc + 1);
    bool is_indirect = gate.kind == CB_GATE_LOOKUP;
    return cb_translate_for(tracee, is_indirect ? area->copy.target : gate.pc, is_indirect,
                            entry_ret);
}

static struct cb_error *serve(struct cb_tracee *tracee, enum cb_service service)
{
    struct cb_thread_area *area = cb_area_of(tracee);
    uint32_t entry = 0;
    if (service == CB_SERVICE_REPORT) {
        const uint64_t *r = area->copy.registers;
        tracee->call = (struct cb_system_call){
            area->call,
            {r[CB_RDI], r[CB_RSI], r[CB_RDX], r[CB_R10], r[CB_R8], r[CB_R9]},
            (int64_t)r[CB_RAX]};
        area->call = -1;
        CB_TRY(cb_after_call(tracee));
    } else if (service == CB_SERVICE_TRANSLATE) {
        CB_TRY(translate_at_gate(tracee, &entry));
        area->copy.resume = tracee->image->code.address + entry;
    }
    bool leaves = service != CB_SERVICE_REPORT && !entry;
    __atomic_store_n(&area->service, leaves ? CB_SERVICE_LEAVE : CB_SERVICE_NONE, __ATOMIC_SEQ_CST);
    if (leaves)
        cb_interrupt(tracee);
    else if (__atomic_exchange_n(&area->sleeps, 0, __ATOMIC_SEQ_CST))
        syscall(SYS_futex, &area->service, FUTEX_WAKE, 1, NULL, NULL, 0);
    return NULL;
}

static struct cb_error *serve_image(struct cb_program_image *image, bool *has_served)
{
    cb_vector_for_each (feed, &image->interleaver.feeds) {
        enum cb_service service = cb_load_acquire(&(*feed)->area->service);
        struct cb_tracee *tracee =
            service ? cb_map_get(&image->tracer->tracees, (*feed)->tid, 0) : NULL;
        if (tracee && tracee->mode == CB_TRACEE_TRANSLATED && !tracee->is_interrupted) {
            CB_TRY(serve(tracee, service));
            *has_served = true;
        }
    }
    return NULL;
}

static void wait_for_news(struct cb_native_tracer *tracer, uint32_t heard)
{
    struct cb_hub *hub = cb_hub_of(tracer);
    for (uint32_t spins = tracer->spins; spins; spins--) {
        if (cb_load_relaxed(&hub->bell.rings) != heard)
            return;
        __builtin_ia32_pause();
    }
    tracer->spins = 0;
    uint64_t now = cb_clock_nanoseconds(), left = CB_MAX(tracer->due_ns, now) - now;
    if (left < SHORTEST_SLEEP_NS)
        sched_yield();
    else
        cb_bell_sleep(&hub->bell, heard, CB_MIN(left / 1000000 + 1, IDLE_MS));
}

struct cb_error *cb_native_tracer_step(struct cb_native_tracer *tracer)
{
    uint32_t heard = cb_bell_listen(&cb_hub_of(tracer)->bell);
    bool has_served = false, busy = false;
    CB_TRY(cb_handle_stops(tracer, &has_served));
    CB_TRY(cb_handle_due_threads(tracer));
    cb_vector_for_each (image, &tracer->images) {
        CB_TRY(serve_image(*image, &has_served));
        if (tracer->follower)
            CB_TRY(cb_interleave(&(*image)->interleaver, &busy));
    }
    struct cb_launch *launch = tracer->launch;
    if (launch && launch->pid && !cb_native_tracer_has_subject(tracer))
        busy |= cb_launch_poll(launch, false);
    if (has_served)
        tracer->spins = CB_MIN(cb_hub_of(tracer)->spins, SPINS);
    if (!has_served && !busy)
        wait_for_news(tracer, heard);
    return NULL;
}

bool cb_native_tracer_has_subject(const struct cb_native_tracer *tracer)
{
    return cb_find_image(tracer, tracer->subject);
}

void cb_native_tracer_let_go(struct cb_native_tracer *tracer)
{
    if (tracer->lets_go)
        return;
    tracer->lets_go = true;
    cb_vector_for_each (image, &tracer->images)
        cb_release_image(*image, NULL);
}

struct cb_error *cb_native_tracer_finish(struct cb_native_tracer *tracer, bool discards)
{
    struct cb_error *error = NULL;
    bool busy = false;
    if (!discards)
        error = cb_handle_stops(tracer, &busy);
    tracer->news->cut_short = tracer->launch && !tracer->lets_go && tracer->tracees.count;
    cb_native_tracer_let_go(tracer);
    /* An error must not keep threads from being let go, least of all those that we will wait for.
     */
    for (uint64_t end = cb_clock_nanoseconds() + LONGEST_FINISH_NS;
         tracer->tracees.count && (cb_clock_nanoseconds() < end ||
                                   (tracer->launch && cb_native_tracer_has_subject(tracer)));) {
        if (error || discards)
            tracer->follower = NULL;
        struct cb_error *failure = cb_native_tracer_step(tracer);
        if (error)
            cb_error_destroy(failure);
        error = error ?: failure;
    }
    for (size_t i = tracer->images.count; i-- && !error;)
        error = cb_remove_image(tracer->images.items[i]);
    cb_map_for_each (entry, &tracer->early_stops)
        ptrace(PTRACE_DETACH, (pid_t)entry->first, NULL, NULL);
    /* Any thread that is left goes back to its own code by itself. Unlocking again does no harm. */
    pthread_mutex_unlock(tracer->lifeline.local);
    return error;
}
