/* SPDX-License-Identifier: MIT */
/** @file What translated code needs, whichever runtime it has. Needs no libc. */
#ifndef CB_TRACER_X86_64_RUNTIME_COPY_AREA_H
#define CB_TRACER_X86_64_RUNTIME_COPY_AREA_H

#include "base/batch.h"
#include "base/ring.h"

#define CB_MOST_BLOCK_RECORDS 96

/** In the order of their encodings. */
enum cb_gpr {
    CB_NO_GPR = -1,
    CB_RAX,
    CB_RCX,
    CB_RDX,
    CB_RBX,
    CB_RSP,
    CB_RBP,
    CB_RSI,
    CB_RDI,
    CB_R8,
    CB_R9,
    CB_R10,
    CB_R11,
    CB_R12,
    CB_R13,
    CB_R14,
    CB_R15,
    CB_GPRS
};

/** How to find the active lanes of a gather, a scatter or a masked access. */
struct cb_lanes {
    /** As in cb_access, with the size of a lane. */
    uint32_t info;
    uint8_t count;
    /** 0 if the lanes are adjacent. */
    uint8_t index_size, scale;
    /** The mask is a vector whose lanes' signs count, and not a bit for each lane. */
    bool has_sign_mask : 1;
    /** The active lanes are adjacent in memory, as when a vector is compressed. */
    bool is_packed : 1;
};

struct cb_lane_operands {
    uint64_t base;
    union {
        uint64_t mask_bits;
        int8_t mask_bytes[32];
    };
    union {
        int32_t narrow_indices[16];
        int64_t wide_indices[8];
    };
};

enum cb_gate_kind {
    /** The code at `pc` has no translation, or one that has been withdrawn. */
    CB_GATE_TRANSLATE,
    /** The same for the area's `target`, which an indirect branch did not find. */
    CB_GATE_LOOKUP,
    /** The code at `pc` is no longer what was translated. */
    CB_GATE_STALE,
    /** The instruction at `pc` cannot run from a copy. */
    CB_GATE_NATIVE,
    CB_GATE_FUEL,
    CB_GATE_ATOMIC,
    /** A request of base/request.h, whose last instruction is at `pc`. */
    CB_GATE_REQUEST,
    /** These two come after the instruction. */
    CB_GATE_LANES,
    CB_GATE_STRING,
    CB_GATE_STACK_MOVE,
    CB_GATE_SYSCALL,
    CB_GATE_AFTER_SYSCALL,
    /** The instruction at `pc` reads the cycle counter. */
    CB_GATE_CLOCK,
};

#define CB_REQUEST_END_SIZE 3

/** Lies among the translations. At a gate, the registers are the program's at `pc`. */
struct cb_gate {
    uint64_t pc;
    /** Where in the code cache to go on, if the collector has no say in that. */
    uint32_t resume;
    uint16_t kind;
    /** For CB_GATE_FUEL: how far the basic block's last instruction is from `pc`. */
    uint16_t last_offset;
    /** Only the kinds that need it have this part. */
    union {
        struct cb_lanes lanes;
        uint32_t string_infos[2];
        bool is_constant_move;
    };
};

/**
 * The low 16 bits of `fuel` grow by each block's records, and the rest by its work. A block
 * that finds the second byte 0, after a carry, goes to the runtime. That test changes no flags.
 */
#define CB_FUEL_WORK_SHIFT 16

/** The start of the area that a thread's GS base points to. Its addresses are the process's. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): `flags` has to follow the stack. */
struct cb_copy_area {
    /** The runtime's. It has room for a signal that comes once the collector is dead. */
    char stack[65536];
    /** The first thing that is pushed on that stack. */
    uint64_t flags;

    /** The program's values of the registers that are borrowed. In the runtime, all are. */
    CB_OWN_LINE uint64_t registers[CB_GPRS];
    uint64_t fuel;
    /** Where the next block's records go. */
    uint64_t cursor;
    /** Of an indirect branch, or of a move of the stack pointer. */
    uint64_t target;
    uint64_t scratch, fs_base;
    /** A single store sets the gate's offset in the code cache, and clears `commit_mark`. */
    uint32_t gate;
    /** If not 0, the gate is done once the chunk has this many event bytes, or accesses. */
    uint32_t commit_mark;
    /** A block with a prefetch or a non-temporal store sets the first, and a call or return the
     * second. */
    uint32_t has_hints, has_calls;
    uint64_t string_starts[2];
    struct cb_lane_operands lanes;

    uint64_t resume, self, code, stack_top;
    /** A robust futex, which the collector holds for as long as it serves. */
    uint64_t lifeline;
};

_Static_assert(offsetof(struct cb_copy_area, flags) % 16 == 0, "calls need an aligned stack");

/** The fuel without the carry that running out of it causes. */
static inline uint64_t cb_work_done(const struct cb_copy_area *area)
{
    return (area->fuel >> CB_FUEL_WORK_SHIFT) - !(area->fuel & 0xff00);
}

/** Has the fuel gate come after so many more records, from 1 to 65,280. */
static inline void cb_set_fuel(struct cb_copy_area *area, uint64_t records)
{
    cb_store_release(&area->fuel, ((cb_work_done(area) + 1) << CB_FUEL_WORK_SHIFT) - records);
}

#endif
