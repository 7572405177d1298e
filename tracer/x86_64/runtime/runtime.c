/* SPDX-License-Identifier: MIT */
/*
 * What translated code calls through its gates. It runs in the program, from the code cache, and so
 * has no libc and no variables, and leaves the vector registers alone.
 */
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <time.h>

#include "base/announcement.h"
#include "tracer/x86_64/runtime/writing.h"

#define LIVENESS_CHECK_NS 50000000
#define NAP_NS 10000
#define MOST_NAPS 32

static void system_call(long number, long first, long second, long third, long fourth)
{
    register long r10 __asm__("r10") = fourth;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(first), "S"(second), "d"(third), "r"(r10)
                     : "rcx", "r11", "memory");
}

static void futex(uint32_t *word, int operation, uint32_t value)
{
    system_call(SYS_futex, (long)word, operation, value,
                (long)&(struct timespec){0, LIVENESS_CHECK_NS});
}

static void nap(void)
{
    system_call(SYS_futex, (long)&(uint32_t){0}, FUTEX_WAIT, 0,
                (long)&(struct timespec){0, NAP_NS});
}

static void stop_deferring_signals(struct cb_thread_area *area)
{
    uint64_t signals = area->deferred_signals & ~area->blocked_signals;
    if (signals)
        system_call(SYS_rt_sigprocmask, SIG_UNBLOCK, (long)&signals, 0, sizeof(signals));
    area->deferred_signals = 0;
}

/** Until the next gate. One that a storm has had deferred stays so, or it would come first. */
static void defer_ignored_signals(struct cb_thread_area *area)
{
    uint64_t ignored = cb_load_relaxed(&area->ignored_signals);
    if (area->deferred_signals & ~ignored)
        stop_deferring_signals(area);
    /* The kernel stores the program's mask in the same step as it changes it. */
    uint64_t *unknown_mask = area->deferred_signals ? NULL : &area->blocked_signals;
    if (unknown_mask)
        *unknown_mask = UINT64_MAX;
    area->deferred_until = 0;
    __atomic_store_n(&area->deferred_signals, ignored, __ATOMIC_SEQ_CST);
    system_call(SYS_rt_sigprocmask, SIG_BLOCK, (long)&ignored, (long)unknown_mask, sizeof(ignored));
    /* If another thread installs a handler now, either we see that or the collector sees this. */
    if (__atomic_load_n(&area->ignored_signals, __ATOMIC_SEQ_CST) != ignored)
        stop_deferring_signals(area);
}

static bool is_served(const struct cb_thread_area *area)
{
    return cb_load_relaxed((const uint32_t *)area->copy.lifeline) & FUTEX_TID_MASK;
}

static struct cb_hub *hub_of(const struct cb_thread_area *area)
{
    return (struct cb_hub *)area->hub;
}

static uint64_t read_clock(const struct cb_thread_area *area)
{
    return cb_load_acquire((const uint64_t *)area->clock);
}

static void wake_collector(const struct cb_thread_area *area)
{
    if (cb_bell_ring(&hub_of(area)->bell))
        futex(&hub_of(area)->bell.rings, FUTEX_WAKE, 1);
}

static void wake_if_awaited(struct cb_thread_area *area)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (cb_load_relaxed(&area->is_awaited)) {
        cb_store_relaxed(&area->is_awaited, 0);
        wake_collector(area);
    }
}

static void park(struct cb_thread_area *area)
{
    cb_publish_accesses(area, read_clock(area));
    cb_store_release(&area->is_parked, 1);
}

/** False if the collector is gone. */
static bool turn_chunk(struct cb_thread_area *area)
{
    cb_publish_accesses(area, read_clock(area));
    struct cb_ring *ring = &area->ring;
    uint64_t next = ring->head + 1;
    /* Waking the collector costs more than a chunk's work, so let some gather. */
    if (next - cb_load_relaxed(&ring->tail) >= cb_chunks_in_use(area) / 4)
        wake_collector(area);
    for (;;) {
        uint32_t heard = cb_bell_listen(&ring->room);
        if (next - cb_load_acquire(&ring->tail) < cb_chunks_in_use(area))
            break;
        cb_bell_prepare_sleep(&ring->room);
        futex(&ring->room.rings, FUTEX_WAIT, heard);
        if (!is_served(area))
            return false;
    }
    cb_chunk_at(area, next)->fill.word = 0;
    cb_chunk_at(area, next)->has_marks = 0;
    cb_store_release(&ring->head, next);
    cb_store_release(&area->copy.cursor, cb_first_cursor(area));
    cb_store_release(&area->copy.has_hints, 0);
    cb_store_release(&area->copy.has_calls, 0);
    return true;
}

/** False if the collector is gone. */
static bool ask(struct cb_thread_area *area, enum cb_service service)
{
    park(area);
    cb_store_release(&area->service, service);
    wake_collector(area);
    for (uint32_t spins = hub_of(area)->spins; spins && cb_load_acquire(&area->service); spins--)
        __builtin_ia32_pause();
    while (cb_load_acquire(&area->service)) {
        __atomic_store_n(&area->sleeps, 1, __ATOMIC_SEQ_CST);
        futex(&area->service, FUTEX_WAIT, service);
        if (!is_served(area))
            return false;
    }
    cb_unpark(area, (uint64_t *)area->clock);
    /* A collector that died as it took us out of the cache has cleared `service` with no answer. */
    return is_served(area);
}

/** Returns the epoch for an event of this type, and must come before the event is written. */
static uint64_t take_epoch(struct cb_thread_area *area, enum cb_event_type type)
{
    bool concerns_others =
        type != CB_EVENT_PAUSE && type != CB_EVENT_PATH && type != CB_EVENT_STACK_MOVE;
    uint64_t now = concerns_others
                       ? __atomic_fetch_add((uint64_t *)area->clock, 1, __ATOMIC_SEQ_CST)
                       : read_clock(area);
    cb_see_time(area, now);
    area->minus_seen -= concerns_others;
    return 2 * now + concerns_others;
}

static void send(struct cb_thread_area *area, enum cb_event_type type, uint32_t value,
                 const volatile uint64_t *body, size_t count)
{
    uint64_t epoch = take_epoch(area, type);
    struct cb_event *event = cb_next_feed_event(area);
    *event = (struct cb_event){type, sizeof(*event) + count * sizeof(*body), value, 0};
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)(event + 1))[i] = body[i];
    cb_commit_gate_event(area, epoch);
}

static void add_mark(struct cb_thread_area *area, enum cb_excerpt_mark mark, uint64_t address)
{
    uint64_t before = cb_accesses_before(area, area->copy.cursor);
    if (before >= CB_CHUNK_ACCESSES)
        return;
    cb_store_relaxed(&cb_head_chunk(area)->has_marks, 1);
    cb_head_chunk(area)->accesses[before] = (struct cb_access){address, mark};
    cb_store_release(&area->copy.cursor, area->copy.cursor + sizeof(struct cb_access));
}

static void end_excerpt(struct cb_thread_area *area)
{
    if (area->is_in_excerpt)
        add_mark(area, CB_EXCERPT_ENDS, 0);
    area->is_in_excerpt = false;
    cb_plan_excerpt(&area->excerpts, area->number);
}

/** What follows a first mark may be short, so it gets the close excerpts of a new run. */
static void notice_marks(struct cb_thread_area *area)
{
    cb_count_strokes(area);
    uint32_t marks = cb_load_relaxed(&hub_of(area)->passed_marks);
    if (marks == area->seen_marks)
        return;
    if (!area->seen_marks) {
        area->excerpts = (struct cb_excerpt_plan){0};
        end_excerpt(area);
    }
    area->seen_marks = marks;
    area->is_plan_halted = false;
}

/** Returns whether the basic block of a fuel gate is in an excerpt. */
static bool mark_block(struct cb_thread_area *area, const struct cb_gate *gate)
{
    struct cb_excerpt_plan *plan = &area->excerpts;
    notice_marks(area);
    if (area->is_plan_halted)
        return false;
    if (!plan->stratum_length || cb_excerpt_is_over(plan))
        end_excerpt(area);
    if (!cb_excerpt_has_begun(plan))
        return false;
    if (!area->is_in_excerpt)
        add_mark(area, CB_EXCERPT_BEGINS, plan->stratum_length);
    area->is_in_excerpt = true;
    add_mark(area, CB_EXCERPT_ENTERS,
             gate->pc | (uint64_t)gate->last_offset << CB_LAST_OFFSET_SHIFT);
    return true;
}

static void pass_mark(struct cb_thread_area *area, uint32_t action)
{
    if (area->takes_excerpts) {
        __atomic_fetch_add(&hub_of(area)->passed_marks, 1, __ATOMIC_RELAXED);
        notice_marks(area);
        area->is_plan_halted = action == CACHEBLAME_STOP_;
    }
    send(area, CB_EVENT_MARK, action, NULL, 0);
}

static void announce(struct cb_thread_area *area, uint64_t action, const uint64_t *words,
                     uint64_t caller)
{
    uint64_t body[CB_ANNOUNCEMENT_WORDS];
    if (cb_action_is_mark(action))
        pass_mark(area, action);
    else if (action <= CACHEBLAME_RELEASE_)
        send(area, CB_EVENT_ANNOUNCE, action, body,
             cb_pack_announcement(body, (uint64_t[]){words[0], words[1], words[2], caller},
                                  (const char *)words[3], (const char *)words[4]));
}

static void answer_request(struct cb_thread_area *area)
{
    const uint64_t *request = (const uint64_t *)area->copy.registers[CB_RAX];
    /* Any other is meant for Valgrind, and keeps the answer that says that there is none. */
    if (request[0] != CB_REQUEST_EVENT && request[0] != CB_REQUEST_ANNOUNCE &&
        request[0] != CB_REQUEST_THREAD)
        return;
    area->copy.registers[CB_RDX] = area->number;
    if (request[0] == CB_REQUEST_ANNOUNCE)
        announce(area, request[1], (const uint64_t *)request[2], request[3]);
    else if (request[0] == CB_REQUEST_EVENT && (uint16_t)request[1] == CB_EVENT_MARK)
        pass_mark(area, request[1] >> 32);
    else if (request[0] == CB_REQUEST_EVENT && request[3] <= CB_MAX_FRAMES)
        send(area, (uint16_t)request[1], request[1] >> 32, (const uint64_t *)request[2],
             request[3]);
}

static void report_stack_move(struct cb_thread_area *area, const struct cb_gate *gate)
{
    const uint64_t *registers = area->copy.registers;
    int64_t distance = (int64_t)(area->copy.target - registers[CB_RSP]);
    if (distance >= CB_LARGE_STACK_MOVE || distance <= -CB_LARGE_STACK_MOVE)
        send(area, CB_EVENT_STACK_MOVE, gate->is_constant_move,
             (uint64_t[]){gate->pc, registers[CB_RSP], area->copy.target, registers[CB_RBP],
                          registers[CB_R11]},
             5);
}

static bool is_about_to_make_fragile_call(const struct cb_thread_area *area)
{
    return cb_call_is_fragile(hub_of(area), area->copy.registers[CB_RAX],
                              area->copy.registers[CB_R8]);
}

/**
 * Threads that leave a barrier run at once if each has a core. Without this wait, the one that woke
 * the others would often finish its part before the kernel starts them, and share no line with
 * them.
 */
static void await_woken_threads(const struct cb_thread_area *area)
{
    const uint64_t *registers = area->copy.registers;
    int64_t woken = (int64_t)registers[CB_RAX];
    if (area->call != SYS_futex || (int)registers[CB_RSI] != FUTEX_WAKE_PRIVATE ||
        (int)registers[CB_RDX] != INT32_MAX || woken <= 0)
        return;
    /* Each return from a system call advances the clock, ours too. */
    for (int naps = 0; naps < MOST_NAPS && read_clock(area) <= area->clock_at_call + woken; naps++)
        nap();
}

/** False if the collector is gone. */
static bool pass(struct cb_thread_area *area, const struct cb_gate *gate)
{
    switch ((enum cb_gate_kind)gate->kind) {
    case CB_GATE_TRANSLATE:
    case CB_GATE_LOOKUP:
    case CB_GATE_STALE:
        return ask(area, CB_SERVICE_TRANSLATE);
    case CB_GATE_NATIVE:
        return ask(area, CB_SERVICE_LEAVE);
    case CB_GATE_FUEL:
    case CB_GATE_ATOMIC:
    case CB_GATE_CLOCK:
        if (gate->kind == CB_GATE_FUEL && area->takes_excerpts && mark_block(area, gate))
            break;
        cb_publish_accesses(area, read_clock(area));
        wake_if_awaited(area);
        break;
    case CB_GATE_REQUEST:
        answer_request(area);
        break;
    case CB_GATE_LANES:
        cb_commit_lanes(area, gate->lanes);
        break;
    case CB_GATE_STRING:
        cb_publish_string(area, gate, area->copy.registers[CB_RSI], area->copy.registers[CB_RDI],
                          read_clock(area));
        break;
    case CB_GATE_STACK_MOVE:
        report_stack_move(area, gate);
        break;
    case CB_GATE_SYSCALL:
        area->call = (uint32_t)area->copy.registers[CB_RAX];
        if (cb_treatment_of(hub_of(area), area->call) == CB_CALL_WATCHED)
            return ask(area, CB_SERVICE_LEAVE);
        area->clock_at_call = read_clock(area);
        park(area);
        wake_if_awaited(area);
        if (is_about_to_make_fragile_call(area))
            defer_ignored_signals(area);
        break;
    case CB_GATE_AFTER_SYSCALL:
        if (cb_treatment_of(hub_of(area), area->call) == CB_CALL_REPORTED)
            return ask(area, CB_SERVICE_REPORT);
        cb_unpark(area, (uint64_t *)area->clock);
        await_woken_threads(area);
        break;
    }
    return true;
}

/** Sets `resume`. Without a collector, that is in the program's own code. */
__attribute__((section(".text.entry"))) void cb_runtime_entry(struct cb_thread_area *area)
{
    const struct cb_gate *gate = (const struct cb_gate *)(area->copy.code + area->copy.gate);
    area->copy.resume = area->copy.code + gate->resume;
    if (gate->kind == CB_GATE_SYSCALL ? !is_about_to_make_fragile_call(area)
                                      : cb_instructions_run(area) >= area->deferred_until)
        stop_deferring_signals(area);
    if (is_served(area) && (!cb_head_chunk_is_full(area) || turn_chunk(area)) &&
        (cb_load_relaxed(&area->must_leave) ? ask(area, CB_SERVICE_LEAVE) : pass(area, gate))) {
        cb_refuel(area);
        return;
    }
    stop_deferring_signals(area);
    area->copy.resume = gate->kind == CB_GATE_LOOKUP ? area->copy.target : gate->pc;
}
