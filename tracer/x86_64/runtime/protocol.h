/* SPDX-License-Identifier: MIT */
/**
 * @file What the runtime of a whole trace and the collector share. Needs no libc.
 *
 * Each traced thread has an area, which its GS base points to. Translated code writes accesses into
 * the area's ring of chunks, and passes through a gate into the runtime for all else.
 *
 * A signal may stop a thread anywhere, and the thread does not come back to that place. So each
 * change to what the collector reads takes effect with a single store.
 */
#ifndef CB_TRACER_X86_64_RUNTIME_PROTOCOL_H
#define CB_TRACER_X86_64_RUNTIME_PROTOCOL_H

#include "base/excerpt_marks.h"
#include "tracer/x86_64/runtime/copy_area.h"

#define CB_RING_CHUNKS 32
/** A chunk is full with about this many accesses, or bytes of events. */
#define CB_FULL_CHUNK_ACCESSES 8192
#define CB_FULL_CHUNK_EVENT_BYTES 15360
/** What it has room for. */
#define CB_CHUNK_ACCESSES 8704
#define CB_CHUNK_EVENT_BYTES 16384

/** How much of a chunk the collector may read. */
union cb_chunk_fill {
    struct {
        uint16_t accesses, event_bytes;
        /** The low bits of the thread's count of instructions. */
        uint32_t instructions;
    };
    uint64_t word;
};

/**
 * Every access that is readable has an event after it. An event's `time` has the index of the next
 * access in its low CB_EPOCH_SHIFT bits, and an epoch above them.
 *
 * Epochs order the threads of a process. A heap event that advances the process's clock to N is
 * alone in epoch 2N - 1, and what follows until the next one is in epoch 2N. An access is in the
 * last even epoch up to that of the event after it.
 */
struct cb_ring_chunk {
    CB_OWN_LINE union cb_chunk_fill fill;
    /** It may have a prefetch or a non-temporal store. Looking for them costs the follower time. */
    uint32_t has_hints;
    /** The same for a call or a return. */
    uint32_t has_calls;
    /** The same for the marks of an excerpt. */
    uint32_t has_marks;
    CB_OWN_LINE uint64_t events[CB_CHUNK_EVENT_BYTES / sizeof(uint64_t)];
    struct cb_access accesses[CB_CHUNK_ACCESSES];
};

#define CB_EPOCH_SHIFT 16

/** Events that go no further than the merge of the threads' feeds. */
enum {
    /** cb_event: it only gives an epoch to the accesses before it. */
    CB_FEED_STAMP = 0x100,
    CB_FEED_STRING,
};

/** The accesses of a string instruction with a repeat prefix, through rsi and rdi. */
struct cb_string_event {
    struct cb_event header;
    uint64_t starts[2];
    /** As in cb_access, with the size of an element; 0 if that register is not used. */
    uint32_t infos[2];
    /** Negative if it went downwards. */
    int64_t bytes;
};

/** What a thread waits for the collector to do. */
enum cb_service {
    CB_SERVICE_NONE,
    /** As its gate says. The collector sets `resume`. */
    CB_SERVICE_TRANSLATE,
    /** Take note of the system call that has just returned. */
    CB_SERVICE_REPORT,
    /** Move the thread to the program's own code. */
    CB_SERVICE_LEAVE,
};

enum cb_call_treatment {
    CB_CALL_PLAIN,
    /** It changes mappings or handlers, so the collector hears of it afterwards. */
    CB_CALL_REPORTED,
    /** It is made from the program's own code, with ptrace stops before and after. */
    CB_CALL_WATCHED,
    /**
     * A signal cuts it short or restarts its timeout. Under ptrace even one that is ignored does
     * so, and those are blocked meanwhile.
     */
    CB_CALL_FRAGILE,
    /** The same, unless its fifth argument is a signal mask of its own. */
    CB_CALL_FRAGILE_WITHOUT_MASK,
};

#define CB_CALL_NUMBERS 512
#define CB_HUB_CLOCKS 256

/** There is one for all traced processes. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): several processes write it. */
struct cb_hub {
    /** The collector sleeps on it. */
    struct cb_bell bell;
    /** A cb_call_treatment for each system call. */
    CB_OWN_LINE uint8_t treatments[CB_CALL_NUMBERS];
    /** How often to look for an answer before sleeping. */
    uint32_t spins;
    /** How many start and stop marks all threads have passed. */
    CB_OWN_LINE uint32_t passed_marks;
    /** Processes may share a clock, at some cost in speed. */
    struct {
        CB_OWN_LINE uint64_t now;
    } clocks[CB_HUB_CLOCKS];
};

/** The kernel too ignores the upper half of the number. */
static inline enum cb_call_treatment cb_treatment_of(const struct cb_hub *hub, uint32_t number)
{
    return number < CB_CALL_NUMBERS ? hub->treatments[number] : CB_CALL_PLAIN;
}

static inline bool cb_call_is_fragile(const struct cb_hub *hub, uint32_t number, uint64_t fifth)
{
    enum cb_call_treatment treatment = cb_treatment_of(hub, number);
    return treatment == CB_CALL_FRAGILE || (treatment == CB_CALL_FRAGILE_WITHOUT_MASK && !fifth);
}

/** All addresses in it are the traced process's. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): several processes write it. */
struct cb_thread_area {
    struct cb_copy_area copy;
    /** The process's clock, and minus the time that the thread last saw there. */
    uint64_t clock, minus_seen;
    /** The cursor at the last atomic instruction that still saw that time, or 0. */
    uint64_t quiet_cursor;

    /* For the runtime. */
    uint64_t hub;
    /** The answer to CB_REQUEST_THREAD. */
    uint64_t number;
    /** The system call that is under way, until the collector has taken note; or -1. */
    int64_t call;
    uint64_t clock_at_call;
    /** Signals that are blocked until the next system call, or this count of instructions. */
    uint64_t deferred_signals, deferred_until;
    /** Those of them that the program has blocked itself. */
    uint64_t blocked_signals;
    /** The collector keeps this up to date. */
    uint64_t ignored_signals;
    /** The plan's `now` is that of the last refuelling, which gave this much. */
    struct cb_excerpt_plan excerpts;
    uint16_t fuel_given;
    bool takes_excerpts, is_in_excerpt;
    /** The plan stands still from the thread's stop mark until any thread's next mark. */
    bool is_plan_halted;
    /** The hub's `passed_marks`, when the thread last looked. */
    uint32_t seen_marks;

    /* Between the thread and the collector. */
    /** Positions count chunks. The one at the head is being written. */
    struct cb_ring ring;
    CB_OWN_LINE uint32_t service;
    /** Set while the thread sleeps on `service`. */
    uint32_t sleeps;
    /** All that the thread has done is readable, and it will read the clock before it does more. */
    uint32_t is_parked;
    /** Other threads' feeds wait for this one. */
    uint32_t is_awaited;
    uint32_t must_leave;

    struct cb_ring_chunk chunks[CB_RING_CHUNKS];
};

/** How many of its chunks an area uses, a power of two. Many threads need fewer each. */
static inline uint64_t cb_chunks_in_use(const struct cb_thread_area *area)
{
    return area->number <= 4 ? CB_RING_CHUNKS : area->number <= 32 ? 8 : 4;
}

static inline struct cb_ring_chunk *cb_chunk_at(struct cb_thread_area *area, uint64_t position)
{
    return &area->chunks[position & (cb_chunks_in_use(area) - 1)];
}

_Static_assert(CB_CHUNK_ACCESSES >= CB_FULL_CHUNK_ACCESSES + 4 * CB_MOST_BLOCK_RECORDS &&
                   CB_CHUNK_ACCESSES <= CB_MAX_BATCH_ACCESSES,
               "a chunk has room for the blocks that run before the runtime sees that it is full");

#endif
