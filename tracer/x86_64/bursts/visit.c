/* SPDX-License-Identifier: MIT */
/*
 * One visit: stop a thread, put it into the copies, and take it out again.
 *
 * The collector may die at any moment. So no report is ever taken but a death's, which leaves a
 * signal with the kernel, and each change to a thread's registers leaves it able to go on alone.
 */
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "tracer/x86_64/bursts/rest.h"
#include "tracer/x86_64/bursts/state.h"
#include "tracer/x86_64/code/recover.h"
#include "tracer/x86_64/code/rseq.h"
#include "tracer/x86_64/stopped.h"

/** Where we get no processor in time to plan looks, every so many take another stop. */
#define MISSED_LOOKS_FOR_A_STOP 3
#define LONGEST_SILENCE_NS 20000000

bool cb_begin_visit_to(struct cb_burst_process *process, pid_t tid)
{
    process->visit = (struct cb_visit){.tid = tid, .start_ns = cb_clock_nanoseconds()};
    if (ptrace(PTRACE_SEIZE, tid, NULL, (long)PTRACE_O_TRACESYSGOOD) != 0)
        return false;
    ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
    process->visit.state = CB_VISIT_STOPPING;
    process->visit.stop_due_ns = process->visit.start_ns;
    return true;
}

/** If that fails the thread has been killed, which will be reported. */
static void let_go(struct cb_burst_process *process, const struct user_regs_struct *registers,
                   int signal)
{
    ptrace(PTRACE_SETREGS, process->visit.tid, NULL, registers);
    if (ptrace(PTRACE_DETACH, process->visit.tid, NULL, (long)signal) == 0)
        process->visit.state = CB_NO_VISIT;
}

/** Exact while the thread is stopped. 0 if the kernel does not say. */
static uint64_t thread_cpu_time(pid_t tid)
{
    char text[64];
    cb_read_small_file(text, sizeof(text), "/proc/%d/task/%d/schedstat", tid, tid);
    return strtoull(text, NULL, 10);
}

static void enter(struct cb_burst_process *process, struct user_regs_struct registers)
{
    struct cb_burst_image *image = process->image;
    struct cb_burst_area *area = image->copies.area;
    area->copy.code =
        image->code.address + (uint64_t)CB_MIN(area->phase, CB_TIMING) * CB_BURST_CACHE_SIZE;
    area->copy.target = registers.rip;
    area->copy.fs_base = registers.fs_base;
    area->is_entering = true;
    registers.rip = area->copy.code + image->copies.entrance;
    registers.gs_base = image->area.address;
    process->visit.state = CB_VISIT_IN_BURST;
    process->visit.stop_due_ns = CB_MAX(process->visit.stop_due_ns, cb_clock_nanoseconds());
    ptrace(PTRACE_SETREGS, process->visit.tid, NULL, &registers);
    ptrace(PTRACE_SYSEMU, process->visit.tid, NULL, NULL);
}

static struct cb_error *report_stop(const struct cb_burst_process *process,
                                    const struct user_regs_struct *r)
{
    const struct cb_burst_options *options = &process->tracer->options;
    struct cb_burst_stop stop = {process->pid,
                                 process->visit.tid,
                                 cb_clock_nanoseconds(),
                                 process->visit.cpu_ns + process->burst_ns,
                                 {r->rip, r->rsp, r->rbp},
                                 {r->rax, r->rbx, r->rcx, r->rdx, r->rsi, r->rdi, r->rbp, r->rsp,
                                  r->eflags, r->r8, r->r9, r->r10, r->r11, r->r12, r->r13, r->r14,
                                  r->r15}};
    return options->take_stop ? options->take_stop(options->context, &stop) : NULL;
}

/** The time since the last visit counts as the kernel's. */
static struct cb_error *leave_system_call(struct cb_burst_process *process,
                                          struct user_regs_struct *registers, int signal)
{
    pid_t tid = process->visit.tid;
    if (process->retries) {
        process->visit.cpu_ns = 0;
        cb_carry_over(process);
    }
    cb_hide_interruption(registers);
    enum cb_readiness readiness = CB_UNREADY;
    struct cb_error *error =
        !signal && cb_was_cut_short(tid, registers) && !cb_read_thread_status(tid).awaits_handler
            ? cb_prepare_image(process, registers, &readiness)
            : NULL;
    if (readiness == CB_READY)
        cb_emit_rest(&process->image->rests, process->image->code.address + CB_RESTS_OFFSET, tid,
                     registers);
    if (readiness != CB_MOVED_ON)
        let_go(process, registers, signal);
    return error;
}

/** The kernel knows a restartable sequence by its addresses, and has to find the thread there. */
static bool is_near_rseq(pid_t tid, struct user_regs_struct *registers)
{
    return cb_abort_rseq(tid, registers->rip) != registers->rip ||
           cb_is_about_to_enter_rseq(tid, registers);
}

static struct cb_error *start_burst(struct cb_burst_process *process,
                                    struct user_regs_struct *registers, enum cb_readiness *ret)
{
    struct cb_visit *visit = &process->visit;
    CB_TRY(report_stop(process, registers));
    process->burst_ns = 0;
    if (registers->gs_base || registers->gs || registers->eflags & CB_NATIVE_FLAGS ||
        is_near_rseq(visit->tid, registers))
        return NULL;
    enum cb_readiness readiness;
    CB_TRY(cb_prepare_image(process, registers, &readiness));
    bool is_copied = false;
    if (readiness == CB_READY && !process->is_spared)
        CB_TRY(cb_copy_code(&process->image->copies, visit->tid, registers->rip, &is_copied));
    *ret = readiness == CB_READY && !is_copied ? CB_UNREADY : readiness;
    if (!is_copied)
        return NULL;
    cb_plan_burst(process);
    visit->thread_ns = thread_cpu_time(visit->tid);
    enter(process, *registers);
    return NULL;
}

static struct cb_error *on_first_stop(struct cb_burst_process *process,
                                      struct user_regs_struct *registers, int status)
{
    uint64_t now = CB_MAX(cb_cpu_time(process->clock), process->visited_ns);
    process->visit.cpu_ns += now - process->visited_ns;
    process->visited_ns = now;
    int signal = status >> 8 ? 0 : status;
    if (registers->cs != CB_LONG_MODE_SEGMENT) {
        cb_spare_process(process, "runs 32-bit code");
    } else if ((int64_t)registers->orig_rax >= 0) {
        return leave_system_call(process, registers, signal);
    } else if (status == (PTRACE_EVENT_STOP << 8 | SIGTRAP) &&
               !cb_load_relaxed(&process->tracer->is_stopping)) {
        enum cb_readiness readiness = CB_UNREADY;
        struct cb_error *error = start_burst(process, registers, &readiness);
        if (readiness != CB_UNREADY)
            return error;
        let_go(process, registers, 0);
        cb_write_off_visit(process);
        return error;
    }
    cb_carry_over(process);
    let_go(process, registers, signal);
    return NULL;
}

static void leave_copies(const struct cb_burst_image *image, struct user_regs_struct *registers)
{
    uint64_t phase = (registers->rip - image->code.address) / CB_BURST_CACHE_SIZE;
    if (phase < CB_BURST_PHASES)
        cb_recover_registers(&image->copies.caches[phase],
                             image->code.address + phase * CB_BURST_CACHE_SIZE,
                             &image->copies.area->copy, registers);
    registers->gs_base = 0;
}

/** Gives whether the thread is to go back into the copies. */
static struct cb_error *serve(struct cb_burst_process *process, uint64_t pc, bool *ret)
{
    struct cb_visit *visit = &process->visit;
    struct cb_burst_copies *copies = &process->image->copies;
    struct cb_burst_area *area = copies->area;
    if (area->phase >= CB_BURST_PHASES) {
        if (area->looking == CB_NOT_LOOKING)
            return NULL;
        process->missed_looks = area->looking == CB_LOOKS_MADE ? 0 : process->missed_looks + 1;
        if (process->missed_looks < MISSED_LOOKS_FOR_A_STOP ||
            area->first_timed >= CB_BURST_ACCESSES)
            return NULL;
        process->missed_looks = 0;
        cb_plan_looks_ahead(area, visit->tid, &process->tracer->random_state);
        *ret = area->look_count;
        return NULL;
    }
    /* Code that can be entered, and was not found, has failed its witness's test. */
    if (area->request != CB_WANTS_TRANSLATION || visit->requests == CB_MOST_REQUESTS ||
        cb_can_enter_at(copies, pc))
        return NULL;
    uint64_t start = cb_clock_nanoseconds();
    visit->requests++;
    CB_TRY(cb_copy_code(copies, visit->tid, pc, ret));
    visit->copying_ns += cb_clock_nanoseconds() - start;
    return NULL;
}

/** A fault in the copies is ours, or else comes again from the program's own instruction. */
static int signal_to_pass_on(pid_t tid, int status)
{
    if (status >> 8 || status == CB_SYSCALL_STOP)
        return 0;
    siginfo_t info;
    bool may_be_fault =
        status == SIGSEGV || status == SIGBUS || status == SIGILL || status == SIGFPE;
    return may_be_fault && ptrace(PTRACE_GETSIGINFO, tid, NULL, &info) == 0 && info.si_code > 0 &&
                   !(status == SIGBUS && info.si_code == BUS_MCEERR_AO)
               ? 0
               : status;
}

static struct cb_error *on_stop_in_burst(struct cb_burst_process *process,
                                         struct user_regs_struct *registers, int status)
{
    struct cb_visit *visit = &process->visit;
    leave_copies(process->image, registers);
    bool goes_on = false;
    struct cb_error *error =
        status == CB_SYSCALL_STOP && !cb_load_relaxed(&process->tracer->is_stopping)
            ? serve(process, registers->rip, &goes_on)
            : NULL;
    if (goes_on && !error) {
        enter(process, *registers);
        return NULL;
    }
    visit->end_ns = cb_clock_nanoseconds();
    uint64_t own_ns = CB_MAX(thread_cpu_time(visit->tid), visit->thread_ns) - visit->thread_ns;
    let_go(process, registers, signal_to_pass_on(visit->tid, status));
    return error ?: cb_hand_on_burst(process, own_ns);
}

static void plan_looks_if_due(struct cb_burst_process *process)
{
    struct cb_burst_area *area = process->image->copies.area;
    if (cb_load_acquire(&area->phase) >= CB_TIMING && area->first_timed < CB_BURST_ACCESSES &&
        cb_load_relaxed(&area->looking) == CB_LOOKS_WANTED) {
        cb_plan_looks_ahead(area, process->visit.tid, &process->tracer->random_state);
        process->visit.stop_due_ns = cb_clock_nanoseconds();
    }
}

/** A first thread never stops if it has ended, or if another has taken its id with an exec. */
static void look_for_lost_thread(struct cb_burst_process *process)
{
    struct cb_visit *visit = &process->visit;
    struct cb_process_stat stat;
    if (visit->tid != process->pid ||
        cb_clock_nanoseconds() - visit->start_ns < LONGEST_SILENCE_NS ||
        !cb_read_thread_stat(process->pid, visit->tid, &stat))
        return;
    process->has_traced_zombie = stat.state == 'Z' && visit->tid != process->tracer->options.child;
    if (stat.state == 'Z' || !cb_read_thread_status(visit->tid).debugger)
        visit->state = CB_NO_VISIT;
}

struct cb_error *cb_continue_visit(struct cb_burst_process *process)
{
    struct cb_visit *visit = &process->visit;
    siginfo_t info = {0};
    if (waitid(P_PID, visit->tid, &info, WEXITED | WNOWAIT | WNOHANG | __WALL) != 0) {
        /* After an exec, the thread goes by the process's id. */
        visit->state = visit->tid == process->pid ? CB_NO_VISIT : CB_VISIT_STOPPING;
        visit->tid = process->pid;
        return NULL;
    }
    if (info.si_pid && info.si_code != CLD_TRAPPED) {
        /* Its real parent hears of its end only once we have. */
        if (visit->tid != process->tracer->options.child)
            waitpid(visit->tid, NULL, WNOHANG | __WALL);
        visit->state = CB_NO_VISIT;
        return NULL;
    }
    if (!info.si_pid) {
        if (visit->state == CB_VISIT_IN_BURST)
            plan_looks_if_due(process);
        look_for_lost_thread(process);
    }
    struct user_regs_struct registers;
    if (!info.si_pid || ptrace(PTRACE_GETREGS, visit->tid, NULL, &registers) != 0)
        return NULL;
    return visit->state == CB_VISIT_STOPPING
               ? on_first_stop(process, &registers, info.si_status)
               : on_stop_in_burst(process, &registers, info.si_status);
}
