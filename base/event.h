/* SPDX-License-Identifier: MIT */
/**
 * @file The records in which every source tells the collector what happened. Needs no libc.
 *
 * A record is a whole number of 8-byte words. Records of one queue are in time order. Only
 * tracefile/records.c stores them, in a form of its own, so their layout is free to change. The
 * values of their fields are not.
 */
#ifndef CB_BASE_EVENT_H
#define CB_BASE_EVENT_H

#include <stdint.h>

/** The most return addresses in a call path. */
#define CB_MAX_FRAMES 24
/** Each thread numbers its call paths from 0 to this, exclusive, and reuses the numbers. */
#define CB_PATH_SLOT_BITS 12
#define CB_PATH_SLOTS (1u << CB_PATH_SLOT_BITS)

/**
 * A thread in a PID namespace does not know the ids by which the kernel reports it. So it briefly
 * takes this name, followed by a number, which it then sends as the `value` of its THREAD event.
 */
#define CB_ALIAS "\1cacheblame"

/** A function that calls no other may use this much below the stack pointer, on x86-64. */
#define CB_RED_ZONE 128
/** The least move of the stack pointer that can make room for a variable of 1 KB. */
#define CB_LARGE_STACK_MOVE (1024 - CB_RED_ZONE - 16)

enum cb_event_type {
    /* From the interposer. Each belongs to the thread that the queue's last THREAD named. */
    CB_EVENT_THREAD, /**< cb_task_event; `value` is 0, or says to use the ids of a CB_ALIAS */
    CB_EVENT_PATH,   /**< cb_path_event; `value` is the slot that it defines */
    CB_EVENT_ALLOC,  /**< cb_range_event; `value` is a path slot */
    CB_EVENT_FREE,   /**< cb_address_event */
    CB_EVENT_REALLOC_BEGIN, /**< cb_address_event: the old block */
    CB_EVENT_REALLOC_END,   /**< as ALLOC: the new block */
    CB_EVENT_RESIZE_FAILED, /**< cb_address_event: realloc or mremap left things as they were */
    CB_EVENT_MAP,           /**< as ALLOC */
    CB_EVENT_UNMAP,       /**< cb_range_event; a size of 0 is that of the mapping at the address */
    CB_EVENT_REMAP_BEGIN, /**< cb_range_event: the old pages */
    CB_EVENT_REMAP_END,   /**< as ALLOC: the new pages */
    CB_EVENT_REGION,      /**< cb_region_event; `value` is a cb_region_kind */
    CB_EVENT_MARK,        /**< cb_event; `value` is 1 to start counting and 0 to stop */
    CB_EVENT_ANNOUNCE,    /**< cb_announce_event; for `value` see base/announcement.h */
    CB_EVENT_NEW_THREAD,  /**< cb_caller_event: the thread calls pthread_create */
    CB_EVENT_STACK_MOVE,  /**< cb_stack_move_event, from a tracer; `value` is 1 if constant */
    CB_EVENT_SETUP,       /**< cb_event; `value` is a cb_setup_stage */

    /* From the kernel or the tracer. */
    CB_EVENT_FORK,      /**< cb_task_event: a new thread or process; `value` 1 if it may be known */
    CB_EVENT_EXIT,      /**< cb_task_event; `value` is 1 for its whole process */
    CB_EVENT_NAME,      /**< cb_name_event; `value` is 1 for an exec */
    CB_EVENT_MAPPING,   /**< cb_mapping_event; `value` has cb_mapping_flags */
    CB_EVENT_SAMPLE,    /**< cb_sample_event; `value` is 1 if it was taken in the kernel */
    CB_EVENT_LOST,      /**< cb_event; `value` records were dropped */
    CB_EVENT_THROTTLED, /**< cb_event: the kernel paused sampling */
    CB_EVENT_SWITCH,    /**< cb_task_event: the thread starts to run. Not for the collector. */

    /* Only in a tracer's batches. */
    /** cb_point_event; `value` is the point that it defines. For CB_UNCOUNTED_POINT, which needs no
     * definition, it says that the thread enters the DWARF scope of a stack variable at `code`. */
    CB_EVENT_POINT,
    CB_EVENT_PAUSE, /**< cb_event; the thread's accesses are the profiler's from `value` 1 to 0 */
    CB_EVENT_UNDECODED, /**< cb_undecoded_event */

    CB_EVENT_BURST, /**< begins as a cb_task_event; the rest is for the counter of bursts */
};

enum cb_mapping_flags {
    CB_MAPPING_EXECUTABLE = 1,
    /* Only the kernel reports these. */
    CB_MAPPING_UNREADABLE = 2,
    CB_MAPPING_UNWRITABLE = 4,
};

enum cb_region_kind {
    CB_REGION_STACK,
    /** A thread's static TLS and its descriptor. */
    CB_REGION_TLS,
    /** One module's part of the static TLS, at the same offset in every thread. */
    CB_REGION_MODULE_TLS,
};

/** At least the size of glibc's thread descriptor, to which pthread_self points. */
#define CB_THREAD_DESCRIPTOR_SIZE 2048

enum cb_setup_stage {
    /** What the thread does until the next stage is the profiler's work. */
    CB_SETUP_STARTED,
    CB_SETUP_DONE,
    /** Done, but another malloc comes before the interposer's. */
    CB_SETUP_DONE_WITHOUT_HEAP,
    /** Done, but libunwind could not be loaded. */
    CB_SETUP_DONE_WITHOUT_UNWINDER,
    /** At any later time: a library is being loaded whose calls will pass the interposer by. */
    CB_SETUP_BYPASSED,
    /** From a tracer, before the mappings of a process that ran before it came. */
    CB_SETUP_ATTACHED,
};

struct cb_event {
    uint16_t type;
    /** In bytes, with this header. */
    uint16_t size;
    uint32_t value;
    uint64_t time;
};

struct cb_address_event {
    struct cb_event header;
    uint64_t address;
};

struct cb_range_event {
    struct cb_event header;
    uint64_t address, size;
};

struct cb_region_event {
    struct cb_event header;
    uint64_t address, size;
    /** A stack's start routine, the thread pointer of TLS, or an address in the module. */
    uint64_t code;
};

/** A named range or a pool block comes or goes. */
struct cb_announce_event {
    struct cb_event header;
    uint64_t address, size, old_address;
    /** A return address that stands for the call path, or 0. */
    uint64_t caller;
    /** The name and then the type. Both end within the record. */
    char texts[];
};

/** Where the unwinding of a stack can start. */
struct cb_stack_registers {
    uint64_t code, stack_pointer, frame_pointer;
};

struct cb_caller_event {
    struct cb_event header;
    struct cb_stack_registers registers;
};

/** The instruction at `code` moves the stack pointer by CB_LARGE_STACK_MOVE or more. */
struct cb_stack_move_event {
    struct cb_event header;
    uint64_t code, from, to, frame_pointer;
    /** r11, from which the frame is found while a prologue probes its pages. */
    uint64_t probe_limit;
};

struct cb_path_event {
    struct cb_event header;
    /** Innermost first; as many as the size allows. */
    uint64_t return_addresses[CB_MAX_FRAMES];
};

struct cb_task_event {
    struct cb_event header;
    uint32_t pid, tid;
    /** For FORK. A THREAD has the process that this one was forked from, or 0. */
    uint32_t parent_pid, parent_tid;
};

struct cb_name_event {
    struct cb_event header;
    uint32_t pid, tid;
    char name[16];
};

struct cb_mapping_event {
    struct cb_event header;
    uint32_t pid, tid;
    uint64_t address, size, file_offset;
    /** Of the file, or 0 if unknown. */
    uint64_t inode;
    /** As in /proc/PID/maps: a path, "[heap]", "[stack]", or empty. Ends within the record. */
    char path[];
};

enum cb_block_exit {
    CB_EXIT_JUMP,
    CB_EXIT_CALL,
    CB_EXIT_RETURN
};

/** How an instruction asks the caches to treat its accesses, or what it does to the stack. */
enum cb_access_hint {
    CB_HINT_NONE,
    /** A software prefetch, whose access is a read of one byte. */
    CB_HINT_PREFETCH,
    /** A store that goes past the caches. */
    CB_HINT_NON_TEMPORAL,
    /** Only in a cb_point_event: the write of a call, and the read of a return, are at the return
     * address. */
    CB_HINT_CALL,
    CB_HINT_RETURN
};

struct cb_point_event {
    struct cb_event header;
    uint64_t code;
    /** For the entry to a basic block: its last instruction. Otherwise 0. */
    uint64_t block_end;
    union {
        /** For the entry to a basic block: a cb_block_exit. */
        uint64_t block_exit;
        /** Otherwise: a cb_access_hint. */
        uint64_t hint;
    };
};

/** An instruction that the tracer cannot run. */
struct cb_undecoded_event {
    struct cb_event header;
    uint64_t code;
    uint8_t bytes[8];
};

/** What a sample adds to the profile's metrics. Each set has a bit for each metric's id. */
struct cb_score {
    /** These grow by its weight, by one, and by its latency. */
    uint32_t weighted, counted, timed;
    /** In cycles, or 0 if that is unknown. */
    uint32_t latency;
};

struct cb_sample_event {
    struct cb_event header;
    uint32_t pid, tid;
    uint64_t code;
    /** The data address, or 0 if it has to be worked out from the registers. */
    uint64_t address;
    /** How many events the sample stands for. */
    uint64_t weight;
    /** The kernel's own time stamp. */
    uint64_t nanoseconds;
    /** Bits of sampler/traits.h, from which the score follows. 0 for faults and the timer. */
    uint64_t traits;
    struct cb_score score;
    /** 0 if they were not sampled. */
    uint64_t stack_pointer, frame_pointer;
    /** The record ends with this many words from the top of the stack. */
    uint64_t stack_words;
    uint64_t registers[];
};

#endif
