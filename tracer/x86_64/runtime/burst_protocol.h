/* SPDX-License-Identifier: MIT */
/**
 * @file What the runtime of bursts and the collector share. Needs no libc.
 *
 * A thread goes through the phases in order, each in a code cache of its own. It waits for
 * nothing but a moment for its looks ahead. It asks for the collector with a system call, which
 * ptrace stops and does not let happen.
 */
#ifndef CB_TRACER_X86_64_RUNTIME_BURST_PROTOCOL_H
#define CB_TRACER_X86_64_RUNTIME_BURST_PROTOCOL_H

#include "base/burst.h"
#include "tracer/x86_64/runtime/copy_area.h"

enum cb_burst_phase {
    /** Runs at nearly full speed, to find how much work the thread does in a given time. */
    CB_COUNTING,
    CB_TRACING,
    CB_TIMING,
    CB_BURST_PHASES
};

/** A counter of the first phase carries, and calls the runtime, once in so much work. */
#define CB_TICK_BITS 12
#define CB_TICK_WORK (1 << CB_TICK_BITS)
#define CB_BURST_COUNTERS 65536
/** The second phase comes to the runtime after so many accesses. */
#define CB_TRACING_TURN 2048
#define CB_TIMED_ACCESSES 384
/** With the accesses that take no fuel, and those of the last blocks. */
#define CB_MOST_TIMED (2 * (CB_TIMED_ACCESSES + CB_MOST_BLOCK_RECORDS))
#define CB_MOST_TRACING_TURNS 12
/** Strings and lanes take no fuel, and can double a turn. */
#define CB_BURST_ACCESSES (2 * (CB_MOST_TRACING_TURNS + 2) * CB_TRACING_TURN)
#define CB_BURST_MARKS 4096
#define CB_MOST_LOOKS_AHEAD 12
/** Loading this far from an address has its page translated, and leaves its line alone. */
#define CB_OTHER_HALF_OF_PAGE 2048

enum cb_burst_request {
    /** The code at the gate has no translation in this phase. */
    CB_WANTS_TRANSLATION,
    /** The burst is over, or the instruction at the gate cannot run from a copy. */
    CB_WANTS_TO_LEAVE,
};

/** The collector plans looks ahead while the thread is timed, since a stop can empty its caches. */
enum cb_looking {
    CB_NOT_LOOKING,
    CB_LOOKS_WANTED,
    CB_LOOKS_PLANNED,
    CB_LOOKS_MADE,
};

struct cb_work_rate {
    uint64_t work, cycles;
};

/** There is one for each process, since its threads take turns. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): `looking` needs a line of its own. */
struct cb_burst_area {
    struct cb_copy_area copy;
    /** Shows the collector that the process still has this memory. */
    uint64_t signature;
    uint64_t caches[CB_BURST_PHASES];
    /** In each cache, the offset of a jump to `target`. */
    uint32_t dispatch;
    /** The collector has just put the thread at a gate. */
    uint32_t is_entering;
    /** A cb_burst_phase, or CB_BURST_PHASES at the end; and a cb_burst_request. */
    uint32_t phase, request;

    /**
     * Counting has an unsteady part of so many cycles. The steady part then has to do so many
     * percent of that work, and ends when it has reached the `wanted` work or cycles.
     */
    uint64_t unsteady_cycles, steady_percent;
    struct cb_work_rate wanted;
    struct cb_work_rate unsteady, steady;
    uint64_t last_tick;

    uint32_t turns_left;
    /** The accesses and work of strings and lanes, which take no fuel. */
    uint32_t unfuelled_accesses, string_work;
    uint32_t first_timed, mark_count;
    /** A cb_looking. */
    CB_OWN_LINE uint32_t looking;
    uint32_t look_count, looks_made;
    struct cb_look_ahead looks[CB_MOST_LOOKS_AHEAD];

    /** For an address's second byte: that of CB_OTHER_HALF_OF_PAGE away. */
    uint8_t other_half[256];
    uint32_t counters[CB_BURST_COUNTERS];
    struct cb_burst_mark marks[CB_BURST_MARKS];
    struct cb_access accesses[CB_BURST_ACCESSES];
    struct cb_access_times times[CB_BURST_ACCESSES];
};

_Static_assert(sizeof(struct cb_access_times) == sizeof(struct cb_access),
               "an access's times lie at a fixed distance from it");

#define CB_TIMES_DISTANCE                                                                          \
    (int64_t)(offsetof(struct cb_burst_area, times) - offsetof(struct cb_burst_area, accesses))

static inline uint64_t cb_burst_accesses_made(const struct cb_burst_area *area)
{
    return (area->copy.cursor - area->copy.self - offsetof(struct cb_burst_area, accesses)) /
           sizeof(struct cb_access);
}

/** Reads the cycle counter after all that comes before, and before all that follows. */
static inline uint64_t cb_fenced_cycles(void)
{
    uint32_t low, high;
    __asm__ volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
}

/** Times a load with the same steps as tracer/x86_64/code/stopwatch.c emits. */
static inline struct cb_access_times cb_time_load(uint64_t address, uint64_t in_same_page,
                                                  uint64_t *scratch)
{
    struct cb_access_times times;
    /* Or the compiler may work the address out while the stopwatch runs. */
    __asm__ volatile("" : "+r"(address));
    __atomic_exchange_n(scratch, 0, __ATOMIC_SEQ_CST);
    times.start = cb_fenced_cycles();
    __builtin_prefetch((const void *)in_same_page, 0, 1);
    times.translated = cb_fenced_cycles();
    (void)*(const volatile char *)address;
    __atomic_exchange_n(scratch, 0, __ATOMIC_SEQ_CST);
    times.end = cb_fenced_cycles();
    return times;
}

#endif
