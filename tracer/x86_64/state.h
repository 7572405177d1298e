/* SPDX-License-Identifier: MIT */
/** @file The native tracer's parts, for the files that make it up. */
#ifndef CB_TRACER_X86_64_STATE_H
#define CB_TRACER_X86_64_STATE_H

#include <signal.h>

#include "base/process.h"
#include "collect/preload/protocol.h"
#include "tracer/native.h"
#include "tracer/x86_64/code/translator.h"
#include "tracer/x86_64/interleave.h"
#include "tracer/x86_64/shared_memory.h"

/** A thread's area, which passes to a later thread of the process. */
struct cb_area_slot {
    struct cb_shared_memory memory;
    struct cb_attachment attachment;
    struct cb_thread_feed feed;
    bool is_taken;
};

/** One program in one process. */
struct cb_program_image {
    struct cb_native_tracer *tracer;
    pid_t pid;
    size_t thread_count;
    /** It is only watched until its exec: the command before it starts, or a child of vfork. */
    bool awaits_exec;
    /** Its threads are being let go. */
    bool is_released;
    /** The follower has been told of it. */
    bool is_followed;
    /** Threads may still be using their areas, although we no longer know of them. */
    bool is_abandoned;

    uint64_t call_room, program_break, ignored_signals;
    struct cb_attachment lifeline, hub, code;
    struct cb_shared_memory code_memory;
    /** Of that and of the areas. */
    size_t shared_bytes;
    struct cb_translator translator;
    CB_VECTOR(struct cb_area_slot *) slots;
    struct cb_interleaver interleaver;
};

struct cb_system_call {
    uint64_t number, arguments[6];
    int64_t result;
};

enum cb_tracee_mode {
    /** It has been created, and has yet to stop for the first time. */
    CB_TRACEE_NEW,
    /** It runs the program's own code, and stops at system calls. */
    CB_TRACEE_WATCHED,
    CB_TRACEE_TRANSLATED,
    /** It is stopped before a system call, until others have been let go. */
    CB_TRACEE_HELD,
    /** A signal has stopped its process. */
    CB_TRACEE_PAUSED,
};

/** Signals that have come close upon each other. */
struct cb_signal_storm {
    uint64_t signals, length;
    /** At the last: the thread's count of instructions, and where it was. */
    uint64_t instructions, pc;
    /** How many before the last found it there too, with no system call between. */
    uint64_t repeats;
};

/** A thread under ptrace. */
struct cb_tracee {
    pid_t tid;
    struct cb_program_image *image;
    enum cb_tracee_mode mode;
    /** Null until it first runs translated code. */
    struct cb_area_slot *slot;
    /** It is between the two stops of a system call. */
    bool is_in_call;
    /** That call does nothing, and is made anew afterwards. */
    bool skips_call;
    struct cb_system_call call;
    /** We have asked for a stop that has yet to come. */
    bool is_interrupted;
    /** While watched or held: when to stop it or let it go on, by the clock. */
    uint64_t due_ns;
    /** Since when it has run code that cannot be copied, or 0; and where that began. */
    uint64_t stray_since_ns, stray_pc;
    uint64_t retry_ns;
    struct cb_signal_storm storm;
    /** Signals that we have blocked while it runs its own code. */
    uint64_t deferred_signals;
};

struct cb_native_tracer {
    /** Null once nothing more is to be given to it. */
    struct cb_follower *follower;
    struct cb_native_news *news;
    enum cb_marking marking;
    struct cb_shared_memory lifeline, hub;
    /** Null after an attach. */
    struct cb_launch *launch;
    pid_t subject;

    CB_VECTOR(struct cb_program_image *) images;
    size_t images_made;
    /** By thread id: cb_tracee, and the wait status of a child that stopped before its parent. */
    struct cb_map tracees, early_stops;
    /** When to stop waiting for the parents of those. */
    uint64_t orphans_due_ns;
    /** The earliest `due_ns` that matters. */
    uint64_t due_ns;
    /** How often to look for news before sleeping. */
    uint32_t spins;
    /** Every image is released, even a new one. */
    bool lets_go;
};

static inline struct cb_hub *cb_hub_of(const struct cb_native_tracer *tracer)
{
    return tracer->hub.local;
}

static inline struct cb_thread_area *cb_area_of(const struct cb_tracee *tracee)
{
    return tracee->slot->memory.local;
}

/* news.c: what the collector learns from us, and not from a thread's feed. */

/** Hands on all that the thread has published, and what comes before it in other threads. */
struct cb_error *cb_drain_feed(struct cb_tracee *tracee);
/** Sends events of this thread, after its feed. */
struct cb_error *cb_send_events(struct cb_tracee *tracee, void *events, size_t bytes);
struct cb_error *cb_send_task(struct cb_tracee *tracee, enum cb_event_type type, pid_t pid,
                              pid_t tid);
struct cb_error *cb_send_name(struct cb_tracee *tracee, bool is_exec);
struct cb_error *cb_send_mapping(struct cb_tracee *tracee, const struct cb_listed_mapping *mapping);
/** Sends what /proc lists between these addresses. */
struct cb_error *cb_send_mappings(struct cb_tracee *tracee, uint64_t start, uint64_t end);
/** Sends the translator's new points, ahead of every feed. */
struct cb_error *cb_send_points(struct cb_program_image *image);

/* images.c */

/** Null if the process is not traced. */
struct cb_program_image *cb_find_image(const struct cb_native_tracer *tracer, pid_t pid);
/** It has no thread yet, and is destroyed with its last. */
struct cb_error *cb_add_image(struct cb_native_tracer *tracer, pid_t pid,
                              struct cb_program_image **ret);
struct cb_error *cb_add_tracee(struct cb_program_image *image, pid_t tid, struct cb_tracee **ret);
/** For one that has died or is no longer traced. */
struct cb_error *cb_remove_tracee(struct cb_tracee *tracee);
struct cb_error *cb_remove_image(struct cb_program_image *image);
/** Tells the follower of a thread's image: a forked one, or else one that it has to be shown. */
struct cb_error *cb_begin_image(struct cb_tracee *tracee, const struct cb_tracee *parent);
void cb_note_release(struct cb_native_news *news, const char *name, const char *reason);
/** Has its threads let go. @p reason completes "since it", or is null if that needs no note. */
void cb_release_image(struct cb_program_image *image, const char *reason);

/* interruptions.c */

void cb_interrupt(struct cb_tracee *tracee);
/** Whether a stop now could cut short what the thread is writing or reading, as far as is known. */
bool cb_is_mid_transfer(pid_t tid, bool if_running);
/** Call when the handlers of the thread's process may have changed. */
void cb_look_up_ignored_signals(const struct cb_tracee *tracee);

/** Call for each signal that is passed on to it, with where it will go on. */
void cb_watch_for_storm(struct cb_tracee *tracee, const siginfo_t *info, uint64_t pc);
/** For a thread that has just entered, at the start or after the end of a handler. */
void cb_shelter_from_storm(struct cb_tracee *tracee, const struct user_regs_struct *registers);
/**
 * Whether a storm keeps it from making the system call at @p pc, since each handler ends with
 * the next signal due. If so, it has `deferred_signals`, and must make the call from its own code.
 */
bool cb_shelter_stalled_call(struct cb_tracee *tracee, const struct user_regs_struct *registers,
                             uint64_t pc);
void cb_stop_deferring_signals(struct cb_tracee *tracee);

/* crossing.c: between the program's own code and the code cache. */

/** As cb_translate_code, after which the follower knows the points. It may release the image. */
struct cb_error *cb_translate_for(struct cb_tracee *tracee, uint64_t pc, bool is_indirect,
                                  uint32_t *entry_ret);
/**
 * Changes the mode and @p registers of a stopped thread, if it can enter. With @p has_moved_on_ret,
 * it has another stop to report.
 */
struct cb_error *cb_enter_cache(struct cb_tracee *tracee, struct user_regs_struct *registers,
                                bool *has_moved_on_ret);
/** The reverse. Returns whether the area's `call` has just returned. */
bool cb_leave_cache(struct cb_tracee *tracee, struct user_regs_struct *registers);

/* syscalls.c */

void cb_choose_treatments(uint8_t treatments[CB_CALL_NUMBERS]);
/** For the tracee's `call`. Returns whether it has to wait until released threads are gone. */
bool cb_before_call(struct cb_tracee *tracee);
struct cb_error *cb_after_call(struct cb_tracee *tracee);

/* stops.c */

#define CB_PTRACE_OPTIONS                                                                          \
    (PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |      \
     PTRACE_O_TRACEEXEC)

/** Deals with the threads that have stopped or died. Sets @p busy if there were any. */
struct cb_error *cb_handle_stops(struct cb_native_tracer *tracer, bool *busy);
/** Stops the threads that are due to enter the code cache or to be let go. */
struct cb_error *cb_handle_due_threads(struct cb_native_tracer *tracer);

#endif
